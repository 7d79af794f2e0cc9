"""Preparing `command`: rehearsed where that is possible, and otherwise a card for its text."""

import re
import textwrap
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field

from ....engine.core.arguments import Arguments, Target, check_text
from ....engine.core.card_contents import Passage, Preview
from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_COMMAND_CHARACTERS, MAX_EDITED_BYTES
from ....engine.core.redaction import MARKER
from ....engine.core.values import JsonObject
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ....engine.views.tools import Reading
from ...changes.change_set import ChangeSet
from ...changes.file_view import FileView
from ...changes.losses import lost_contents
from ...changes.nodes import is_a
from ...changes.preview import preview_of, stage
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...config.settings import Settings
from ...sandbox.choice import best_sandbox
from ...sandbox.interface import Changes, Job, Rehearsal
from ...system.files import nearest_existing, open_plain
from ..arguments import FollowedPath, is_passable, path_target
from ..edits.actions import refuse_added_marker
from .confinement import check_stays_inside
from .unrehearsed import CommandRun, exposure_note, prepare_run
from .verdict import Verdict, check_not_denied, judge

_WANTED_NETWORK = re.compile("(?i)network is unreachable|could not resolve|name resolution|EAI_AGAIN|ENETUNREACH")


def _command(text: str) -> str:
    if not check_text("command", text, MAX_COMMAND_CHARACTERS).strip() or not is_passable(text):
        raise ValueError("should be a shell command")
    return text


class _ShellText(Arguments):
    command: Annotated[str, AfterValidator(_command)] = Field(description="For bash.")

    def withheld(self) -> tuple[str, ...]:
        # A long command is kept out of the event, because it is likely to hold a file's contents.
        return ("command",) if headline(self.command) != self.command else ()


class CheckArgs(_ShellText):
    cwd: FollowedPath | None = Field(None, description="The folder to run it in.")


class CommandArgs(_ShellText):
    # The schema marks `cwd` as required, because a model has no current folder. A person at a shell can leave it out.
    model_config = ConfigDict(json_schema_extra={"required": ["command", "cwd"]})

    cwd: FollowedPath = Field(".", validate_default=True, description="The folder to run it in.")
    network: bool = Field(False, description="It needs the network, so it runs only once approved.")
    rehearse: bool = Field(True, description="Try it on a copy first.")

    def targets(self) -> list[Target]:
        return [path_target(nearest_existing(self.cwd))]


def headline(command: str) -> str:
    first = command.strip().partition("\n")[0][:200]
    return command if first == command else first if first == command.strip() else f"{first} …"


def check_command(settings: Settings, args: CheckArgs, context: Context) -> Reading:
    verdict, support = judge(args.command, args.cwd, settings), best_sandbox(settings).support()
    reasons = list(verdict.denials)
    try:
        if args.cwd:
            context.policy.check_read(args.cwd)
        if not support.confines:
            check_stays_inside(verdict.script, context.policy)
    except Refusal as refusal:
        reasons.append(refusal.message)
    result: JsonObject = {
        "denied": bool(reasons),
        "reasons": [*reasons],
        "risks": [*verdict.risks],
        "unclear": [*verdict.script.unclear],
        "can_rehearse": support.rehearses,
    }
    return Reading(
        result, f"denied: {reasons[0]}" if reasons else f"not denied; risks: {some([*verdict.risks]) or 'none'}"
    )


def prepare_command(
    settings: Settings, args: CommandArgs, context: Context
) -> Prepared[ChangeSet | CommandRun] | Reading:
    verdict = check_not_denied(args.command, args.cwd, settings)
    root, view = _folder_of(args.cwd, context), FileView(context.earlier)
    view.lstat(args.cwd)
    if not view.is_folder(args.cwd):
        raise BadInput("bad_argument", f"{args.cwd} is not a folder.", "Give a folder as cwd.")
    support = best_sandbox(settings).support()
    if args.rehearse and not args.network and support.rehearses:
        return _rehearsed(args, verdict, root, view, context, settings)
    why = "it needs the network" if args.network else support.detail if args.rehearse else "as proposed"
    preview, work = prepare_run(args.command, args.cwd, args.network, why, verdict, context, settings)
    return Prepared(args, _with_command(preview, args), work)


def _folder_of(cwd: str, context: Context) -> str:
    try:
        return context.policy.folder_of(cwd)
    except Refusal as refusal:
        if refusal.code != "not_allowed" or not context.policy.allowed:
            raise
        hint = f"A command runs in the current folder, or in its --cwd. Allowed: {some(context.policy.allowed, most=5)}"
        raise Refusal(refusal.code, refusal.message, hint) from refusal


def _with_command(preview: Preview, args: CommandArgs, *output: Passage) -> Preview:
    command = Passage(kind="command", title=args.cwd, text=args.command)
    return preview.model_copy(
        update={"target": headline(args.command), "passages": (command, *output, *preview.passages)}
    )


def _rehearsed(
    args: CommandArgs, verdict: Verdict, root: str, view: FileView, context: Context, settings: Settings
) -> Prepared[ChangeSet] | Reading:
    with best_sandbox(settings).rehearse(Job(args.command, args.cwd, root), view, context) as rehearsal:
        ran = rehearsal.ran
        if ran.stopped:
            last = textwrap.shorten(ran.output[-300:], 300)
            message = f"The rehearsal {ran.ending}. Nothing real happened.{f' It last printed: {last}' if last else ''}"
            raise Refusal("stopped", message, "Use a smaller command, or raise that setting.")
        found = rehearsal.collect_changes()
        notes = [*_notes(rehearsal, verdict, root), *exposure_note(root, context)]
        if not found.net.edits:
            return _reading(args, rehearsal, notes, view.note_on(root))
        if MARKER in args.command:
            _refuse_added_markers(found, view)
        with SnapshotRepository(settings.snapshots).writing() as batch:
            _keep_contents(found, batch)
            origin = {"command": args.command, "cwd": args.cwd, "expects": view.cards_under(root)}
            changes = stage(found.net, batch, context, settings, found.cleared, **origin)
    preview = preview_of("Apply what a command changed in rehearsal", changes, view, context, settings)
    losses = lost_contents(changes.net, SnapshotRepository(changes.shadow))
    notes += [f"Hidden from it: {some(rehearsal.hidden, most=5)}"] if rehearsal.hidden else []
    failure = (
        [f"It failed, with exit status {ran.exit_code}, so these changes may be unfinished"] if ran.exit_code else []
    )
    update = {
        "impact": f"exit status {ran.exit_code}; {preview.impact}",
        "figures": preview.figures | {"exit_code": ran.exit_code},
        "warnings": (*failure, *losses, *preview.warnings, *found.warnings, *notes),
    }
    output = [Passage(kind="output", text=ran.output)] if ran.output else []
    return Prepared(args, _with_command(preview.model_copy(update=update), args, *output), changes)


def _keep_contents(found: Changes, batch: Batch) -> None:
    for path, after in found.net.written.items():
        if after.kind == "file" and not batch.has(after.content):
            with open_plain(found.copy_of(path)) as file:
                batch.add_file(file, after.size)


def _notes(rehearsal: Rehearsal, verdict: Verdict, root: str) -> Iterator[str]:
    output = rehearsal.ran.output
    if {"network", "spend"} & {*verdict.risks} or _WANTED_NETWORK.search(output):
        yield "A rehearsal has no network, so nothing is sent or fetched. For that, use --network (network=true)."
    yield from rehearsal.limits_met
    if "not a git repository" in output:
        yield f"A command sees only {root}, so git cannot use a repository that is kept outside it."
    if "Read-only file system" in output:
        yield f"A command can write only in {root}, and in a /tmp that is thrown away."
    if verdict.script.unclear:
        yield f"The denylist could not judge all of its text: {some(verdict.script.unclear, most=3)}."


def _reading(args: CommandArgs, rehearsal: Rehearsal, notes: list[str], unapplied: JsonObject) -> Reading:
    ran, hidden = rehearsal.ran, rehearsal.hidden
    result: JsonObject = {
        "rehearsal": True,
        "note": " ".join(["This was a rehearsal. It changed no file, and nothing real happened.", *notes]),
        "exit_code": ran.exit_code,
        **({"hidden": [*hidden[:20]], "hidden_total": len(hidden)} if hidden else {}),
        **unapplied,
        "output": ran.output,
    }
    summary = f"rehearsed: it {ran.ending}, and changed nothing"
    return Reading(result, summary, [Target("path", args.cwd)], bytes=len(ran.output.encode()))


def _refuse_added_markers(found: Changes, view: FileView) -> None:
    for path, before, after in found.net.steps:
        if before and is_a(before, "file") and after and is_a(after, "file") and after.size <= MAX_EDITED_BYTES:
            with view.open(path) as old, open(found.copy_of(path), "rb") as new:
                refuse_added_marker(path, *(file.read(MAX_EDITED_BYTES).count(MARKER.encode()) for file in (old, new)))
