"""Applying a change set: snapshot first, then removals, then each new entry whole or not at all."""

import os
from collections.abc import Callable
from contextlib import suppress
from operator import attrgetter

from ....engine.core.card_contents import Ending, Item, Outcome, refused
from ....engine.core.errors import Refusal, changed_while_running
from ....engine.core.next_step import NextStep, suggest
from ....engine.core.path_policy import ancestors
from ....engine.ports.tools import Context
from ...system.effects import trash
from ...system.effects.relocate import mark_after_moving, rename_exclusively
from ...system.files import is_direct
from ...system.survey import survey
from ...system.syncing import MOST_SYNCED_SINGLY, sync_all
from ..change_set import ChangeSet, by_folder, partial_name, removed_whole, with_contents
from ..file_view import FileView
from ..listing import change_kind, tally
from ..moved_items import MovedItem, moved_item, trashed_item
from ..nodes import Edit, Node, is_a, same
from ..probe import check_edit, check_results
from ..snapshots.repository import SnapshotRepository
from ..snapshots.saving import save_before
from .entries import create, temporarily_writable

_Stamp = tuple[int, ...]
_STAMP: Callable[[os.stat_result], _Stamp] = attrgetter("st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")


def apply_changes(changes: ChangeSet, context: Context) -> Ending:
    try:
        save_before(SnapshotRepository(changes.shadow), changes.card, changes.edits)
        context.confirm()
        check_results(changes.expects, context, (edit.path for edit in changes.edits))
    except (OSError, Refusal) as error:
        return no_snapshot(error)
    applier = _Applier(changes, context)
    try:
        applier.apply()
    except (OSError, Refusal) as error:
        return applier.failed(error)
    message = f"Applied: {tally(changes.edits)}."
    return "done", Outcome(code="done", message=message, items=applier.items(), warnings=tuple(applier.warnings))


def no_snapshot(error: OSError | Refusal) -> Ending:
    if isinstance(error, Refusal):
        return refused(error)
    place = f": {error.filename}" if error.filename else ""
    message = f"No snapshot could be taken ({error.strerror}{place}), so nothing was done."
    return "refused", Outcome(code="no_snapshot", message=message, hint="Fix that, then refresh the card.")


def _stamp_of(path: str) -> _Stamp | None:
    with suppress(OSError):
        return _STAMP(os.lstat(path))
    return None


def _check_contents(folder: Edit, inside: dict[str, list[Edit]]) -> None:
    edits, disk = with_contents(folder, inside), FileView()
    paths = {edit.path for edit in edits}
    for edit in edits:
        check_edit(edit, paths, disk)


class _Applier:
    def __init__(self, changes: ChangeSet, context: Context) -> None:
        self.warnings: list[str] = []
        self._changes = changes
        self._context = context
        self._repository = SnapshotRepository(changes.shadow)
        self._moved: dict[str, Item] = {}
        self._done: set[str] = set()
        self._current = changes.edits[0].path

    def apply(self) -> None:
        edits = self._changes.edits
        inside = by_folder(edits)
        for edit in removed_whole(edits):
            self._remove(edit, inside)
        for moved in self._changes.from_trash:
            self._take_back(moved)
        for edit in edits:
            if edit.after:
                self._context.progress(f"Writing {edit.path}")
                self._write(edit, edit.after)
        sync_all({folder for edit in edits if os.path.isdir(folder := os.path.dirname(edit.path))})
        if len(edits) > MOST_SYNCED_SINGLY:
            sync_all([edit.path for edit in edits if is_a(edit.after, "file")])

    def items(self) -> tuple[Item, ...]:
        """An outcome for each path, except those that went to the Trash inside their folder."""
        removed = {edit.path for edit in self._changes.edits if edit.removes}
        return tuple(
            self._moved.get(edit.path) or Item(path=edit.path, status="done", message=change_kind(edit).capitalize())
            if edit.path in self._done or edit.path in self._moved
            else Item(path=edit.path, status="not_done", message="Not reached")
            for edit in self._changes.edits
            if edit.after or os.path.dirname(edit.path) not in removed
        )

    def failed(self, error: OSError | Refusal) -> Ending:
        cause = error.message if isinstance(error, Refusal) else f"{error.strerror or error}."
        failure = Item(path=self._current, status="failed", message=cause)
        items = tuple(failure if item.path == self._current and not item.detail else item for item in self.items())
        has_acted = bool(self._done or self._moved)
        undo = suggest("To take back what was done", "undo", self._changes.card)
        return "failed", Outcome(
            code="partly_done" if has_acted else "failed",
            message=f"Stopped at {self._current}: {cause}",
            items=items,
            warnings=tuple(self.warnings),
        ).suggesting(undo if has_acted else NextStep("Propose it again."))

    def _check(self, path: str, expected: Node | None) -> None:
        """Check a path once more, an instant before it is changed."""
        self._current = path
        if not is_direct(path) or not same(FileView().node(path), expected):
            raise changed_while_running(path)

    def _remove(self, edit: Edit, inside: dict[str, list[Edit]]) -> None:
        assert self._changes.can
        self._context.progress(f"Moving to the Trash: {edit.path}")
        # The fingerprint is taken before the contents are hashed, so that it also catches a write during the hashing.
        fingerprint = self._fingerprint_of(edit.path)
        self._check(edit.path, edit.before)
        if is_a(edit.before, "folder"):
            _check_contents(edit, inside)
        if (found := survey(edit.path, self._context)).fingerprint != fingerprint:
            raise changed_while_running(edit.path)
        with temporarily_writable(os.path.dirname(edit.path), edit.path):
            location = trash.put(edit.path, self._changes.can, self._context)
        found.mark = mark_after_moving(edit.path, found, location, self._context, self.warnings)
        self._moved[edit.path] = trashed_item(edit.path, location, self._changes.can, found)

    def _fingerprint_of(self, path: str) -> str | None:
        with suppress(OSError, Refusal):
            return survey(path, self._context).fingerprint if is_direct(path) else None
        return None

    def _take_back(self, moved: MovedItem) -> None:
        """Move an item back out of the Trash, which keeps its owner and hard links.

        If it is no longer intact there, do nothing here: the snapshot's copy is written in its place later.
        """
        path, location, can = moved.source, moved.location, moved.can
        with suppress(OSError, Refusal):
            if not (can and can.holds(location, path) and is_direct(path) and self._is_intact(path, location)):
                return
            with temporarily_writable(os.path.dirname(path), location):
                trash.take_out(location, path, can, self._context)
            back = moved.model_copy(update={"kind": "restore", "source": location, "location": path})
            self._moved[path] = moved_item(path, back)

    def _is_intact(self, path: str, location: str) -> bool:
        inside = {e.path[len(path) :]: e.after for e in self._changes.edits if f"{e.path}/".startswith(f"{path}/")}
        wanted, disk = {rest: node for rest, node in inside.items() if node}, FileView()
        return bool(wanted) and all(
            same(disk.node(location + rest), node)
            and (node.kind != "folder" or all(f"{rest}/{name}" in wanted for name in disk.names(location + rest)))
            for rest, node in wanted.items()
        )

    def _write(self, edit: Edit, after: Node) -> None:
        path, there = edit.path, None if edit.removes else edit.before
        if self._came_back(path):
            self._done.add(path)
            return
        # The file's metadata is noted first, so that it also catches a write while the old file is hashed and the new
        # one written.
        stamp = _stamp_of(path)
        self._check(path, there)
        if there and there.kind == "folder":
            os.chmod(path, after.mode)
        else:
            with temporarily_writable(folder := os.path.dirname(path)):
                self._replace(path, partial_name(folder, self._changes.card), after, stamp if there else None)
        self._done.add(path)

    def _came_back(self, path: str) -> bool:
        return bool(self._changes.from_trash) and any(
            (item := self._moved.get(place)) and item.detail["kind"] == "restore" for place in (path, *ancestors(path))
        )

    def _replace(self, path: str, partial: str, after: Node, old: _Stamp | None) -> None:
        try:
            sync = len(self._changes.edits) <= MOST_SYNCED_SINGLY
            create(partial, after, self._repository, like=path if old else None, sync=sync)
            if old and _stamp_of(path) != old:
                raise changed_while_running(path)
            (os.replace if old else rename_exclusively)(partial, path)
        except BaseException as error:
            if not (isinstance(error, FileExistsError) and error.filename == partial):
                with suppress(OSError):
                    (os.rmdir if after.kind == "folder" else os.unlink)(partial)
            raise
