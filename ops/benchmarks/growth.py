"""The CPU time of ten times the work, beside that of the smaller size."""

import gc
import time
import tracemalloc
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager, redirect_stdout, suppress
from io import StringIO
from pathlib import Path
from statistics import median
from unittest import mock

from sayso.adapters.app.wiring import open_operator
from sayso.adapters.cli import reviewing
from sayso.adapters.config.settings import load_settings
from sayso.adapters.models.scripted import ScriptedModel
from sayso.adapters.tools.commands.verdict import judge
from sayso.engine.api.agent import Agent, Bounds
from sayso.engine.api.operator import Operator
from sayso.engine.core.errors import Refusal
from sayso.engine.ports.model import RawCall, Reply
from sayso.engine.ports.watcher import Watcher
from sayso.engine.views.cards import CardView

from .measuring import propose, report, scratch_home

_ROUNDS = 3
_UNITS = {"stored": "kB", "memory": "kB"}

Figures = Mapping[str, float]


def _cpu(work: Callable[[], object]) -> float:
    """Unlike the time on the clock, this leaves out waits for the disk and for a busy machine."""
    gc.collect()
    began = time.process_time()
    work()
    return time.process_time() - began


@contextmanager
def _allowed_folder() -> Generator[tuple[Operator, Path]]:
    with scratch_home() as root, open_operator(load_settings()) as operator:
        (folder := root / "home/work").mkdir()
        operator.allow(str(folder))
        yield operator, folder


def _apply(operator: Operator, card: CardView) -> None:
    assert operator.run(operator.approve(card.id).id).error is None


def _stack_edits(operator: Operator, file: Path, edits: int) -> str:
    """An agent reads a file, and edits it again and again in one turn. This returns the plan."""
    file.write_text("version 0\n")
    with operator.agent("bench").turn("Count up.") as turn:
        turn.read("read_file", {"path": str(file)})
        for number in range(edits):
            turn.next_reply()
            turn.propose("edit_file", {"path": str(file), "old": f"version {number}", "new": f"version {number + 1}"})
    assert turn.plan
    return turn.plan


def _approve_in_review(operator: Operator, plan: str) -> None:
    """Go through the cards one by one, approve each, and decline to run them."""

    def press(words: str, keys: str, **_: object) -> str:
        return next(key for key in ("ao" if "[o]n a branch" in words else "oan") if key in keys)

    with mock.patch.object(reviewing, "choose", press), redirect_stdout(StringIO()):
        reviewing.ReviewPass(operator).go_through(operator.cards(plan))


def _stack(edits: int) -> Figures:
    with _allowed_folder() as (operator, folder):
        figures = {"propose": _cpu(lambda: _stack_edits(operator, folder / "a.txt", edits))}
        [plan] = (each.id for each in operator.plans(1).plans)
        figures["stored"] = sum(len(record.data) for record in operator.events(0, 100_000)) / 1000
        figures["review"] = _cpu(lambda: _approve_in_review(operator, plan))
        figures["run"] = _cpu(lambda: operator.run(plan))
        assert (folder / "a.txt").read_text() == f"version {edits}\n"
        plan = _stack_edits(operator, folder / "b.txt", edits)
        return figures | {"combine": _cpu(lambda: operator.combine(plan))}


def _chat(turns: int) -> Figures:
    """Each turn lists a folder, proposes to trash a file in it, and sums up."""
    with _allowed_folder() as (operator, folder):
        replies: list[Reply] = []
        for number in range(turns):
            (file := folder / f"part{number}/old.log").parent.mkdir()
            file.write_text("old")
            calls = RawCall("list_folder", {"path": str(file.parent)}), RawCall("trash", {"paths": [str(file)]})
            replies += [*(Reply("", [call]) for call in calls), Reply("I proposed a card.")]
        agent = Agent(operator.agent("bench"), ScriptedModel(replies), (), Bounds(), Watcher())

        def talk() -> None:
            conversation = None
            for number in range(turns):
                turn = agent.take_turn(f"Clear out part {number}.", conversation)
                assert (turn.outcome, len(turn.cards)) == ("completed", 1)
                conversation = turn.conversation

        return {"talk": _cpu(talk)}


def _namesakes(files: int) -> Figures:
    with _allowed_folder() as (operator, folder):
        paths = [folder / f"part{number}/index.js" for number in range(files)]
        for path in paths:
            path.parent.mkdir()
            path.write_text(str(path))
        card = propose(operator, "trash", paths=[*map(str, paths)])
        return {"run": _cpu(lambda: _apply(operator, card))}


def _deletions(files: int) -> Figures:
    with _allowed_folder() as (operator, folder):
        for number in range(files):
            (folder / f"{number}.log").write_text(f"entry {number}\n")
        _apply(operator, card := propose(operator, "command", command="rm *.log", cwd=str(folder)))
        return {"undo": _cpu(lambda: _apply(operator, operator.undo(card.id)))}


def _nested_env(depth: int) -> Figures:
    with scratch_home():
        command, settings = f"{'env ' * depth}true", load_settings()

        def check() -> None:
            with suppress(Refusal):
                judge(command, "/", settings)

        seconds = _cpu(check)
        tracemalloc.start()
        check()
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return {"judge": seconds, "memory": peak / 1000}


CASES: dict[str, tuple[Callable[[int], Figures], int]] = {
    "edits in a stack": (_stack, 15),
    "turns of a chat": (_chat, 20),
    "files of one name to trash": (_namesakes, 100),
    "deletions": (_deletions, 800),
    "nested env in a command": (_nested_env, 700),
}


def run() -> None:
    for what, (measure, size) in CASES.items():
        measure(size // 10)  # This loads the code that the case needs, which would count against the smaller size.
        small, large = zip(*((measure(size), measure(size * 10)) for _ in range(_ROUNDS)), strict=True)
        target = f"at most {12 if measure is _stack else 13}"
        for name in small[0]:
            larger, smaller = (median(each[name] for each in rounds) for rounds in (large, small))
            report(f"{size * 10:,} beside {size:,} {what}: {name}", larger, smaller, target, _UNITS.get(name, "ms"))
