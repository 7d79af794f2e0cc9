"""Scripted coding tasks over MCP on real projects, each reviewed on a terminal, checked and undone."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, cast

import pexpect
from mcp import Client, StdioServerParameters

from sayso import Sayso

from .measuring import scratch_home
from .task_scripts import PROJECTS, TASKS, Task

_SAYSO = [sys.executable, "-m", "sayso"]
# Each of review's prompts, and the key that a person who agrees would press.
_KEYS = {"[c]ombine": "c", "[g]o": "g", "[f] refresh": "f", "Run now?": "y"}
_STATE = "git for-each-ref; git ls-files -s; git status --short --ignored; git diff"


def _shell(command: str, cwd: Path, env: dict[str, str] | None = None) -> str:
    ran = subprocess.run(["bash", "-c", command], cwd=cwd, env=env, capture_output=True, text=True, check=False)
    if ran.returncode:
        sys.exit(f"{command} failed:\n{ran.stdout}{ran.stderr}")
    return ran.stdout


def _set_up(task: Task, home: Path, online: dict[str, str]) -> Path:
    project, folder = PROJECTS[task.project], home / "project"
    _shell(
        f"{project.fetch} && mkdir project && tar xzf *gz --no-same-owner --strip-components 1 -C project", home, online
    )
    (folder / ".gitignore").write_text(project.ignores)
    _shell("git config --global user.name Person && git config --global user.email person@example.org", home)
    _shell("git init -qb main && git add -A && git commit -qm Import", folder)
    return folder


def _review(folder: Path) -> tuple[int, int]:
    """Agree to everything, and return how many cards were shown and how many keys were pressed."""
    pressed: str = ""
    terminal = cast(
        "Any", pexpect.spawn(_SAYSO[0], [*_SAYSO[1:], "review"], cwd=str(folder), encoding="utf-8", timeout=120)
    )
    with terminal:
        while (found := terminal.expect_exact([*_KEYS, pexpect.EOF])) < len(_KEYS):
            terminal.expect_exact("[n]o" if [*_KEYS][found] == "Run now?" else "[q]uit")
            pressed += [*_KEYS.values()][int(found)]
            terminal.send(pressed[-1])
    return pressed.count("g") + pressed.count("f"), len(pressed)


async def _perform(task: Task, folder: Path) -> str:
    arguments = [*_SAYSO[1:], "mcp", "--folder", str(folder)]
    server = StdioServerParameters(command=_SAYSO[0], args=arguments, env=dict(os.environ), cwd=folder)
    async with Client(server, read_timeout_seconds=600) as client:
        cards: list[dict[str, Any]] = []
        for tool, args in task.calls:
            answer = (await client.call_tool(tool, args)).structured_content
            made = answer["cards"][0] if answer["cards"] else answer.get("result", {})
            if "error" in answer or made.get("exit_code"):
                raise RuntimeError(f"{task.name}: {tool} {args} gave {answer}")
            cards += answer["cards"]
            await asyncio.sleep(task.seconds / len(task.calls))
        _shell(task.meanwhile, folder)
        before, (reviews, keys) = _shell(_STATE, folder), _review(folder)
        [seen] = (await client.call_tool("wait_for_card", {"card": cards[0]["id"]})).structured_content["cards"]
    _shell(f"export PYTHONDONTWRITEBYTECODE=1 PYTEST_ADDOPTS='-p no:cacheprovider'; {task.check}", folder)
    subprocess.run([*_SAYSO, "undo", seen["plan"]], check=True, stdout=subprocess.DEVNULL)
    undo_reviews, _ = _review(folder)
    undone = f"{undo_reviews} card" if _shell(_STATE, folder) == before else "not restored"
    figures = (len(task.calls) - len(cards), len(cards), reviews, keys, seen["status"], undone)
    return " | ".join(map(str, (task.name, f"{task.project} ({PROJECTS[task.project].language})", *figures)))


def run() -> None:
    # The projects are fetched with the user's own settings for pip and npm. All else has a scratch home.
    online = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    print("| Task | Project | Looks | Steps | Reviews | Keys | Outcome | Undone by |")
    print("|---" * 8 + "|")
    for task in TASKS:
        with scratch_home() as root:
            os.environ.update(PATH=online["PATH"])
            folder = _set_up(task, root / "home", online)
            with Sayso.open() as sayso:
                sayso.allow(folder)
            print(f"| {asyncio.run(_perform(task, folder))} |", flush=True)
