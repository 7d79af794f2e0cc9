"""Taking turns between contenders, so that a busy moment falls on all of them."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Generator, Mapping
from contextlib import contextmanager
from pathlib import Path

Trial = Callable[[], float]  # does its own setting up, and returns the seconds that count


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(trials: Mapping[str, Trial], rounds: int) -> dict[str, float]:
    """One more round comes first, to warm the caches, and is not counted."""
    results = [{name: trial() for name, trial in trials.items()} for _ in range(rounds + 1)][1:]
    return {name: statistics.median(result[name] for result in results) for name in trials}


def report(what: str, ours: float, theirs: float, target: str = "", unit: str = "ms") -> None:
    scale = 1000 if unit == "ms" else 1
    figures = f"{ours * scale:9,.1f} {unit} beside {theirs * scale:9,.1f} {unit}   {ours / theirs:5.2f}x"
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
