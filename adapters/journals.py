"""Opening the log. It is apart from the wiring so that a command which only looks loads no tool and no effect."""

import getpass
import os
import socket
from collections.abc import Generator
from contextlib import closing, contextmanager

from ..engine.journal import Journal
from ..engine.ports import Clock, Store
from .clock import system_clock
from .extras import missing_extra
from .home import make_home
from .settings import Settings
from .store.head_file import HeadFile
from .store.sqlite import SqliteStore


def person() -> str:
    if hasattr(os, "geteuid"):
        import pwd

        # From the user database, as $USER can be set to anything.
        try:
            return f"user:{pwd.getpwuid(os.geteuid()).pw_name}"
        except KeyError:
            return f"user:{os.geteuid()}"
    return f"user:{getpass.getuser()}"


def host_name(settings: Settings) -> str:
    return settings.host_name or socket.gethostname()


def on_host(actor: str, settings: Settings) -> str:
    """Two hosts may each have a user or an agent of one name."""
    return f"{actor}@{host_name(settings)}" if settings.is_shared else actor


def _open_store(settings: Settings) -> Store:
    if not (settings.database_url and settings.is_shared):
        return SqliteStore(settings.database)
    try:
        from .store.postgres import PostgresStore
    except ImportError as error:
        raise missing_extra("PostgreSQL", "postgres") from error
    return PostgresStore(settings.database_url, os.path.join(settings.home, "locks"))


@contextmanager
def open_journal(settings: Settings, actor: str, clock: Clock = system_clock) -> Generator[Journal]:
    make_home(settings.home)
    trust = None
    if settings.is_shared:
        from .keys import trust_for

        trust = trust_for(settings.home, clock)
    with closing(_open_store(settings)) as store:
        yield Journal(
            store, HeadFile(settings.head_file, joins=settings.is_shared), clock, on_host(actor, settings), trust
        )
