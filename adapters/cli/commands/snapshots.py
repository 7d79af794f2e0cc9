"""`diff` and `snapshots`."""

import os
from typing import Annotated

import typer

from ....engine.core.decisions import require_original
from ....engine.core.errors import BadInput
from ....engine.core.wording import counted, size, some, timestamp
from ...changes.diffs import full_diffs
from ...changes.listing import change_kind, line_for
from ...changes.snapshots import retention
from ...changes.snapshots.repository import Shadow
from ...changes.undo import edits_of
from ...config.filters import parse_time
from ...config.settings import load_settings
from ..card_view import change_line, show_diff
from ..common import CardId, JsonFlag, connected, looking
from ..output import finish, local_time, say, table


def diff(
    card: CardId,
    path: Annotated[str | None, typer.Argument(metavar="PATH", help="Only this file or folder.")] = None,
    names: Annotated[bool, typer.Option("--names", help="Only the list of paths.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show every path that a command or an edit changes, with whole diffs."""
    with looking() as operator:
        found = operator.queries.card(card)
    require_original(found)
    under = os.path.join(os.path.abspath(os.path.expanduser(path)), "") if path else ""
    edits = [edit for edit in edits_of(found) if os.path.join(edit.path, "").startswith(under)]
    if not edits:
        message = f"Card {found.id} has no change set{f' for {path}' if path else ''}."
        raise BadInput("bad_argument", message, f"See: sayso show {found.id}")
    shadow = Shadow(load_settings().snapshots)
    rows = ((edit, None, None) for edit in edits) if names else full_diffs(edits, shadow)

    def show() -> None:
        for edit, text, why_not in rows:
            say(change_line(line_for(edit)), (f" · no diff: {why_not}" if why_not else "", "dim"))
            show_diff(text.split("\n") if text else [], margin="")

    views = [
        {"path": e.path, "kind": change_kind(e), "diff": text, "no_diff": why}
        for e, text, why in (rows if as_json else ())
    ]
    finish(as_json, {"card": found.id, "changes": views}, show)


def snapshots(
    prune: Annotated[bool, typer.Option("--prune", help="Drop those past the retention, for good.")] = False,
    before: Annotated[
        str | None, typer.Option(metavar="TIME", help="With --prune: those older than a date, a time or an age.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the snapshots that commands and edits are undone from, or prune them."""
    if before is not None and not prune:
        raise BadInput("bad_usage", "--before says what to prune.", "Add: --prune")
    settings = load_settings()
    with connected() if prune else looking() as operator:
        pruned = retention.prune(operator.bench, settings, parse_time("--before", before)) if prune else None
        found, total = retention.list_snapshots(operator.bench, settings)

    def show() -> None:
        if pruned:
            say(f"Pruned {counted(len(pruned.cards), 'snapshot')}, which freed {size(pruned.freed_bytes)}.")
        if pruned and pruned.cards:
            say((f"These can no longer be undone: {some(pruned.cards)}", "yellow"))
        if found:
            rows = [
                [local_time(each.time), each.id, size(each.disk_bytes), size(each.own_bytes), _what(each)]
                for each in found
            ]
            table(["time", "card", "on disk", "unshared", "what"], rows)
        kept = f"Each is kept for {settings.snapshot_days:g} days."
        say(f"{counted(len(found), 'snapshot')}, and {size(total)} on disk with what open cards have staged. {kept}")

    views = [
        {"card": each.id, "time": timestamp(each.time), "disk_bytes": each.disk_bytes, "own_bytes": each.own_bytes}
        | {"what": _what(each)}
        for each in found
    ]
    payload = {"snapshots": views, "disk_bytes": total, "retention_days": settings.snapshot_days}
    finish(as_json, payload | ({"pruned": pruned.cards, "freed_bytes": pruned.freed_bytes} if pruned else {}), show)


def _what(snapshot: retention.Snapshot) -> str:
    card = snapshot.card
    return f"{card.proposal.action}: {card.preview.target}" if card else "(its card is not in this log)"
