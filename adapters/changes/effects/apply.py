"""Applying a change set: snapshot first, then removals, each new or renamed entry whole or not at all, and git last."""

import errno
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from ....engine.core.card_contents import Ending, Item, Outcome, refused
from ....engine.core.errors import Refusal, changed_while_running
from ....engine.core.next_step import NextStep, suggest
from ....engine.core.path_policy import ancestors
from ....engine.core.wording import some
from ....engine.ports.tools import Context
from ...system.effects.entries import replace_contents, temporarily_writable
from ...system.effects.renaming import rename_exclusively
from ...system.files import Stamp, file_stamp, is_direct
from ...system.freeing import Freeing
from ...system.status import lstat
from ...system.syncing import MOST_SYNCED_SINGLY, sync_all
from ..change_set import ChangeSet, check_none_in_use, keeps_its_inode
from ..databases import check_no_rows_wait
from ..file_times import BINARY_PROBE_BYTES, dated, oldest_unseen_source, outputs_among
from ..git.checking import check_repositories, remaining
from ..git.signatures import with_final_ids
from ..git.tracking import tracked_among
from ..listing import change_kind
from ..moved_items import worth_logging
from ..net_change import by_folder, removed_whole
from ..nodes import Edit, Node, is_a
from ..preview import impact_of
from ..probe import check_just_before, check_results, ids_before, set_aside, summed_up
from ..snapshots.repository import SnapshotRepository
from ..snapshots.saving import save_before
from ..trees import DISK
from .arrivals import Arrivals
from .entries import create, set_metadata
from .recovery import clear_temporary_names, unfinished_name
from .removals import TrashMoves
from .repositories import add_objects, move_refs
from .signing import signed

_FILES_PER_SYNC = 5_000  # So many files are written under temporary names, synced together, and then named.
_FULL = (errno.ENOSPC, errno.EDQUOT)


def apply_changes(changes: ChangeSet, context: Context) -> Ending:
    try:
        repository, ids = SnapshotRepository(changes.shadow), ids_before(changes, context)
        git = tuple(signed(change, changes, repository, ids) for change in changes.git)
        changes = changes.model_copy(update={"git": git})
        save_before(repository, changes.card, changes.net, [pack for each in git for pack in each.packs])
        for change in changes.git:
            add_objects(change, repository)
        applier = _Applier(changes, context, ids)
        context.confirm()
        check_repositories(changes.git)
        check_results(changes.expects, context, changes.net.by_path)
        check_none_in_use(changes.net)
        check_no_rows_wait(changes.net.by_path)
    except (OSError, Refusal) as error:
        return no_snapshot(error)
    try:
        applier.apply()
    except (OSError, Refusal) as error:
        clear_temporary_names(changes)
        return applier.failed(error)
    tips = (
        f"{name.removeprefix('refs/heads/')} is at {new}"
        for each in git
        if each.signs
        for name, old, new in each.moves
        if old != new and new in ids.values()
    )
    message = " ".join([f"Applied: {impact_of(changes)}.", *(f"Signed, {each}." for each in tips)])
    return "done", Outcome(code="done", message=message, items=applier.items(), warnings=applier.warnings())


def no_snapshot(error: OSError | Refusal) -> Ending:
    if isinstance(error, Refusal):
        return refused(error)
    place = f": {error.filename}" if error.filename else ""
    message = f"No snapshot could be taken ({error.strerror}{place}), so nothing was done."
    return "refused", Outcome(code="no_snapshot", message=message, hint="Fix that, then refresh the card.")


def _stamp_of(path: str) -> Stamp | None:
    with suppress(OSError):
        return file_stamp(lstat(path))
    return None


class _Applier:
    def __init__(self, changes: ChangeSet, context: Context, final_ids: Mapping[str, str]) -> None:
        self._changes, self._net, self._final_ids = changes, changes.net, final_ids
        self._context = context
        self._repository = SnapshotRepository(changes.shadow)
        self._trash = TrashMoves(changes, context)
        self._inside = by_folder(changes.edits)
        self._hidden = dict(changes.hidden_moves)
        self._done: set[str] = set()
        self._not_kept: dict[str, list[str]] = {}  # This maps a kind of metadata to the paths that would not take it.
        self._current = changes.first_path
        # The repositories that the card makes cannot be given their objects until their folders are there.
        self._new_repositories = [change for change in changes.git if not os.path.isdir(change.folder)]
        self._fresh = {path: node.mtime_ns for path, node in self._net.written.items() if node.is_fresh}
        self._arrivals = Arrivals(changes, context)
        self._outputs = outputs_among(self._fresh, self._is_binary, self._net.ignored)
        self._unseen_ns = self._oldest_unseen_source()
        self._times: dict[str, int] = {}
        # A tracked file that another is renamed over has new contents, which a build must see.
        self._replaced = tracked_among(new for new in self._net.renames if is_a(self._net.by_path[new].before, "file"))

    def _is_binary(self, path: str) -> bool:
        return b"\0" in next(self._repository.chunks(self._net.written[path].content), b"")[:BINARY_PROBE_BYTES]

    def _oldest_unseen_source(self) -> int | None:
        changes = self._changes
        if not ((self._outputs or changes.stage) and os.path.isdir(changes.folder)):
            return None
        left_out, denylist = (path for path, why in changes.left_out if why.is_a_source), self._context.policy.denylist
        return oldest_unseen_source(changes.folder, changes.since_ns, self._net.by_path, left_out, denylist)

    def apply(self) -> None:
        net, inside = self._net, by_folder(self._net.steps)
        self._times = dated(self._fresh, self._outputs, self._unseen_ns, self._changes.restored)
        self._arrivals.prepare(self._unseen_ns)
        self._move_hidden_entries()
        for old, place in self._changes.parking.items():
            self._current = old
            check_just_before(net.by_path[old]._replace(after=None), self._inside, self._hidden)
            self._move(old, place, rename_exclusively)
        # Otherwise a power cut could leave these items in their old folders, and those in the Trash.
        moved = (*self._changes.parking.values(), *(new for old, new in self._hidden.items() if old in self._done))
        sync_all({os.path.dirname(place) for place in moved})
        for step in removed_whole(net.steps):
            self._current = step.path
            self._trash.put(step, inside)
        self._trash.take_back()
        steps = [step for step in net.steps if step.after and step.path not in self._done]
        for start in range(0, len(steps), _FILES_PER_SYNC):
            self._write_all(steps[start : start + _FILES_PER_SYNC])
        self._trash.sync()
        sync_all([*filter(os.path.isdir, self._inside)])
        for change in self._changes.git:
            self._current = change.folder
            if change in self._new_repositories:
                add_objects(change, self._repository)
            move_refs(change, self._changes.card)
            self._done.add(change.folder)

    def _move_hidden_entries(self) -> None:
        """A folder that is renamed whole takes its own along. The others go first, so that their folders can go."""
        for old, new in self._hidden.items():
            if self._net.origins.get(os.path.dirname(new)) != os.path.dirname(old):
                for folder in reversed([*ancestors(new)]):
                    if (step := self._net.by_path.get(folder)) and not step.before and folder not in self._done:
                        self._write_all([step])
                self._current = old
                self._move(old, new, rename_exclusively)
                self._done.add(old)

    def items(self) -> tuple[Item, ...]:
        """An outcome for each path, except those that went to the Trash or were renamed along with their folder."""
        net, found = self._net, dict[str, Item]()
        for new, old in net.renames.items():
            found[old] = self._item(old, f"Renamed to {new}", is_done=new in self._done)
        removed = {step.path for step in net.steps if step.removes}
        for step in net.steps:
            if step.after or os.path.dirname(step.path) not in removed:
                old = net.renames.get(step.path)
                message = f"Renamed from {old}" if old else change_kind(step).capitalize()
                found[step.path] = self._item(step.path, message, is_done=step.path in self._done)
        for old in self._hidden.keys() & self._done:
            found[old] = self._item(old, f"Moved unread to {self._hidden[old]}", is_done=True)
        for folder in (change.folder for change in self._changes.git if change.has_effect):
            item = self._item(folder, "Its refs and index were updated", is_done=folder in self._done)
            found[folder] = with_final_ids(item, self._final_ids)
        moves = {item.path: item for item in worth_logging(self._trash.items.values(), net)}
        found = summed_up(found | self._trash.items, net) | moves | set_aside(self._changes)
        return tuple(item for _, item in sorted(found.items()))

    def warnings(self) -> tuple[str, ...]:
        not_kept = (f"Could not set the {what} of {some(paths, most=5)}" for what, paths in self._not_kept.items())
        return (*self._trash.warnings, *not_kept)

    def failed(self, error: OSError | Refusal) -> Ending:
        cause = error.message if isinstance(error, Refusal) else f"{error.strerror or error}."
        items, stopped_at = self.items(), self._net.unlisted.get(self._current, self._current)
        failure = Item(path=stopped_at, status="failed", message=cause)
        has_acted = self._has_acted_in_git() or any(item.status != "not_done" for item in items)
        is_full = isinstance(error, OSError) and error.errno in _FULL
        undo = suggest("To take back what was done", "undo", self._changes.card)
        retry = NextStep("Free some space, and propose it again." if is_full else "Propose it again.")
        return "failed", Outcome(
            code="partly_done" if has_acted else "disk_full" if is_full else "failed",
            message=f"Stopped at {self._current}: {cause}",
            items=tuple(failure if item.path == stopped_at and item.status == "not_done" else item for item in items),
            warnings=self.warnings(),
        ).suggesting(undo if has_acted else retry)

    def _has_acted_in_git(self) -> bool:
        for change in (each for each in self._changes.git if each.folder == self._current):
            with suppress(OSError, Refusal):
                left = remaining(change, DISK)[0]
                return (left.moves, left.staging, left.stash) != (change.moves, change.staging, change.stash)
            return True
        return False

    @staticmethod
    def _item(path: str, message: str, *, is_done: bool) -> Item:
        return Item(path=path, status="done" if is_done else "not_done", message=message if is_done else "Not reached")

    def _write_all(self, steps: Sequence[Edit]) -> None:
        """A file's contents are on the disk before it has its name, so that no power cut can leave it empty."""
        are_few, waiting = len(steps) <= MOST_SYNCED_SINGLY, dict[str, Edit]()
        for number, step in enumerate(steps):
            self._current = step.path
            self._context.progress(f"Writing {step.path}")
            if not (step := self._renamed(step) if step.path in self._net.renames else step).after:
                continue
            if step.path not in self._net.renames and self._trash.has_brought_back(step.path):
                self._done.add(step.path)
            elif step.path in self._net.parcels:
                check_just_before(Edit(step.path, None, step.after), self._inside)
                self._arrivals.bring(step.path)
                self._done.add(step.path)
                self._set_metadata(step.path, step.after, None)
            elif step.path not in self._net.renames and keeps_its_inode(step, self._net):
                check_just_before(step, self._inside)
                self._set_metadata(step.path, step.after._replace(mtime_ns=0), step)
                self._done.add(step.path)
            else:
                self._build(
                    unfinished := unfinished_name(os.path.dirname(step.path), self._changes.card, number), step, are_few
                )
                if is_a(step.after, "file") and not are_few:
                    waiting[unfinished] = step
                else:
                    self._name(unfinished, step)
        sync_all(waiting)
        with Freeing() as freeing:
            for unfinished, step in waiting.items():
                freeing.hold(step.path)
                self._name(unfinished, step)

    def _build(self, unfinished: str, step: Edit, is_synced: bool) -> None:
        assert step.after
        if not is_direct(unfinished):
            raise changed_while_running(step.path)
        with temporarily_writable(os.path.dirname(unfinished)):
            create(unfinished, step.after, self._repository, sync=is_synced)

    def _name(self, unfinished: str, step: Edit) -> None:
        """Give what was built its metadata and its place, if that place is still as the card found it."""
        self._current, after, old = step.path, step.after, None if step.removes or not step.before else step
        assert after
        # The file's metadata is noted first, so that it also catches a write while the old file is hashed.
        stamp = _stamp_of(step.path)
        check_just_before(old or Edit(step.path, None, after), self._inside)
        self._set_metadata(unfinished, after._replace(mtime_ns=self._times.get(step.path, after.mtime_ns)), old)
        with temporarily_writable(os.path.dirname(step.path)):
            self._put_in_place(unfinished, step.path, stamp, replace_contents if old else None)
        self._done.add(step.path)

    @staticmethod
    def _put_in_place(
        source: str, path: str, stamp: Stamp | None, overwrite: Callable[[str, str], None] | None
    ) -> None:
        if overwrite and _stamp_of(path) != stamp:
            raise changed_while_running(path)
        (overwrite or rename_exclusively)(source, path)

    def _renamed(self, step: Edit) -> Edit:
        """Carry out a rename, and return what is then left to write at its new path, if anything."""
        path, after, source = step.path, step.after, self._net.by_path[self._net.renames[step.path]]
        assert after
        assert source.before
        overwrites, stamp = step.before is not None and not step.removes, _stamp_of(path)
        check_just_before(step if overwrites else Edit(path, None, after), self._inside)
        if (place := self._changes.parking.get(source.path)) is None:
            check_just_before(source, self._inside, self._hidden)
        overwrite = os.replace if overwrites else None
        self._move(place or source.path, path, lambda old, new: self._put_in_place(old, new, stamp, overwrite))
        self._done.add(path)
        if self._net.is_edited(path):
            return Edit(path, source.before, after)
        at = time.time_ns() if path in self._replaced else _time_once_renamed(source.before, after)
        self._set_metadata(path, after._replace(mtime_ns=at), source._replace(path=path))
        return Edit(path, None, None)

    @staticmethod
    def _move(source: str, destination: str, rename: Callable[[str, str], None]) -> None:
        if not (is_direct(source) and is_direct(destination)):
            raise changed_while_running(source)
        with temporarily_writable(os.path.dirname(source), os.path.dirname(destination), source):
            rename(source, destination)

    def _set_metadata(self, path: str, node: Node, old: Edit | None) -> None:
        for what in set_metadata(path, node, old):
            self._not_kept.setdefault(what, []).append(self._current)


def _time_once_renamed(before: Node, after: Node) -> int:
    """A renamed item keeps its time, which 0 stands for, unless another was set on purpose."""
    return 0 if after.kind == "folder" or after.is_fresh or after.mtime_ns == before.mtime_ns else after.mtime_ns
