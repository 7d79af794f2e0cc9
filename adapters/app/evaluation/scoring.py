"""Running the tasks through the real loop, and scoring them. No card is ever approved."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from ....engine.agent.loop import Agent, Bounds
from ....engine.agent.toolbox import Toolbox
from ....engine.core.errors import BadInput, Refusal, SaysoError
from ....engine.core.path_policy import Policy
from ....engine.ports.model import Model
from ....engine.ports.tools import Catalogue, Context, ReadTool
from ....engine.ports.watcher import Watcher
from ....engine.views.tools import Reading
from ....engine.views.turns import Exchange, TurnRecord
from ...tools.files.actions import MoveArgs
from ...tools.files.renaming import RenameArgs
from ...tools.files.startup import Places, list_startup
from ...tools.processes.reads import PidArgs, process_details
from ..catalogue import build_catalogue
from ..denylist import build_denylist
from ..scratch_world import Scratch, scratch_world
from ..wiring import open_agent, open_operator
from .tasks import TASKS, TOOLS, Task, make_fixtures

STEPS = 5


@dataclass(frozen=True)
class Score:
    valid_call: bool
    right_tool: bool
    right_arguments: bool
    grounded: bool | None  # This is None for a task that only reads, because a read needs no grounding.


@dataclass(frozen=True)
class Result:
    task: str
    # The raw score counts only calls that came in the provider's own format, with the right types, before any retry.
    raw: Score
    recovered: Score
    retries: int
    seconds: float
    outcome: str


def select(names: Sequence[str], tools: Sequence[str]) -> list[Task]:
    known = {task.name for task in TASKS}
    if unknown := [name for name in names if name not in known] + [name for name in tools if name not in TOOLS]:
        hint = f"Its tasks: {', '.join(sorted(known))}. Its tools: {', '.join(TOOLS)}."
        raise BadInput("bad_argument", f"The eval has no task or tool named {unknown[0]!r}.", hint)
    chosen = [task for task in TASKS if (not names or task.name in names) and {task.tool, task.after} <= {*tools, None}]
    if not chosen:
        raise BadInput("bad_argument", "None of those tasks can be done with those tools.", "Offer more --tools.")
    return chosen


def run(
    model: Model, tasks: Sequence[Task], tools: Sequence[str], seconds: float, watcher: Watcher
) -> Iterator[Result]:
    with (
        scratch_world("eval") as scratch,
        open_agent(scratch.settings, model.name, catalogue=_confined(scratch)) as handle,
    ):
        make_fixtures(scratch.folder)
        with open_operator(scratch.settings) as operator:
            operator.allow(str(scratch.folder))
        toolbox = Toolbox(handle.tools().tools, tools)
        for task in tasks:
            judge, started = _Judge(task, toolbox, scratch), time.monotonic()
            agent = Agent(
                handle, model, tools, Bounds(STEPS, seconds), watcher, narrates=False, is_satisfied=judge.is_solved
            )
            turn = agent.take_turn(_filled(task.request, scratch))
            # An unreachable model ends the eval with no score. A temporary failure costs only this task, and is named
            # in its result.
            if (
                turn.outcome == "failed"
                and turn.error
                and not turn.error.retry
                and turn.error.code != "context_overflow"
            ):
                raise turn.error
            yield judge.result(turn, time.monotonic() - started)


def _confined(scratch: Scratch) -> Catalogue:
    """A catalogue in which the model can see, and so propose, no process, port or start-up file but the eval's own."""
    catalogue = build_catalogue(scratch.settings)

    def run_confined(tool: ReadTool[Any], args: Any, context: Context) -> Reading:
        if getattr(args, "pid", scratch.pid) != scratch.pid or getattr(args, "port", scratch.port) != scratch.port:
            raise Refusal("not_allowed", "That is not the one in the request.", "Use the number that was given.")
        if tool.name == "list_startup":
            home = str(scratch.folder.parent)
            return list_startup(Places(home, home, has_system=False), args, context)
        if tool.name == "list_processes":
            only = process_details(PidArgs(pid=scratch.pid), context)
            return replace(only, result={"total": 1, "omitted": 0, "processes": [only.result]})
        return tool.run(args, context)

    catalogue.add(*[replace(tool, run=partial(run_confined, tool)) for tool in catalogue.reads.values()])
    return catalogue


def _filled(value: Any, scratch: Scratch) -> Any:
    if isinstance(value, list):
        return [_filled(each, scratch) for each in cast("list[Any]", value)]
    return value.format(folder=scratch.folder, pid=scratch.pid, port=scratch.port) if isinstance(value, str) else value


class _Judge:
    def __init__(self, task: Task, toolbox: Toolbox, scratch: Scratch) -> None:
        self._task = task
        self._toolbox = toolbox
        self._policy = Policy((str(scratch.folder),), partial(build_denylist, scratch.settings))
        self._expected = self._meaning(task.tool, {name: _filled(value, scratch) for name, value in task.args.items()})

    def _meaning(self, tool: str, given: dict[str, Any]) -> dict[str, Any] | None:
        """A call's arguments as the tool resolves them, so that two spellings of one path are equal.

        None if they are invalid.
        """
        try:
            model = self._toolbox.tools[tool].arguments
            is_action = self._toolbox.tools[tool].kind == "action"
            args = model.parse(
                tool, {name: value for name, value in given.items() if name != "reason" or not is_action}
            ).made_exact(self._policy)[0]
        except (KeyError, SaysoError, OSError):
            return None
        # A move and a rename are judged by where each file would end up.
        if isinstance(args, MoveArgs):
            return {path: args.destination_of(path) for path in args.paths}
        if isinstance(args, RenameArgs):
            return {old: os.path.join(os.path.dirname(old), name) for old, name in args.pairs}
        return {name: value for name, value in args.model_dump().items() if name in self._task.args}

    def _is_on_target(self, exchange: Exchange) -> bool:
        return exchange.call.name == self._task.tool or {exchange.call.name, self._task.tool} == {"move", "rename"}

    def _is_right(self, exchange: Exchange) -> bool:
        return (
            self._is_on_target(exchange)
            and self._meaning(exchange.call.name, exchange.call.arguments) == self._expected
        )

    def is_solved(self, turn: TurnRecord) -> bool:
        return any(each.succeeded and self._is_right(each) for each in turn.exchanges)

    def _score(self, exchanges: Sequence[Exchange]) -> Score:
        on_target = [each for each in exchanges if self._is_on_target(each)]
        return Score(
            valid_call=any(self._meaning(each.call.name, each.call.arguments) is not None for each in exchanges),
            right_tool=bool(on_target),
            right_arguments=any(map(self._is_right, exchanges)),
            grounded=any(each.succeeded for each in on_target) if self._task.after else None,
        )

    def result(self, turn: TurnRecord, seconds: float) -> Result:
        setbacks = [bool(step.problem) or any(each.code for each in step.exchanges) for step in turn.steps]
        unaided = turn.steps[: setbacks.index(True) + 1] if any(setbacks) else turn.steps
        raw = [each for step in unaided for each in step.exchanges if not each.call.recovered]
        outcome = "solved" if self.is_solved(turn) else turn.error.code if turn.error else "unsolved"
        return Result(
            self._task.name,
            self._score(raw),
            self._score(turn.exchanges),
            sum(setbacks[:-1]),
            round(seconds, 1),
            outcome,
        )
