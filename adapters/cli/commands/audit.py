"""`audit`: verify, replay, export, import, erase, accept."""

import os
import sys
from typing import Annotated

import typer

from ....engine.core.errors import BadInput
from ....engine.core.wording import counted, some
from ....engine.views.audit import Verification
from ...app.export_files import export_to_file, replay_file, verify_file
from ...config.filters import LAST_POSITION, parse_time
from ...feed.export_file import open_export
from ...feed.exporting import Form, exported
from ..card_view import styled
from ..common import JsonFlag, operating
from ..output import finish, say, spinner, table
from .setup import show_allowed

app = typer.Typer(help="Verify, replay, export and repair the log.")

ExportFile = Annotated[
    str | None, typer.Argument(metavar="FILE", help="A JSONL export. Without one, this store's log.")
]


def _say_verified(verb: str, result: Verification) -> None:
    absent = f" ({result.attachments_absent:,} more erased or left out)" if result.attachments_absent else ""
    say(
        (verb, "green"),
        f" {counted(result.head.position, 'event')} and {counted(result.attachments, 'attachment')}{absent}.",
    )
    say(f"Head: {result.head.hash}")
    if result.caveat:
        say((result.caveat, "yellow"))


@app.command()
def verify(file: ExportFile = None, as_json: JsonFlag = False) -> None:
    """Check that no event was edited, removed, reordered or cut off."""
    if file is None:
        with operating() as operator:
            result = operator.verify()
    else:
        result = verify_file(file, spinner)
    finish(as_json, result, lambda: _say_verified("Verified", result))


@app.command()
def replay(
    file: ExportFile = None,
    to: Annotated[
        int | None,
        typer.Option(metavar="POSITION", min=0, max=LAST_POSITION, help="Show the cards as they stood then."),
    ] = None,
    repair: Annotated[bool, typer.Option("--repair", help="Replace the stored projections with rebuilt ones.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Rebuild all state from the events, and compare it with what is stored. Runs nothing."""
    if repair and (file is not None or to is not None):
        raise BadInput("bad_usage", "--repair works on this store's whole log.", "Drop FILE and --to.")
    if file is None:
        with operating() as operator:
            if repair:
                operator.repair()
            result = operator.replay(to)
    else:
        result = replay_file(file, to, spinner)

    def show() -> None:
        _say_verified("Replayed" if to is None else "Verified", result)
        if result.cards is not None:
            say(f"At position {result.position}: {counted(len(result.cards), 'card')}.")
        if result.cards:
            rows = [[card.id, card.plan, card.action, styled(card.status), card.target] for card in result.cards]
            table(["card", "plan", "action", "status", "target"], rows)
        if result.differences == []:
            say("The rebuilt projections equal the stored ones.")

    finish(as_json, result, show, result.error)


@app.command()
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
    as_json: JsonFlag = False,
) -> None:
    """Write out the log, once it has verified."""
    if as_json and output is None:
        raise BadInput("bad_usage", "With --json, the export cannot go to standard output.", "Add: --output FILE")
    with operating() as operator:
        if output is None:
            with exported(operator, form or "jsonl", attachments=attachments) as (_, lines):
                spinner.clear()
                return sys.stdout.buffer.writelines(line.encode() for line in lines)
        made = export_to_file(operator, output, form, attachments=attachments)
    return finish(
        as_json, made, lambda: say(f"Exported {counted(made['events'], 'event')} to {os.path.expanduser(output)}")
    )


@app.command("import")
def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A JSONL export.")], as_json: JsonFlag = False
) -> None:
    """Load an export into an empty store. None of its cards can run here."""
    with open_export(file) as source, operating() as operator:
        result, folders = operator.import_log(source), operator.allowed_folders()
    payload = result.as_json() | {"allowed": folders}
    finish(as_json, payload, lambda: (_say_verified("Imported", result), show_allowed(folders)))


@app.command()
def erase(
    card: Annotated[str | None, typer.Option(help="Only this card's.")] = None,
    before: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only those older than a date, a time or an age such as 30d.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="All of them.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be erased, and erase nothing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase attachments for good: read results, requests, unredacted copies. Spares open cards."""
    if everything == (card is not None or before is not None):
        message = "Say which attachments to erase."
        raise BadInput("bad_usage", message, "Give --card CARD, --before TIME, or --all by itself.")
    with operating() as operator:
        erasure = operator.erase(card, parse_time("--before", before), dry_run=dry_run)

    def show() -> None:
        say(f"{'Would erase' if dry_run else 'Erased'} {counted(erasure.erased, 'attachment')}.")
        if erasure.spared:
            say(f"Spared, being open: {some(erasure.spared, len(erasure.spared))}")
        for ended in erasure.ends_undo_of:
            say((f"Card {ended} {'could' if dry_run else 'can'} no longer be undone.", "yellow"))
        if not erasure.scrubbed:
            say(("Another program is reading the log, so traces remain on disk. Close it and erase again.", "yellow"))

    finish(as_json, erasure, show)


@app.command()
def accept(as_json: JsonFlag = False) -> None:
    """After restoring a backup: record the gap, and expire every open card."""
    with operating() as operator:
        accepted = operator.accept_restored_log()
        folders = operator.allowed_folders()

    def show() -> None:
        say(accepted.message)
        if accepted.expired:
            say(f"Expired, as they may have run since the backup: {some(accepted.expired, len(accepted.expired))}")
        show_allowed(folders)

    finish(as_json, accepted.as_json() | {"allowed": folders}, show)
