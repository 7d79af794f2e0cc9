"""Reading and appending events within one transaction, in SQL that any of our databases takes."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import Any, cast

from sqlalchemy import ColumnElement, ScalarSelect, bindparam, delete, func, insert, select, update

from ...engine.core.errors import tampered
from ...engine.core.events import POLICY_STREAM
from ...engine.core.record import Head, Record
from .projections import SqlProjections
from .query_cache import QueryCache
from .statements import Sql, Statement, insert_if_absent
from .tables import attachments, events, log_head, workers

_PAGE = 500  # A page has few enough events that loading it does not set off the garbage collector.
_LONGEST_KEPT = 1_000  # A stream with more events than this is dropped from the cache.


def _of_event(column: str, position: ColumnElement[Any]) -> ScalarSelect[Any]:
    """A column of the event at a position. Given a join, PostgreSQL might plan to read every event."""
    other = events.alias()
    return select(other.c[column]).where(other.c.position == position).scalar_subquery()


_position, _stream = events.c.position, events.c.stream == bindparam("stream")
_of_last_event = (_of_event(column, log_head.c.position) for column in ("hash", "time"))
_HEAD = Statement(select(log_head.c.position, log_head.c.hash, *_of_last_event))
_MOVE_HEAD = Statement(update(log_head).values(position=bindparam("at"), hash=bindparam("last")), "at", "last")
_APPEND = Statement(insert(events), *Record._fields)
_HASH_AT = Statement(select(events.c.hash).where(_position == bindparam("at")), "at")
_TIME_AT = Statement(select(events.c.time).where(_position == bindparam("at")), "at")
_AFTER = Statement(
    select(events).where(_position > bindparam("after")).order_by(_position).limit(bindparam("most")), "after", "most"
)
_linked = select(events, _of_event("hash", _position - 1))
_STREAM = Statement(_linked.where(_stream).order_by(events.c.sequence), "stream")
_END = Statement(_linked.where(_stream).order_by(events.c.sequence.desc()).limit(bindparam("most")), "stream", "most")
_LAST_SEQUENCE = Statement(select(func.max(events.c.sequence)).where(_stream), "stream")
_ATTACH = insert_if_absent(attachments, "digest")
_ATTACHMENT = Statement(select(attachments.c.body).where(attachments.c.digest == bindparam("digest")), "digest")
_ERASE = Statement(delete(attachments).where(attachments.c.digest == bindparam("erased")), "erased")
_OMITTED = Statement(select(log_head.c.omitted_through))
_MARK_OMITTED = Statement(update(log_head).values(omitted_through=bindparam("through")), "through")
_WORKERS = Statement(select(workers).order_by(workers.c.host))
_NOTE_WORKER = Statement(insert(workers), "host", "seen_at")
_FORGET_WORKER = Statement(delete(workers).where(workers.c.host == bindparam("gone")), "gone")
_as_record: Callable[[Any], Record] = partial(cast("Any", tuple).__new__, Record)


class SqlReader:
    def __init__(self, sql: Sql, cache: QueryCache) -> None:
        self._sql = sql
        self._cache = cache
        self.projections = SqlProjections(sql, cache)

    def head(self) -> Head:
        cache = self._cache
        if cache.head is None:
            row = next(iter(self._sql.rows(_HEAD)), None)
            if row is None or not isinstance(row[0], int):
                raise tampered("its head is missing")
            # Every write goes on to ask for the last event's own hash and time.
            position, recorded_hash, last_hash, last_time = row
            cache.head, cache.head_time = Head(position, recorded_hash), (position, last_time or 0)
            cache.hashes[position] = last_hash
        return cache.head

    @property
    def era(self) -> object:
        return self._cache

    def time(self) -> int | None:
        return None

    def workers(self) -> dict[str, int]:
        return dict(self._sql.rows(_WORKERS))

    def up_since(self) -> int:
        return 0

    def omitted_through(self) -> int:
        return self._sql.value(_OMITTED) or 0

    def hash_at(self, position: int) -> str | None:
        if (tail := self._cache.tail) and tail[0].position <= position <= tail[-1].position:
            return tail[position - tail[0].position].hash
        if position not in (hashes := self._cache.hashes):
            hashes[position] = self._sql.value(_HASH_AT, position)
        return hashes[position]

    def time_at(self, position: int) -> int:
        if (tail := self._cache.tail) and tail[-1].position == position:
            return tail[-1].time
        known, time = self._cache.head_time
        return time if known == position else self._sql.value(_TIME_AT, position) or 0

    def records(self, after: int = 0, limit: int | None = None) -> Iterator[Record]:
        if (tail := self._cache.tail) and after + 1 >= tail[0].position:
            return iter(tail[after + 1 - tail[0].position :][:limit])
        return chain.from_iterable(self._pages(after, limit))

    def _pages(self, after: int, limit: int | None) -> Iterator[Iterator[Record]]:
        """Fetch events a page at a time, so that memory stays flat and the caller can run statements in between."""
        while most := _PAGE if limit is None else min(limit, _PAGE):
            rows = self._sql.rows(_AFTER, after, most)
            yield map(_as_record, rows)
            if len(rows) < most:
                return
            after, limit = rows[-1][0], None if limit is None else limit - most

    def stream(self, name: str) -> list[tuple[Record, str | None]]:
        if (found := self._cache.streams.get(name)) is None:
            found = [(Record._make(row[:-1]), row[-1]) for row in self._sql.rows(_STREAM, name)]
            self._cache.trim()
            self._cache.streams[name] = found
        return found[:]

    def stream_end(self, name: str, most: int) -> list[tuple[Record, str | None]]:
        return [(Record._make(row[:-1]), row[-1]) for row in self._sql.rows(_END, name, most)]

    def stream_hashes(self, name: str) -> list[str]:
        # These are the hashes that this transaction first read, plus those that it wrote. They are not read back, so
        # the head's copy pins what the host meant to write.
        return [str(record.hash) for record, _ in self.stream(name)]

    def last_sequence(self, stream: str) -> int:
        if (known := self._cache.streams.get(stream)) is not None:
            return known[-1][0].sequence if known else 0
        if not (last := self._sql.value(_LAST_SEQUENCE, stream) or 0):
            self._cache.streams[stream] = []
        return last

    def attachment(self, digest: str) -> str | None:
        body = self._sql.value(_ATTACHMENT, digest)
        return None if body is None else str(body)


class SqlWriter(SqlReader):
    _has_moved = False

    def append(self, record: Record) -> None:
        head, cache = self.head(), self._cache
        if record.position != head.position + 1:
            raise tampered(f"event {record.position} does not follow event {head.position}")
        cache.is_dirty = True
        self._sql.write(_APPEND, *record)
        self.move_head(record.head)
        cache.trim()
        cache.tail.append(record)
        if (known := cache.streams.get(record.stream)) is not None:
            known.append((record, head.hash if head.position else None))
            if len(known) > _LONGEST_KEPT and record.stream != POLICY_STREAM:
                del cache.streams[record.stream]

    def move_head(self, head: Head) -> None:
        self._cache.is_dirty, self._cache.head, self._has_moved = True, head, True

    def note_worker(self, host: str, seen_at: int) -> None:
        self.forget_worker(host)
        self._sql.write(_NOTE_WORKER, host, seen_at)

    def forget_worker(self, host: str) -> None:
        self._sql.write(_FORGET_WORKER, host)

    def mark_omitted(self, through: int) -> None:
        self._sql.write(_MARK_OMITTED, through)

    def attach(self, digest: str, body: str) -> None:
        self._sql.write(_ATTACH, digest, body)

    def erase(self, digest: str) -> None:
        self._sql.write(_ERASE, digest)

    def commit(self) -> None:
        if self._has_moved:
            self._sql.write(_MOVE_HEAD, (head := self.head()).position, head.hash)
        self._sql.commit()
        self._cache.is_dirty = False
