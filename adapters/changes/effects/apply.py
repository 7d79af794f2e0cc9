"""Applying a change set: snapshot first, then removals, each new or renamed entry whole or not at all, and git last."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from ....engine.core.card_contents import Ending, Item, Outcome, refused
from ....engine.core.errors import Refusal, changed_while_running
from ....engine.core.next_step import NextStep, suggest
from ....engine.core.wording import some
from ....engine.ports.tools import Context
from ...system.effects import trash
from ...system.effects.entries import replace_contents, temporarily_writable
from ...system.effects.renaming import rename_exclusively
from ...system.files import Stamp, file_stamp, is_direct
from ...system.scratch_trees import remove_file
from ...system.status import lstat
from ...system.syncing import MOST_SYNCED_SINGLY, sync_all
from ..change_set import ChangeSet, check_none_in_use, keeps_its_inode, partial_name
from ..file_view import FileView
from ..git.checking import check_repositories
from ..listing import change_kind
from ..net_change import by_folder, removed_whole, with_contents
from ..nodes import Edit, Node, same
from ..preview import impact_of
from ..probe import check_just_before, check_results, observe_paths, set_aside
from ..snapshots.repository import SnapshotRepository
from ..snapshots.saving import save_before
from .entries import create, set_metadata
from .removals import TrashMoves
from .repositories import add_objects, move_refs


def apply_changes(changes: ChangeSet, context: Context) -> Ending:
    try:
        save_before(SnapshotRepository(changes.shadow), changes.card, changes.net)
        for change in changes.git:
            add_objects(change, SnapshotRepository(changes.shadow))
        context.confirm()
        check_repositories(changes.git)
        check_results(changes.expects, context, changes.net.by_path)
        check_none_in_use(changes.net)
    except (OSError, Refusal) as error:
        return no_snapshot(error)
    applier = _Applier(changes, context)
    try:
        applier.apply()
    except (OSError, Refusal) as error:
        return applier.failed(error)
    message = f"Applied: {impact_of(changes)}."
    return "done", Outcome(code="done", message=message, items=applier.items(), warnings=applier.warnings())


def recover(changes: ChangeSet, context: Context) -> Sequence[Item]:
    if changes.can:
        inside = by_folder(changes.net.steps)
        for step in removed_whole(changes.net.steps):
            trash.recover_put(step.path, changes.can, context, [], partial(_is_whole_at, with_contents(step, inside)))
    for moved in changes.from_trash:
        if moved.can:
            trash.recover_take_out(moved.location, moved.source, moved.can, context, [])
    return observe_paths(changes)


def _is_whole_at(removal: Sequence[Edit], location: str) -> bool:
    """Whether a place in the Trash holds just what these edits remove: an item, and then all that was in it."""
    place = os.path.join(os.path.realpath(os.path.dirname(location)), os.path.basename(location))
    found = {removal[0].path + path[len(place) :]: node for path, node in FileView().tree(place)}
    return all(same(found.pop(edit.path, None), edit.before) for edit in removal) and not found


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
    def __init__(self, changes: ChangeSet, context: Context) -> None:
        self._changes, self._net = changes, changes.net
        self._context = context
        self._repository = SnapshotRepository(changes.shadow)
        self._trash = TrashMoves(changes, context)
        self._done: set[str] = set()
        self._not_kept: dict[str, list[str]] = {}  # This maps a kind of metadata to the paths that would not take it.
        self._current = changes.first_path

    def apply(self) -> None:
        net, written = self._net, self._net.written
        inside, all_inside = by_folder(net.steps), by_folder(net.edits)
        for old, place in self._changes.parking.items():
            self._current = old
            check_just_before(net.by_path[old]._replace(after=None), all_inside)
            self._move(old, place, rename_exclusively)
        # Otherwise a power cut could leave these items in their old folders, and those in the Trash.
        sync_all({os.path.dirname(place) for place in self._changes.parking.values()})
        for step in removed_whole(net.steps):
            self._current = step.path
            self._trash.put(step, inside)
        self._trash.take_back()
        for step in net.steps:
            if step.after:
                self._current = step.path
                self._context.progress(f"Writing {step.path}")
                self._write(step, step.after, all_inside)
                self._done.add(step.path)
        self._trash.sync()
        sync_all({folder for edit in net.edits if os.path.isdir(folder := os.path.dirname(edit.path))})
        if len(net.edits) > MOST_SYNCED_SINGLY:
            sync_all([path for path, node in written.items() if node.kind == "file"])
        for change in self._changes.git:
            self._current = change.folder
            move_refs(change, self._repository, self._changes.card)
            self._done.add(change.folder)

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
        for folder in (change.folder for change in self._changes.git):
            found[folder] = self._item(folder, "Its refs and index were updated", is_done=folder in self._done)
        return tuple(item for _, item in sorted((found | self._trash.items | set_aside(self._changes)).items()))

    def warnings(self) -> tuple[str, ...]:
        not_kept = (f"Could not set the {what} of {some(paths, most=5)}" for what, paths in self._not_kept.items())
        return (*self._trash.warnings, *not_kept)

    def failed(self, error: OSError | Refusal) -> Ending:
        cause = error.message if isinstance(error, Refusal) else f"{error.strerror or error}."
        failure = Item(path=self._current, status="failed", message=cause)
        items = self.items()
        is_in_git = any(change.folder == self._current for change in self._changes.git)
        has_acted = is_in_git or any(item.status != "not_done" for item in items)
        undo = suggest("To take back what was done", "undo", self._changes.card)
        return "failed", Outcome(
            code="partly_done" if has_acted else "failed",
            message=f"Stopped at {self._current}: {cause}",
            items=tuple(
                failure if item.path == self._current and item.status == "not_done" else item for item in items
            ),
            warnings=self.warnings(),
        ).suggesting(undo if has_acted else NextStep("Propose it again."))

    @staticmethod
    def _item(path: str, message: str, *, is_done: bool) -> Item:
        return Item(path=path, status="done" if is_done else "not_done", message=message if is_done else "Not reached")

    def _write(self, step: Edit, after: Node, inside: dict[str, list[Edit]]) -> None:
        path = step.path
        if path not in self._net.renames and self._trash.has_brought_back(path):
            return
        old = None if step.removes or not step.before else step
        # The file's metadata is noted first, so that it also catches a write while the old file is hashed and the new
        # one written.
        stamp = _stamp_of(path)
        check_just_before(old or Edit(path, None, after), inside)

        def put_in_place(source: str, destination: str) -> None:
            if old and _stamp_of(destination) != stamp:
                raise changed_while_running(destination)
            overwrite = os.replace if path in self._net.renames else replace_contents
            (overwrite if old else rename_exclusively)(source, destination)

        if path in self._net.renames:
            self._rename(path, after, inside, put_in_place)
        elif keeps_its_inode(step, self._net):
            self._set_metadata(path, after._replace(mtime_ns=0), old)
        else:
            with temporarily_writable(os.path.dirname(path)):
                self._replace(path, after, old, put_in_place)

    def _rename(
        self, path: str, after: Node, inside: dict[str, list[Edit]], put_in_place: Callable[[str, str], None]
    ) -> None:
        source = self._net.by_path[self._net.renames[path]]
        if (place := self._changes.parking.get(source.path)) is None:
            check_just_before(source, inside)
        self._move(place or source.path, path, put_in_place)
        self._done.add(path)
        self._set_metadata(
            path, after._replace(mtime_ns=0) if after.kind == "folder" else after, source._replace(path=path)
        )

    @staticmethod
    def _move(source: str, destination: str, rename: Callable[[str, str], None]) -> None:
        if not (is_direct(source) and is_direct(destination)):
            raise changed_while_running(source)
        with temporarily_writable(os.path.dirname(source), os.path.dirname(destination), source):
            rename(source, destination)

    def _replace(self, path: str, after: Node, old: Edit | None, put_in_place: Callable[[str, str], None]) -> None:
        unfinished = partial_name(os.path.dirname(path), self._changes.card)
        try:
            create(unfinished, after, self._repository, sync=len(self._net.edits) <= MOST_SYNCED_SINGLY)
            self._set_metadata(unfinished, after, old)
            put_in_place(unfinished, path)
        except BaseException as error:
            if not (isinstance(error, FileExistsError) and error.filename == unfinished):
                with suppress(OSError):
                    (os.rmdir if after.kind == "folder" else remove_file)(unfinished)
            raise

    def _set_metadata(self, path: str, node: Node, old: Edit | None) -> None:
        for what in set_metadata(path, node, old):
            self._not_kept.setdefault(what, []).append(self._current)
