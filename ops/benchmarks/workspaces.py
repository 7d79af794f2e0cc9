"""Workspaces beside `cp -a` and `find`, a build beside the same outside, and a download beside a direct one."""

import gc
import os
import shutil
import subprocess
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path
from typing import NamedTuple

from sayso.adapters.app.wiring import open_operator
from sayso.adapters.config.settings import load_settings
from sayso.adapters.workspaces import wrapped_run
from sayso.adapters.workspaces.environment.options import Wanted
from sayso.engine.api.operator import Operator

from .measuring import medians, plant, report, scratch_home, settle_after_deleting, timed
from .processes import GIT

_SERIAL = count()
_DOWNLOAD_BYTES = 2_000_000_000


class Times(NamedTuple):
    start: float  # This runs from the call until the program's first line.
    program: float
    card: float  # This runs from the program's last line until its card is in the log.


class Project:
    def __init__(self, operator: Operator, folder: Path) -> None:
        self._operator, self.folder = operator, folder
        operator.allow(str(folder))

    def shell(self, script: str) -> float:
        return timed(lambda: subprocess.run(["bash", "-ec", script], cwd=self.folder, check=True))

    def wrap(self, script: str, *hosts: str) -> Times:
        """Run a script, and apply its card so that the workspace is used again."""
        wanted = Wanted(
            ["bash", "-ec", f"echo $EPOCHREALTIME; {script}; echo $EPOCHREALTIME"], [str(self.folder)], None, hosts
        )
        os.sync()
        with tempfile.TemporaryFile() as output:
            began = time.time()
            ending = wrapped_run.wrap(self._operator, load_settings(), wanted, output.fileno(), lambda briefing: None)
            ended = time.time()
            output.seek(0)
            first, last = map(float, output.read().replace(b",", b".").split())
        assert (ending.error, ending.wrapped.exit_code) == (None, 0), ending
        for card in ending.wrapped.cards:
            assert self._operator.run(self._operator.approve(card.id).id).error is None
        return Times(first - began, last - first, ended - last)

    def first_start(self) -> float:
        for each in self._operator.workspaces.listed().workspaces:
            self._operator.workspaces.discard(each.id)
        settle_after_deleting()
        return self.wrap("true").start

    def copy(self) -> float:
        shutil.rmtree(copy := f"{self.folder}-copy", ignore_errors=True)
        settle_after_deleting()
        return self.shell(f"cp -a . {copy}")


def _starts_and_cards(project: Project, files: int) -> None:
    ten = " ".join(map(str, plant(project.folder, files)[:: files // 10]))
    project.shell(f"git init -q; git add -A; {GIT} commit -qm First; git gc -q")
    found = medians({"cp": project.copy, "first": project.first_start}, 3)
    report(f"{files:,} files: a first start, beside cp -a", found["first"], found["cp"], "at most 1.5")
    edit = f"echo $RANDOM | tee -a {ten} > /dev/null"
    trials = {
        "find": lambda: project.shell("find . -printf %s > /dev/null"),
        "card": lambda: project.wrap(edit).card,
        "later": lambda: (project.shell(edit), project.wrap("true").start)[1],
        "commit": lambda: project.wrap(f"{edit}; {GIT} commit -qam More").card,
        "after": lambda: project.wrap("true").start,
    }
    found = medians(trials, 7)
    report("  a later start with 10 files changed, beside find", found["later"], found["find"], "at most 3")
    report("  the card of 10 edits, beside find", found["card"], found["find"], "at most 3")
    report("  the card of 10 edits and a commit, beside find", found["commit"], found["find"])
    report("  the start after that commit was applied, beside find", found["after"], found["find"])


def _build(project: Project) -> None:
    for number in range(20):
        functions = (
            f"int f{number}_{n}(int x) {{ while (x % {n + 2}) x = x * 3 + {n}; return x; }}" for n in range(30)
        )
        (project.folder / f"unit{number}.c").write_text("#include <stdio.h>\n" + "\n".join(functions))
    (project.folder / "Makefile").write_text("CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard *.c))\n")
    build = "make -s; rm *.o"
    found = medians({"outside": lambda: project.shell(build), "inside": lambda: project.wrap(build).program}, 5)
    report("Building 20 C files inside, beside outside", found["inside"], found["outside"], "at most 1.1")


class _Download(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(_DOWNLOAD_BYTES))
        self.end_headers()
        block = bytes(1_000_000)
        for _ in range(_DOWNLOAD_BYTES // len(block)):
            self.wfile.write(block)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _download(project: Project) -> None:
    with ThreadingHTTPServer(("127.0.0.2", 0), _Download) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fetch = f"curl -sSf -o /dev/null {(host := f'127.0.0.2:{server.server_port}')}"
        trials = {
            "direct": lambda: project.shell(f"{fetch} --noproxy '*'"),
            "tunnel": lambda: project.wrap(f"{fetch} --proxytunnel", host).program,
            "plain": lambda: project.wrap(fetch, host).program,
        }
        found = medians(trials, 5)
        server.shutdown()
    report("Downloading 2 GB through a tunnel, beside directly", found["tunnel"], found["direct"], "at most 2")
    report("  as plain HTTP", found["plain"], found["direct"], "at most 2")


def run() -> None:
    # The command line sets this too.
    gc.set_threshold(700_000)
    with scratch_home() as root, open_operator(load_settings()) as operator:

        def project() -> Project:
            (folder := root / f"home/project{next(_SERIAL)}").mkdir()
            return Project(operator, folder)

        _build(project())
        _download(project())
        for files in (20_000, 200_000):
            _starts_and_cards(project(), files)
