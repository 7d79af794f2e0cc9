"""Rehearsing, approving and applying a `sed -i` over 5,000 files from the CLI, beside doing it by hand with git."""

import os
import subprocess
from itertools import count
from pathlib import Path

from .measuring import medians, plant, report, scratch_home, timed
from .processes import sayso

_FILES, _ROUNDS = 5_000, 5
_SERIAL = count()


def _sed() -> str:
    return f"find . -type f -exec sed -i '1s/.*/edit {next(_SERIAL)} &/' {{}} +"


def _ours(folder: Path) -> None:
    [card] = sayso(folder, "plan", "command", _sed())["cards"]
    sayso(folder, "approve", card["id"])
    [done] = sayso(folder, "run", card["id"])["cards"]
    assert (done["status"], len(done["changes"])) == ("done", _FILES)


def _by_hand(folder: Path) -> None:
    settings = "-c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 -c maintenance.auto=false"
    git = f"git --git-dir=../shadow.git --work-tree=. {settings}"
    subprocess.run(f"{_sed()} && {git} add -A && {git} commit -qm Snapshot && sync", shell=True, check=True, cwd=folder)


def run() -> None:
    with scratch_home() as root:
        ours, theirs = root / "home/ours", root / "home/theirs"
        for folder in (ours, theirs):
            plant(folder, _FILES)
        sayso(ours, "allow", ".")
        subprocess.run(["git", "init", "-q", "--bare", root / "home/shadow.git"], check=True)
        trials = {
            "ours": lambda: (os.sync(), timed(lambda: _ours(ours)))[1],
            "theirs": lambda: (os.sync(), timed(lambda: _by_hand(theirs)))[1],
        }
        found = medians(trials, _ROUNDS)
    report("A sed over 5,000 files, beside sed, git and sync", found["ours"], found["theirs"], "at most 3")
