"""Rehearsing a command, and making a reading or a change set of what it did."""

import os
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from ....engine.core.arguments import Target
from ....engine.core.card_contents import Passage, Preview
from ....engine.core.card_lines import Note, naming
from ....engine.core.errors import Refusal
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import Denylist, is_within
from ....engine.core.redaction import MARKER
from ....engine.core.values import JsonObject
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...changes.change_card import NothingCrosses, make_card
from ...changes.change_set import ChangeSet
from ...changes.contents import KnownContents
from ...changes.databases import as_single_files, folded_node, has_side_files, is_database
from ...changes.file_times import marking_fresh
from ...changes.file_view import FileView
from ...changes.git.branches import branches_around
from ...changes.git.crossing import cross
from ...changes.git.layers import with_planned_repositories
from ...changes.git.measuring import Sides
from ...changes.left_out import LeftOut
from ...changes.losses import lost_contents
from ...changes.nodes import Edit, is_a
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...changes.source import Advice, Changes, Choice
from ...config.settings import Settings
from ...sandbox.choice import best_sandbox
from ...sandbox.interface import PRIVATE_PLACES, CommandResult, Job, Rehearsal, RehearsedEdits
from ..edits.actions import refuse_added_marker
from .unrehearsed import exposure_note, unclear_note
from .verdict import Verdict

_WANTED_NETWORK = re.compile("(?i)network is unreachable|could not resolve|name resolution|EAI_AGAIN|ENETUNREACH")
_FAILED_FILTER = re.compile(r"(?m)^(?:error: external filter .* failed|fatal: .*(?:clean|smudge) filter .* failed).*")
_HOUSEKEEPING = "Git's housekeeping, such as a refreshed index or repacked objects, is no change and is not kept."


def rehearse(
    job: Job, verdict: Verdict, include: Sequence[str], context: Context, settings: Settings
) -> tuple[Preview, ChangeSet] | Reading:
    with ExitStack() as stack:
        view = stack.enter_context(with_planned_repositories(FileView(context.earlier)))
        rehearsal = stack.enter_context(best_sandbox(settings).rehearse(job, view, context))
        _check_ran_properly(ran := rehearsal.ran)
        found = rehearsal.collect_changes()
        notes = [*_notes(rehearsal, verdict, job.root), *exposure_note(job.root, context)]
        if not found.edits:
            return _reading(job, rehearsal, notes, view)
        if MARKER in job.command:
            _refuse_added_markers(found, view)
        batch = stack.enter_context(SnapshotRepository(settings.snapshots).writing())
        changes = _changes(job, rehearsal, found, notes, view, batch, context.policy.denylist)
        to_include = suggest("To let one cross, propose it again with", "plan command", "…", "--include")
        advice = Advice("The command", "Propose it again without that path.", to_include)
        title, origin = "Apply what a command changed in rehearsal", {"command": job.command, "cwd": job.cwd}
        try:
            preview, work, _ = make_card(
                changes,
                title,
                batch,
                context,
                settings,
                advice,
                Choice(include=include),
                expects=view.cards_under(*job.folders),
                **origin,
            )
        except NothingCrosses as nothing:
            return _reading(
                job, rehearsal, [*notes, *([f"{note}." for note in nothing.notes] or [_HOUSEKEEPING])], view
            )
    failure = Note(text=f"It failed, with exit status {ran.exit_code}, so these changes may be unfinished")
    update = {
        "impact": f"exit status {ran.exit_code}; {preview.impact}",
        "figures": preview.figures | {"exit_code": ran.exit_code},
        "passages": (*([Passage(kind="output", text=ran.output)] if ran.output else []), *preview.passages),
    }
    first = [*([failure] if ran.exit_code else []), *lost_contents(work.net, SnapshotRepository(work.shadow))]
    return preview.model_copy(update=update).showing(first_cautions=first), work


def _changes(
    job: Job,
    rehearsal: Rehearsal,
    found: RehearsedEdits,
    notes: Sequence[str],
    view: FileView,
    batch: Batch,
    denylist: Denylist,
) -> Changes:
    contents = KnownContents(batch, view.contents)
    for path, _, after in found.edits:
        if after:
            contents.found_at(found.copy_of(path), after)
    left = view.with_edits(found.edits, contents)

    def folded(path: str) -> Edit:
        return Edit(path, *(folded_node(files, path, files.node(path), batch) for files in (view, left)))

    def has_rows_beside_it(path: str) -> bool:
        return any(has_side_files(files, path) and is_database(files, path) for files in (view, left))

    def is_hidden(path: str) -> bool:
        return bool(denylist.why(path)) or any(is_within(path, each) for each in rehearsal.hidden)

    edits = as_single_files(found.edits, folded, has_rows_beside_it)
    crossing = cross(edits, Sides(view, left, view, batch, is_hidden))
    since_ns = min(rehearsal.began_ns, view.since_ns or rehearsal.began_ns)
    outside = (edit.path for edit in crossing.edits if not is_within(edit.path, job.cwd) and "/.git/" not in edit.path)
    outermost = {*outside}
    cautions = [
        *naming(
            f"Outside {job.cwd}, where the command ran",
            sorted(each for each in outermost if os.path.dirname(each) not in outermost),
        ),
        *found.cautions,
        *crossing.cautions,
        *(Note(text=note) for note in notes),
        *(note.model_copy(update={"is_routine": True}) for note in naming("Hidden from it", rehearsal.hidden)),
    ]
    return Changes(
        edits=marking_fresh(crossing.edits, since_ns),
        contents=contents,
        view=view,
        folder=job.root,
        since_ns=since_ns,
        git=crossing.git,
        withheld=crossing.withheld,
        left_out=LeftOut(crossing.left_out | found.left_out),
        cautions=cautions,
        branches=branches_around([f"{job.cwd}/", *(edit.path for edit in crossing.edits)], view),
        restored=found.restored,
        never_renamed=found.never_renamed,
        cleared=found.cleared,
        unseen=rehearsal.hidden,
        private_places=PRIVATE_PLACES,
    )


def _check_ran_properly(ran: CommandResult) -> None:
    if ran.stopped:
        last = textwrap.shorten(ran.output[-300:], 300)
        message = f"The rehearsal {ran.ending}. Nothing real happened.{f' It last printed: {last}' if last else ''}"
        raise Refusal("stopped", message, "Use a smaller command, or raise that setting.")
    if failure := _FAILED_FILTER.search(ran.output):
        message = f"One of your git filters could not run in the sandbox ({failure[0][:200]}). Nothing real happened."
        hint = "Add the filter's program to the toolchains setting. If it needs the network or a key, run git yourself."
        raise Refusal("unsupported", message, hint)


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


def _refuse_added_markers(found: RehearsedEdits, view: FileView) -> None:
    for path, before, after in found.edits:
        if before and is_a(before, "file") and after and is_a(after, "file") and after.size <= MAX_EDITED_BYTES:
            with view.open(path) as old, open(found.copy_of(path), "rb") as new:
                refuse_added_marker(path, *(file.read(MAX_EDITED_BYTES).count(MARKER.encode()) for file in (old, new)))
