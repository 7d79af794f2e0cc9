"""Reading and appending events within one transaction, in SQL that any of our databases takes."""

from collections.abc import Iterator

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from ...engine.core.errors import tampered
from ...engine.core.record import Head, Record
from .projections import SqlProjections
from .tables import attachments, events, log_head, workers

_PAGE = 1_000

# Built once: composing a statement costs more than running it.
_earlier = events.alias("earlier")
_HEAD = select(log_head.c.position, log_head.c.hash)
_MOVE_HEAD = update(log_head).values(position=bindparam("new_position"), hash=bindparam("new_hash"))
_APPEND = insert(events)
_HASH_AT = select(events.c.hash).where(events.c.position == bindparam("position"))
_AFTER = (
    select(events).where(events.c.position > bindparam("after")).order_by(events.c.position).limit(bindparam("most"))
)
_STREAM = (
    select(events, _earlier.c.hash)
    .select_from(events.outerjoin(_earlier, _earlier.c.position == events.c.position - 1))
    .where(events.c.stream == bindparam("stream"))
    .order_by(events.c.sequence)
)
_HASHES = select(events.c.hash).where(events.c.stream == bindparam("stream")).order_by(events.c.sequence)
_LAST_SEQUENCE = select(func.max(events.c.sequence)).where(events.c.stream == bindparam("stream"))
_ATTACH = insert(attachments)
_ATTACHMENT = select(attachments.c.body).where(attachments.c.digest == bindparam("digest"))
_ERASE = delete(attachments).where(attachments.c.digest == bindparam("erased"))


class SqlReader:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.projections = SqlProjections(connection)

    def head(self) -> Head:
        row = self._connection.execute(_HEAD).first()
        if row is None or not isinstance(row[0], int):
            raise tampered("its head is missing")
        return Head(*row)

    def time(self) -> int | None:
        return None

    def workers(self) -> dict[str, int]:
        return {row[0]: row[1] for row in self._connection.execute(select(workers).order_by(workers.c.host))}

    def omitted_through(self) -> int:
        return self._connection.scalar(select(log_head.c.omitted_through)) or 0

    def hash_at(self, position: int) -> str | None:
        return self._connection.scalar(_HASH_AT, {"position": position})

    def records(self, after: int = 0, limit: int | None = None) -> Iterator[Record]:
        # In pages, so memory stays flat and the caller may run other statements meanwhile.
        while most := _PAGE if limit is None else min(limit, _PAGE):
            rows = self._connection.execute(_AFTER, {"after": after, "most": most}).all()
            yield from map(Record._make, rows)
            if len(rows) < most:
                return
            after, limit = rows[-1][0], None if limit is None else limit - most

    def stream(self, name: str) -> list[tuple[Record, str | None]]:
        return [(Record._make(row[:-1]), row[-1]) for row in self._connection.execute(_STREAM, {"stream": name})]

    def stream_hashes(self, name: str) -> list[str]:
        return list(map(str, self._connection.scalars(_HASHES, {"stream": name})))

    def last_sequence(self, stream: str) -> int:
        return self._connection.scalar(_LAST_SEQUENCE, {"stream": stream}) or 0

    def attachment(self, digest: str) -> str | None:
        body = self._connection.scalar(_ATTACHMENT, {"digest": digest})
        return None if body is None else str(body)


class SqlWriter(SqlReader):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._head: Head | None = None
        self._hashes: dict[str, list[str]] = {}

    def stream_hashes(self, name: str) -> list[str]:
        # As first read, plus ours: so the host pins what it wrote, whatever the database says that it kept.
        if name not in self._hashes:
            self._hashes[name] = super().stream_hashes(name)
        return self._hashes[name]

    def head(self) -> Head:
        # Nobody else can move it while we are the writer.
        self._head = self._head or super().head()
        return self._head

    def append(self, record: Record) -> None:
        if record.position != self.head().position + 1:
            raise tampered(f"event {record.position} does not follow event {self.head().position}")
        self._connection.execute(_APPEND, record._asdict())
        self.move_head(record.head)
        self._hashes.get(record.stream, []).append(record.hash)

    def move_head(self, head: Head) -> None:
        self._connection.execute(_MOVE_HEAD, {"new_position": head.position, "new_hash": head.hash})
        self._head = head

    def note_worker(self, host: str, seen_at: int) -> None:
        self._connection.execute(delete(workers).where(workers.c.host == host))
        self._connection.execute(insert(workers).values(host=host, seen_at=seen_at))

    def mark_omitted(self, through: int) -> None:
        self._connection.execute(update(log_head).values(omitted_through=through))

    def attach(self, digest: str, body: str) -> None:
        if self.attachment(digest) is None:
            self._connection.execute(_ATTACH, {"digest": digest, "body": body})

    def erase(self, digest: str) -> None:
        self._connection.execute(_ERASE, {"erased": digest})

    def commit(self) -> None:
        self._connection.commit()
