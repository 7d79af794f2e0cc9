"""Holding back the rest of a plan once one of its cards has been approved and has not ended done."""

from collections.abc import Sequence

from ..core.card import Card
from ..core.errors import Refusal
from ..core.next_step import suggest
from ..log.following import predecessors
from ..log.view import LogView


def held_back(log: LogView, cards: Sequence[Card], *, all_run_now: bool) -> dict[str, Refusal]:
    """Why each approved card must wait, given a plan's cards in running order.

    A card that was first proposed after the stop is not held, because its proposer could know of it. With
    `all_run_now`, an approved card holds nothing back, because the run itself stops if that does not end done.
    """
    held: dict[str, Refusal] = {}
    stop: tuple[int, Card] | None = None
    for card in cards:
        if stop and card.status == "approved" and _first_proposed_at(log, card) <= stop[0]:
            held[card.id] = _refusal(card, stop[1])
        is_settled = card.status == "done" or card.successor or (all_run_now and card.status == "approved")
        if not is_settled and (at := _stopped_at(log, card)) and (not stop or at > stop[0]):
            stop = at, card
    return held


def _stopped_at(log: LogView, card: Card) -> int | None:
    """When a card, or one that it replaces, last failed, was refused, or expired after it had been approved."""
    for each in (card, *predecessors(log, card)):
        if each.outcome:
            return each.changed_at
        expires_at = each.proposal.token.expires_at
        has_expired = each.status == "expired" or (each.status == "superseded" and each.changed_at >= expires_at)
        if has_expired and each.decided_by and card.status != "rejected":
            return expires_at
    return None


def _first_proposed_at(log: LogView, card: Card) -> int:
    return [card, *predecessors(log, card)][-1].proposal.token.issued_at


def _refusal(card: Card, stopped: Card) -> Refusal:
    state = "was dropped" if stopped.status == "superseded" else f"is {stopped.status}"
    message = f"Card {card.id} is held back, because the earlier card {stopped.id} did not end done, and {state}."
    return Refusal("base_not_run", message, suggest("To run the rest all the same", "run", card.plan, "--keep-going"))
