"""Which of a card's parcels an undo can take back whole. The others are undone file by file."""

import stat
from collections.abc import Iterator

from ...engine.core.path_policy import ancestors
from ...engine.ports.tools import Context
from ..system.files import open_plain
from ..system.trash import TrashCan
from .file_view import FileView
from .moved_items import MovedItem
from .net_change import NetChange, removed_whole
from .parcels import Parcel, parcels_on_disk, stamps_under
from .rebuildable import is_in_a_cache
from .snapshots.repository import Batch
from .walking import Walker


class ParcelsBack:
    def __init__(self, net: NetChange, can: TrashCan | None, view: FileView, batch: Batch, context: Context) -> None:
        self.net = net  # This becomes the card's change, with every parcel unpacked that cannot go back whole.
        self.parcels: dict[str, Parcel] = {}  # These are the undo's own.
        self.lost: list[str] = []  # The card removed these, and the Trash no longer has them.
        self.in_trash: list[MovedItem] = []  # These of the undo's parcels are items of their own there.
        self.gained: list[str] = []  # These are the outermost of what has been added to the card's parcels.
        if not net.parcels:
            return
        self._walker = Walker(context.policy.denylist)
        # Where waiting cards change a folder, only its single files can be told as they will be.
        plain = [folder for folder in net.parcels if not view.cards_under(folder)]
        self.parcels |= self._as_they_came([folder for folder in plain if net.by_path[folder].after])
        removed = {step.path for step in removed_whole(net.steps)}
        for folder, parcel in net.parcels.items():
            if net.by_path[folder].after:
                continue
            item = next(each for each in (folder, *ancestors(folder)) if each in removed)
            places = (each + folder[len(item) :] for each in (can.locations_of(item) if can else ()))
            source = next((place for place in places if parcel.is_at(place, self._walker)), None)
            is_missing = not view.status(folder)
            if source and is_missing and folder in plain:
                self.parcels[folder] = parcel._replace(source=source)
                if item == folder:
                    size = sum(stamp[1] for stamp in parcel.files())
                    self.in_trash.append(
                        MovedItem(kind="trash", source=folder, location=source, can=can, mark="", size_bytes=size)
                    )
            elif source:
                _keep(parcel, source, batch)
            elif is_missing:
                self.lost.append(folder)
        self.net = net.unpacking(net.parcels.keys() - self.parcels.keys())

    def _as_they_came(self, folders: list[str]) -> Iterator[tuple[str, Parcel]]:
        """Those that still have all that they came with, together with whatever running it has added."""
        stamps = {folder: found for folder in folders if (found := stamps_under(folder, self._walker))}
        known = {
            folder + name: content
            for folder, now in stamps.items()
            for name, content in self.net.parcels[folder].contents.items()
            if now.get(name) == tuple(self.net.parcels[folder].stamps[name])
        }
        for folder, now in parcels_on_disk(stamps, known).items():
            then = self.net.parcels[folder]
            changed = (
                name
                for name, stamp in then.stamps.items()
                if name in now.stamps
                and (now.stamps[name][0], now.contents.get(name)) != (stamp[0], then.contents.get(name))
            )
            if all(is_in_a_cache(folder + name) for name in changed):
                added = now.stamps.keys() - then.stamps.keys()
                self.gained += (folder + name for name in added if name.rpartition("/")[0] not in added)
                yield folder, now


def _keep(parcel: Parcel, place: str, batch: Batch) -> None:
    for name, stamp in parcel.stamps.items():
        if stat.S_ISREG(stamp[0]):
            with open_plain(place + name) as file:
                batch.add_file(file, stamp[1])
