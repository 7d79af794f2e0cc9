"""The part of applying a change set that involves the Trash: putting items in it, and taking them back for an undo."""

import os
from contextlib import suppress
from functools import cached_property

from ....engine.core.card_contents import Item
from ....engine.core.errors import Refusal, changed_while_running
from ....engine.core.path_policy import ancestors
from ....engine.ports.tools import Context
from ...system.effects import trash
from ...system.effects.entries import temporarily_writable
from ...system.effects.relocate import mark_after_moving
from ...system.files import is_direct
from ...system.survey import Survey, survey
from ...system.syncing import sync_folder
from ..change_set import ChangeSet
from ..file_view import FileView
from ..moved_items import moved_item, trashed_item
from ..net_change import with_contents
from ..nodes import Edit, Node, same
from ..probe import check_just_before, check_parcels
from ..walking import Walker


class TrashMoves:
    def __init__(self, changes: ChangeSet, context: Context) -> None:
        self.items: dict[str, Item] = {}
        self.warnings: list[str] = []
        self._changes = changes
        self._context = context
        self._brought_back: set[str] = set()

    def put(self, step: Edit, inside: dict[str, list[Edit]]) -> None:
        path, can, context = step.path, self._changes.can, self._context
        assert can
        context.progress(f"Moving to the Trash: {path}")
        # The fingerprint is taken before the contents are hashed, so that it also catches a write during the hashing.
        found, parcels = self._survey(path), self._changes.parcels
        check_just_before(step, inside, parcels=parcels)
        going = [each.path for each in with_contents(step, inside) if each.path in parcels and each.removes]
        check_parcels(self._changes, going, context)
        # A parcel is not hashed, and its check has just looked at every entry again.
        if not found or (path not in going and survey(path, context).fingerprint != found.fingerprint):
            raise changed_while_running(path)
        with temporarily_writable(os.path.dirname(path), path):
            location = trash.put(path, can, context, self.warnings)
        found.mark = mark_after_moving(path, found, location, context, self.warnings)
        self.items[path] = trashed_item(path, location, can, found)

    def take_back(self) -> None:
        """Move an undo's items back out of the Trash, which keeps their owners and hard links.

        An item that is no longer intact there is skipped, and the snapshot's copy is written in its place later.
        """
        contents = self._contents_of_trashed()
        for moved in self._changes.from_trash:
            path, location, can = moved.source, moved.location, moved.can
            with suppress(OSError, Refusal):
                if (
                    can
                    and can.holds(location, path)
                    and is_direct(path)
                    and self._is_intact(location, path, contents[path])
                ):
                    with temporarily_writable(os.path.dirname(path), location):
                        trash.take_out(location, path, can, self._context, self.warnings)
                    back = moved.model_copy(update={"kind": "restore", "source": location, "location": path})
                    self.items[path] = moved_item(path, back)
                    self._brought_back.add(path)

    def sync(self) -> None:
        if can := self._changes.can:
            sync_folder(can.files)

    def _contents_of_trashed(self) -> dict[str, dict[str, Node]]:
        """For each item that may come back, the states that it must hold, by the rest of their paths."""
        contents: dict[str, dict[str, Node]] = {moved.source: {} for moved in self._changes.from_trash}
        for path, node in self._changes.net.written.items() if contents else ():
            for top in filter(contents.__contains__, (path, *ancestors(path))):
                contents[top][path[len(top) :]] = node
        return contents

    @cached_property
    def _walker(self) -> Walker:
        return Walker(self._context.policy.denylist)

    def _is_intact(self, location: str, path: str, wanted: dict[str, Node]) -> bool:
        parcels = {rest: parcel for rest in wanted if (parcel := self._changes.parcels.get(path + rest))}
        disk = FileView(sealed={location + rest for rest in parcels})

        def is_as_wanted(rest: str, node: Node) -> bool:
            if not same(disk.node(location + rest), node):
                return False
            if rest in parcels:
                return parcels[rest].is_at(location + rest, self._walker)
            return node.kind != "folder" or all(
                f"{rest}{os.sep}{name}" in wanted for name in disk.names(location + rest)
            )

        return "" in wanted and all(is_as_wanted(rest, node) for rest, node in wanted.items())

    def has_brought_back(self, path: str) -> bool:
        return bool(self._brought_back) and not self._brought_back.isdisjoint((path, *ancestors(path)))

    def _survey(self, path: str) -> Survey | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return survey(path, self._context) if is_direct(path) else None
        return None
