"""The part of `Observer` that subscribers use: the events themselves, in order."""

from collections.abc import Iterator, Sequence
from itertools import islice

from ..core import events, lossless
from ..core.arguments import check_text
from ..core.errors import BadInput
from ..core.event_filter import EventFilter, check_types
from ..core.record import Head, Record
from ..log.chain import head_at, linked, within_log
from ..log.journal import Journal
from ..log.view import LogView
from ..views.feed import Stretch

MOST_SCANNED = 5_000  # One read looks at no more events than this, however few of them pass its filter.
MOST_PATTERNS = 100
_BATCH = 500


class Feed:
    _journal: Journal

    def head(self, position: int | None = None) -> Head:
        """The position and hash of the last event, or of the event at `position`."""
        with self._journal.read() as log:
            return log.reader.head() if position is None else head_at(log.reader, within_log(log.reader, position))

    def events(self, after: int, limit: int) -> list[Record]:
        with self._journal.read() as log:
            return _checked(log, head_at(log.reader, within_log(log.reader, after)), limit)

    def event_filter(self, types: Sequence[str] = (), actor: str | None = None, plan: str | None = None) -> EventFilter:
        """A filter from what someone typed. An empty value is no filter, and a plan can be given by a prefix."""
        if len(types) > MOST_PATTERNS:
            message = f"That is over {MOST_PATTERNS} types."
            raise BadInput("bad_argument", message, "Use a pattern, such as card.*, to match several.")
        patterns = tuple(_storable("type", each) for each in types if each)
        check_types(patterns)
        if plan:
            with self._journal.read() as log:
                plan = log.plan_id(plan)
        return EventFilter(types=patterns, actor=_storable("actor", actor) if actor else None, plan=plan or None)

    def scan(self, after: int, limit: int, wanted: EventFilter) -> Stretch:
        """Up to `limit` events that pass a filter. Those that do not pass have their links checked too."""
        found: list[Record] = []
        with self._journal.read() as log:
            reached = head_at(log.reader, within_log(log.reader, after))
            # The plan's cards are looked up for each read, so that one added since the last read is included.
            cards = {row.id for row in log.projections.cards(plan=wanted.plan)} if wanted.plan else ()
            for record in islice(_in_batches(log, reached, limit), MOST_SCANNED):
                reached = record.head
                if wanted.passes(record, cards):
                    found.append(record)
                    if len(found) == limit:
                        break
            return Stretch(found, reached, more=reached != log.reader.head())

    def wait_for_events(self, after: int, seconds: float) -> None:
        """Return once the log may have grown past that position, or when the time is up."""
        self._journal.store.wait(after, seconds)

    def resume_after(self, cursor: Head) -> int:
        """The position to go on from, for a subscriber whose last event was `cursor`."""
        with self._journal.read() as log:
            if (log.reader.hash_at(cursor.position) or Head().hash) == cursor.hash:
                return cursor.position
        # The log was restored from a backup, and the positions after the backup are being used again.
        with self._journal.read_whole() as log:
            gaps = [event for _, event in log.stream(events.LOG_STREAM) if isinstance(event, events.LogAccepted)]
        return min((gap.found_position for gap in gaps if gap.found_position < cursor.position), default=0)


def _storable(name: str, text: str) -> str:
    """A webhook keeps its filter in a JSON file, which cannot hold an argument's undecodable bytes as they are."""
    return lossless.escape(check_text(name, text))


def _checked(log: LogView, start: Head, limit: int) -> list[Record]:
    records, head = list(log.reader.records(start.position, limit)), log.reader.head()
    is_last = len(records) < limit or start.position + limit >= head.position
    return list(linked(records, start, head if is_last else None))


def _in_batches(log: LogView, start: Head, size: int) -> Iterator[Record]:
    """The checked events after `start`. The first batch has `size`, which is enough if every event is wanted."""
    while batch := _checked(log, start, size):
        yield from batch
        start, size = batch[-1].head, _BATCH
