"""The store on PostgreSQL, which many hosts share."""

import os
import select
import threading
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from ...engine.core.errors import BadInput, Failure, SaysoError, store_closed, tampered
from ...engine.core.next_step import suggest
from ...engine.core.record import digest_of
from ...engine.ports.store import Expected
from ..system.locks import locked
from . import migrate
from .postgres_batches import Batches
from .postgres_listener import Listener
from .postgres_poolers import check_has_own_session
from .postgres_transaction import BEGIN_READING, BEGIN_WRITING, BatchingSql, Beginning, PostgresReader, PostgresWriter
from .query_cache import QueryCache
from .read_ahead import queries_for, read_ahead
from .space_reserve import SpaceReserve
from .statements import Call
from .tables import REVISION
from .transaction import SqlReader, SqlWriter

T = TypeVar("T", bound=PostgresReader)
TRIGGERS = ("events_no_change", "events_no_truncate")
_WAIT_SECONDS = 30
# A host takes itself for the only writer once nobody else has written during this many of its transactions, which is
# about what one card takes from its proposal to its outcome.
_ALONE_AFTER = 8
# Any VACUUM keeps the rows that a transaction from before the last commit might still see.
_OLDER_TRANSACTIONS = """SELECT count(*) FROM pg_stat_activity WHERE pid <> pg_backend_pid()
AND backend_type IS DISTINCT FROM 'autovacuum worker'
AND (age(backend_xid) > 1 OR datname = current_database() AND age(backend_xmin) > 0)"""
_MIGRATION_LOCK = 0x5A150
# A prepared statement keeps its plan, so one that is planned while a table is small must not scan that table. Ruling
# scans out inflates the planner's costs, which would set off its compiler.
_SESSION = f"""SET synchronous_commit = on; SET lock_timeout = '{_WAIT_SECONDS}s';
SET enable_seqscan = off; SET jit = off"""


class PostgresStore:
    """The store on PostgreSQL. Threads take turns on one connection, which is made again if it is lost."""

    def __init__(self, url: str, lock_folder: str, wait_seconds: float = _WAIT_SECONDS) -> None:
        try:
            given: dict[str, Any] = conninfo_to_dict(url)
        except psycopg.Error:
            # The URL is not quoted and the error is not chained, because both hold the password.
            hint = "Write it like postgresql://USER:PASSWORD@HOST/DATABASE, with any @, / or % in those encoded."
            raise BadInput("bad_setting", "database_url is not a PostgreSQL URL.", hint) from None
        timeouts = {
            "connect_timeout": 10,
            "tcp_user_timeout": 30_000,
            "keepalives_idle": 30,
            "application_name": "sayso",
        }
        self._options: dict[str, Any] = timeouts | given | {"client_encoding": "utf8"}
        self.place = f"{given.get('dbname', 'the database')} on {given.get('host', 'this machine')}"
        self._wait_seconds = wait_seconds
        self._turn = threading.Lock()
        # This lock keeps the host's copy of the head in commit order.
        self._write_lock = os.path.join(lock_folder, "shared-store")
        # The log is elsewhere, but a card still needs room on this host, such as for its record in the Trash.
        self._reserve = SpaceReserve(self._write_lock)
        self._engine = create_engine("postgresql+psycopg://", creator=self._connect, poolclass=NullPool)
        self._listener = Listener(self._connect)
        self._cache = QueryCache()
        self._version: object = None
        self._is_down = False
        self._quiet_transactions = 0  # This counts the transactions begun since anyone else last wrote.
        self._batches: Batches | None = None
        with self._explaining(), ExitStack() as on_error:
            self._connection = on_error.enter_context(self._engine.connect())
            self.id = self._open()
            on_error.pop_all()

    def _connect(self) -> psycopg.Connection[Any]:
        # If psycopg prepared any statement itself, it would drop those of `Batches` too at the next rollback.
        connection = psycopg.connect(autocommit=True, prepare_threshold=None, **self._options)
        with ExitStack() as on_error:
            on_error.callback(connection.close)
            check_has_own_session(connection, self._options, self.place)
            connection.execute(_SESSION.encode())
            on_error.pop_all()
        return connection

    def check_reachable(self) -> None:
        """This costs no round trip for as long as the connection looks sound."""
        if not self._is_down and self._turn.acquire(blocking=False):
            try:
                driver = self._batches and self._batches.driver
                # A server sends an idle connection nothing, until it closes it.
                self._is_down = bool(driver and (driver.closed or select.select([driver], [], [], 0)[0]))
            finally:
                self._turn.release()
        if self._is_down:
            with self._explaining():
                options: dict[str, Any] = self._options | {"connect_timeout": 2}
                psycopg.connect(**options).close()
            self._is_down = False

    def _open(self) -> str:
        execute = self._connection.exec_driver_sql
        if self._revision() != REVISION:
            execute(f"BEGIN; SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            if self._revision() != REVISION:
                migrate.upgrade(self._connection)
            self._connection.commit()
        return migrate.store_id(self._connection)

    def _revision(self) -> str | None:
        tables = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        return migrate.revision_of(
            self._connection, self._connection.exec_driver_sql(tables).scalars().all(), self.place
        )

    @contextmanager
    def reading(self, expected: Expected | None = None) -> Generator[SqlReader]:
        with self._explaining(), self._turn, self._transaction(PostgresReader, BEGIN_READING, expected) as reader:
            yield reader

    @contextmanager
    def writing(self, expected: Expected | None = None) -> Generator[SqlWriter]:
        self._reserve.before_write()
        with self._explaining(), self._turn, locked(self._write_lock, self._wait_seconds) as is_held:
            if not is_held:
                raise _busy(self.place)
            with self._transaction(PostgresWriter, BEGIN_WRITING, expected) as writer:
                yield writer

    @contextmanager
    def _transaction(self, kind: type[T], beginning: Beginning, expected: Expected | None) -> Generator[T]:
        if self._connection.closed:
            raise store_closed()
        # A host that has the store to itself remembers most of what it will read.
        expected = None if self._quiet_transactions >= _ALONE_AFTER else expected
        try:
            sql = self._begin(beginning, queries_for(expected) if expected else ())
            self._note_version((sql.driver, sql.start.snapshot))
            transaction = kind(sql, self._cache)
            if expected:
                read_ahead(transaction, expected)
            yield transaction
            if sql.has_committed:
                self._version = sql.driver, sql.start.snapshot_after_commit
        finally:
            self._roll_back()

    def _note_version(self, version: object) -> None:
        is_unchanged = version == self._version
        self._quiet_transactions = self._quiet_transactions + 1 if is_unchanged else 0
        if not is_unchanged or self._cache.is_dirty:
            self._cache, self._version = QueryCache(), version

    def _roll_back(self) -> None:
        with suppress(DBAPIError, psycopg.Error):
            self._connection.rollback()
            # SQLAlchemy does not know of a transaction that ran only on the driver.
            if not self._connection.invalidated:
                self._connection.connection.rollback()

    def _begin(self, beginning: Beginning, ahead: Sequence[Call]) -> BatchingSql:
        """Begin a transaction, waiting for a server that is restarting.

        Retrying is safe, because nothing has been done yet.
        """
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                driver: Any = self._connection.connection.driver_connection
                if self._batches is None or self._batches.driver is not driver:
                    self._batches = Batches(driver)
                return BatchingSql(self._connection, self._batches, beginning, ahead)
            except (DBAPIError, psycopg.Error) as error:
                if (
                    not _is_lost(getattr(error, "orig", error))
                    or time.monotonic() > deadline
                    or self._listener.is_closed
                ):
                    raise
                self._is_down = True
                self._connection.invalidate()
                self._connection.rollback()
                time.sleep(0.1)

    def wait(self, position: int, seconds: float) -> None:
        self._listener.wait(position, seconds)

    @contextmanager
    def try_lock(self, name: str) -> Generator[bool]:
        number = int(digest_of(f"{self.id} {name}")[:15], 16)
        with self.reading():
            is_held = bool(self._connection.exec_driver_sql(f"SELECT pg_try_advisory_lock({number})").scalar())
        try:
            yield is_held
        finally:
            # A lock that cannot be given back has gone with its connection.
            if is_held:
                with suppress(SaysoError), self.reading():
                    self._connection.exec_driver_sql(f"SELECT pg_advisory_unlock({number})")

    def scrub(self) -> bool:
        with self._explaining(), self._turn:
            execute = self._connection.exec_driver_sql
            try:
                is_still_seen = execute(_OLDER_TRANSACTIONS).scalar_one()
                # A plain VACUUM only marks a deleted row's room as free, and leaves its text in the file.
                execute("VACUUM FULL attachments")
                return not is_still_seen
            except DBAPIError as error:
                if _is_busy(error.orig):
                    return False
                raise
            finally:
                self._roll_back()

    def faults(self) -> list[str]:
        with self.reading():
            execute = self._connection.exec_driver_sql
            query = "SELECT tgname FROM pg_trigger WHERE tgrelid = 'events'::regclass AND tgenabled <> 'D'"
            triggers = execute(query).scalars().all()
            found = [] if execute("SHOW fsync").scalar() == "on" else ["fsync is off, so a power cut can lose events"]
        return found + [f"the append-only trigger {name} is gone" for name in TRIGGERS if name not in triggers]

    def close(self) -> None:
        self._listener.close()
        with self._turn, suppress(DBAPIError):
            self._connection.close()

    @contextmanager
    def _explaining(self) -> Generator[None]:
        try:
            yield
        except (DBAPIError, psycopg.Error) as error:
            raise _explain(getattr(error, "orig", error), self.place) from None


def _is_lost(error: BaseException | None) -> bool:
    state: str | None = getattr(error, "sqlstate", None)
    return isinstance(error, psycopg.OperationalError) and (state is None or state.startswith(("08", "57P")))


def _is_busy(error: BaseException | None) -> bool:
    """Whether it ran into `lock_timeout`, a `statement_timeout` or another transaction."""
    return (getattr(error, "sqlstate", None) or "").startswith(("55P03", "57014", "40"))


def _busy(place: str) -> Failure:
    return Failure("store_busy", f"Another program is keeping {place} locked.", "Wait for it, and try again.")


def _explain(error: BaseException | None, place: str) -> SaysoError:
    state, cause = getattr(error, "sqlstate", None) or "", str(error).partition("\n")[0]
    if _is_lost(error) or state == "25P03":
        hint = suggest("Check that it is running, and database_url. To see what was recorded", "activity")
        return Failure("store_unreachable", f"Cannot reach {place} ({cause}).", hint).redacted()
    if _is_busy(error):
        return _busy(place)
    if state.startswith("23"):
        return tampered(f"it already holds a row that should come next ({cause})")
    if state == "53100":
        return Failure("disk_full", f"The disk of {place} is full.", "Free some space there and try again.")
    if state.startswith(("42501", "25006", "3F000", "22P05")):
        hint = "Use a UTF-8 database that this role owns, on the primary server."
        return Failure("store_unwritable", f"Cannot write to {place} ({cause}).", hint)
    # These say that its data is corrupt, or that one of Sayso's tables or columns is gone.
    if state in ("XX001", "XX002", "42P01", "42703"):
        message = f"{place} is damaged ({cause})."
        return Failure("store_corrupt", message, suggest("Restore a backup, then run", "audit accept"))
    return Failure("store_error", f"{place} gave an error ({cause}).", "See the server's log for its cause.").redacted()
