"""Whole processes on a real project with a real `node_modules`: starts, an install's card, its undo, and lists."""

import os
import shutil
import sysconfig
import time
from pathlib import Path
from statistics import median

from sayso.adapters.system.files import bytes_under

from .measuring import medians, report, scratch_home, settle_after_deleting
from .processes import GIT, SAYSO, run_card, sayso, served, shell, wrap

_ROUNDS = int(os.environ.get("ROUNDS", "3"))
_PACKAGES = (
    "@babel/preset-env@7.26.0 @mui/material@6.1.6 core-js@3.39.0 date-fns@4.1.0 eslint@9.14.0 jest@29.7.0 "
    "lodash@4.17.21 react@18.3.1 react-dom@18.3.1 rxjs@7.8.1 typescript@5.6.3 webpack@5.96.1"
)
_INSTALL = "npm ci --offline --ignore-scripts --no-audit --no-fund --silent"


def lay_out(folder: Path) -> None:
    """The tracked files are the source of the installed Python packages."""
    for file in (top := Path(sysconfig.get_path("purelib"))).rglob("*.py"):
        (place := folder / "src" / file.relative_to(top)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, place)
    shell(folder, f"echo '{{}}' > package.json; npm install -E --ignore-scripts --no-audit --silent {_PACKAGES}")
    shell(folder, f"echo node_modules > .gitignore; git init -q; git add -A; {GIT} commit -qm First; git gc -q")
    sayso(folder, "allow", ".")


def _starts(root: Path, folder: Path) -> None:
    rounds: list[tuple[float, float]] = []
    for _ in range(_ROUNDS):
        for each in sayso(folder, "workspace", "list")["workspaces"]:
            sayso(folder, "workspace", "discard", each["id"])
        shutil.rmtree(copy := root / "copy", ignore_errors=True)
        settle_after_deleting()
        rounds.append((wrap(folder, "true").start, shell(folder, f"cp -a . {copy}")))
    ours, theirs = (median(each) for each in zip(*rounds, strict=True))
    report("A first start, beside cp -a", ours, theirs, "at most 0.75")
    sizes = (bytes_under(str(each)) / 1e6 for each in (root / "state/workspaces", folder))
    report("  its disk", next(sizes), next(sizes), "at most 0.7", "MB")
    trials = {"ours": lambda: wrap(folder, "true").start, "find": lambda: shell(folder, "find . -printf %s")}
    found = medians(trials, 5)
    report("A later start, beside find", found["ours"], found["find"], "at most 2.5")


def _install(folder: Path) -> dict[str, float]:
    """The project has no `node_modules` before this, or after it."""
    wrap(folder, "true")
    settle_after_deleting()
    found = {"install": shell(folder.parent / "twin", _INSTALL), "card": (wrapped := wrap(folder, _INSTALL)).card}
    found |= {"run": run_card(folder, wrapped.cards[0]), "start": wrap(folder, "true").start}
    began = time.perf_counter()
    [undo] = sayso(folder, "undo", wrapped.cards[0])["cards"]
    found["undo"] = time.perf_counter() - began + run_card(folder, undo["id"])
    shutil.rmtree(folder.parent / "twin/node_modules")
    return found | {"all": found["card"] + found["run"] + found["start"]}


def _lists(folder: Path) -> dict[str, float]:
    with served(folder) as fetch:
        trials = {
            "The queue page": lambda: fetch("/"),
            "workspace list": lambda: shell(folder, f"{SAYSO} workspace list"),
        }
        return medians(trials, 9)


def run() -> None:
    with scratch_home() as root:
        lay_out(folder := root / "home/project")
        counts = (sum(len(names) for _, _, names in os.walk(each)) for each in (folder, folder / "node_modules"))
        print("The project has {:,} files, of which {:,} are in node_modules.".format(*counts))
        _starts(root, folder)
        shell(folder, "rm -r node_modules; mkdir ../twin; cp package*.json ../twin")
        wrap(folder, "true")
        before, rounds = _lists(folder), [_install(folder) for _ in range(_ROUNDS)]
        found = {name: median(each[name] for each in rounds) for name in rounds[0]}
        report(
            "An install's card, its run and the next start, beside the install",
            found["all"],
            found["install"],
            "at most 1",
        )
        for part in ("card", "run", "start"):
            report(f"  the {part}", found[part], found["install"])
        report("Undoing that card", found["undo"], found["install"], "at most 0.5")
        for what, seconds in _lists(folder).items():
            report(f"{what} after those cards, beside before", seconds, before[what], "at most 1.5")
