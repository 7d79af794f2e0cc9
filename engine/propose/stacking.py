"""Which of a plan's cards a new one is prepared on top of."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from ..core.card import OPEN, Card
from ..core.card_contents import Preview
from ..core.comparison import Footprint
from ..core.transitions import Status
from ..log.view import LogView
from ..ports.rows import CardRow
from ..ports.tools import Catalogue, Layer


@dataclass
class OpenCard:
    """One of a plan's cards, as those that come after it need to know it."""

    row: CardRow
    card: Card
    catalogue: Catalogue

    @cached_property
    def layer(self) -> Layer:
        return layers(self.catalogue, [self.card])[0]

    @cached_property
    def footprint(self) -> Footprint:
        return footprint_of(self.card.id, self.card.preview)


class PlanReader:
    """Reads a plan's cards. A card is never altered, so it is read again only once its status has changed.

    Whoever proposes keeps one of these, because a plan is often made card by card. Any other command makes its own.
    """

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._last: dict[CardRow, OpenCard] = {}

    def steps(self, log: LogView, rows: Iterable[CardRow]) -> list[OpenCard]:
        last = self._last
        self._last = found = {
            row: last.get(row) or OpenCard(row, log.card(row.id, originals=True), self._catalogue) for row in rows
        }
        return [*found.values()]

    def stack(self, log: LogView, plan: str | None, statuses: Collection[Status] = OPEN) -> list[OpenCard]:
        """The plan's change sets that can still run, in order. An expired one counts, because it can be refreshed."""
        if not plan:
            return []
        rows = sorted(log.projections.cards(plan=plan), key=lambda row: row.place)
        usable, found = {row.id for row in rows if row.status == "done"}, list[OpenCard]()
        for step in self.steps(log, (row for row in rows if row.status in statuses)):
            card, preview = step.card, step.card.preview
            if preview.stacks and log.is_own(card) and not card.redacted and usable.issuperset(preview.builds_on):
                usable.add(step.row.id)
                found.append(step)
        return found


def footprint_of(card: str, preview: Preview) -> Footprint:
    footprint = Footprint()
    footprint.add(card, (change.path for change in preview.changes))
    return footprint


def layers(catalogue: Catalogue, cards: Iterable[Card]) -> list[Layer]:
    return [Layer(card.id, card.preview.builds_on, catalogue.work_of(card)[1]) for card in cards]


def dependants(log: LogView, *bases: Card) -> list[Card]:
    """The other cards that build on these at any remove, which are all in one plan."""
    if not (ids := {base.id for base in bases if base.preview.stacks}):
        return []
    plan, above = log.plan(bases[0].plan), set[str]()
    for card in sorted(plan, key=lambda card: card.position):
        if card.id not in ids and any(base in ids or base in above for base in card.preview.builds_on):
            above.add(card.id)
    later = (card for card in plan if card.id in above)
    # Skip other hosts' cards: refreshing one would run its command on this host.
    return [card for card in later if card.host_key == bases[0].host_key and card.status in (*OPEN, "refused")]
