"""Preparing `apply_workspace`."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from ....engine.core.arguments import Arguments
from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.ports.tools import Context, Prepared
from ...changes.change_set import ChangeSet
from ...changes.file_view import FileView
from ...changes.losses import lost_contents
from ...changes.preview import preview_of
from ...changes.snapshots.repository import SnapshotRepository
from ...config.settings import Settings
from ...workspaces.copy.local_copies import surveyed
from ...workspaces.copy.offering import offer
from ...workspaces.copy.workspace import Workspace
from ..arguments import PathList


def _whole_id(text: str) -> str:
    if not re.fullmatch(r"w[a-z0-9]{7}", text := text.strip().lower()):
        raise ValueError("should be a workspace's whole id")
    return text


class WorkspaceArgs(Arguments):
    workspace: Annotated[str, AfterValidator(_whole_id)] = Field(description="The workspace's id.")


class ApplyArgs(WorkspaceArgs):
    exclude: PathList = Field([], description="Files or folders to leave out. Name .git to leave out the commits.")


def prepare_apply(settings: Settings, args: ApplyArgs, context: Context) -> Prepared[ChangeSet]:
    workspace, history = Workspace(settings, args.workspace), context.history_of(args.workspace)
    program, caveats = history.program or "a program", list[str]()
    if history.exit_code != 0:
        ending = "was cut off" if history.exit_code is None else f"exited with status {history.exit_code}"
        caveats.append(f"{program} {ending}, so these changes may be unfinished")
    with surveyed(workspace, context, args.exclude) as survey:
        try:
            work = offer(survey, args.exclude, caveats)
        except Refusal as refusal:
            if refusal.code not in ("file_in_use", "permission_denied", "no_trash"):
                raise
            step = suggest(f"{refusal.hint} The work is kept. Then", "workspace propose", workspace.id)
            raise Refusal(refusal.code, refusal.message, step) from refusal
    preview = preview_of(f"Apply {program}'s work in {workspace.folder}", work, FileView(), context, settings)
    reached = f"reached  {', '.join(history.reached) or 'no host'}"
    update = {
        "target": f"{workspace.folder}, from workspace {workspace.id}",
        "steps": (*preview.steps, reached),
        "figures": preview.figures | {"exit_code": history.exit_code},
        "warnings": (*lost_contents(work.net, SnapshotRepository(work.shadow)), *preview.warnings, *work.caveats),
    }
    return Prepared(args, preview.model_copy(update=update), work, authors=history.authors)
