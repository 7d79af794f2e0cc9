"""Snapshots beside `git add -A` and `git commit`, and a rehearsal beside a bare bubblewrap."""

import os
import shlex
import stat
import subprocess
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from sayso.adapters.app.wiring import Operator, built_in_effects, open_operator
from sayso.adapters.changes.file_view import View
from sayso.adapters.changes.snapshots.repository import Shadow
from sayso.adapters.changes.snapshots.whole_folder import snapshot
from sayso.adapters.config.settings import load_settings
from sayso.adapters.sandbox.bubblewrap.collecting import Collected
from sayso.adapters.sandbox.bubblewrap.overlay import rehearse
from sayso.adapters.sandbox.folder_scan import scout
from sayso.engine.core.card import Card
from sayso.engine.propose.drafting import Request

from .measuring import medians, plant, report, scratch_home, timed

FILES = 20_000
_ROUNDS = 15
_SERIAL = count()


class Tree:
    def __init__(self, operator: Operator, folder: Path, files: int) -> None:
        self.operator, self.folder, self.settings = operator, str(folder), load_settings()
        self.ten = plant(folder, files)[:: files // 10]
        operator.folders.allow(self.folder)

    def _settle(self) -> None:
        """So that neither side pays for writing out what came before it."""
        os.sync()
        time.sleep(0.05)

    def change_ten(self) -> None:
        for path in self.ten:
            with path.open("a") as file:
                file.write(f"change {next(_SERIAL)}\n")
        self._settle()

    def git(self, *arguments: str) -> None:
        settings = ("user.name=Bench", "user.email=bench@example.com", "gc.auto=0", "maintenance.auto=false")
        git = ["git", f"--git-dir={self.folder}.git", f"--work-tree={self.folder}", *_each("-c", settings)]
        subprocess.run([*git, *arguments], check=True, stdout=subprocess.DEVNULL, cwd=self.folder)

    def git_snapshot(self) -> float:
        self.change_ten()
        return timed(lambda: (self.git("add", "-A"), self.git("commit", "-qm", "Snapshot")))

    def whole_snapshot(self) -> float:
        self.change_ten()
        shadow, context = Shadow(self.settings.snapshots), self.operator.bench.context()
        ref = ("before", f"bench{next(_SERIAL)}")
        return timed(lambda: snapshot(shadow, ref, self.folder, context, self.settings.snapshot_max_bytes, whole=True))

    def bare_walk(self) -> float:
        """The least that Python needs to see whether anything has changed."""

        def walk(folder: str) -> None:
            descriptor = os.open(folder, os.O_RDONLY)
            modes = {name: os.lstat(name, dir_fd=descriptor).st_mode for name in os.listdir(descriptor)}
            os.close(descriptor)
            for name in filter(lambda name: stat.S_ISDIR(modes[name]), modes):
                walk(f"{folder}/{name}")

        return timed(lambda: walk(self.folder))

    def _propose(self, command: str) -> object:
        return self.operator.proposals.propose([Request("command", {"command": command, "cwd": self.folder})])[0]

    def _approved(self) -> Card:
        self.change_ten()
        card = self._propose(f"echo {next(_SERIAL)} | tee -a {shlex.join(map(str, self.ten))}")
        assert isinstance(card, Card)
        assert len(card.preview.changes) == 10
        card = self.operator.review.approve(card.id)
        self._settle()
        return card

    def apply(self) -> float:
        card, effect = self._approved(), built_in_effects(self.settings)["command"]
        context, ended = self.operator.bench.context(), list[str]()
        seconds = timed(lambda: ended.append(effect(card.proposal.work, context)[0]))
        assert ended == ["done"]
        self.operator.review.reject(card.id)
        return seconds

    def whole_run(self) -> float:
        card = self._approved()
        seconds = timed(lambda: self.operator.executor.run(card.id))
        assert self.operator.queries.card(card.id).status == "done"
        return seconds

    def walk(self) -> float:
        context = self.operator.bench.context()
        return timed(lambda: scout(self.folder, context))

    def rehearsal(self) -> float:
        """From the end of the walk until its changes are collected and its scratch space is gone."""
        context, view = self.operator.bench.context(), View()
        scouted = scout(self.folder, context)

        def work() -> None:
            with rehearse("true", self.folder, scouted, view, context, self.settings) as rehearsal:
                assert rehearsal.ran.exit_code == 0
                assert not Collected(rehearsal, self.folder, view, context, self.settings).edits

        return timed(work)

    def whole_look(self) -> float:
        return timed(lambda: self._propose("true"))


def _each(option: str, values: tuple[str, ...]) -> Iterator[str]:
    return (part for value in values for part in (option, value))


def _bare_bubblewrap() -> float:
    bare = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]
    return timed(lambda: subprocess.run(bare, check=True))


def run() -> None:
    with scratch_home() as root, open_operator(load_settings()) as operator:
        tree, large = Tree(operator, root / "home/tree", FILES), Tree(operator, root / "home/large", 10 * FILES)
        tree.git("init", "-q")
        trials = {"git": tree.git_snapshot, "apply": tree.apply, "run": tree.whole_run, "large": large.apply}
        found = medians(trials | {"whole": tree.whole_snapshot, "lstat": tree.bare_walk}, _ROUNDS)
        report("Snapshot and apply 10 files, beside git", found["apply"], found["git"], "at most 0.5")
        report("  with the claim, the checks and the events", found["run"], found["git"])
        report("  on a tree ten times the size, beside the small one", found["large"], found["apply"], "about 1")
        report("Incremental whole-folder snapshot, beside git", found["whole"], found["git"], "at most 1.5")
        report("  a bare loop of lstat, beside that snapshot", found["lstat"], found["whole"])
        trials = {"bare": _bare_bubblewrap, "rehearsal": tree.rehearsal, "walk": tree.walk, "look": tree.whole_look}
        found = medians(trials, 3 * _ROUNDS)
        report("Rehearsal without the walk, beside bwrap true", found["rehearsal"], found["bare"], "at most 3")
        report("  the walk for denylisted files", found["walk"], found["bare"])
        report("  both, with the verdict and the event", found["look"], found["bare"])
