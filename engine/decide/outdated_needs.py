"""What replacing cards means for their own needs, and for the cards that need them."""

from collections.abc import Sequence
from contextlib import suppress

from ..core import events
from ..core.card import LIVE, Card
from ..core.errors import Refusal
from ..core.needs import edited_since_approval
from ..core.next_step import suggest
from ..log.following import needs_of
from ..log.journal import LogWriter
from ..log.view import LogView


def reopen_outdated(log: LogWriter) -> None:
    """Make each card undecided again if it was approved before a card that it needs was edited."""
    for row in log.projections.cards(statuses=LIVE):
        edited = None
        # A damaged card cannot run, and must not stop every other card from being edited.
        with suppress(Refusal):
            edited = edited_since_approval(card := log.card(row.id), needs_of(log, card))
        if edited:
            log.record(events.CardReopened(card=row.id, edited=edited.card.id))


def needs_of_all(log: LogView, cards: Sequence[Card]) -> dict[str, str]:
    """The needs of one card that takes the place of these. It is refused if it would need itself."""
    own = {card.id for card in cards}
    outer = {need.card.id: need.card for card in cards for need in needs_of(log, card) if need.card.id not in own}
    pending, seen = [*outer.values()], {*outer}
    for card in pending:
        for need in needs_of(log, card):
            if need.card.id in own:
                message = f"Card {card.id} must run between these steps, so they cannot be one card."
                raise Refusal("nothing_to_combine", message, suggest("Decide them one by one", "review", card.plan))
            pending += [] if need.card.id in seen else [need.card]
            seen.add(need.card.id)
    return {card.id: card.digest for card in outer.values()}
