"""A verified log, ready to be written out in any format."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..core.record import Record
from ..log.chain import chain_after
from ..log.projections.activity import describe, entry_of
from ..log.projections.fold import project
from ..ports.store import Reader, ScratchProjections
from ..views.audit import Verification
from ..views.history import ActivityEntry
from .verify import Attached, StoredLog


@dataclass(frozen=True)
class Export:
    verification: Verification
    time: int
    _reader: Reader
    _scratch: ScratchProjections

    @property
    def omitted_through(self) -> int:
        """The position of the last event whose attachments this store never received."""
        return self._reader.omitted_through()

    def entries(self) -> Iterator[Attached]:
        return StoredLog(self._reader).entries()

    def activity(self) -> Iterator[tuple[Record, ActivityEntry]]:
        # The entries are replayed, so that a report says what the events say even if a stored projection does not.
        with self._scratch() as projections:
            for record in chain_after(self._reader):
                event = record.event()
                yield record, entry_of(describe(record, event, project(projections, record, event)))
