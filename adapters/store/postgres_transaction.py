"""A transaction on PostgreSQL, in as few round trips as it can take, since every other host waits for a writer.

One round trip begins it, takes the head's lock if it writes, and fetches what it is expected to read. Another carries
all of its writes and its commit.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, text

from .postgres_batches import Batches
from .query_cache import QueryCache
from .statements import Call, Sql, Statement, Values
from .transaction import SqlReader, SqlWriter

Beginning = tuple[Call | bytes, ...]

_NOW = "SELECT (extract(epoch FROM pg_catalog.clock_timestamp()) * 1000000)::bigint, txid_current_snapshot()::text"
BEGIN_READING: Beginning = (b"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", (Statement(text(f"{_NOW}, NULL")), ()))
BEGIN_WRITING: Beginning = (
    # The time-out ends the transaction of a host that has frozen while holding the lock, which would otherwise block
    # every other host.
    b"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '20s'",
    (Statement(text("SELECT 1 FROM log_head FOR UPDATE")), ()),
    (Statement(text(f"{_NOW}, txid_current()")), ()),
)
_UP_SINCE = Statement(text("SELECT (extract(epoch FROM pg_catalog.pg_postmaster_start_time()) * 1000000)::bigint"))
_MOST_HELD = 500


class Start(NamedTuple):
    """How a transaction found the server."""

    time: int
    snapshot: str  # This says which transactions have ended, so it changes when anyone writes anything.
    id: int | None

    @property
    def snapshot_after_commit(self) -> str | None:
        """The next snapshot if nobody else writes, or None if someone was writing already."""
        is_alone = self.id is not None and self.snapshot == f"{self.id}:{self.id}:"
        return f"{self.id + 1}:{self.id + 1}:" if self.id and is_alone else None


class BatchingSql(Sql):
    """Writes are held back, and sent together with the commit, or with a read that could depend on them."""

    def __init__(self, connection: Connection, batches: Batches, beginning: Beginning, ahead: Sequence[Call]) -> None:
        """The queries in `ahead` are sent with the beginning, and their rows are good until the first write."""
        super().__init__(connection)
        self._batches = batches
        self._held: list[Call | bytes] = []
        results = batches.send((*beginning, *ahead))
        # The beginning's last query gives the one row of `Start`, and the answers to `ahead` follow it.
        [start], *answers = results[-len(ahead) - 1 :]
        self.start = Start(*start)
        self._fetched = dict(zip(ahead, answers, strict=True))
        self.has_committed = False

    def rows(self, statement: Statement, *values: Any) -> list[Any]:
        found = self._fetched.get(call := (statement, values))
        return self._send(call)[0] if found is None else found

    def query(self, clause: Executable) -> Sequence[Any]:
        if self._held:
            self._send()
        return super().query(clause)

    def write(self, statement: Statement, *values: Any) -> None:
        self._fetched.clear()
        self._held.append((statement, values))
        if len(self._held) == _MOST_HELD:
            self._send()

    def write_each(self, statement: Statement, rows: Sequence[Values]) -> None:
        for values in rows:
            self.write(statement, *values)

    def commit(self) -> None:
        self._send(b"COMMIT")
        self.has_committed = True

    def _send(self, *last: Call | bytes) -> list[list[Any]]:
        calls, self._held = (*self._held, *last), []
        return self._batches.send(calls)


class PostgresReader(SqlReader):
    def __init__(self, sql: BatchingSql, cache: QueryCache) -> None:
        super().__init__(sql, cache)
        self._began = sql.start.time

    def time(self) -> int | None:
        return self._began

    def up_since(self) -> int:
        return self._sql.value(_UP_SINCE)


class PostgresWriter(PostgresReader, SqlWriter):
    pass
