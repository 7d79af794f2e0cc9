"""Running a command for real, between two snapshots of its folder."""

import os
import tempfile
from collections.abc import Iterator, Sequence

from ....engine.core.card_contents import Ending, Item, Outcome, Passage, refused
from ....engine.core.errors import Refusal, refusing_os_errors
from ....engine.core.next_step import suggest
from ....engine.core.wording import counted, some
from ....engine.ports.tools import Context
from ...changes.change_set import by_folder, removed_whole, with_contents
from ...changes.effects.apply import no_snapshot
from ...changes.effects.entries import create, temporarily_writable
from ...changes.file_view import FileView
from ...changes.hazards import hazards
from ...changes.listing import changes_of, tally
from ...changes.moved_items import trashed_item
from ...changes.nodes import Edit
from ...changes.preview import diffs_of
from ...changes.snapshots.repository import SnapshotRepository
from ...changes.snapshots.saving import BEFORE
from ...changes.snapshots.whole_folder import edits_between, snapshot
from ...config.settings import Settings
from ...sandbox.choice import sandbox_for
from ...sandbox.interface import CommandResult, Job
from ...sandbox.output import masked
from ...sandbox.scratch import remove_tree
from ...system.effects import trash
from ...system.survey import survey
from .unrehearsed import CommandRun, check_starting_state, observed_edits, observed_item

_MOST_PASSES = 4


def run_command(settings: Settings, work: CommandRun, context: Context) -> Ending:
    repository = SnapshotRepository(settings.snapshots)
    try:
        unsettled = _snapshot_before(work, repository, context, settings)
    except (OSError, Refusal) as error:
        return no_snapshot(error)
    try:
        ran = _run(work, context, settings)
    except Refusal as refusal:
        return refused(refusal)
    passages = (Passage(kind="output", text=ran.output),) if ran.output else ()
    try:
        edits = observed_edits(work, context, settings)
    except (OSError, Refusal) as error:
        message = f"The command {ran.ending}, but what it changed could not be read: {error}"
        hint = f"Once that is fixed, the folder as it was is in {settings.snapshots}, at {BEFORE}/{work.card}."
        return "unknown", Outcome(
            code="unknown", message=message, hint=hint, passages=passages, exit_code=ran.exit_code
        )
    trashed = list(_copy_to_trash(edits, work, repository, context))
    missed = sum(item.status != "done" for item in trashed)
    shortfall = (
        f" {counted(missed, 'removed item')} could not be put in the Trash, but undo has them." if missed else ""
    )
    code = "stopped" if ran.stopped else "exit_status" if ran.exit_code else "done"
    outcome = Outcome(
        code=code,
        message=f"The command {ran.ending}. Changes: {tally(edits) if edits else 'none'}.{shortfall}",
        items=(observed_item(work, edits), *trashed),
        passages=(*passages, *(_without_credentials(diff, work) for diff in diffs_of(edits, repository, work.card)[0])),
        changes=changes_of(edits),
        warnings=(*unsettled, *hazards(edits, FileView(), context.policy, has_run=True)),
        exit_code=ran.exit_code,
    )
    return (
        ("done", outcome)
        if code == "done"
        else ("failed", outcome.suggesting(suggest("For its output", "show", work.card)))
    )


def _snapshot_before(
    work: CommandRun, repository: SnapshotRepository, context: Context, settings: Settings
) -> list[str]:
    """Take a snapshot, repeating it until a pass finds nothing new, because one pass can miss a save.

    Return any warnings.
    """
    trees: list[str] = []
    for _ in range(_MOST_PASSES):
        trees.append(
            snapshot(repository, (BEFORE, work.card), work.root, context, settings.snapshot_max_bytes, whole=True)
        )
        if trees[-2:-1] == trees[-1:]:
            return []
    paths = [edit.path for edit in edits_between(repository, work.root, *trees[-2:])]
    lead = "Still changing as the command started, so the snapshot may lack the last writes"
    return [f"{lead}: {some(paths, most=5)}"] if paths else []


def _credentials(work: CommandRun) -> dict[str, str]:
    return {name: os.environ[name] for name in work.credentials if name in os.environ}


def _without_credentials(diff: Passage, work: CommandRun) -> Passage:
    text = masked(diff.text.encode(errors="surrogateescape"), _credentials(work).values())
    return diff.model_copy(update={"text": text.decode(errors="surrogateescape")})


def _run(work: CommandRun, context: Context, settings: Settings) -> CommandResult:
    def last_check() -> None:
        # The snapshot and the sandbox's set-up took time. The target is checked last, as `confirm` can wait too.
        context.confirm()
        with refusing_os_errors():
            check_starting_state(work, context)

    job = Job(work.command, work.cwd, work.root, work.network, _credentials(work))
    return sandbox_for(settings, confined=work.confined).run(job, context, last_check)


def _copy_to_trash(
    edits: Sequence[Edit], work: CommandRun, repository: SnapshotRepository, context: Context
) -> Iterator[Item]:
    """Put copies of what the command deleted in the Trash.

    The originals are gone, so the copies come from the snapshot.
    """
    inside = by_folder(edit for edit in edits if edit.before and edit.before.kind not in ("socket", "device"))
    for top in removed_whole([edit for group in inside.values() for edit in group]):
        context.progress(f"Putting in the Trash: {top.path}")
        try:
            yield _rebuild_in_trash(top, inside, work, repository, context)
        except (OSError, Refusal) as error:
            yield Item(path=top.path, status="failed", message=f"Not put in the Trash: {error}")


def _rebuild_in_trash(
    top: Edit, inside: dict[str, list[Edit]], work: CommandRun, repository: SnapshotRepository, context: Context
) -> Item:
    os.makedirs(work.can.folder, mode=0o700, exist_ok=True)
    staging = tempfile.mkdtemp(prefix=".sayso-partial-", dir=work.can.folder)
    try:
        copy = os.path.join(staging, "item")
        for path, before, _ in with_contents(top, inside):
            assert before
            with temporarily_writable(os.path.dirname(place := copy + path[len(top.path) :])):
                create(place, before, repository)
        with temporarily_writable(copy):
            location = trash.put_copy(copy, top.path, work.can, context)
    finally:
        remove_tree(staging)
    return trashed_item(top.path, location, work.can, survey(location, context))
