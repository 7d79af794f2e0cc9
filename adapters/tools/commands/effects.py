"""Running a command for real, between two snapshots of its folder."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from ....engine.core.card_contents import Ending, Item, Outcome, Passage, refused
from ....engine.core.errors import Refusal, refusing_os_errors
from ....engine.core.next_step import suggest
from ....engine.core.wording import counted, some
from ....engine.ports.tools import Context
from ...changes.change_set import partial_name
from ...changes.effects.apply import no_snapshot
from ...changes.effects.entries import create, set_metadata
from ...changes.file_view import FileView
from ...changes.hazards import hazards
from ...changes.listing import changes_of, tally
from ...changes.losses import lost_contents
from ...changes.moved_items import trashed_item, worth_logging
from ...changes.net_change import NetChange, by_folder, removed_whole, with_contents
from ...changes.nodes import Edit
from ...changes.preview import diffs_of
from ...changes.renames import find_renames
from ...changes.snapshots.repository import SnapshotRepository
from ...changes.snapshots.saving import BEFORE
from ...changes.snapshots.whole_folder import edits_between, snapshot
from ...config.settings import Settings
from ...sandbox.choice import sandbox_for
from ...sandbox.ending import EndStamp
from ...sandbox.folder_scan import scan_folder
from ...sandbox.interface import CommandResult, Job
from ...sandbox.output import masked
from ...system.effects import trash
from ...system.effects.entries import temporarily_writable
from ...system.scratch_trees import remove_tree
from ...system.survey import survey
from .observing import for_the_log, observed_edits, observed_item, without_later_changes
from .unrehearsed import CommandRun, check_starting_state

_MOST_PASSES = 4


def run_command(settings: Settings, work: CommandRun, context: Context) -> Ending:
    repository, context = SnapshotRepository(settings.snapshots), work.limited(context)
    stamp = EndStamp(settings, work.card)
    try:
        unsettled = _snapshot_before(work, repository, context, settings)
        hidden = scan_folder(work.root, context).hidden
    except (OSError, Refusal) as error:
        return no_snapshot(error)
    try:
        ran = _run(work, stamp, context, settings)
    except Refusal as refusal:
        stamp.remove()
        return refused(refusal)
    ending = _outcome(ran, work, [*unsettled, *_newly_denied(work, hidden, context)], context, settings)
    stamp.remove()
    return ending


def recover(settings: Settings, work: CommandRun, context: Context) -> Sequence[Item]:
    repository, context = SnapshotRepository(settings.snapshots), work.limited(context)
    stamp, edits, doubts = EndStamp(settings, work.card), observed_edits(work, context, settings), list[str]()
    if edits:
        began = os.stat(repository.place_of_ref(BEFORE, work.card)).st_mtime_ns
        edits, doubts = without_later_changes(edits, stamp.ended_ns(began))
    net = find_renames(edits)
    items = [
        observed_item(work, logged := for_the_log(net, context), repository, context, doubts),
        *worth_logging([*_copy_to_trash(net, work, repository, context)], logged),
    ]
    stamp.remove()
    return items


def _outcome(ran: CommandResult, work: CommandRun, warnings: list[str], context: Context, settings: Settings) -> Ending:
    repository = SnapshotRepository(settings.snapshots)
    passages = (Passage(kind="output", text=ran.output),) if ran.output else ()
    try:
        net = find_renames(observed_edits(work, context, settings))
    except (OSError, Refusal) as error:
        message = f"The command {ran.ending}, but what it changed could not be read: {error}"
        hint = f"Once that is fixed, the folder as it was is in {settings.snapshots}, at {BEFORE}/{work.card}."
        return "unknown", Outcome(
            code="unknown", message=message, hint=hint, passages=passages, exit_code=ran.exit_code
        )
    logged, trashed = for_the_log(net, context), list(_copy_to_trash(net, work, repository, context))
    missed, keep = sum(item.status != "done" for item in trashed), work.can.keep
    shortfall = (
        f" {counted(missed, 'removed item')} could not be put in the Trash, but undo has them." if missed else ""
    )
    code = "stopped" if ran.stopped else "exit_status" if ran.exit_code else "done"
    outcome = Outcome(
        code=code,
        message=f"The command {ran.ending}. Changes: {tally(net).words() if net.edits else 'none'}.{shortfall}",
        items=(observed_item(work, logged, repository, context), *worth_logging(trashed, logged)),
        passages=(*passages, *(_without_credentials(diff, work) for diff in diffs_of(net, repository)[0])),
        changes=changes_of(logged),
        warnings=(
            *_ended(ran),
            *warnings,
            *map(str, hazards(net, FileView(), context.policy, has_run=True)),
            *map(str, lost_contents(net, repository)),
            *([f"What it deleted is not in the Recycle Bin. {keep.terms(work.card)}"] if keep and trashed else ()),
        ),
        exit_code=ran.exit_code,
    )
    if code == "done":
        return "done", outcome
    return "failed", outcome.suggesting(suggest("For its output", "show", work.card))


def _ended(ran: CommandResult) -> list[str]:
    lead = "Still running when the command exited, and so ended with it"
    return [f"{lead}: {some(ran.left_running)}. A card cannot leave a server running"] if ran.left_running else []


def _newly_denied(work: CommandRun, hidden_before: Collection[str], context: Context) -> list[str]:
    with suppress(OSError):
        if paths := sorted(scan_folder(work.root, context).hidden.keys() - {*hidden_before}):
            return [f"Now off limits, so in no snapshot and beyond an undo: {some(paths, most=5)}"]
    return []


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


def _run(work: CommandRun, stamp: EndStamp, context: Context, settings: Settings) -> CommandResult:
    def last_check() -> None:
        # The snapshot and the sandbox's set-up took time. The target is checked last, as `confirm` can wait too.
        context.confirm()
        with refusing_os_errors():
            check_starting_state(work, context)

    job = Job(work.command, work.cwd, work.root, work.network, _credentials(work))
    with stamp.watching():
        return sandbox_for(settings, confined=work.confined).run(job, context, last_check)


def _copy_to_trash(
    net: NetChange, work: CommandRun, repository: SnapshotRepository, context: Context
) -> Iterator[Item]:
    """Put copies of what the command deleted in the Trash.

    The originals are gone, so the copies come from the snapshot.
    """
    inside = by_folder(step for step in net.steps if step.before and step.before.kind not in ("socket", "device"))
    for top in removed_whole([step for group in inside.values() for step in group]):
        context.progress(f"Putting in the Trash: {top.path}")
        try:
            yield _rebuild_in_trash(top, inside, work, repository, context)
        except (OSError, Refusal) as error:
            yield Item(path=top.path, status="failed", message=f"Not put in the Trash: {error}")


def _rebuild_in_trash(
    top: Edit, inside: dict[str, list[Edit]], work: CommandRun, repository: SnapshotRepository, context: Context
) -> Item:
    os.makedirs(work.can.folder, mode=0o700, exist_ok=True)
    if os.path.lexists(staging := partial_name(work.can.folder, work.card)):
        remove_tree(staging)
    os.mkdir(staging, 0o700)
    try:
        copy = os.path.join(staging, "item")
        for path, before, _ in with_contents(top, inside):
            assert before
            with temporarily_writable(os.path.dirname(place := copy + path[len(top.path) :])):
                create(place, before, repository)
                set_metadata(place, before)
        with temporarily_writable(copy):
            location = trash.put_copy(copy, top.path, work.can, context)
    finally:
        remove_tree(staging)
    return trashed_item(top.path, location, work.can, survey(location, context))
