"""Running `sayso` as a person does, so that Python's own start counts."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

from .measuring import timed

SAYSO = str(Path(sys.executable).with_name("sayso"))
GIT = "git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0"


class Wrapped(NamedTuple):
    start: float  # This runs from the command until the program's first line.
    program: float
    card: float  # This runs from the program's last line until `wrap` has ended.
    cards: list[str]
    output: str


def shell(folder: Path, script: str) -> float:
    return timed(lambda: subprocess.run(["bash", "-ec", script], cwd=folder, check=True, stdout=subprocess.DEVNULL))


def sayso(folder: Path, *arguments: str) -> Any:
    return json.loads(subprocess.check_output([SAYSO, *arguments, "--json"], cwd=folder))


def wrap(folder: Path, script: str) -> Wrapped:
    script = f"echo at:$EPOCHREALTIME; {script}; echo at:$EPOCHREALTIME"
    os.sync()
    began = time.time()
    ran = subprocess.run([SAYSO, "wrap", "--json", "--", "bash", "-ec", script], cwd=folder, capture_output=True)
    ended, output = time.time(), ran.stderr.decode()
    assert ran.returncode == 0, ran
    first, last = (float(word[3:].replace(",", ".")) for word in output.split() if word.startswith("at:"))
    cards = [card["id"] for card in json.loads(ran.stdout)["cards"]]
    return Wrapped(first - began, last - first, ended - last, cards, output)


def run_card(folder: Path, card: str) -> float:
    """Approve a card and run it. Only the run is timed."""
    shell(folder, f"{SAYSO} approve {card}")
    os.sync()
    return shell(folder, f"{SAYSO} run {card}")


@contextmanager
def served(folder: Path) -> Generator[Callable[[str], float]]:
    """Start the web app, and yield a way to time one of its pages."""
    with subprocess.Popen([SAYSO, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        address = next(word for line in server.stdout for word in line.split() if word.startswith("http://"))
        token = sayso(folder, "token", "create", f"bench{server.pid}", "--role", "reviewer")["token"]

        def fetch(path: str) -> float:
            page = Request(address.rstrip("./") + path, headers={"Authorization": f"Bearer {token}"})
            return timed(lambda: build_opener(ProxyHandler({})).open(page).read())

        try:
            yield fetch
        finally:
            server.terminate()
