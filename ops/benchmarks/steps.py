"""Recording an agent: a checkpoint beside a shadow git commit, a long request, and the disk that steps take."""

import json
import os
import subprocess
import time
from collections.abc import Generator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from typing import Any

from sayso.adapters.app.wiring import open_operator
from sayso.adapters.config.settings import load_settings
from sayso.adapters.system.files import bytes_under
from sayso.adapters.workspaces.copy.workspace import Workspace
from sayso.adapters.workspaces.recorder.budget import Budget
from sayso.adapters.workspaces.recorder.masking import Masks
from sayso.adapters.workspaces.recorder.recorder import Recorder
from sayso.adapters.workspaces.steps.checkpoints import Checkpoints
from sayso.engine.api.workspaces import Launch

from .measuring import medians, plant, report, scratch_home, timed
from .processes import shell

_SOURCE = Path(json.__file__).parent.parent  # Python's own library stands for the files that an agent reads.


class Agent:
    """It stands where the proxy does, and makes a step's requests and edits."""

    def __init__(self, recorder: Recorder, checkpoints: Checkpoints, files: list[Path]) -> None:
        self._recorder, self.checkpoints, self.files, self._serial = recorder, checkpoints, files, count(1)
        self.request_bytes = 0
        self._messages: list[dict[str, Any]] = [{"role": "user", "content": "Work."}]
        self._texts = (
            each.read_text()[:8_000] for each in sorted(_SOURCE.glob("**/*.py")) if each.stat().st_size > 8_000
        )

    def edit(self) -> None:
        for file in self.files:
            file.write_text(f"edit {next(self._serial)}\n" + file.read_text().partition("\n")[2])

    def step(self) -> float:
        """Return the time that Sayso adds to the request and its reply."""
        call = {"type": "tool_use", "id": f"call{next(self._serial)}", "name": "shell", "input": {"command": "make"}}
        reply = {"type": "message", "content": [call], "usage": {"input_tokens": 1, "output_tokens": 1}}
        body = json.dumps({"model": "claude-sonnet-4-5", "tools": [{}], "messages": self._messages}).encode()
        self.request_bytes, began = len(body), time.perf_counter()
        with self._recorder.asking(b"POST", "/v1/messages", body, is_billed=True) as asked:
            b"".join(self._recorder.reply_filter(asked, 200, b"")(iter([json.dumps(reply).encode()])))
        seconds = time.perf_counter() - began
        self.edit()
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": next(self._texts)}
        self._messages += {"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}
        return seconds


@contextmanager
def recorded_agent(root: Path, files: int, prepare: str = "true") -> Generator[Agent]:
    (folder := root / "home/project").mkdir()
    three = plant(folder, files)[:: files // 3 + 1]
    shell(folder, prepare)
    with open_operator(settings := load_settings()) as operator:
        operator.allow(str(folder))
        with (
            operator.workspaces.reserved([str(folder)], None) as (name, _),
            operator.workspaces.running(name, Launch("agent", []), print) as run,
            closing(Checkpoints(workspace := Workspace(settings, name))) as checkpoints,
        ):
            recorder = Recorder(run.recording(), checkpoints, Masks(b"key", {}), Budget(20, run.budget.ask))
            yield Agent(recorder, checkpoints, [Path(f"{workspace.tree}{each}") for each in three])
            recorder.close(0)


def _checkpoint(files: int, target: str) -> None:
    with scratch_home() as root, recorded_agent(root, files) as agent:
        [tree] = root.glob("state/workspaces/w*/tree")
        git = f"git --git-dir={root}/shadow --work-tree={tree} -c user.name=B -c user.email=b@example.com -c gc.auto=0"

        def shadow() -> None:
            subprocess.run(f"{git} add -A && {git} commit -qm Step", shell=True, check=True)

        subprocess.run(["git", "init", "-q", "--bare", f"{root}/shadow"], check=True)
        shadow()
        os.sync()
        trials = {
            "ours": lambda: (agent.edit(), timed(lambda: agent.checkpoints.begin_step(overlaps=False)))[1],
            "git": lambda: timed(shadow),
        }
        found = medians(trials, 9)
    report(f"A checkpoint of three edits in {files:,} files, beside shadow git", found["ours"], found["git"], target)


def _disk_of(steps: int) -> int:
    with scratch_home() as root:
        with recorded_agent(root, 100) as agent:
            for _ in range(steps):
                agent.step()
        return (
            sum(map(os.path.getsize, root.glob("state/**/steps.db*")))
            + bytes_under(str(root / "state"))
            - bytes_under(str(root / "state/workspaces"))
        )


def run() -> None:
    _checkpoint(20_000, "at most 0.1")
    _checkpoint(200_000, "no longer than on 20,000")
    with scratch_home() as root, recorded_agent(root, 100) as agent:
        while agent.step() and agent.request_bytes < 1_000_000:
            pass
        added = medians({"step": agent.step}, 9)["step"]
    print(
        f"Recording, masking and a checkpoint add {added * 1000:.1f} ms to a request with 1 MB of history; at most 25"
    )
    none, few, many = (_disk_of(steps) / 1e6 for steps in (0, 30, 300))
    report("The log and the checkpoints of 300 steps, beside 30", many - none, few - none, "at most 11", "MB")
