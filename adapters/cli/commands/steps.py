"""`workspace log`, `workspace blame` and `workspace rewind`."""

import sys
from typing import Annotated, Literal

import typer

from ....engine.api.operator import Operator
from ....engine.core.errors import BadInput
from ....engine.views.steps import StepLog
from ..card_view import show_changed_paths
from ..common import JsonFlag, inspecting, operating
from ..output import finish, print_json, say
from ..step_view import show_blame, show_rewound, show_step, show_steps, show_totals

WorkspaceOption = Annotated[str | None, typer.Option(metavar="ID", help="A workspace. Default: the current folder's.")]


def log(
    wanted: Annotated[
        str | None,
        typer.Argument(metavar="[ID]", help="A workspace, a card or a conversation. Default: this folder's."),
    ] = None,
    form: Annotated[
        Literal["text", "atif"], typer.Option("--format", help="ATIF is for tools that evaluate agents.")
    ] = "text",
    step: Annotated[int | None, typer.Option(metavar="NUMBER", help="Show this step whole, with its diff.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on showing steps until the agent ends.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show a wrapped agent's steps: what it ran, what that changed, and what it cost."""
    if follow and (as_json or form == "atif" or step is not None):
        raise BadInput("bad_usage", "--follow shows the steps as text.", "Leave the other options out.")
    with inspecting() as operator:
        steps = operator.workspaces.steps
        found = steps.log(wanted, step)
        if form == "atif":
            from ...reports.atif import trajectory

            return print_json(trajectory(found))
        if as_json:
            return print_json(found)
        if step is not None:
            show_step(found.steps[0], found.folder)
            return show_changed_paths(steps.changed_paths(found.workspace, step)) if found.can_rewind else None
        if follow:
            return _follow(operator, found)
        show_steps(found.steps, found.folder)
        return show_totals(found)


def _follow(operator: Operator, found: StepLog) -> None:
    """A step is shown once its results are in, because only then is it known what it changed."""
    shown, prompt = 0, None
    while True:
        new = [each for each in found.steps if each.step > shown]
        if found.is_running and new and any(call.result is None for call in new[-1].calls):
            new.pop()
        show_steps(new, found.folder, prompt)
        sys.stdout.flush()
        if new:
            shown, prompt = new[-1].step, new[-1].prompt
        if not found.is_running:
            return show_totals(found)
        operator.workspaces.steps.wait_for_news(1)
        found = operator.workspaces.steps.log(found.workspace)


def blame(
    path: Annotated[str, typer.Argument(metavar="PATH", help="A file, by its path in the real folder.")],
    workspace: WorkspaceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Show which step wrote each line of a file, with those steps' commands and prompts."""
    with inspecting() as operator:
        blamed = operator.workspaces.steps.blame(workspace, path)
        finish(as_json, blamed, lambda: show_blame(blamed, operator.workspaces.steps.log(blamed.workspace)))


def rewind(
    step: Annotated[int, typer.Argument(metavar="STEP", help="Go back to just before this step.")],
    workspace: WorkspaceOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Put a workspace's files, commits and staging back as they were. Your own folder is not touched."""
    with operating() as operator:
        rewound = operator.workspaces.steps.rewind(workspace, step)

    def show() -> None:
        show_rewound(rewound)
        say(f"To take that back: sayso workspace rewind {rewound.step} --workspace {rewound.workspace}")
        say(f"For a card of the work as it is now: sayso workspace propose {rewound.workspace}")

    finish(as_json, rewound, show)
