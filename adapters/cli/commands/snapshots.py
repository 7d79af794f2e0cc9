"""`diff` and `snapshots`."""

from typing import Annotated

import typer

from ....engine.core.errors import BadInput
from ....engine.core.wording import counted, size, some
from ...config.filters import parse_time
from ..card_view import show_changed_paths
from ..common import AnyId, JsonFlag, inspecting, operating
from ..output import finish, local_time, print_json, say, table

DiffPath = Annotated[str | None, typer.Argument(metavar="PATH", help="Only this file or folder.")]
NamesFlag = Annotated[bool, typer.Option("--names", help="Only the list of paths.")]


def diff(card: AnyId, path: DiffPath = None, names: NamesFlag = False, as_json: JsonFlag = False) -> None:
    with inspecting() as operator:
        changed = operator.changed_paths(card, path)
    if as_json:
        return print_json(changed.whole(names_only=names))
    return show_changed_paths(changed, names_only=names)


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
        say(f"{total} with what open cards have staged. Each is kept for {found.retention_days:g} days.")

    finish(as_json, found.as_json() | (pruned.as_json() if pruned else {}), show)
