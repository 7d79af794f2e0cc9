"""`audit replay`, `audit state` and `audit export`."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from ....engine.core.errors import BadInput
from ....engine.core.wording import counted
from ....engine.views.audit import ReplayedCard
from ...app.export_files import export_to_file, replay_file
from ...config.filters import export_scope, parse_point
from ...feed.exporting import Form, exported
from ..card_view import styled
from ..common import Before, JsonFlag, Newest, Since, Until, observing, operating
from ..output import finish, local_time, say, spinner, table, warn
from .proofs import ExportFile, say_verified


def replay(
    file: ExportFile = None,
    to: Annotated[str | None, typer.Option(metavar="POSITION|TIME", help="Show the cards as they stood then.")] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Replace the stored projections with rebuilt ones.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild all state from the events, and compare it with what is stored. Runs nothing."""
    if repair and (file is not None or to is not None):
        raise BadInput("bad_usage", "--repair works on this store's whole log.", "Drop FILE and --to.")
    point = None if to is None else parse_point("--to", to)
    if file is None:
        with operating() as operator:
            if repair:
                operator.repair()
            result = operator.replay(point)
    else:
        result = replay_file(file, point, spinner)

    def show() -> None:
        say_verified("Replayed" if to is None else "Verified", result)
        if result.cards is not None:
            say(f"At position {result.position}: {counted(len(result.cards), 'card')}.")
            _list(result.cards)
        if result.differences == []:
            say("The rebuilt projections equal the stored ones.")

    finish(as_json, result, show, result.error)


def _list(cards: Sequence[ReplayedCard]) -> None:
    if cards:
        rows = [[card.id, card.plan, card.action, styled(card.status), card.target] for card in cards]
        table(["card", "plan", "action", "status", "target"], rows)


def state(
    when: Annotated[str, typer.Argument(metavar="POSITION|TIME", help="A position, a date, a time or an age.")],
    before: Before = None,
    newest: Newest = 50,
    as_json: JsonFlag = False,
) -> None:
    """Show the allowed folders and the latest cards as they stood at a time, without a replay."""
    with observing() as observer:
        found = observer.state_at(parse_point("TIME", when), newest, before)
    warn(found.warnings)

    def show() -> None:
        say(f"At {local_time(found.time)}, which is position {found.position}.")
        say(f"Allowed: {', '.join(found.allowed) or 'no folder'}")
        if found.more:
            say((f"There are earlier cards. To see them, add: --before {found.next_before}", "dim"))
        _list(found.cards)

    finish(as_json, found, show)


def export(
    form: Annotated[
        Form | None,
        typer.Option(
            "--format", help="By default FILE's ending decides, or else JSONL. Only JSONL can be verified and imported."
        ),
    ] = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="A new file. Without one, standard output.")
    ] = None,
    attachments: Annotated[
        bool, typer.Option("--attachments", help="Include attachments, which may hold secrets (JSONL).")
    ] = False,
    plan: Annotated[str | None, typer.Option(metavar="ID", help="Only this plan.")] = None,
    since: Since = None,
    until: Until = None,
    as_json: JsonFlag = False,
) -> None:
    """Write out the log, or a report on a part of it, once that has verified."""
    scope = export_scope(plan, since, until)
    if as_json and output is None:
        raise BadInput("bad_usage", "With --json, the export cannot go to standard output.", "Add: --output FILE")
    with operating() as operator:
        if output is None:
            with exported(operator, form or "jsonl", scope, attachments=attachments) as (written, lines):
                spinner.clear()
                warn([f"This export is partial: {written.scope}."] if scope.is_partial else [])
                return sys.stdout.buffer.writelines(line.encode() for line in lines)
        made = export_to_file(operator, output, form, scope, attachments=attachments)

    def show() -> None:
        what = "the cards of " if made["format"] == "ledger" else ""
        say(f"Exported {what}{counted(made['events'], 'event')} to {os.path.expanduser(output)}")
        if "partial" in made:
            say((f"It is partial: {made['partial']}.", "yellow"))

    return finish(as_json, made, show)
