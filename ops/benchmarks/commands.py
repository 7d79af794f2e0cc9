"""Snapshots beside `git add -A` and `git commit`, and a rehearsal beside a bare bubblewrap."""

import os
import shlex
import stat
import subprocess
import time
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from unittest import mock

from sayso.adapters.app.journal import person
from sayso.adapters.app.wiring import build_operator, open_runtime
from sayso.adapters.changes.file_view import FileView
from sayso.adapters.changes.snapshots.repository import SnapshotRepository
from sayso.adapters.changes.snapshots.whole_folder import snapshot
from sayso.adapters.config.settings import load_settings
from sayso.adapters.sandbox.bubblewrap.sandbox import Bubblewrap
from sayso.adapters.sandbox.folder_scan import scan_folder
from sayso.adapters.sandbox.interface import Job
from sayso.engine.core.arguments import Request
from sayso.engine.log.runtime import Runtime
from sayso.engine.log.unit_of_work import UnitOfWork
from sayso.engine.ports.tools import Context
from sayso.engine.views.cards import CardView

from .measuring import medians, plant, report, scratch_home, timed

FILES = 20_000
_ROUNDS = 15
_SERIAL = count()


class Tree:
    def __init__(self, runtime: Runtime, folder: Path, files: int) -> None:
        self.runtime, self.folder, self.settings = runtime, str(folder), load_settings()
        self.operator = build_operator(self.settings, runtime)
        self.ten = plant(folder, files)[:: files // 10]
        self.operator.allow(self.folder)

    def _settle(self) -> None:
        """Flush the disk, so that neither side of a comparison pays for the other's writes."""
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
        repository, context = SnapshotRepository(self.settings.snapshots), self._context()
        ref = ("before", f"bench{next(_SERIAL)}")
        return timed(
            lambda: snapshot(repository, ref, self.folder, context, self.settings.snapshot_max_bytes, whole=True)
        )

    def bare_walk(self) -> float:
        """The least that Python needs to see whether anything has changed."""

        def walk(folder: str) -> None:
            descriptor = os.open(folder, os.O_RDONLY)
            modes = {name: os.lstat(name, dir_fd=descriptor).st_mode for name in os.listdir(descriptor)}
            os.close(descriptor)
            for name in filter(lambda name: stat.S_ISDIR(modes[name]), modes):
                walk(f"{folder}/{name}")

        return timed(lambda: walk(self.folder))

    def _context(self) -> Context:
        return UnitOfWork(self.runtime).current_context()

    def _propose(self, command: str) -> object:
        return self.operator.propose([Request("command", {"command": command, "cwd": self.folder})])[0]

    def _approved(self) -> CardView:
        self.change_ten()
        card = self._propose(f"echo {next(_SERIAL)} | tee -a {shlex.join(map(str, self.ten))}")
        assert isinstance(card, CardView)
        assert len(card.changes) == 10
        card = self.operator.approve(card.id)
        self._settle()
        return card

    def apply(self) -> float:
        card = self._approved()
        with self.runtime.journal.read() as log:
            handler, work = self.runtime.catalogue.work_of(log.card(card.id))
        effect = handler.load_effect()
        context, ended = self._context(), list[str]()
        seconds = timed(lambda: ended.append(effect(work, context)[0]))
        assert ended == ["done"]
        self.operator.reject(card.id)
        return seconds

    def whole_run(self) -> float:
        card = self._approved()
        seconds = timed(lambda: self.operator.run(card.id))
        assert self.operator.card(card.id).status == "done"
        return seconds

    def walk(self) -> float:
        context = self._context()
        return timed(lambda: scan_folder(self.folder, context, find_shared=True))

    def rehearsal(self) -> float:
        """From the end of the walk until its changes are collected and its scratch space is gone."""
        context, sandbox = self._context(), Bubblewrap(self.settings)

        def work() -> None:
            with sandbox.rehearse(Job("true", self.folder, self.folder), FileView(), context) as rehearsal:
                assert rehearsal.ran.exit_code == 0
                assert not rehearsal.collect_changes().edits

        with mock.patch(
            "sayso.adapters.sandbox.bubblewrap.sandbox.scan_folder", return_value=scan_folder(self.folder, context)
        ):
            return timed(work)

    def whole_look(self) -> float:
        return timed(lambda: self._propose("true"))


def _each(option: str, values: tuple[str, ...]) -> Iterator[str]:
    return (part for value in values for part in (option, value))


def _bare_bubblewrap() -> float:
    bare = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "true"]
    return timed(lambda: subprocess.run(bare, check=True))


def run() -> None:
    with scratch_home() as root, open_runtime(load_settings(), person()) as runtime:
        tree, large = Tree(runtime, root / "home/tree", FILES), Tree(runtime, root / "home/large", 10 * FILES)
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
