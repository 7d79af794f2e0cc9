"""Reading the log, starting up, and measuring a folder."""

import os
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Iterable
from pathlib import Path

from sayso import Sayso
from sayso.adapters.app.journal import open_journal, silent
from sayso.adapters.config.settings import load_settings
from sayso.engine.audit.verify import Attached, StoredLog, verify
from sayso.engine.ports.store import Reader

from .logs import build_log
from .measuring import Trial, medians, peer, plant, report, scratch_home, timed

EVENTS, FILES = 200_000, 100_000


def _read_the_log(root: Path) -> None:
    build_log(root / "state", EVENTS)
    os.environ["BENCH_LOG"] = (settings := load_settings()).database

    def on_the_log(work: Callable[[Reader], object]) -> float:
        with open_journal(settings, "bench") as journal, journal.read() as log:
            return timed(lambda: work(log.reader))

    def decode(entries: Iterable[Attached]) -> None:
        assert sum(1 for record, _ in entries if record.event()) >= EVENTS

    with peer("eventsourcing", root / "eventsourcing.db") as theirs:
        trials = {
            "fetch": lambda: on_the_log(lambda reader: deque(reader.records(), 0)),
            "verify": lambda: on_the_log(lambda reader: verify(StoredLog(reader), silent)),
            "ours": lambda: on_the_log(lambda reader: verify(StoredLog(reader), silent, decode)),
            "theirs": lambda: theirs(EVENTS),
        }
        found = medians(trials, 11)
    rates = (EVENTS / found["ours"], EVENTS / found["theirs"])
    report("Events read, verified and decoded, beside eventsourcing", *rates, "at least 2", "/s")
    report("  read and verified, as audit verify does", EVENTS / found["verify"], rates[1], unit="/s")
    fetch, checked = found["fetch"] / found["ours"], found["verify"] / found["ours"]
    print(f"Of that: fetching {fetch:.0%}, verifying {checked - fetch:.0%}, decoding {1 - checked:.0%}")


def _start_up(root: Path) -> None:
    def process(*command: str, **variables: str) -> Trial:
        environment = os.environ | variables
        return lambda: timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment))

    with Sayso.open() as sayso:
        sayso.allow(root / "home")
        sayso.propose("write_file", path=str(root / "home/new"), content="A card to show")
    program, completing = str(Path(sys.executable).with_name("sayso")), {"_SAYSO_COMPLETE": "complete_bash"}
    trials = {
        "sayso --help": (process(program, "--help"), "at most 0.75"),
        "Completing a command": (process(program, **completing, COMP_WORDS="sayso qu", COMP_CWORD="1"), "at most 0.75"),
        "Completing a card's id": (
            process(program, **completing, COMP_WORDS="sayso show c", COMP_CWORD="2"),
            "at most 0.75",
        ),
        "sayso queue": (process(program, "queue"), "at most 1.3"),
    }
    theirs = process(sys.executable, "-c", "import sqlalchemy, pydantic")
    found = medians({name: trial for name, (trial, _) in trials.items()} | {"theirs": theirs}, 15)
    for name, (_, target) in trials.items():
        report(f"{name}, beside importing SQLAlchemy and pydantic", found[name], found["theirs"], target)


def _scan(root: Path) -> None:
    plant(tree := root / "home/tree", FILES)
    totals: set[int] = set()
    with Sayso.open() as sayso:
        trials = {
            "ours": lambda: timed(lambda: totals.add(sayso.look("scan_storage", path=tree)["disk_bytes"])),
            "du": lambda: timed(lambda: totals.add(int(subprocess.check_output(["du", "-sB1", tree]).split()[0]))),
        }
        found = medians(trials, 11)
    assert len(totals) == 1, totals
    report("scan_storage, beside du -s, with the same total", found["ours"], found["du"], "at most 2.5")


def run() -> None:
    with scratch_home() as root:
        for measure in (_read_the_log, _start_up, _scan):
            measure(root)
