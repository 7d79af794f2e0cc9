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
from ....engine.ports.model import Model
from ....engine.ports.tools import Catalogue, Context, ReadTool
from ....engine.ports.watcher import Watcher
from ....engine.views.tools import Reading
from ....engine.views.turns import Exchange, TurnRecord
from ..catalogue import build_catalogue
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
    """A catalogue in which the model can look at, and so propose, no process or port but the eval's own."""
    catalogue = build_catalogue(scratch.settings)

    def run_confined(tool: ReadTool[Any], args: Any, context: Context) -> Reading:
        if getattr(args, "pid", scratch.pid) != scratch.pid or getattr(args, "port", scratch.port) != scratch.port:
            raise Refusal("not_allowed", "That is not the one in the request.", "Use the number that was given.")
        return tool.run(args, context)

    catalogue.add(*[replace(tool, run=partial(run_confined, tool)) for tool in catalogue.reads.values()])
    return catalogue


def _filled(value: Any, scratch: Scratch) -> Any:
    if isinstance(value, list):
        return [_filled(each, scratch) for each in cast("list[Any]", value)]
    return value.format(folder=scratch.folder, pid=scratch.pid, port=scratch.port)


class _Judge:
    def __init__(self, task: Task, toolbox: Toolbox, scratch: Scratch) -> None:
        self._task = task
        self._toolbox = toolbox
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
            )
        except (KeyError, SaysoError, OSError):
            return None
        meaning = {name: value for name, value in args.model_dump().items() if name in self._task.args}
        if tool == "move" and "to" in meaning and len(meaning["paths"]) == 1 and os.path.isdir(meaning["to"]):
            meaning["to"] = os.path.join(meaning["to"], os.path.basename(meaning["paths"][0]))
        return meaning

    def _is_right(self, exchange: Exchange) -> bool:
        call = exchange.call
        return call.name == self._task.tool and self._meaning(call.name, call.arguments) == self._expected

    def is_solved(self, turn: TurnRecord) -> bool:
        return any(each.succeeded and self._is_right(each) for each in turn.exchanges)

    def _score(self, exchanges: Sequence[Exchange]) -> Score:
        on_target = [each for each in exchanges if each.call.name == self._task.tool]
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
