"""An auditor's questions at 1,000,000 events."""

import os
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from sayso.adapters.app.wiring import open_operator
from sayso.adapters.config.settings import load_settings
from sayso.adapters.feed.exporting import exported
from sayso.engine.api.operator import Operator
from sayso.engine.core.arguments import Request
from sayso.engine.views.cards import CardView
from sayso.engine.views.history import ActivityFilter, ClockTime, Scope

from .logs import COPIED, copy_last_card
from .measuring import Trial, medians, propose, report, scratch_home, timed

_ROUNDS = 31
_Question = Callable[[Operator], object]


def _do(operator: Operator, action: str, **args: object) -> CardView:
    return operator.run(operator.approve(propose(operator, action, **args).id).id).cards[0]


def _trials(root: Path, events: int, expired: int) -> dict[str, Trial]:
    """What is rare comes first in the log, where a search backwards would find it last."""
    (folder := root / f"home/{events}").mkdir()
    for name in ("rare", "junk", "late", COPIED):
        (folder / name).touch()
    settings = load_settings(os.environ | {"SAYSO_HOME": str(home := root / f"log-{events}")})
    with open_operator(settings) as operator:
        operator.allow(str(folder))
        rare = _do(operator.acting_as("user:rare"), "rename", pairs=[[f"{folder}/rare", f"{folder}/renamed"]])
        _do(operator, "trash", paths=[f"{folder}/junk"])
        last = _do(operator, "rename", pairs=[[f"{folder}/{COPIED}", f"{folder}/{COPIED}.old"]])
    copy_last_card(home, events)
    with open_operator(settings.model_copy(update={"token_ttl_seconds": 0.01})) as operator:
        operator.propose([Request("rename", {"pairs": [[f"{folder}/late", f"{folder}/later"]]})])
        time.sleep(0.02)
        operator.catch_up()
    copy_last_card(home, 2 * expired)
    early = Scope(since=last.changed_at + 300, until=last.changed_at + 500)
    in_time = ActivityFilter(since=early.since, until=early.until)
    filters = {
        "a renamed file": ActivityFilter(paths=(f"{folder}/renamed",)),
        "the folder of every card": ActivityFilter(paths=(str(folder),)),
        "a rare proposer": ActivityFilter(proposed_by="rare"),
        "a rare actor": ActivityFilter(actor="rare"),
        "a rare action": ActivityFilter(action="trash"),
        "a rare outcome": ActivityFilter(outcome="allowed"),
        "an early plan": ActivityFilter(plan=rare.plan),
        "an early time": in_time,
        "a time, actor and outcome": replace(in_time, actor="user", outcome="done"),
    }
    questions: dict[str, _Question] = {
        **{f"Activity of {name}": partial(_activity, wanted) for name, wanted in filters.items()},
        "The state at an early time": lambda operator: operator.state_at(ClockTime(last.changed_at + 500), 50).cards,
        "A report on a plan": partial(_report, Scope(plan=rare.plan)),
        "A report on 200 events, by their time": partial(_report, early),
        "The queue, with 5,000 or 100 expired cards": lambda operator: operator.queue(50),
        "The Trash": lambda operator: operator.trash(50).items,
    }

    def trial(question: _Question) -> float:
        with open_operator(settings) as operator:
            answers: list[object] = []
            seconds = timed(lambda: answers.append(question(operator)))
        assert answers[0]
        return seconds

    return {name: partial(trial, question) for name, question in questions.items()}


def _activity(wanted: ActivityFilter, operator: Operator) -> object:
    return operator.activity(wanted).activity


def _report(scope: Scope, operator: Operator) -> object:
    with exported(operator, "csv", scope) as (_, lines):
        return [*lines]


def run() -> None:
    with scratch_home() as root:
        large, small = _trials(root, 1_000_000, 5_000), _trials(root, 1_000, 100)
        os.sync()
        for name in large:
            found = medians({"large": large[name], "small": small[name]}, _ROUNDS)
            report(f"{name}, beside 1,000 events", found["large"], found["small"], "at most 1.2")
