"""Making the card of a workspace's work, and moving the base on once that card has been applied."""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ....engine.core.card import REPLACEABLE
from ....engine.core.card_lines import Note
from ....engine.core.errors import Refusal, SaysoError
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.next_step import NextStep, suggest
from ....engine.core.path_policy import ancestors, is_within
from ....engine.core.wording import some
from ....engine.ports.tools import Context
from ...changes.change_card import ChangeCard, NothingCrosses, make_card
from ...changes.change_set import ChangeSet
from ...changes.contents import KnownContents
from ...changes.databases import database_beside, has_whole_pages, is_database
from ...changes.git.layout import GitFolders, is_git_folder, part_of
from ...changes.git.signatures import final_ids
from ...changes.hunk_choice import Trim
from ...changes.left_out import LeftOut, Reason
from ...changes.nodes import Edit, Node
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...changes.source import Advice, Changes, Choice
from ...changes.trees import read
from ..steps.checkpoints import catch_up, steps_of
from ..steps.placeholders import gaining_a_placeholder
from ..steps.reporting import blamed
from .base import DATABASE, DIGEST, LINK, UNKNOWN, Base, Entry, entry_from
from .conflicts import unsettled, unsettled_in_git, versions_beside
from .installs import pack
from .notes import BaseNote
from .oversize import check_fits
from .stamps import stamp_at
from .unreadable import check_none_moved_there, to_open
from .work import CopyWork

_MOST_NAMED = 20


def lasting_choice(work: CopyWork, choice: Choice) -> Choice:
    """What is left out now: all that was before and is not included again, and what has just been named."""
    paths: list[str] = work.base.note(BaseNote.EXCLUDED) or []
    hunks: dict[str, Sequence[str]] = work.base.note(BaseNote.HUNKS) or {}

    def is_included(path: str) -> bool:
        return any(is_within(path, each) for each in choice.include)

    exclude = [path for path in dict.fromkeys((*paths, *choice.exclude)) if not is_included(path)]
    earlier = {name: hunk for name, hunk in hunks.items() if not is_included(hunk[0])}
    wanted = [*earlier, *(each for each in dict.fromkeys(choice.hunks) if each not in hunks)]
    choice = replace(choice, earlier_hunks=earlier, own_tips=work.base.note(BaseNote.OWN_TIPS) or ())
    return replace(
        choice, exclude=exclude, hunks=wanted, remembered={*paths, *hunks, *(path for path, _ in hunks.values())}
    )


def card_of(work: CopyWork, title: str, choice: Choice, cautions: Sequence[Note]) -> ChangeCard:
    """`choice` is the lasting one."""
    workspace, context, exclude = work.workspace, work.context, choice.exclude
    if not os.path.isdir(workspace.folder):
        step = suggest("Put it back there, and then", "workspace propose", workspace.id)
        raise Refusal("file_not_found", f"{workspace.folder} is gone. Workspace {workspace.id} keeps the work.", step)
    _check_settled(work, exclude)
    check_fits(work, exclude)
    advice = Advice(
        f"Workspace {workspace.id}",
        to_list=suggest("For its paths", "workspace diff", workspace.id, "--names"),
        to_include=suggest("To let one cross", "workspace propose", workspace.id, "--include"),
        to_settle=partial(_to_settle, workspace.id),
    )
    with SnapshotRepository(workspace.settings.snapshots).writing() as batch:
        pack(work, batch)
        changes = work.changes(batch, cautions)
        try:
            card = make_card(changes, title, batch, context, workspace.settings, advice, choice)
        except NothingCrosses as nothing:
            work.base.save({BaseNote.EXCLUDED: exclude})
            raise _no_change(work, nothing, [*exclude, *(path for path, _ in choice.earlier_hunks.values())]) from None
        check_none_moved_there(work, changes.edits, card.work, exclude)
        card = _with_steps(work, card, batch)
        if paths := unsettled_in_git(work, card.work.git, batch):
            message = f"In workspace {workspace.id}, git still holds the unsettled {some(paths, _MOST_NAMED)}."
            advice = "Leave that out, or have the settled version committed"
            raise Refusal("conflict", message, suggest(advice, "wrap", "--workspace", workspace.id, "--", "PROGRAM"))
        offer, hunks = _offer(work, changes, card), {**choice.earlier_hunks, **card.hunks.found}
        if work.stage:
            work.stage.seal()
    workspace.sync_written()
    work.base.save({BaseNote.OFFER + context.card: offer, BaseNote.EXCLUDED: exclude, BaseNote.HUNKS: hunks})
    return card


def _with_steps(work: CopyWork, card: ChangeCard, batch: Batch) -> ChangeCard:
    """A recorded agent's card says which step wrote each line. It is refused if a placeholder would cross."""
    net, source = card.work.net, KnownContents(work.contents, batch)
    with steps_of(work.workspace) as store:
        if store is None:
            return card
        if work.workspace.is_running():
            with store.changing():
                catch_up(work.workspace, store)
        edits = [each for each in net.file_by_file if not net.is_rebuildable(each.path)]
        edits += (each.edit for change in card.work.git for each in change.stored)
        if paths := sorted({*gaining_a_placeholder(edits, source)}):
            message = (
                f"Workspace {work.workspace.id} has a placeholder for a masked secret in {some(paths, _MOST_NAMED)}."
            )
            advice = "The model miscopied it, or made it up. Have the agent take it out, or leave that path out"
            raise Refusal(
                "conflict", message, suggest(advice, "workspace propose", work.workspace.id, "--exclude", paths[0])
            )
        work.context.progress("Finding the step that wrote each line")
        return card._replace(work=card.work.model_copy(update={"blame": tuple(blamed(store, net, source))}))


def _check_settled(work: CopyWork, exclude: Sequence[str]) -> None:
    left = LeftOut(dict.fromkeys(exclude, Reason.EXCLUDED))
    if paths := [path for path in unsettled(work) if not left.covers(path)]:
        message = f"Workspace {work.workspace.id} has conflicts that are not settled: {some(paths, _MOST_NAMED)}."
        advice = "Take out the markers and remove each .yours file, or choose your side (or the agent's, with --theirs)"
        raise Refusal("conflict", message, suggest(advice, "workspace sync", work.workspace.id, "--mine", paths[0]))
    work.leave_unread([*versions_beside(work)])


def _to_settle(workspace: str, conflicts: Sequence[str]) -> NextStep:
    if not conflicts:
        advice = "It keeps the work. Go back to where that was done, or bring your changes into the workspace"
    else:
        advice = "It keeps the work. Leave those paths out, or bring your changes in to settle them there"
    return suggest(advice, "workspace sync", workspace)


def _no_change(work: CopyWork, nothing: NothingCrosses, exclude: Sequence[str]) -> Refusal:
    workspace = work.workspace
    if exclude:
        message = f"That leaves out all the changes of workspace {workspace.id}, which still holds them."
        step = suggest("To take a path back in", "workspace propose", workspace.id, "--include", exclude[0])
        return Refusal("no_change", message, step)
    if work.unreadable:
        return Refusal(nothing.code, nothing.message, to_open(work))
    if Reason.NOT_IN_GIT in nothing.left_out.values():
        step = suggest("To put that in your folder", "workspace propose", workspace.id)
        return Refusal(nothing.code, nothing.message, step)
    if any(note.next_step for note in nothing.notes):
        return Refusal(nothing.code, nothing.message, nothing.next_step)
    if workspace.is_running():
        return Refusal(nothing.code, nothing.message, "Try again once it has changed something.")
    return Refusal(nothing.code, nothing.message, suggest("To free its room", "workspace discard", workspace.id))


def _base_once_applied(work: CopyWork, changes: Changes, card: ChangeSet) -> Iterator[tuple[str, Entry | None]]:
    """What the card does not take stays as work, so the base keeps its entry."""
    workspace, stamps = work.workspace, {path: stamp for path, _, stamp in work.differences}
    left, withheld = LeftOut(card.left_out), {edit.path for edit in card.withheld}
    around = {folder for path in (*left, *withheld) for folder in ancestors(path)}
    git_folders = GitFolders(partial(is_git_folder, work.copy_tree))
    folded = {edit.path: edit for edit in changes.edits if edit.after and has_whole_pages(edit.after.size)}
    databases = {path: edit for path, edit in folded.items() if is_database(work.copy_tree, path)}

    def source_of(path: str, after: Node) -> str:
        if after.kind != "file":
            return LINK + after.content if after.kind == "link" else ""
        if path in databases:
            return DATABASE + after.content
        if name := git_folders.name_of(path):
            return "" if part_of(name) in ("object", "lfs") else workspace.keep(workspace.tree + path)
        can_merge = path not in card.net.ignored and after.size <= MAX_EDITED_BYTES
        return workspace.keep(workspace.tree + path) if can_merge else DIGEST + after.content

    edits: dict[str, Edit] = {edit.path: edit for edit in work.edits} | databases
    for path, _, after in edits.values():
        is_held = left.covers(path) or left.covers(database_beside(path) or path)
        if not (is_held or ((path in withheld or path in around) and path not in card.net.by_path)):
            stamp = stamps.get(path) or stamp_at(workspace.tree + path)
            yield path, Entry(UNKNOWN, stamp, source_of(path, after)) if after else None
            yield from _base_of_a_parcel(work, path) if path in work.parcels else ()


def _base_of_a_parcel(work: CopyWork, folder: str) -> Iterator[tuple[str, Entry | None]]:
    """A rename leaves the stamps in a folder as they are, so those that the real files will have are known."""
    parcel = work.parcels[folder]
    for path, _, stamp in work.packed[folder]:
        if not stamp:
            yield path, None
        else:
            content = parcel.contents.get(name := path[len(folder) :])
            source = "" if content is None else (LINK if stat.S_ISLNK(stamp[0]) else DIGEST) + content
            yield path, Entry(tuple(parcel.stamps[name]), stamp, source)


def _offer(work: CopyWork, changes: Changes, card: ChangeCard) -> dict[str, object]:
    """What becomes of the base if the card is applied."""
    branch, git = card.work.goes_on, card.work.git
    # Work that goes on a branch is not in the folder. So the base takes it only if that leaves nothing to go on with.
    is_kept = branch and (card.work.left_out or card.hunks.found or work.workspace.is_running())
    entries = {} if is_kept else dict(_base_once_applied(work, changes, card.work))
    for path, trim in card.hunks.trims.items():
        entries |= _base_of_a_part(work, path, trim, entries.get(path))
    changes_ids = not branch and any(each.is_replayed or each.signs for each in git)
    tip = next((move.new for each in git for move in each.moves if move.name == f"refs/heads/{branch}"), None)
    return {"time": time.time(), "entries": entries, "tip": tip, "changes_ids": changes_ids}


def keep_work_for_branches(base: Base) -> None:
    """A program is about to go on with the work, so a waiting card that puts it on a branch no longer ends it."""
    for card, offered in base.notes(BaseNote.OFFER).items():
        if offered.get("tip"):
            _release(base, offered)
            base.save({BaseNote.OFFER + card: offered | {"entries": {}}})


def _release(base: Base, offered: dict[str, Any]) -> None:
    for stored in filter(None, offered["entries"].values()):
        base.release(entry_from(stored).source)


def _base_of_a_part(work: CopyWork, path: str, trim: Trim, whole: Entry | None) -> dict[str, Entry]:
    """The base gets only the hunks that cross, so that the others are still work."""
    if whole is None or (text := trim.of(read(work.copy_tree, path))) is None:
        return {}
    if kept := work.base.kept_file(whole):
        os.unlink(kept)
    # No file has this stamp, so the path is always compared.
    return {path: Entry(UNKNOWN, (whole.copy[0], len(text), whole.copy[2], 0, 0), work.workspace.keep_text(text))}


def settle_offers(base: Base, context: Context) -> None:
    """Make what each applied card took part of the base, so that the person's later edits of it are no conflict."""
    for card, offered in base.notes(BaseNote.OFFER).items():
        try:
            status = context.find_card(card).seen_status
        except SaysoError:
            # The card may be on its way into the log. After an hour, its preparer has died or the log was restored.
            status = "pending" if abs(time.time() - offered["time"]) < 3_600 else None
        if status in (*REPLACEABLE, "running"):
            continue
        notes: dict[str, object] = {BaseNote.OFFER + card: None}
        if status != "done":
            _release(base, offered)
        else:
            for path, stored in offered["entries"].items():
                base.set(path, stored and entry_from(stored))
            if offered.get("changes_ids"):
                notes[BaseNote.HAS_OLD_IDS] = True
            # The workspace still holds this work, so its next card can take this one's place on the branch.
            if (tip := offered.get("tip")) and not offered["entries"]:
                tip = final_ids([context.find_card(card)]).get(tip, tip)
                notes[BaseNote.OWN_TIPS] = [*(base.note(BaseNote.OWN_TIPS) or ()), tip]
        base.save(notes)
