"""Opening the log. This is apart from `wiring` so that a command which needs only the log loads no tool."""

import socket
from collections.abc import Generator
from contextlib import closing, contextmanager
from pathlib import Path

from ...engine.api.observer import Observer
from ...engine.core.ids import on_host
from ...engine.log.journal import Journal
from ...engine.ports.host import Clock, Progress
from ...engine.ports.store import Store
from ..config.extras import missing_extra
from ..config.settings import Settings
from ..store.head_file import HeadFile
from ..store.sqlite import SqliteStore, scratch_projections
from ..store.state_folder import make_home
from ..system.clock import system_clock
from ..system.syncing import write_privately
from ..system.users import user_name


def person() -> str:
    """The actor name of the OS user."""
    return f"user:{user_name()}"


def host_name(settings: Settings) -> str:
    """On a shared store, callers' cards and idempotency keys go by this name.

    So the state folder remembers the system's name, which changes whenever a container is replaced.
    """
    if settings.host_name or not settings.is_shared:
        return settings.host_name or socket.gethostname()
    if not (remembered := Path(settings.home, "host-name")).exists():
        write_privately(str(remembered), socket.gethostname().encode())
    return remembered.read_text()


def service_name(settings: Settings) -> str | None:
    """Replicas that were given no name are named after their key."""
    if settings.service or not settings.is_replica:
        return settings.service
    from ..store.signing_keys import own_key

    return f"key-{own_key(settings).key[-8:]}"


def actor_name(actor: str, settings: Settings) -> str:
    host = (settings.is_replica and service_name(settings)) or host_name(settings)
    return on_host(actor, host) if settings.is_shared else actor


def silent(message: str) -> None:
    """A `Progress` that shows nothing."""


def _open_store(settings: Settings) -> Store:
    if not (settings.database_url and settings.is_shared):
        return SqliteStore(settings.database)
    try:
        from ..store.postgres import PostgresStore
    except ImportError as error:
        raise missing_extra("PostgreSQL", "postgres") from error
    return PostgresStore(settings.database_url, settings.locks)


@contextmanager
def open_journal(settings: Settings, actor: str, clock: Clock = system_clock) -> Generator[Journal]:
    make_home(settings.home)
    trust = None
    if settings.is_shared:
        from ..store.signing_keys import trust_for

        trust = trust_for(settings, clock)
    with closing(_open_store(settings)) as store:
        yield Journal(
            store, HeadFile(settings.head_file, joins=settings.is_shared), clock, actor_name(actor, settings), trust
        )


@contextmanager
def open_observer(settings: Settings, progress: Progress = silent) -> Generator[Observer]:
    with open_journal(settings, person()) as journal:
        yield Observer(journal, scratch_projections, progress)
