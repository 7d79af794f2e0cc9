"""Preparing the reverse of a change set, or of what an unrehearsed command was seen to change."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...engine.core.arguments import UndoArguments
from ...engine.core.card import Card
from ...engine.core.card_contents import ItemStatus
from ...engine.core.card_lines import Note, naming
from ...engine.core.errors import Refusal
from ...engine.core.next_step import suggest
from ...engine.core.path_policy import ancestors, is_within
from ...engine.core.wording import some
from ...engine.ports.tools import Context, Prepared
from ..config.settings import Settings
from ..system.files import is_direct
from ..system.trash import TrashCan
from .change_card import NothingCrosses, make_card
from .change_set import ChangeSet, partial_name
from .contents import KnownContents
from .databases import database_beside, partners_among, written_since
from .file_view import FileView
from .git.change import RepositoryChange
from .git.checking import remaining
from .git.layers import with_planned_repositories
from .git.signatures import final_ids
from .left_out import LeftOut, Reason
from .moved_items import MovedItem
from .net_change import NetChange
from .nodes import Edit, Node, identical, is_a, rebased, same
from .parcels_back import ParcelsBack
from .rebuildable import is_in_a_cache, rebuildable_among
from .renames import find_renames
from .selection import Ties, taking_along
from .snapshots.repository import Batch, SnapshotRepository
from .source import Advice, Changes, Choice
from .walking import Walker


def prepare_change_back(
    settings: Settings, args: UndoArguments, card: Card, work: ChangeSet, context: Context
) -> Prepared[ChangeSet]:
    work.check_is_whole()
    statuses: dict[str, ItemStatus] = {item.path: item.status for item in (card.outcome.items if card.outcome else ())}
    leftovers = {partial_name(os.path.dirname(edit.path), card.id) for edit in work.edits} | {*work.parking.values()}
    git = [change.with_ids(final_ids([card])) for change in work.git]
    ran = WhatRan(card, work.net, work.folder, work.cleared, statuses, leftovers, git=git, can=work.can)
    return prepare_reversal(settings, args, ran, context)


@dataclass(frozen=True)
class WhatRan:
    card: Card
    net: NetChange
    folder: str
    cleared: Collection[str]  # The card touched these files although they are named like secrets, so its undo may too.
    # For the paths where it is known, this says whether the card got as far as changing them.
    statuses: Mapping[str, ItemStatus] = field(default_factory=dict[str, ItemStatus])
    leftovers: Collection[str] = ()  # If the card broke off, it may have left something under these temporary names.
    cautions: Sequence[Note] = ()
    git: Sequence[RepositoryChange] = ()
    can: TrashCan | None = None


def prepare_reversal(settings: Settings, args: UndoArguments, ran: WhatRan, context: Context) -> Prepared[ChangeSet]:
    card = ran.card
    with (
        with_planned_repositories(FileView(context.earlier)) as view,
        SnapshotRepository(settings.snapshots).writing() as batch,
    ):
        reversal = _Reversal(ran, args, view, batch, context.clearing(ran.cleared))
        advice = Advice(f"Card {card.id}", suggest("See what it did", "diff", card.id))
        title, choice = f"Undo {card.id}: put the files back", Choice(exclude=args.left_out)
        try:
            preview, work, _ = make_card(reversal.changes(), title, batch, context, settings, advice, choice)
        except NothingCrosses as nothing:
            raise reversal.why_nothing(nothing) from None
    is_partial = not {Reason.CHANGED_SINCE, Reason.NOT_IN_THE_TRASH}.isdisjoint(dict(work.left_out).values())
    return Prepared(args, preview, work, is_partial=is_partial)


class _Reversal:
    """The edits that lead back from the files as they are now."""

    def __init__(self, ran: WhatRan, args: UndoArguments, view: FileView, batch: Batch, context: Context) -> None:
        self._back = ParcelsBack(ran.net, ran.can, view, batch, context)
        ran, view.sealed = replace(ran, net=self._back.net), self._back.parcels
        self._ran, self._card, self._view, self._batch, self._context = ran, ran.card, view, batch, context
        self._broke_off = ran.card.seen_status != "done"
        self._notes: dict[str, list[str]] = {}  # This maps each reason for which a path needs no undo to its paths.
        self._left, self._edited = LeftOut(), {edit.path for edit in ran.net.renamed_and_edited}
        self._units = rebuildable_among(ran.net.edits, view, context.policy)
        self._changed: dict[str, str] = {}  # This has one changed path for each rebuildable folder that has any.
        edits = self._less_what_is_lost(self._only(args) if args.only else ran.net.edits)
        units = {*self._units.values()}
        self._widened = sorted({folder for path in args.only for folder in ancestors(path) if folder in units})
        self._git = [] if args.only else [*self._in_git(args.left_out)]
        self._whole = [f"{change.folder}/{tree}".rstrip("/") for change in self._git for tree in change.whole]
        self._databases = written_since({edit.path: edit.after for edit in edits}, view)
        self._edits = {edit.path: edit for edit in map(self._reversed, edits) if edit}
        for top in ran.leftovers if self._broke_off and not args.only else ():
            self._edits |= {path: Edit(path, node, None) for path, node in view.tree(top)}

    def changes(self) -> Changes:
        view, policy = self._view, self._context.policy
        # All that has been added to a rebuildable folder, such as by running what is in it, goes with that folder.
        edits = taking_along([*self._edits.values()], view, policy, self._goes_with_its_folder)
        self._edits = {edit.path: edit for edit in edits}
        whole = naming("A rebuildable folder is undone whole", self._widened)
        whole += naming(f"Added since card {self._card.id} ran, and goes too", self._gained())
        causes = [path for folder, path in self._changed.items() if path != folder]
        whole += naming(f"Changed since card {self._card.id} ran, so all of its rebuildable folder stays", causes)
        self._spare_what_others_added()
        self._leave_out_what_is_gone()
        for edit in [*self._edits.values()]:
            if edit.after and os.path.dirname(edit.path) not in self._edits and not self._left.covers(edit.path):
                self._edits = {made.path: made for made in view.missing_folders(edit.path)[0]} | self._edits
        times = [edit.after.mtime_ns for edit in self._edits.values() if edit.after and edit.after.is_fresh]
        notes = (note for why, paths in self._notes.items() for note in naming(f"Left out, {why}", paths))
        items = self._card.outcome.items if self._card.outcome else ()
        logged = (MovedItem.model_validate(item.detail) for item in items if item.detail.get("kind") == "trash")
        return Changes(
            edits=sorted(self._edits.values()),
            contents=KnownContents(self._batch),
            view=view,
            folder=self._ran.folder,
            since_ns=min(times, default=0),
            git=self._git,
            left_out=self._left,
            cautions=(*self._ran.cautions, *notes, *whole),
            origins={old: new for new, old in self._ran.net.origins.items()},
            cleared=self._ran.cleared,
            by_name=self._ran.net.by_path.keys() - self._ran.net.ignored.keys() - self._units.keys(),
            parcels=self._back.parcels,
            from_trash=[*{each.source: each for each in (*self._back.in_trash, *logged)}.values()],
            is_undo=True,
        )

    def _less_what_is_lost(self, edits: Sequence[Edit]) -> Sequence[Edit]:
        """A rebuildable folder that cannot go back whole stays, unless the card moved something of the person's in."""
        units, lost = self._units, self._back.lost
        moved_into = {units.get(new) for new, old in self._ran.net.origins.items() if old not in units}
        gone = {folder for folder in lost if units.get(folder) in moved_into}
        self._left.add((units.get(each, each) for each in lost if each not in gone), Reason.NOT_IN_THE_TRASH)
        if not gone:
            return edits
        self._notes["as it is no longer whole in the Trash"] = sorted(gone)
        return [edit for edit in edits if gone.isdisjoint((edit.path, *ancestors(edit.path)))]

    def _gained(self) -> list[str]:
        """The outermost paths that go with a rebuildable folder although the card did not make them, less caches."""
        known = self._ran.net.by_path
        extra = (path for path in self._edits if path not in known and os.path.dirname(path) in known)
        in_units = (path for path in extra if os.path.dirname(path) in self._units)
        found = (path for path in (*in_units, *self._back.gained) if not is_in_a_cache(path))
        return sorted(path for path in found if not self._left.covers(path))

    def why_nothing(self, nothing: NothingCrosses) -> Refusal:
        card = self._card.id
        if changed := [
            self._changed.get(path, path) for path, why in self._left.items() if why == Reason.CHANGED_SINCE
        ]:
            verb = "has" if len(changed) == 1 else "have"
            message = f"{some(changed, most=5)} {verb} changed since card {card} ran, and undoing would overwrite that."
            old_name = self._ran.net.origins.get(changed[0])
            then = f" and, after the undo, back to {old_name}" if old_name else ""
            step = suggest(
                f"Undo the later change first, or move that away{then}. To see what the card did", "diff", card
            )
            return Refusal("file_changed", message, step)
        reasons = [note.words() for note in nothing.notes]
        message = f"Nothing of card {card} can be taken back ({'; '.join(reasons) or 'it changed no file'})."
        return Refusal("nothing_to_undo", message, suggest("See what it did", "show", card))

    def _only(self, args: UndoArguments) -> list[Edit]:
        """The edits at the paths that were asked for, and all that are tied to them."""
        net, wanted = self._ran.net, LeftOut(dict.fromkeys(args.only, Reason.EXCLUDED))
        wanted.add({each for path in args.only for each in ancestors(path)} & net.parcels.keys(), Reason.EXCLUDED)
        Ties([*net.origins.items(), *partners_among(net.edits)], self._units).spread(wanted)
        return [edit for edit in net.edits if wanted.covers(edit.path)]

    def _in_git(self, left_out: Sequence[str]) -> Iterator[RepositoryChange]:
        for change in self._ran.git:
            left, clashes = remaining(change.reverse(), self._view)
            is_back = not self._view.is_folder(change.folder) and "" not in change.whole
            if clashes and not is_back and not any(is_within(change.folder, each) for each in left_out):
                message = f"In {change.folder}, {clashes.words()} changed after card {self._card.id} ran."
                advice = "Take that back first, or undo the files and leave git as it is"
                raise Refusal(
                    "file_changed", message, suggest(advice, "undo", self._card.id, "--exclude", change.folder)
                )
            if (left.has_effect or left.whole) and not is_back:
                yield left

    def _goes_with_its_folder(self, path: str) -> bool:
        folders = (path, *ancestors(path))
        return is_in_a_cache(path) or any(folder in self._units or folder in self._whole for folder in folders)

    def _reversed(self, edit: Edit) -> Edit | None:
        path, before, after = edit
        self._context.policy.check_change(path)
        now = self._view.node(path)
        is_halfway = self._broke_off and _is_halfway(edit, now, self._ran.net)
        is_anybodys = is_in_a_cache(path) or any(is_within(path, folder) for folder in self._whole)
        has_changed = not same(now, after) and not is_halfway and not is_anybodys
        if (database := database_beside(path) or path) in self._databases and not self._broke_off:
            has_changed = self._databases[database]
        # An owner or an attribute that the file was given after the card ran is kept.
        wanted = rebased(after, before, now) if before and after and now and not edit.removes else before
        if wanted and wanted.kind == "file":
            wanted = wanted._replace(is_fresh=is_a(after, "file") or path in self._edited)
        if identical(now, wanted) or (same(now, wanted) and not same(now, after)):
            return self._note(None if is_anybodys else "already as it was", path)
        if has_changed and _was_left_alone(path, self._ran.statuses):
            return self._note("as the card never changed it", path)
        if has_changed and self._card.seen_status == "unknown" and self._ran.statuses.get(path) == "unknown":
            return self._note("as something else changed it", path)
        if has_changed and (now or not is_direct(path) or database in self._databases):
            self._left.add([whole := self._units.get(path, path)], Reason.CHANGED_SINCE)
            self._changed.setdefault(whole, path)
            return Edit(path, after, before)
        if before and before.kind in ("socket", "device"):
            return self._note("as a socket or device cannot be made again", path)
        return Edit(path, now, wanted)

    def _note(self, why: str | None, path: str) -> None:
        if why:
            self._notes.setdefault(why, []).append(path)

    def _leave_out_what_is_gone(self) -> None:
        """A renamed file is in no snapshot, so it can go back only if it is still where the card put it."""
        card, batch, renamed = self._card.id, self._batch, self._ran.net.vacated
        batch.add(b"")
        for path, node in find_renames(self._edits.values(), from_any=True).written.items():
            if node.kind != "file" or batch.has(node.content) or self._left.covers(path):
                continue
            if path not in renamed:
                message = f"The snapshot of card {card} is not in {batch.repository.path}."
                raise Refusal("not_undoable", message, suggest("What it removed may still be in the Trash", "trash"))
            if self._edits.pop(path).before:
                message = f"Card {card} renamed {path}, and it is no longer where the card put it."
                raise Refusal("file_changed", message, suggest("Put it back there first. To see where", "diff", card))
            self._note("as it is no longer where the card put it", path)

    def _spare_what_others_added(self) -> None:
        """A folder stays if it has gained something. What becomes of a hidden file is left to the card."""
        walker = Walker(self._context.policy.denylist)
        for path, edit in sorted(self._edits.items(), reverse=True):
            if edit.removes and is_a(edit.before, "folder"):
                others = [name for name in self._view.names(path) if os.path.join(path, name) not in self._edits]
                others = sorted({*others} - walker.hidden_among(path, others).keys())
                if others and edit.after:
                    message = f"The folder {path} has gained {some(others, most=3)}, and undoing would replace it."
                    raise Refusal("file_changed", message, "Move that away, then undo again.")
                if others:
                    del self._edits[path]
                    self._note("as a folder that keeps only what something else put in it", path)


def _was_left_alone(path: str, statuses: Mapping[str, ItemStatus]) -> bool:
    """Whether the card stopped before changing this path.

    A path inside a removed folder goes by that folder's status.
    """
    nearest = next((statuses[place] for place in (path, *ancestors(path)) if place in statuses), None)
    return nearest in ("not_done", "failed")


def _is_halfway(edit: Edit, now: Node | None, net: NetChange) -> bool:
    """Whether a card was interrupted at this path: after clearing it but before filling it again, after renaming a file
    but before editing it, before setting a mode, or with a folder left writable.
    """
    if now is None:
        return edit.removes or edit.path in net.vacated
    if net.is_edited(edit.path) and same(now, net.before_rename(edit.path)):
        return True
    if now.kind != "folder":
        return edit.after is not None and same(now._replace(mode=edit.after.mode), edit.after)
    return now.mode in [node.mode | 0o700 for node in (edit.before, edit.after) if node and node.kind == "folder"]
