"""`audit`: verify, replay, export, import, erase, accept."""

import os
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

import typer

from ....engine.audit import erase as erasing
from ....engine.audit import recovery
from ....engine.audit.replay import compare
from ....engine.audit.replay import replay as replay_into
from ....engine.audit.verify import Source, StoredLog, Verified
from ....engine.audit.verify import verify as verify_source
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.wording import counted, some
from ....engine.log.projections.activity import describe_gap
from ....engine.log.view import LogView, stale_projections
from ....engine.ports.rows import CardRow
from ...config.filters import LAST_POSITION, parse_time
from ...feed.export_file import open_export
from ...feed.exporting import Form, exported
from ...reports.json_views import Json, verified_json
from ...store.sqlite import scratch_projections
from ..card_view import styled
from ..common import JsonFlag, connected
from ..output import finish, say, spinner, table
from .setup import show_allowed

_FORM_BY_ENDING: dict[str, Form] = {".csv": "csv", ".html": "html", ".htm": "html"}

app = typer.Typer(help="Verify, replay, export and repair the log.")

ExportFile = Annotated[
    str | None, typer.Argument(metavar="FILE", help="A JSONL export. Without one, this store's log.")
]
_NO_HEAD = "This file does not state its head, as an export does, so events cut from its end would not show."


@contextmanager
def _stored_log() -> Generator[LogView]:
    with connected() as operator, operator.bench.journal.read_whole() as log:
        yield log


@contextmanager
def _source(file: str | None) -> Generator[tuple[Source, LogView | None, str | None]]:
    """What to audit, the store if that is where it lies, and any caveat."""
    if file is None:
        with _stored_log() as log:
            yield StoredLog(log.reader), log, None
    else:
        with open_export(file) as source:
            yield source, None, None if source.states_its_head else _NO_HEAD


def _tally(result: Verified, caveat: str | None = None) -> Json:
    return verified_json(result) | {"caveat": caveat}


def _say_verified(verb: str, result: Verified, caveat: str | None = None) -> None:
    absent = f" ({result.attachments_absent:,} more erased or left out)" if result.attachments_absent else ""
    say(
        (verb, "green"),
        f" {counted(result.head.position, 'event')} and {counted(result.attachments, 'attachment')}{absent}.",
    )
    say(f"Head: {result.head.hash}")
    if caveat:
        say((caveat, "yellow"))


@app.command()
def verify(file: ExportFile = None, as_json: JsonFlag = False) -> None:
    """Check that no event was edited, removed, reordered or cut off."""
    with _source(file) as (source, _, caveat):
        result = verify_source(source, spinner)
    finish(as_json, _tally(result, caveat), lambda: _say_verified("Verified", result, caveat))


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
    if repair:
        if file is not None or to is not None:
            raise BadInput("bad_usage", "--repair works on this store's whole log.", "Drop FILE and --to.")
        with connected() as operator:
            recovery.repair(operator.bench.journal, spinner)
    with _source(file) as (source, log, caveat), scratch_projections() as rebuilt:
        result = replay_into(source, rebuilt, spinner, to)
        differences = compare(log.projections, rebuilt) if log and to is None else None
        cards = list(rebuilt.rows(CardRow)) if differences is None else []
    position = result.head.position if to is None else to

    def show() -> None:
        _say_verified("Replayed" if to is None else "Verified", result, caveat)
        if differences is None:
            say(f"At position {position}: {counted(len(cards), 'card')}.")
            if cards:
                rows = [[card.id, card.plan, card.action, styled(card.status), card.target] for card in cards]
                table(["card", "plan", "action", "status", "target"], rows)
        elif not differences:
            say("The rebuilt projections equal the stored ones.")

    payload = _tally(result, caveat) | {"ok": not differences, "position": position, "differences": differences}
    if differences is None:
        payload["cards"] = [
            {name: getattr(card, name) for name in ("id", "plan", "action", "status", "target")} for card in cards
        ]
    stale = stale_projections("; ".join(differences)) if differences else None
    finish(as_json, payload, show, stale and Refusal(stale.code, stale.message, stale.hint))


@app.command()
def export(
    form: Annotated[
        Form | None,
        typer.Option("--format", help="Default: by FILE's ending, or JSONL, which alone can be verified and imported."),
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
    form = form or _FORM_BY_ENDING.get(os.path.splitext(output or "")[1].lower(), "jsonl")
    if attachments and form != "jsonl":
        raise BadInput("bad_usage", "Only JSONL can carry attachments.", "Drop --attachments, or export to FILE.jsonl.")
    if as_json and output is None:
        raise BadInput("bad_usage", "With --json, standard output is taken.", "Add: --output FILE")
    with _stored_log() as log, exported(log, form, spinner, attachments=attachments) as (result, lines):
        if output is None:
            spinner.clear()
            sys.stdout.buffer.writelines(line.encode() for line in lines)
            return
        output = os.path.expanduser(output)
        _write_new_file(output, lines)
    payload = {
        "path": os.path.abspath(output),
        "format": form,
        "events": result.head.position,
        "head": asdict(result.head),
    }
    finish(as_json, payload, lambda: say(f"Exported {counted(result.head.position, 'event')} to {output}"))


def _write_new_file(path: str, lines: Iterable[str]) -> None:
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except OSError as error:
        raise BadInput(
            "bad_argument", f"Cannot create {path} ({error.strerror}).", "Name a new file in a folder that exists."
        ) from error
    try:
        with open(descriptor, "wb") as file:
            file.writelines(line.encode() for line in lines)
    except BaseException:
        os.unlink(path)
        raise


@app.command("import")
def import_(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A JSONL export.")], as_json: JsonFlag = False
) -> None:
    """Load an export into an empty store. None of its cards can run here."""
    with open_export(file) as source, connected() as operator:
        result = recovery.import_log(operator.bench.journal, source, spinner)
        folders, caveat = operator.folders.allowed(), None if source.states_its_head else _NO_HEAD
        try:
            operator.bench.journal.check_head()
        except Refusal:
            caveat = "An earlier log here went further or differed. To go on from this one: sayso audit accept"
    payload = _tally(result, caveat) | {"allowed": folders}
    finish(as_json, payload, lambda: (_say_verified("Imported", result, caveat), show_allowed(folders)))


@app.command()
def erase(
    card: Annotated[str | None, typer.Option(help="Only this card's.")] = None,
    before: Annotated[
        str | None, typer.Option(metavar="TIME", help="Only those older than a date, a time or an age such as 30d.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="All of them.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and erase nothing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Erase attachments for good: read results, requests, unredacted copies. Spares open cards."""
    if everything == (card is not None or before is not None):
        raise BadInput(
            "bad_usage", "Say which attachments to erase.", "Give --card CARD, --before TIME, or --all by itself."
        )
    with connected() as operator:
        erasure = erasing.erase(operator.bench, card=card, before=parse_time("--before", before), dry_run=dry_run)

    def show() -> None:
        say(f"{'Would erase' if dry_run else 'Erased'} {counted(len(erasure.digests), 'attachment')}.")
        if erasure.spared:
            say(f"Spared, being open: {some(erasure.spared, len(erasure.spared))}")
        for ended in erasure.ends_undo_of:
            say((f"Card {ended} {'could' if dry_run else 'can'} no longer be undone.", "yellow"))
        if not erasure.scrubbed:
            say(("Another program is reading the log, so traces remain on disk. Close it and erase again.", "yellow"))

    details = {name: value for name, value in asdict(erasure).items() if name != "digests"}
    finish(as_json, {"erased": len(erasure.digests), "dry_run": dry_run, **details}, show)


@app.command()
def accept(as_json: JsonFlag = False) -> None:
    """After restoring a backup: record the gap, and expire every open card."""
    with connected() as operator:
        accepted = recovery.accept(operator.bench.journal, spinner)
        folders = operator.folders.allowed()

    def show() -> None:
        say(describe_gap(accepted.gap))
        if accepted.expired:
            say(f"Expired, as they may have run since the backup: {some(accepted.expired, len(accepted.expired))}")
        show_allowed(folders)

    payload = accepted.gap.model_dump(exclude={"attachments", "signed"}) | {
        "expired": accepted.expired,
        "allowed": folders,
    }
    finish(as_json, payload, show)
