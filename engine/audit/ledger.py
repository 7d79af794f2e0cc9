"""One entry for each card: who proposed it, the rule in force, who approved it and how it ended."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ..core.card import Approval
from ..core.record import Record
from ..log.card_views import approvals_of, view_card
from ..log.view import LogView
from ..ports.rows import CardRow
from ..views.cards import CardView


class LedgerEntry(NamedTuple):
    card: CardView
    approvals: list[tuple[str, Approval]]  # Each comes with the name by which the card shows it.
    finished_at: int | None


def ledger(log: LogView, records: Iterable[Record]) -> Iterator[LedgerEntry]:
    """The cards that any of these events is about, as they stand now. `log` must be one that shows no secret."""
    seen: set[str] = set()
    for record in records:
        if (
            record.stream not in seen
            and record.type.startswith("card.")
            and log.projections.get(CardRow, record.stream)
        ):
            seen.add(record.stream)
            card = log.card(record.stream)
            yield LedgerEntry(view_card(log, card.id), approvals_of(log, card), card.finished_at)
