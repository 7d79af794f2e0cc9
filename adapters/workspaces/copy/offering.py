"""Turning a workspace's work into a card's change set, and moving the base on once that card has been applied."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ....engine.core.card import REPLACEABLE
from ....engine.core.errors import Refusal, SaysoError
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.next_step import suggest
from ....engine.core.wording import some
from ....engine.ports.tools import Context
from ...changes.change_set import ChangeSet
from ...changes.file_view import FileView
from ...changes.git.change import RepositoryChange
from ...changes.git.checking import remaining
from ...changes.git.ignoring import with_ignored
from ...changes.git.layout import is_object, is_understood
from ...changes.git.parking import parked
from ...changes.merging import CONFLICT_MARKER, Merge
from ...changes.net_change import NetChange
from ...changes.nodes import Node, is_a
from ...changes.renames import find_renames
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...changes.staging import stage
from ...system.files import open_plain
from .base import DIGEST, LINK, UNKNOWN, Base, Entry, entry_from
from .oversize import check_fits
from .repositories import is_in_git_folder
from .survey import Survey

# For each card that has yet to run, a note with this prefix holds the base that applying it would give.
_OFFER = "offer:"
MARKED = "marked"  # This note lists the files in which a sync has left conflict markers.
BESIDE = "beside"  # This note lists the person's versions that a sync has put beside files that it could not merge.
_MOST_NAMED = 20


def offer(survey: Survey, exclude: list[str], caveats: Sequence[str]) -> ChangeSet:
    workspace, context = survey.workspace, survey.context
    if not os.path.isdir(workspace.folder):
        step = suggest("Put it back there, and then", "workspace propose", workspace.id)
        raise Refusal("file_not_found", f"{workspace.folder} is gone. Workspace {workspace.id} keeps the work.", step)
    check_fits(survey, exclude)
    caveats = [*caveats, *(f"Left out: {path}" for path in exclude), *survey.warnings()]
    if not survey.edits:
        raise _no_change(survey, exclude)
    with SnapshotRepository(workspace.settings.snapshots).writing() as batch:
        edits, measured = survey.files_and_repositories(batch)
        own = with_ignored(find_renames(edits), measured)
        merge = Merge(own, own.origins, own.ignored, batch, survey.contents)
        gone = [change.folder for change in measured if not is_understood(change.folder)]
        if conflicts := [*dict.fromkeys([*merge.conflicts, *gone])]:
            message = f"The workspace's changes conflict with your own: {some(conflicts, most=_MOST_NAMED)}."
            advice = (
                f"Workspace {workspace.id} keeps the work. Propose it again and exclude those paths, "
                "or bring your changes in to settle them there"
            )
            raise Refusal("conflict", message, suggest(advice, "workspace sync", workspace.id))
        git = [change for each in measured if (change := _on_the_real_repository(each, caveats)).has_effect]
        net = find_renames(merge.edits)
        if not net.edits and not git:
            raise _no_change(survey, exclude)
        net = NetChange(net.edits, net.renames, own.ignored)
        bookkeeping = (edit for change in git for edit in change.files)
        needed = (node for edit in bookkeeping for node in (edit.after, None if is_object(edit.path) else edit.before))
        _keep_contents([*net.written.values(), *needed], survey, batch)
        caveats += [f"Merged with what has been changed meanwhile: {some(merge.merged)}"] if merge.merged else []
        caveats += _unsettled(survey, net)
        work = stage(net, batch, context, workspace.settings, survey.cleared, git, caveats=tuple(caveats))
    entries = dict(_base_once_applied(survey, own.ignored))
    survey.base.save({_OFFER + context.card: {"time": time.time(), "entries": entries}})
    return work


def _no_change(survey: Survey, exclude: Sequence[str]) -> Refusal:
    if exclude:
        message = f"That leaves out all the changes of workspace {survey.workspace.id}, which still holds them."
        return Refusal("no_change", message, suggest("To see them", "workspace diff", survey.workspace.id))
    message = " ".join([f"Workspace {survey.workspace.id} holds no change to apply.", *survey.warnings()])
    return Refusal("no_change", message, suggest("To free its room", "workspace discard", survey.workspace.id))


def _on_the_real_repository(change: RepositoryChange, caveats: list[str]) -> RepositoryChange:
    left, conflicts = remaining(change, FileView())
    if not conflicts:
        return left
    left, names = parked(change, conflicts)
    commits = f"its commits go on {some(names)}, and " if names else ""
    caveats.append(
        f"You have changed {some(conflicts, most=3)} meanwhile, so {commits}its files arrive unstaged and uncommitted"
    )
    return left


def _keep_contents(nodes: Iterable[Node | None], survey: Survey, batch: Batch) -> None:
    for node in nodes:
        if node and node.kind == "file" and not batch.has(node.content):
            batch.add_chunks(survey.contents.chunks(node.content), node.size)


def _unsettled(survey: Survey, net: NetChange) -> Iterator[str]:
    def has_marker(path: str) -> bool:
        with open_plain(survey.workspace.tree + path) as file:
            return CONFLICT_MARKER in file.read(MAX_EDITED_BYTES)

    marked: list[str] = survey.base.note(MARKED) or []
    if paths := [path for path in marked if is_a(net.written.get(path), "file") and has_marker(path)]:
        yield f"Still has conflict markers: {some(paths)}"
    beside: list[str] = survey.base.note(BESIDE) or []
    if paths := [path for path in beside if path in net.written]:
        yield f"A conflict is not settled, so your version is replaced, and added as: {some(paths)}"


def _base_once_applied(survey: Survey, ignored: Mapping[str, str]) -> Iterator[tuple[str, Entry | None]]:
    workspace, stamps = survey.workspace, {path: stamp for path, _, stamp in survey.differences}
    for path, _, after in survey.edits:
        source = LINK + after.content if after and after.kind == "link" else ""
        if after and after.kind == "file" and not is_object(path):
            is_needed = is_in_git_folder(path) or (path not in ignored and after.size <= MAX_EDITED_BYTES)
            source = workspace.keep(workspace.tree + path) if is_needed else DIGEST + after.content
        yield path, Entry(UNKNOWN, stamps[path], source) if after else None


def settle_offers(base: Base, context: Context) -> None:
    """Make what each applied card took part of the base, so that the person's later edits of it are no conflict."""
    for card, offered in base.notes(_OFFER).items():
        try:
            status = context.find_card(card).seen_status
        except SaysoError:
            # The card may be on its way into the log. After an hour, its preparer has died or the log was restored.
            status = "pending" if abs(time.time() - offered["time"]) < 3_600 else None
        if status in (*REPLACEABLE, "running"):
            continue
        for path, stored in offered["entries"].items():
            if status == "done":
                base.set(path, stored and entry_from(stored))
            elif stored:
                base.release(entry_from(stored))
        base.save({_OFFER + card: None})
