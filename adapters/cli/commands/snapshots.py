"""`diff` and `snapshots`."""

import os
import sys
from typing import Annotated

import typer

from ....engine.core.errors import BadInput
from ....engine.core.wording import counted, size, some
from ....engine.views.files import ChangedPaths, CommitDiffs
from ...config.filters import parse_time
from ..card_view import show_changed_paths, show_commits, show_diff, show_round
from ..common import AnyId, JsonFlag, inspecting, operating
from ..output import finish, local_time, print_json, say, table

DiffPath = Annotated[str | None, typer.Argument(metavar="PATH", help="Only this file or folder.")]
PatchFlag = Annotated[bool, typer.Option("--patch", help="As git apply takes it.")]
NamesFlag = Annotated[bool, typer.Option("--names", help="Only the list of paths.")]


def diff(
    card: AnyId,
    path: DiffPath = None,
    names: NamesFlag = False,
    patch: PatchFlag = False,
    since: Annotated[str | None, typer.Option(metavar="CARD", help="Only what differs from this earlier card.")] = None,
    commits: Annotated[bool, typer.Option("--commits", help="Each commit, with its message and its own diff.")] = False,
    as_json: JsonFlag = False,
) -> None:
    if commits and (path or names or patch or since):
        raise BadInput("bad_usage", "--commits shows each commit whole.", "Leave the other options out.")
    with inspecting() as operator:
        if commits:
            found = operator.commits(card)
            if as_json:
                return print_json(CommitDiffs(commits=[each.whole() for each in found]))
            return show_commits(found) if found else say("It adds no commit.")
        changed = operator.changed_paths(card, path, since)
        if since and not (names or patch or as_json):
            return show_round(earlier := operator.card(since), changed, earlier.folder)
    return print_diff(changed, names=names, patch=patch, as_json=as_json)


def print_diff(changed: ChangedPaths, *, names: bool, patch: bool, as_json: bool) -> None:
    if patch and (names or as_json):
        raise BadInput("bad_usage", "A patch has one form.", "Leave --names and --json out.")
    if as_json:
        print_json(changed.whole(names_only=names))
    elif patch and sys.stdout.isatty():
        # A file's bytes could steer the terminal.
        show_diff(os.fsdecode(changed.patch()).split("\n")[:-1], margin="")
    elif patch:
        sys.stdout.buffer.write(changed.patch())
    elif changed.paths or changed.unlisted:
        show_changed_paths(changed, names_only=names)
    else:
        say("No file has changed.")


def snapshots(
    prune: Annotated[
        bool, typer.Option("--prune", help="Delete the snapshots older than snapshot_days, for good.")
    ] = False,
    before: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --prune: those older than a date, a time or an age.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    if before is not None and not prune:
        raise BadInput("bad_usage", "--before says what to prune.", "Add: --prune")
    with operating() if prune else inspecting() as operator:
        pruned = operator.prune(parse_time("--before", before)) if prune else None
        found = operator.snapshots()

    def show() -> None:
        if pruned:
            say(f"Pruned {counted(len(pruned.pruned), 'snapshot')}, which freed {size(pruned.freed_bytes)}.")
        if pruned and pruned.pruned:
            say((f"These can no longer be undone: {some(pruned.pruned)}", "yellow"))
        if found.snapshots:
            rows = [
                [local_time(each.time), each.card, size(each.disk_bytes), size(each.own_bytes), each.what]
                for each in found.snapshots
            ]
            table(["time", "card", "on disk", "unshared", "what"], rows)
        total = f"{counted(len(found.snapshots), 'snapshot')}, and {size(found.disk_bytes)} on disk"
        say(f"{total} with the contents of cards that have not run. Each is kept for {found.retention_days:g} days.")

    finish(as_json, found.as_json() | (pruned.as_json() if pruned else {}), show)
