"""The store on SQLite: connecting, locking, and saying plainly what went wrong."""

import os
import sqlite3
import threading
import time
from collections.abc import Generator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    contextmanager,
    nullcontext,
    suppress,
)
from typing import TypeVar

from sqlalchemy import Connection, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from ...engine.core.errors import Failure, SaysoError, store_closed, tampered
from ...engine.core.next_step import suggest
from ...engine.ports.store import Expected
from ..system.locks import locked
from . import migrate
from .projections import SqlProjections
from .query_cache import QueryCache
from .space_reserve import SpaceReserve
from .statements import Sql
from .tables import REVISION
from .transaction import SqlReader, SqlWriter

T = TypeVar("T", bound=SqlReader)
_WAIT_SECONDS = 30
_POLL_SECONDS = 0.05
TRIGGERS = ("events_no_delete", "events_no_replace", "events_no_update")


class SqliteStore:
    """The store on SQLite. Threads take turns on one connection."""

    def __init__(self, path: str, wait_seconds: float = _WAIT_SECONDS) -> None:
        """An empty path gives a private database that vanishes when it is closed."""
        self.path = path
        self._turn = threading.Lock()
        self._wait_seconds = wait_seconds
        self._cache = QueryCache()
        self._version: object = None
        self._reserve = SpaceReserve(path) if path else None
        if self._reserve:
            # Even a command that only reads needs room, for the index that SQLite keeps beside the database.
            self._reserve.release_if_needed()
        with self._explaining(), ExitStack() as on_error:
            if path and not os.path.exists(path):
                # The file is created here because SQLite would make it readable by everyone. That is done under the
                # lock, because closing any descriptor of a file drops this process's SQLite locks on it.
                with self._locked():
                    if not os.path.exists(path):
                        os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._connection = on_error.enter_context(_connect(path, wait_seconds))
            self.id = self._open()
            on_error.pop_all()

    def _open(self) -> str:
        execute = self._connection.exec_driver_sql
        revision = self._revision()
        # The journal mode is checked too, because a backup made with VACUUM INTO is not in WAL mode.
        if revision != REVISION or execute("PRAGMA journal_mode").scalar() != "wal":
            with self._locked():
                # Small pages make commits cheaper, because each commit changes a few bytes in many pages. This affects
                # only a new store.
                execute("PRAGMA page_size=2048").close()
                execute("PRAGMA journal_mode=WAL").close()
                execute("BEGIN IMMEDIATE")
                if self._revision() != REVISION:
                    migrate.upgrade(self._connection)
                self._connection.commit()
        return migrate.store_id(self._connection)

    def _revision(self) -> str | None:
        execute = self._connection.exec_driver_sql
        tables = execute("SELECT name FROM sqlite_master WHERE type = 'table'").scalars().all()
        return migrate.revision_of(self._connection, tables, self.path)

    def reading(self, expected: Expected | None = None) -> AbstractContextManager[SqlReader]:
        return self._transaction(SqlReader, "BEGIN", nullcontext())

    def writing(self, expected: Expected | None = None) -> AbstractContextManager[SqlWriter]:
        if self._reserve:
            self._reserve.before_write()
        return self._transaction(SqlWriter, "BEGIN IMMEDIATE", self._locked())

    @contextmanager
    def _transaction(self, kind: type[T], begin: str, lock: AbstractContextManager[None]) -> Generator[T]:
        with self._turn, lock:
            if self._connection.closed:
                raise store_closed()
            try:
                driver: sqlite3.Connection = (sql := Sql(self._connection)).driver
                driver.execute(begin)
                # SQLite's data version changes when any other connection commits, whether or not that is Sayso.
                version = driver, driver.execute("PRAGMA data_version").fetchone()
                if version != self._version or self._cache.is_dirty:
                    self._cache, self._version = QueryCache(), version
                yield kind(sql, self._cache)
                driver.rollback()
            except BaseException as error:
                self._recover(error)
                if isinstance(error, DBAPIError | sqlite3.Error):
                    if self._reserve:
                        self._reserve.after_failed_write()
                    raise self._explained(error) from error
                raise

    def _recover(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt) and self.path:
            # Ctrl-C can leave SQLAlchemy or the cache halfway through a change, so start again with a new connection.
            with suppress(Exception):
                self._connection.invalidate()
            self._connection = _connect(self.path, self._wait_seconds)
            return
        # After a failed commit, SQLAlchemy has state of its own to clear.
        with suppress(DBAPIError, sqlite3.Error):
            self._connection.rollback()
            self._connection.connection.rollback()

    @contextmanager
    def _locked(self) -> Generator[None]:
        # SQLite before 3.51.3 can corrupt a WAL when a write and a checkpoint coincide. This lock rules
        # that out, and also keeps the copy of the head in commit order.
        with locked(f"{self.path}.lock", self._wait_seconds) if self.path else nullcontext(True) as is_held:
            if not is_held:
                raise _busy(self.path)
            yield

    def wait(self, position: int, seconds: float) -> None:
        time.sleep(min(seconds, _POLL_SECONDS))

    def scrub(self) -> bool:
        with self._explaining(), self._turn, self._locked():
            return not self._connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()

    def try_lock(self, name: str) -> AbstractContextManager[bool]:
        """Only one machine uses this store, and that has locks of its own."""
        return nullcontext(True)

    def check_reachable(self) -> None:
        """A file on this machine has no server to be down."""

    def faults(self) -> list[str]:
        with self.reading():
            execute = self._connection.exec_driver_sql
            found = [str(line) for line in execute("PRAGMA quick_check(3)").scalars() if line != "ok"]
            triggers = execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").scalars().all()
        return found + [f"the append-only trigger {name} is gone" for name in TRIGGERS if name not in triggers]

    def close(self) -> None:
        with self._turn:
            self._connection.close()

    @contextmanager
    def _explaining(self) -> Generator[None]:
        try:
            yield
        except DBAPIError as error:
            raise self._explained(error) from error

    def _explained(self, error: Exception) -> SaysoError:
        return _explain(getattr(error, "orig", error), self.path or "the temporary database")


class _Connection(sqlite3.Connection):
    def rollback(self) -> None:
        # The garbage collector can close this connection before the store that holds it, and a rollback would then
        # raise.
        with suppress(sqlite3.ProgrammingError):
            super().rollback()

    def close(self) -> None:
        # Roll back first, because closing a connection that still has a cursor would keep SQLite's write lock.
        with suppress(sqlite3.Error):
            self.rollback()
        super().close()


def _connect(path: str, wait_seconds: float) -> Connection:
    def connect() -> sqlite3.Connection:
        # Sayso issues BEGIN itself, because the driver would wait until the first write, which is too late to stop a
        # lost update.
        connection = sqlite3.connect(
            path, timeout=wait_seconds, isolation_level=None, check_same_thread=False, factory=_Connection
        )
        try:
            # `fullfsync` matters only on macOS, where a plain sync does not flush the drive.
            connection.executescript("PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA secure_delete=ON")
        except BaseException:
            connection.close()
            raise
        return connection

    return create_engine("sqlite://", creator=connect, poolclass=NullPool).connect()


def _busy(path: str) -> Failure:
    message = f"Another program is keeping {path} locked."
    return Failure("store_busy", message, "Wait for it to finish, or close it, and try again.")


def _explain(error: BaseException | None, path: str) -> SaysoError:
    name: str = getattr(error, "sqlite_errorname", "")
    if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return _busy(path)
    if name.startswith("SQLITE_CONSTRAINT"):
        return tampered(f"it already holds a row that should come next ({error})")
    if name.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        message = f"Cannot write to {path}: the disk is full{'' if name == 'SQLITE_FULL' else ' or failing'}."
        hint = "What was recorded earlier is safe. Free some space there and try again."
        return Failure("disk_full" if name == "SQLITE_FULL" else "disk_error", message, hint)
    if name.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_PERM")):
        message = f"Cannot open {path} for writing ({error})."
        return Failure("store_unwritable", message, "Check the file's and folder's permissions.")
    step = suggest("Keep a copy of it, restore a backup in its place, then run", "audit accept")
    return Failure("store_corrupt", f"{path} is damaged ({error}).", step)


@contextmanager
def scratch_projections() -> Generator[SqlProjections]:
    """Empty projections to replay into. They spill to a temporary file, so a log of any size fits."""
    store = SqliteStore("")
    try:
        with store.writing() as writer:
            yield writer.projections
    finally:
        store.close()
