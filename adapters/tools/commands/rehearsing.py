"""Rehearsing a command, and making a reading or a change set of what it did."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence

from ....engine.core.arguments import Target
from ....engine.core.card_contents import Passage, Preview
from ....engine.core.errors import Refusal
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.path_policy import is_within
from ....engine.core.redaction import MARKER
from ....engine.core.values import JsonObject
from ....engine.core.wording import some
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...changes.change_set import ChangeSet
from ...changes.file_view import FileView
from ...changes.git.change import RepositoryChange
from ...changes.git.ignoring import with_ignored
from ...changes.git.layout import pointed_to
from ...changes.git.measuring import Rehearsed, files_and_repositories
from ...changes.losses import lost_contents
from ...changes.net_change import NetChange
from ...changes.nodes import Node, is_a
from ...changes.preview import preview_of
from ...changes.renames import find_renames
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...changes.staging import stage
from ...config.settings import Settings
from ...sandbox.choice import best_sandbox
from ...sandbox.interface import Changes, CommandResult, Job, Rehearsal
from ...system.files import open_plain
from ..edits.actions import refuse_added_marker
from .unrehearsed import exposure_note, unclear_note
from .verdict import Verdict

_WANTED_NETWORK = re.compile("(?i)network is unreachable|could not resolve|name resolution|EAI_AGAIN|ENETUNREACH")
_FAILED_FILTER = re.compile(r"(?m)^(?:error: external filter .* failed|fatal: .*(?:clean|smudge) filter .* failed).*")
_HOUSEKEEPING = "Git's housekeeping, such as a refreshed index or repacked objects, is no change and is not kept."


def rehearse(
    job: Job, verdict: Verdict, view: FileView, context: Context, settings: Settings
) -> tuple[Preview, ChangeSet] | Reading:
    with best_sandbox(settings).rehearse(job, view, context) as rehearsal:
        _check_ran_properly(ran := rehearsal.ran)
        found = rehearsal.collect_changes()
        notes = [*_notes(rehearsal, verdict, job.root), *exposure_note(job.root, context)]
        if not found.net.edits:
            return _reading(job, rehearsal, notes, view)
        with SnapshotRepository(settings.snapshots).writing() as batch:
            net, git = _files_and_repositories(found, view, batch)
            if not net.edits and not git:
                return _reading(job, rehearsal, [*notes, _HOUSEKEEPING], view)
            _check_no_worktree_is_forgotten(net, job)
            if MARKER in job.command:
                _refuse_added_markers(net, found, view)
            _keep_contents(
                [*net.written.items(), *((path, after) for each in git for path, _, after in each.files)], found, batch
            )
            notes += [f"Hidden from it: {some(rehearsal.hidden, most=5)}"] if rehearsal.hidden else []
            caveats = (*_outside_its_folder(net, job), *found.warnings, *notes)
            origin = {"command": job.command, "cwd": job.cwd, "expects": view.cards_under(*job.folders)}
            changes = stage(net, batch, context, settings, found.cleared, git, caveats=caveats, **origin)
    preview = preview_of("Apply what a command changed in rehearsal", changes, view, context, settings)
    failure = (
        [f"It failed, with exit status {ran.exit_code}, so these changes may be unfinished"] if ran.exit_code else []
    )
    update = {
        "impact": f"exit status {ran.exit_code}; {preview.impact}",
        "figures": preview.figures | {"exit_code": ran.exit_code},
        "warnings": (*failure, *lost_contents(net, SnapshotRepository(changes.shadow)), *preview.warnings, *caveats),
        "passages": (*([Passage(kind="output", text=ran.output)] if ran.output else []), *preview.passages),
    }
    return preview.model_copy(update=update), changes


def _check_ran_properly(ran: CommandResult) -> None:
    if ran.stopped:
        last = textwrap.shorten(ran.output[-300:], 300)
        message = f"The rehearsal {ran.ending}. Nothing real happened.{f' It last printed: {last}' if last else ''}"
        raise Refusal("stopped", message, "Use a smaller command, or raise that setting.")
    if failure := _FAILED_FILTER.search(ran.output):
        message = f"One of your git filters could not run in the sandbox ({failure[0][:200]}). Nothing real happened."
        hint = "Add the filter's program to the toolchains setting. If it needs the network or a key, run git yourself."
        raise Refusal("unsupported", message, hint)


def _files_and_repositories(found: Changes, view: FileView, batch: Batch) -> tuple[NetChange, list[RepositoryChange]]:
    edits, git = files_and_repositories(found.net.edits, Rehearsed(view, found.copy_of, batch))
    # A file that could not be renamed before, such as one with hard links, still cannot be.
    never = {edit.path for edit in edits} - {*found.net.origins.values()}
    return with_ignored(find_renames(edits, never=never) if len(edits) < len(found.net.edits) else found.net, git), git


def _check_no_worktree_is_forgotten(net: NetChange, job: Job) -> None:
    for path, _, after in net.edits:
        pointer = not after and re.search(r"/worktrees/[^/]+/gitdir$", path) and pointed_to(path)
        if pointer and os.path.exists(pointer) and not is_within(pointer, job.root):
            message = f"That unregisters the worktree {os.path.dirname(pointer)}, which the command cannot reach."
            raise Refusal("unsupported", message, "Run it yourself, or allow a folder that holds both.")


def _keep_contents(nodes: Sequence[tuple[str, Node | None]], found: Changes, batch: Batch) -> None:
    for path, after in nodes:
        if after and after.kind == "file" and not batch.has(after.content):
            with open_plain(found.copy_of(path)) as file:
                batch.add_file(file, after.size)


def _outside_its_folder(net: NetChange, job: Job) -> Iterator[str]:
    if paths := [step.path for step in net.steps if not is_within(step.path, job.cwd) and "/.git/" not in step.path]:
        yield f"Outside {job.cwd}, where the command ran: {some(paths, most=5)}"


def _notes(rehearsal: Rehearsal, verdict: Verdict, root: str) -> Iterator[str]:
    output = rehearsal.ran.output
    if {"network", "spend"} & {*verdict.risks} or _WANTED_NETWORK.search(output):
        yield "A rehearsal has no network, so nothing is sent or fetched. For that, use --network (network=true)."
    yield from rehearsal.limits_met
    if "not a git repository" in output:
        yield f"A command sees only {root}, and outside it only the allowed repository of a linked worktree."
    if "Read-only file system" in output:
        yield f"A command can write only in {root}, and in a /tmp that is thrown away."
    yield from (f"{note}." for note in unclear_note(verdict))


def _reading(job: Job, rehearsal: Rehearsal, notes: list[str], view: FileView) -> Reading:
    ran, hidden = rehearsal.ran, rehearsal.hidden
    result: JsonObject = {
        "rehearsal": True,
        "note": " ".join(["This was a rehearsal. It changed no file, and nothing real happened.", *notes]),
        "exit_code": ran.exit_code,
        **({"hidden": [*hidden[:20]], "hidden_total": len(hidden)} if hidden else {}),
        **view.note_on(job.root),
        "output": ran.output,
    }
    summary = f"rehearsed: it {ran.ending}, and changed nothing"
    return Reading(result, summary, [Target("path", job.cwd)], bytes=len(ran.output.encode()))


def _refuse_added_markers(net: NetChange, found: Changes, view: FileView) -> None:
    for path, before, after in net.steps:
        if before and is_a(before, "file") and after and is_a(after, "file") and after.size <= MAX_EDITED_BYTES:
            with view.open(path) as old, open(found.copy_of(path), "rb") as new:
                refuse_added_marker(path, *(file.read(MAX_EDITED_BYTES).count(MARKER.encode()) for file in (old, new)))
