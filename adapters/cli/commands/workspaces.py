"""`workspace`."""

from typing import Annotated

import typer

from ....engine.core.errors import BadInput
from ....engine.core.wording import size
from ...config.settings import load_settings
from ..card_view import styled
from ..common import (
    BranchOption,
    ExcludeHunkOption,
    ExcludeOption,
    IncludeOption,
    JsonFlag,
    MessageOption,
    inspecting,
    more_choices,
    operating,
)
from ..output import finish, say, table
from . import steps
from .snapshots import DiffPath, NamesFlag, PatchFlag, print_diff
from .viewing import report

workspace = typer.Typer()

_MOST_CONFLICTS = 100
WorkspaceId = Annotated[str | None, typer.Argument(metavar="[ID]", help="A workspace. Default: the current folder's.")]


@workspace.command("list")
def list_workspaces(as_json: JsonFlag = False) -> None:
    """List the workspaces, with their disk use."""
    with inspecting() as operator:
        found = operator.workspaces.listed()
    rows = [
        [each.id, styled(each.state), each.program or "", size(each.disk_bytes), each.card or "", each.folder]
        for each in found.workspaces
    ]

    def show() -> None:
        if not rows:
            return say("There are no workspaces. To make one: sayso wrap -- PROGRAM")
        table(["workspace", "state", "program", "on disk", "card", "folder"], rows)
        say()
        say(("To open a workspace's files in an editor, which must run nothing from them:", "dim"))
        for each in found.workspaces:
            say(f"{each.id}  {each.location}")
        return None

    finish(as_json, found, show)


@workspace.command()
def diff(
    wanted: WorkspaceId = None,
    path: DiffPath = None,
    names: NamesFlag = False,
    patch: PatchFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what has changed in a workspace's files, even while its program runs."""
    with inspecting() as operator:
        try:
            operator.workspaces.whole_id(wanted)
        except BadInput as error:
            # The id can be left out, so a lone word that is none is the path.
            if path or error.code != "unknown_id" or not operator.workspaces.around_here():
                raise
            wanted, path = None, wanted
        changed = operator.workspaces.changed_paths(wanted, path)
    print_diff(changed, names=names, patch=patch, as_json=as_json)


@workspace.command()
def sync(
    wanted: WorkspaceId = None,
    mine: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Settle a conflict with your version.")] = None,
    theirs: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Settle one with the agent's.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring your own changes into a workspace, with markers where they conflict."""
    with operating() as operator:
        synced = operator.workspaces.sync(wanted, mine or (), theirs or ())

    def show() -> None:
        say(synced.message)
        for conflict in synced.conflicts[:_MOST_CONFLICTS]:
            say((f"! {conflict.path}: ", "yellow"), conflict.message, margin="    ")
        if len(synced.conflicts) > _MOST_CONFLICTS:
            say(f"and {len(synced.conflicts) - _MOST_CONFLICTS:,} more, which --json lists", margin="    ")
        if any(conflict.needs_settling for conflict in synced.conflicts):
            say(f"Choose a side: sayso workspace sync {synced.workspace} --mine PATH, or --theirs PATH")
            say(f"Or have the agent settle them: sayso wrap --resume --workspace {synced.workspace}")
            say(f"Or edit the files in {synced.location}, but run nothing there.")
        say(f"For a card of any work that it holds: sayso workspace propose {synced.workspace}")

    finish(as_json, synced, show)


@workspace.command()
def propose(
    wanted: WorkspaceId = None,
    exclude: ExcludeOption = None,
    include: IncludeOption = None,
    exclude_hunk: ExcludeHunkOption = None,
    branch: BranchOption = None,
    message: MessageOption = "",
    as_json: JsonFlag = False,
) -> None:
    """Make the card of a workspace's net change."""
    with operating() as operator:
        report(
            operator,
            [
                operator.workspaces.propose(
                    wanted, exclude or (), include or (), **more_choices(exclude_hunk, branch, message)
                )
            ],
            as_json,
        )


@workspace.command()
def discard(wanted: WorkspaceId = None, as_json: JsonFlag = False) -> None:
    """Remove a workspace. The files that it changed are kept for as long as snapshots are."""
    with operating() as operator:
        gone = operator.workspaces.discard(wanted)
    finish(as_json, gone, lambda: say(gone.message))


@workspace.command()
def shell(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- PROGRAM ARG…]", help="Default: your shell.")
    ] = None,
    wanted: Annotated[
        str | None, typer.Option("--workspace", metavar="ID", help="Default: the current folder's.")
    ] = None,
) -> None:
    """Run a shell in a workspace, beside its agent if that is running."""
    from ...workspaces import joining, wrapped_run
    from ...workspaces.copy.workspace import Workspace
    from ...workspaces.environment.options import Wanted

    settings, command = load_settings(), command or joining.persons_shell()
    with operating() as operator:
        if operator.workspaces.is_running(name := operator.workspaces.whole_id(wanted)):
            raise typer.Exit(joining.join(operator.workspaces, Workspace(settings, name), command))
        ending = wrapped_run.wrap(
            operator, settings, Wanted(command, workspace=name, is_a_shell=True), 1, lambda briefing: None
        )
    raise typer.Exit(ending.wrapped.exit_code)


@workspace.command()
def publish(
    port: Annotated[int, typer.Argument(metavar="PORT")],
    wanted: Annotated[
        str | None, typer.Option("--workspace", metavar="ID", help="Default: the current folder's.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a running workspace's web server on this machine, until its program ends."""
    with operating() as operator:
        published = operator.workspaces.publish(wanted, port)
    finish(as_json, published, lambda: say(published.message))


for command in (steps.log, steps.blame, steps.rewind):
    workspace.command()(command)
