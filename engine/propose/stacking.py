"""Which of a plan's cards a new one is prepared on top of."""

from collections.abc import Iterable

from ..core.card import OPEN, Card
from ..log.view import LogView
from ..ports.tools import Catalogue, Layer


def stack(log: LogView, plan: str | None) -> list[Card]:
    """The plan's change sets that can still run, in order. An expired one counts, because it can be refreshed."""
    rows = sorted(log.projections.cards(plan=plan), key=lambda row: row.place) if plan else []
    usable = {row.id for row in rows if row.status == "done"}
    found: list[Card] = []
    for row in rows:
        if row.status in OPEN:
            card = log.card(row.id, originals=True)
            if (
                card.preview.stacks
                and log.is_own(card)
                and not card.redacted
                and usable.issuperset(card.preview.builds_on)
            ):
                usable.add(card.id)
                found.append(card)
    return found


def layers(catalogue: Catalogue, cards: Iterable[Card]) -> list[Layer]:
    return [Layer(card.id, card.preview.builds_on, catalogue.work_of(card)[1]) for card in cards]


def dependants(log: LogView, base: Card) -> list[Card]:
    if not base.preview.stacks:
        return []
    # Skip other hosts' cards: refreshing one would run its command on this host.
    later = (
        card for card in log.plan(base.plan) if base.id in card.preview.builds_on and card.host_key == base.host_key
    )
    return [card for card in later if card.status in (*OPEN, "refused")]
