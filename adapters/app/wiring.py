"""The one place that joins the engine to the outside. An agent and an operator have separate builders."""

import os
from collections.abc import Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from ...engine.api.agent import Session
from ...engine.api.observer import Queries
from ...engine.core.card_contents import FinalStatus, Outcome
from ...engine.core.values import JsonObject
from ...engine.decide.folders import Folders
from ...engine.decide.review import Review
from ...engine.log.runtime import Workbench
from ...engine.log.signing import Signer
from ...engine.ports.host import Clock, Progress
from ...engine.ports.tools import Catalogue, Context, Effect
from ...engine.propose.proposals import Proposals
from ...engine.propose.reads import Reads
from ...engine.propose.turns import AgentHandle
from ...engine.run.executor import Executor
from ...engine.run.worker import Worker
from ..changes.snapshots.retention import prune_if_due
from ..config.settings import Settings
from ..system.clock import system_clock
from ..system.host import LocalHost
from ..tools.by_work import by_work
from ..tools.functions.defining import Definition
from ..tools.functions.preparing import Functions
from .catalogue import Tools
from .denylist import build_denylist
from .journal import host_name, on_host, open_journal, person

if TYPE_CHECKING:
    from ..tools.upstream.connection import Upstream


@dataclass(frozen=True)
class Operator:
    """A person's view: everything, approving and running included."""

    settings: Settings
    tools: Tools
    effects: dict[str, Effect]
    bench: Workbench
    folders: Folders
    reads: Reads
    proposals: Proposals
    review: Review
    executor: Executor
    queries: Queries
    worker: Worker

    def acting_as(self, actor: str, signer: Signer | None = None) -> "Operator":
        """For an entry point that has established who is calling."""
        return _operator(self.bench.acting_as(actor, signer), self.settings, self.tools, self.effects)

    def session(self, actor: str) -> Session:
        return Session(self._agents_bench(actor))

    def agent(self, name: str) -> AgentHandle:
        """For a turn that this person asks for."""
        return AgentHandle(self._agents_bench(f"agent:{name}"), self.bench.journal.actor)

    def _agents_bench(self, actor: str) -> Workbench:
        return self.bench.acting_as(on_host(actor, self.settings))


def silent(message: str) -> None:
    pass


def built_in_effects(settings: Settings, functions: Functions | None = None) -> dict[str, Effect]:
    # Imported here, so that a process which only serves an agent never loads them.
    from ..changes.effects.apply import apply_changes
    from ..tools.commands.effects import run_command
    from ..tools.files.effects import relocate_all
    from ..tools.functions.effects import call_function
    from ..tools.network.effects import change_rules
    from ..tools.processes.effects import send_signal, set_priority

    kinds: dict[str, Effect] = {
        "function": partial(call_function, functions={} if functions is None else functions),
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
        **dict.fromkeys(functions or (), any_work),
    }


@contextmanager
def _workbench(
    settings: Settings, actor: str, clock: Clock, progress: Progress, catalogue: Catalogue
) -> Generator[Workbench]:
    with open_journal(settings, actor, clock) as journal:
        yield Workbench(
            journal=journal,
            catalogue=catalogue,
            host=LocalHost(os.path.join(settings.home, "locks"), host_name(settings)),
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
    tools = Tools(catalogue, {}) if catalogue else Tools.load(settings)
    with _workbench(settings, person(), clock, progress, tools.catalogue) as bench:
        yield _operator(
            bench, settings, tools, dict(built_in_effects(settings, tools.functions) if effects is None else effects)
        )


def _operator(bench: Workbench, settings: Settings, tools: Tools, effects: dict[str, Effect]) -> Operator:
    executor = Executor(bench, effects, partial(prune_if_due, bench, settings))
    services = Folders(bench), Reads(bench), Proposals(bench), Review(bench), executor, Queries(bench.journal)
    return Operator(settings, tools, effects, bench, *services, Worker(bench, executor))


def add_function(operator: Operator, definition: Definition) -> None:
    operator.tools.add(definition)
    operator.effects.update(built_in_effects(operator.settings, operator.tools.functions))


def forwarding_effect(upstream: "Upstream") -> Effect:
    from ..tools.upstream.effects import forward

    return partial(forward, upstream=upstream)


@contextmanager
def open_session(settings: Settings, name: str) -> Generator[Session]:
    """For a process that serves an outside agent. It has no executor."""
    with _workbench(settings, f"agent:{name}", system_clock, silent, Tools.load(settings).catalogue) as bench:
        session = Session(bench)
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
) -> Generator[AgentHandle]:
    with _workbench(settings, f"agent:{name}", clock, progress, catalogue or Tools.load(settings).catalogue) as bench:
        yield AgentHandle(bench, on_host(person(), settings))
