"""Which of a plan's cards a new one is prepared on top of."""

from collections.abc import Collection, Iterable

from ..core.card import OPEN, Card, Status
from ..log.view import LogView
from ..ports.tools import Catalogue, Layer


def stack(log: LogView, plan: str | None, statuses: Collection[Status] = OPEN) -> list[Card]:
    """The plan's change sets that can still run, in order. An expired one counts, because it can be refreshed."""
    rows = sorted(log.projections.cards(plan=plan), key=lambda row: row.place) if plan else []
    usable = {row.id for row in rows if row.status == "done"}
    found: list[Card] = []
    for row in rows:
        if row.status in statuses:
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


def dependants(log: LogView, *bases: Card) -> list[Card]:
    """The other cards that build on these, which are all in one plan."""
    if not (ids := {base.id for base in bases if base.preview.stacks}):
        return []
    later = (card for card in log.plan(bases[0].plan) if card.id not in ids and ids & {*card.preview.builds_on})
    # Skip other hosts' cards: refreshing one would run its command on this host.
    return [card for card in later if card.host_key == bases[0].host_key and card.status in (*OPEN, "refused")]
