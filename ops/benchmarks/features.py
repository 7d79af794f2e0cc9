"""What a person does with a recorded agent's work, through the CLI, the pages and Python."""

from collections.abc import Callable
from functools import partial
from itertools import chain, count
from pathlib import Path

from sayso import Sayso

from .measuring import Trial, medians, scratch_home, timed
from .processes import GIT, SAYSO, served, shell
from .steps import recorded_agent

_SIZES = {"small": (200, 10), "large": (20_000, 300)}  # Each has so many files and steps.
_FRONT_ENDS = ("CLI", "page", "Python")


def _work(root: Path, files: int, steps: int) -> Path:
    """Each step edits one file that all of them edit, and three others. This returns that one."""
    repository = "git init -q -b main; git config user.name Bench; git config user.email bench@example.com"
    repository += f"; git add -A; {GIT} commit -qm First; git gc -q"
    with recorded_agent(
        root, files, f"{repository}; git clone -q --bare . ../remote; git remote add origin ../remote"
    ) as agent:
        first = agent.files[0]
        others = sorted(first.parents[2].glob("part*/*/*"))[1:]
        for number in range(steps):
            agent.files = [first, *others[3 * number : 3 * number + 3]]
            agent.step()
    return root / "home/project" / first.relative_to(first.parents[2])


def _measure(files: int, steps: int) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = {}
    with scratch_home() as root:
        file, folder = _work(root, files, steps), root / "home/project"
        with Sayso.open() as python, served(folder) as fetch:

            def measure(what: str, command: str | None, page: str | None, call: Callable[[], object] | None) -> None:
                trials: dict[str, Trial | None] = {
                    "CLI": partial(shell, folder, f"{SAYSO} {command} 2>&1") if command else None,
                    "page": partial(fetch, page) if page else None,
                    "Python": partial(timed, call) if call else None,
                }
                found[what] = medians({name: trial for name, trial in trials.items() if trial}, 3)

            name = python.workspaces()["workspaces"][0]["id"]
            measure("List the workspaces", "workspace list", "/workspaces", python.workspaces)
            measure(
                "A workspace's diff", "workspace diff", f"/workspaces/{name}/diff", partial(python.workspace_diff, name)
            )
            measure("Its steps", "workspace log", f"/steps/{name}", partial(python.workspace_log, name))
            measure(
                "One step", "workspace log --step 5", f"/steps/{name}/5", partial(python.workspace_log, name, step=5)
            )
            measure("Blame a file", f"workspace blame {file}", None, partial(python.workspace_blame, file, name))
            # The first rewind goes back to the start, and each later one takes back the one before it.
            step = chain([1], count(steps + 1))
            found["Rewind all its steps"] = medians(
                {
                    "CLI": lambda: shell(folder, f"{SAYSO} workspace rewind {next(step)}"),
                    "Python": lambda: timed(lambda: python.rewind_workspace(next(step), name)),
                },
                3,
            )
            measure("Sync", "workspace sync", None, partial(python.sync_workspace, name))
            measure("Make its card", "workspace propose", None, partial(python.propose_workspace, name))
            card = python.propose_workspace(name).id
            measure("The queue", "queue", "/", python.queue)
            measure("The card", f"show {card}", f"/cards/{card}", partial(python.card, card))
            measure("The card's diff", f"diff {card}", f"/cards/{card}/diff", None)
            on_a_branch = partial(python.propose_workspace, name, branch="work")
            measure("Make it on a branch", "workspace propose --branch work", None, on_a_branch)
            python.run(python.approve(on_a_branch().id).id)
            push = partial(python.propose, "push", repository=str(folder), branch="work")
            measure("Propose a push", "plan push --branch work", None, lambda: python.reject(push().id))
            measure("Activity", "activity", "/activity", None)
    return found


def run() -> None:
    found = {size: _measure(*each) for size, each in _SIZES.items()}
    print(f"{'Milliseconds, small and large':30}" + "".join(f"{each:>18}" for each in _FRONT_ENDS))
    for what in found["small"]:
        cells = ((each[what].get(front_end) for each in found.values()) for front_end in _FRONT_ENDS)
        print(
            f"{what:30}"
            + "".join(f"{seconds * 1000:9,.0f}" if seconds else " " * 9 for cell in cells for seconds in cell)
        )
