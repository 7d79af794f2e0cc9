"""Checking links of the hash chain."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from ..core.errors import BadInput, Refusal, tampered
from ..core.events import POLICY_STREAM
from ..core.next_step import suggest
from ..core.record import Head, HeadCopy, Record, digest_of
from ..ports.store import Reader


def check_link(record: Record, previous: str | None) -> None:
    if previous is None:
        raise tampered(f"event {record.position - 1} is missing")
    if record.hash_after(previous) != record.hash:
        raise tampered(f"event {record.position} does not match its hash")


def linked(records: Iterable[Record], start: Head, end: Head | None = None) -> Iterator[Record]:
    """The records, each checked against the one before. They must finish at `end`, where that is given."""
    position, previous = start.position, start.hash
    for record in records:
        position += 1
        if record.position != position:
            raise tampered(f"event {position} is missing or out of order")
        if record.hash_after(previous) != record.hash:
            check_link(record, previous)
        previous = record.hash
        yield record
    if end is not None and Head(position, previous) != end:
        if position < end.position:
            raise tampered(f"it ends at event {position}, but once reached event {end.position}")
        raise tampered(f"its last event, {position}, is not the recorded head")


def head_at(reader: Reader, position: int) -> Head:
    if position == 0:
        return Head()
    found = reader.hash_at(position)
    if found is None:
        raise tampered(f"event {position} is missing")
    return Head(position, found)


def chain_after(reader: Reader, position: int = 0) -> Iterator[Record]:
    """Every later event, checked all the way to the head."""
    return linked(reader.records(after=position), head_at(reader, position), reader.head())


class VerifiedTail:
    """The end of the log, as far as one command has verified it."""

    def __init__(self) -> None:
        self._era: object = None
        self._after = self._through = 0

    def verify_after(self, reader: Reader, position: int) -> None:
        """Verify the events after a position. What was verified before is skipped, if nobody else has written since."""
        if reader.era is not self._era or position < self._after:
            self._era, self._after, self._through = reader.era, position, position
        deque(chain_after(reader, self._through), maxlen=0)
        self._through = reader.head().position


def head_copy(reader: Reader) -> HeadCopy:
    hashes = reader.stream_hashes(POLICY_STREAM)
    return HeadCopy(reader.head(), len(hashes), digest_of("".join(hashes)))


def check_head_copy(reader: Reader, copy: HeadCopy | None) -> None:
    """Refuse a log that does not contain the head that was copied outside it. The copy may lag behind the log."""
    head = reader.head()
    if head_at(reader, head.position) != head:
        raise tampered(f"event {head.position} is not the recorded head")
    if copy is None:
        if head.position:
            raise _restored("the copy of its head is missing or unreadable")
        return
    if copy.head.position > head.position:
        raise _restored(f"it ends at event {head.position}, but once reached event {copy.head.position}")
    if copy.head != head and head_at(reader, copy.head.position) != copy.head:
        raise _restored(f"event {copy.head.position} is not the one that was first written there")
    check_policy(reader.stream_hashes(POLICY_STREAM), copy)


def holds_head_copy(reader: Reader, copy: HeadCopy | None) -> bool:
    try:
        check_head_copy(reader, copy)
    except Refusal:
        return False
    return True


def check_policy(hashes: Sequence[str], copy: HeadCopy) -> None:
    if digest_of("".join(hashes[: copy.policy_events])) != copy.policy_digest:
        raise tampered("an event that set a folder, a rule or a key has been changed or dropped")


def _restored(finding: str) -> Refusal:
    step = suggest("Put the current database back or, if you restored a backup on purpose, run", "audit accept")
    return Refusal("log_tampered", tampered(finding).message, step)


def within_log(reader: Reader, position: int) -> int:
    if position > (last := reader.head().position):
        hint = "Give an earlier position. A log that was restored from a backup can be shorter than it once was."
        raise BadInput("unknown_position", f"The log ends at position {last}, before {position}.", hint)
    return position
