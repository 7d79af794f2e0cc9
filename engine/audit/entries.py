"""Events as entries of Activity, each with the people who answer for its card."""

from functools import lru_cache

from ..core import events
from ..core.errors import stale_projections
from ..core.record import Record
from ..log.card_views import approvers_of
from ..log.following import lineage
from ..log.projections.activity import describe
from ..log.projections.fold import row_of
from ..log.view import LogView
from ..views.history import ActivityEntry


def indexed_record(log: LogView, position: int) -> Record:
    """The event at a position that came from a projection, which may be wrong."""
    if (record := next(log.reader.records(position - 1, 1), None)) is None:
        raise stale_projections(f"they list event {position}, which is not in the log")
    return record


class Entries:
    """No attachment is read, so an entry holds no secret, and a large card costs no more than a small one."""

    def __init__(self, log: LogView) -> None:
        self._log = log
        self._card = lru_cache(maxsize=256)(log.card_as_stored)
        self._proposers = lru_cache(maxsize=256)(self._proposers_of)

    def _proposers_of(self, card: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(each.proposal.proposed_by for each in lineage(self._log, self._card(card))))

    def of(self, record: Record, event: events.Event) -> ActivityEntry:
        card = self._card(event.card) if isinstance(event, events.CardEvent) else None
        line = describe(record, event, card and row_of(card.proposal, card.position))
        ending = event.outcome if isinstance(event, events.CardFinished) else None
        is_outcome = card and isinstance(event, events.CardFinished | events.CardResolved)
        return ActivityEntry(
            **line._asdict(),
            position=record.position,
            time=record.time,
            actor=record.actor,
            before=ending.before if ending else {},
            after=ending.after if ending else {},
            proposed_by=card and card.proposal.proposed_by,
            earlier_proposers=self._proposers(card.id)[1:] if card else (),
            approved_by=approvers_of(self._log, card) if card and is_outcome else (),
            run_by=card.run_by if card and is_outcome else None,
        )
