"""Everyday work, and the memory of an audit, at 1,000,000 events."""

import os
import statistics
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from sayso.adapters.app.wiring import open_operator
from sayso.adapters.config.settings import load_settings
from sayso.engine.api.operator import Operator
from sayso.engine.core.arguments import Request
from sayso.engine.views.cards import CardView
from sayso.engine.views.history import ActivityFilter

from .logs import build_log
from .measuring import report, scratch_home, timed

_ROUNDS = 101
_AUDITS = {
    "verify": ["verify"],
    "replay": ["replay"],
    "export": ["export"],
    "export as CSV": ["export", "--format", "csv"],
}


def _proofs(home: Path) -> dict[str, list[str]]:
    """In this order, since the second reads what the first wrote. The receipt is of the log's first card."""
    with open_operator(load_settings(os.environ | {"SAYSO_HOME": str(home)})) as operator:
        [_code_of_the_action, first] = operator.events(0, 2)
    checkpoint = f"{home}.checkpoint"
    return {
        "a checkpoint": ["checkpoint", "--output", checkpoint],
        "verify with a checkpoint": ["verify", "--checkpoint", checkpoint],
        "a receipt": ["receipt", first.stream],
    }


def _everyday(home: Path, folder: Path) -> dict[str, float]:
    """Trials of everyday commands.

    Each uses a new connection, but leaves out Python's start, which would hide any difference.
    """
    settings = load_settings(os.environ | {"SAYSO_HOME": str(home)})

    def afresh(work: Callable[[Operator], object]) -> float:
        with open_operator(settings) as operator:
            return timed(lambda: work(operator))

    with open_operator(settings) as operator:
        operator.allow(str(folder))
        (path := folder / os.urandom(4).hex()).touch()
        [card] = operator.propose([Request("trash", {"paths": [str(path)]})])
        assert isinstance(card, CardView)
    times = {
        "queue": afresh(lambda operator: operator.queue()),
        "approve": afresh(lambda operator: operator.approve(card.id)),
        "run": afresh(lambda operator: operator.run(card.plan)),
        "A page of activity": afresh(lambda operator: operator.activity(ActivityFilter())),
        "A feed resume": afresh(lambda operator: operator.events(card.position - 100, 100)),
    }
    assert not path.exists()
    return times


def _peak_megabytes(home: Path, arguments: list[str]) -> float:
    command, environment = [sys.executable, "-m", "sayso", "audit", *arguments], os.environ | {"SAYSO_HOME": str(home)}
    # The command is started from a small helper process, because a child inherits its parent's peak memory figure.
    measure = """import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(status, usage.ru_maxrss)"""
    status, kilobytes = subprocess.check_output([sys.executable, "-c", measure, *command], env=environment).split()
    assert int(status) == 0
    return int(kilobytes) * 1024 / 1e6


def run() -> None:
    with scratch_home() as root:
        small, medium, large = (root / f"log-{events}" for events in (1_000, 100_000, 1_000_000))
        for home in (small, medium, large):
            build_log(home, int(home.name[4:]))
        audits = {home: _AUDITS | _proofs(home) for home in (large, medium)}
        for name in audits[large]:
            peaks = (_peak_megabytes(home, audits[home][name]) for home in (large, medium))
            report(f"Peak memory of {name}, beside 100,000 events", next(peaks), next(peaks), "at most 1.2", "MB")
        os.sync()
        rounds = [{home: _everyday(home, root / "home") for home in (large, small)} for _ in range(_ROUNDS)]
        for work in rounds[0][large]:
            times = (statistics.median(each[home][work] for each in rounds) for home in (large, small))
            report(f"{work}, beside 1,000 events", next(times), next(times), "at most 1.2")
