"""The one place that joins the engine to the outside. An agent and an operator have separate builders."""

import getpass
import os
from collections.abc import Generator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial

from ..engine.core.contents import FinalStatus, Outcome
from ..engine.core.values import JsonObject
from ..engine.executor import Executor
from ..engine.folders import Folders
from ..engine.journal import Journal
from ..engine.ports import Catalogue, Clock, Context, Effect, Progress
from ..engine.proposals import Proposals
from ..engine.queries import Queries
from ..engine.reads import Reads
from ..engine.review import Review
from ..engine.sessions import Session
from ..engine.turns import AgentHandle
from ..engine.workbench import Workbench
from .catalogue import build_catalogue
from .clock import system_clock
from .home import build_denylist, make_home
from .host import LocalHost
from .inspect.by_work import by_work
from .settings import Settings
from .shadow.retention import prune_if_due
from .store.head_file import HeadFile
from .store.sqlite import SqliteStore


@dataclass(frozen=True)
class Operator:
    """A person's view: everything, approving and running included."""

    settings: Settings
    effects: Mapping[str, Effect]
    bench: Workbench
    folders: Folders
    reads: Reads
    proposals: Proposals
    review: Review
    executor: Executor
    queries: Queries

    def acting_as(self, actor: str) -> "Operator":
        """For an entry point that has established who is calling."""
        return _operator(self._bench_of(actor), self.settings, self.effects)

    def session(self, actor: str) -> Session:
        return Session(self._bench_of(actor))

    def agent(self, name: str) -> AgentHandle:
        """For a turn that this person asks for."""
        return AgentHandle(self._bench_of(f"agent:{name}"), self.bench.journal.actor)

    def _bench_of(self, actor: str) -> Workbench:
        return replace(self.bench, journal=replace(self.bench.journal, actor=actor))


def silent(message: str) -> None:
    pass


def person() -> str:
    if hasattr(os, "geteuid"):
        import pwd

        # From the user database, as $USER can be set to anything.
        try:
            return f"user:{pwd.getpwuid(os.geteuid()).pw_name}"
        except KeyError:
            return f"user:{os.geteuid()}"
    return f"user:{getpass.getuser()}"


def built_in_effects(settings: Settings) -> dict[str, Effect]:
    # Imported here, so that a process which only serves an agent never loads them.
    from .effects.changes import apply_changes
    from .effects.commands import run_command
    from .effects.files import relocate_all
    from .effects.firewall import change_rules
    from .effects.processes import send_signal, set_priority

    kinds: dict[str, Effect] = {
        "steps": relocate_all,
        "edits": apply_changes,
        "confined": partial(run_command, settings=settings),
    }

    def any_work(work: JsonObject, context: Context) -> tuple[FinalStatus, Outcome]:
        return by_work(kinds, work)(work, context)

    return {
        "trash": relocate_all,
        "move": relocate_all,
        "write_file": apply_changes,
        "edit_file": apply_changes,
        "command": any_work,
        "undo": any_work,
        "terminate": send_signal,
        "kill": send_signal,
        "set_priority": set_priority,
        "block_address": change_rules,
        "block_port": change_rules,
        "unblock": change_rules,
    }


@contextmanager
def _workbench(
    settings: Settings, actor: str, clock: Clock, progress: Progress, catalogue: Catalogue | None
) -> Generator[Workbench]:
    make_home(settings.home)
    with closing(SqliteStore(settings.database)) as store:
        yield Workbench(
            journal=Journal(store, HeadFile(settings.head_file), clock, actor),
            catalogue=catalogue or build_catalogue(lambda: settings),
            host=LocalHost(os.path.join(settings.home, "locks")),
            denylist=partial(build_denylist, settings),
            token_seconds=settings.token_ttl_seconds,
            reads_per_minute=settings.reads_per_minute,
            progress=progress,
        )


@contextmanager
def open_operator(
    settings: Settings,
    *,
    clock: Clock = system_clock,
    progress: Progress = silent,
    catalogue: Catalogue | None = None,
    effects: Mapping[str, Effect] | None = None,
) -> Generator[Operator]:
    with _workbench(settings, person(), clock, progress, catalogue) as bench:
        yield _operator(bench, settings, built_in_effects(settings) if effects is None else effects)


def _operator(bench: Workbench, settings: Settings, effects: Mapping[str, Effect]) -> Operator:
    executor = Executor(bench, effects, partial(prune_if_due, bench, settings))
    services = Folders(bench), Reads(bench), Proposals(bench), Review(bench), executor, Queries(bench.journal)
    return Operator(settings, effects, bench, *services)


@contextmanager
def open_agent(
    settings: Settings,
    name: str,
    *,
    clock: Clock = system_clock,
    progress: Progress = silent,
    catalogue: Catalogue | None = None,
) -> Generator[AgentHandle]:
    with _workbench(settings, f"agent:{name}", clock, progress, catalogue) as bench:
        yield AgentHandle(bench, person())
