"""Taking turns between contenders, so that a busy moment falls on all of them."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sayso import Sayso
from sayso.engine.api.operator import Operator
from sayso.engine.core.arguments import Request
from sayso.engine.views.cards import CardView

Trial = Callable[[], float]  # A trial does its own setting up, and returns only the seconds that count.


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def settle_after_deleting() -> None:
    """On ext4, making files is several times slower for five seconds after others were deleted."""
    os.sync()
    time.sleep(6)


def medians(trials: Mapping[str, Trial], rounds: int) -> dict[str, float]:
    """Each trial's median time. An extra round comes first to warm the caches, and is not counted."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(result[name] for result in results) for name in trials}


def report(what: str, ours: float, theirs: float, target: str = "", unit: str = "ms") -> None:
    scale = 1000 if unit == "ms" else 1
    figures = f"{ours * scale:9,.2f} {unit} beside {theirs * scale:9,.2f} {unit}   {ours / theirs:5.2f}x"
    print(f"{what:66}{figures}   {target}".rstrip(), flush=True)


@contextmanager
def scratch_home() -> Generator[Path]:
    """A home, Trash and store that vanish afterwards. Set TMPDIR to measure another disk."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory(prefix="sayso-bench-") as folder:
        root = Path(folder).resolve()
        (root / "home").mkdir()
        for name in [name for name in os.environ if name.startswith(("SAYSO_", "XDG_", "GIT_"))]:
            del os.environ[name]
        os.environ.update(HOME=str(root / "home"), SAYSO_HOME=str(root / "state"))
        try:
            yield root
        finally:
            os.environ.clear()
            os.environ.update(before)


def plant(folder: Path, files: int) -> list[Path]:
    """Source-like files of about 1 kB, 20 to a folder, two folders deep."""
    paths = [folder / f"part{n // 1000}/unit{n // 20 % 50}/file{n % 20}.txt" for n in range(files)]
    for number, path in enumerate(paths):
        if number % 20 == 0:
            path.parent.mkdir(parents=True)
        path.write_text(f"line {number} of a file\n" * 50)
    return paths


@contextmanager
def peer(name: str, database: Path | str) -> Generator[Callable[[int], float]]:
    """Gives a function that has the peer do so much work, and returns the seconds that it took."""
    here = Path(__file__).parent
    python = sys.executable if name == "sayso" else str(here.parents[1] / ".venv-peers/bin/python")
    command = [python, "-P", str(here / "peer.py"), name, str(database)]
    environment = os.environ | {"LANGSMITH_TRACING": "false", "PYTHONPATH": str(here.parent)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as child:

        def ask(how_many: int) -> float:
            assert child.stdout
            print(how_many, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        yield ask


def propose(operator: Operator, action: str, **args: object) -> CardView:
    [card] = operator.propose([Request(action, args)])
    assert isinstance(card, CardView)
    return card


def nothing(number: int) -> None:
    """An action that does nothing."""


def cycle(sayso: Sayso, number: int = 0) -> None:
    card = sayso.propose("nothing", number=number)
    sayso.approve(card.id)
    assert sayso.run(card.plan)[0].status == "done"
