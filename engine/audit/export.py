"""A verified log, or a part of one, ready to be written out in any format."""

from collections.abc import Iterator
from heapq import merge

from ..core import events
from ..core.record import Record
from ..log.chain import head_at, linked
from ..log.times import spans_between
from ..log.view import LogView
from ..ports.host import Progress
from ..views.history import ActivityEntry, Scope
from .entries import Entries
from .ledger import LedgerEntry, ledger
from .verify import Attached, StoredLog, verify


class Export:
    def __init__(self, log: LogView, scope: Scope, progress: Progress) -> None:
        """This verifies the whole log or, for a part, checks only that part's events against their hashes."""
        self._log = log
        self.scope = Scope(None if scope.plan is None else log.plan_id(scope.plan), scope.since, scope.until)
        self.time = log.now.wall
        self.head = log.reader.head()
        # This is the position of the last event whose attachments this store never received.
        self.omitted_through = log.reader.omitted_through()
        self.events = (
            sum(1 for _ in self.records()) if scope.is_partial else verify(StoredLog(log.reader), progress).events
        )

    def entries(self) -> Iterator[Attached]:
        """The whole log, with its attachments."""
        return StoredLog(self._log.reader).entries()

    def records(self) -> Iterator[Record]:
        log, reader = self._log, self._log.reader
        spans = spans_between(reader, self.scope.since, self.scope.until)
        if self.scope.plan is None:
            for span in spans:
                yield from linked(
                    reader.records(span.start - 1, len(span)),
                    head_at(reader, span.start - 1),
                    head_at(reader, span.stop - 1),
                )
            return
        streams = (
            [record for record, _ in log.stream(card.id)] for card in log.projections.cards(plan=self.scope.plan)
        )
        yield from (record for record in merge(*streams) if any(record.position in span for span in spans))

    def ledger(self) -> Iterator[LedgerEntry]:
        return ledger(self._log, self.records())

    def activity(self) -> Iterator[tuple[Record, events.Event, ActivityEntry]]:
        entries = Entries(self._log)
        return ((record, event := record.event(), entries.of(record, event)) for record in self.records())
