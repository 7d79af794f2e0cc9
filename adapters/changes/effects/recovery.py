"""Clearing up after a card that stopped half-way, so that none of its temporary names stays among a person's files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from ....engine.core.card_contents import Item
from ....engine.core.errors import Refusal
from ....engine.ports.tools import Context
from ...system.effects import trash
from ...system.effects.entries import temporarily_writable
from ...system.effects.renaming import rename_exclusively
from ...system.files import is_direct
from ...system.scratch_trees import remove_file
from ...system.status import lstat
from ...system.survey import survey
from ...system.trash import TrashCan
from ..change_set import ChangeSet, partial_name
from ..file_view import FileView
from ..moved_items import trashed_item, worth_logging
from ..net_change import by_folder, removed_whole, with_contents
from ..nodes import Edit, same
from ..probe import observe_paths


def recover(changes: ChangeSet, context: Context) -> Sequence[Item]:
    trashed = [*_recover_removals(changes, changes.can, context)] if changes.can else []
    for moved in changes.from_trash:
        if moved.can:
            trash.recover_take_out(moved.location, moved.source, moved.can, context, [])
    clear_temporary_names(changes)
    items = (*observe_paths(changes), *worth_logging(trashed, changes.net))
    return [*{item.path: item for item in items}.values()]


def _recover_removals(changes: ChangeSet, can: TrashCan, context: Context) -> Iterator[Item]:
    """Yield an outcome for each item that is found whole in the Trash, so that `sayso trash` can list it."""
    inside = by_folder(changes.net.unpacked.steps)
    for step in removed_whole(changes.net.steps):
        is_the_item = partial(_is_whole_at, with_contents(step, inside))
        trash.recover_put(step.path, can, context, [], is_the_item)
        with suppress(OSError, Refusal):
            if same(FileView().node(step.path), step.before):
                continue
            # An earlier card may have trashed an equal item from the same path.
            latest_first = sorted(can.locations_of(step.path), key=lambda each: -lstat(each).st_ctime_ns)
            if location := next(filter(is_the_item, latest_first), None):
                yield trashed_item(step.path, location, can, survey(location, context))


def _is_whole_at(removal: Sequence[Edit], location: str) -> bool:
    """Whether a place in the Trash holds just what these edits remove: an item, and then all that was in it."""
    place = os.path.join(os.path.realpath(os.path.dirname(location)), os.path.basename(location))
    found = {removal[0].path + path[len(place) :]: node for path, node in FileView().tree(place)}
    return all(same(found.pop(edit.path, None), edit.before) for edit in removal) and not found


def clear_temporary_names(changes: ChangeSet) -> None:
    """Remove the unfinished files, whose contents the snapshot has, and bring out each item that was set aside."""
    for folder in {os.path.dirname(path) for path in changes.net.written}:
        start = os.path.basename(unfinished_name(folder, changes.card, ""))
        with suppress(OSError):
            for name in (name for name in os.listdir(folder) if name.startswith(start)):
                if is_direct(path := os.path.join(folder, name)):
                    with temporarily_writable(folder):
                        (os.rmdir if os.path.isdir(path) and not os.path.islink(path) else remove_file)(path)
    new_path_of = {old: new for new, old in changes.renames}
    for old, place in changes.parking.items():
        for destination in (old, new_path_of[old]):
            with suppress(OSError):
                if os.path.lexists(place) and is_direct(destination):
                    os.makedirs(os.path.dirname(destination), exist_ok=True)
                    rename_exclusively(place, destination)


def unfinished_name(folder: str, card: str, number: int | str) -> str:
    return f"{partial_name(folder, card)}-new{number}"
