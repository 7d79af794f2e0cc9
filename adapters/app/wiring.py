"""The one place that joins the engine to its adapters. It builds a person's facade, or an agent's."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from ...engine.api.agent import AgentHandle, Session, locked_to
from ...engine.api.operator import Operator, check_names
from ...engine.api.proofs import Proofs
from ...engine.log.runtime import Runtime
from ...engine.ports.host import Clock, Progress
from ...engine.ports.tools import Catalogue
from ..changes.snapshots.retention import StoredSnapshots
from ..config.settings import Settings
from ..sandbox.scratch import clear_abandoned
from ..store.sqlite import scratch_projections
from ..system.clock import system_clock
from ..system.host import LocalHost
from ..tools.files.local_files import LocalFiles
from ..workspaces.copy.discard import prune_discarded
from ..workspaces.copy.local_copies import LocalCopies
from .denylist import build_denylist
from .journal import actor_name, host_name, open_journal, person, service_name, silent
from .notary import notary_for
from .user_tools import UserTools


@contextmanager
def open_runtime(
    settings: Settings,
    actor: str,
    clock: Clock = system_clock,
    progress: Progress = silent,
    catalogue: Catalogue | None = None,
    folder: str | None = None,
    *,
    checks_names: bool = True,
) -> Generator[Runtime]:
    """Given a `folder`, every read and proposal is locked to it."""
    catalogue = catalogue or UserTools(settings).catalogue
    with open_journal(settings, actor, clock) as journal:
        runtime = Runtime(
            journal=journal,
            catalogue=catalogue,
            host=LocalHost(settings.locks, host_name(settings)),
            snapshots=StoredSnapshots(settings, partial(_clear_leftovers, settings)),
            denylist=partial(build_denylist, settings),
            token_seconds=settings.token_ttl_seconds,
            reads_per_minute=settings.reads_per_minute,
            progress=progress,
            service=service_name(settings),
            is_replica=settings.is_replica,
        )
        if settings.is_shared and checks_names:
            check_names(runtime)
        yield runtime if folder is None else locked_to(runtime, LocalFiles(), folder)


def _clear_leftovers(settings: Settings) -> None:
    clear_abandoned(settings)
    prune_discarded(settings)


def build_operator(settings: Settings, runtime: Runtime) -> Operator:
    return Operator(runtime, scratch_projections, LocalFiles(), LocalCopies(settings), notary_for(settings))


@contextmanager
def open_operator(
    settings: Settings, *, clock: Clock = system_clock, progress: Progress = silent, catalogue: Catalogue | None = None
) -> Generator[Operator]:
    with open_runtime(settings, person(), clock, progress, catalogue) as runtime:
        yield build_operator(settings, runtime)


@contextmanager
def open_proofs(settings: Settings, actor: str | None = None, *, shows_secrets: bool = True) -> Generator[Proofs]:
    """For a server. Reading the whole log takes a while, so it gets a connection of its own."""
    with open_journal(settings, person()) as journal:
        caller = replace(journal, actor=actor or journal.actor, originals=shows_secrets)
        yield Proofs(caller, notary_for(settings), silent)


@contextmanager
def open_session(settings: Settings, name: str, folder: str | None = None) -> Generator[Session]:
    """For a process that serves an agent whose loop runs elsewhere."""
    with open_runtime(settings, f"agent:{name}", folder=folder) as runtime:
        session = Session(runtime)
        try:
            yield session
        finally:
            session.end_turn()


@contextmanager
def open_agent(
    settings: Settings,
    name: str,
    *,
    clock: Clock = system_clock,
    progress: Progress = silent,
    catalogue: Catalogue | None = None,
    folder: str | None = None,
) -> Generator[AgentHandle]:
    """For Sayso's own loop, taking turns that the OS user asks for."""
    with open_runtime(settings, f"agent:{name}", clock, progress, catalogue, folder) as runtime:
        yield AgentHandle(runtime, actor_name(person(), settings))
