"""Parcels: folders inside a rebuildable folder, or all of one, that come or go whole.

An install adds tens of thousands of files, and writing them one by one would take longer than the install did. So a
card has one edit for a parcel, as if it were an empty folder, and one rename applies that. A parcel that comes waits
as plain files beside the snapshots. One that goes is in no snapshot, and its undo takes it back from the Trash.
"""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..system.attributes import DEFAULT_ACL, read_attributes
from ..system.files import Stamp, file_stamp, is_resolved, kind_of
from ..system.side_by_side import for_each
from .nodes import Node
from .snapshots.digesting import digest_of_file
from .walking import Walker

Stamps = Mapping[str, Sequence[int]]  # Each key is what follows a parcel's own path, and so starts with a slash.


class Parcel(NamedTuple):
    stamps: Stamps  # A folder's stamp is only its mode.
    contents: Mapping[str, str]  # This has each file's digest, and each link's target.
    source: str = ""  # A parcel that comes is here until then.

    def nodes(self) -> Iterator[tuple[str, Node]]:
        for name, stamp in self.stamps.items():
            kind, mode = kind_of(stamp[0]), stat.S_IMODE(stamp[0])
            if kind == "file":
                yield name, Node(kind, mode, self.contents[name], stamp[1], stamp[2])
            else:
                yield name, Node(kind, 0, self.contents[name]) if kind == "link" else Node(kind, mode)

    def files(self) -> list[Sequence[int]]:
        return [stamp for stamp in self.stamps.values() if stat.S_ISREG(stamp[0])]

    def is_at(self, folder: str, walker: Walker, *, untouched: bool = False) -> bool:
        """Whether a folder holds just this. A copy of it counts too, unless it has to be `untouched`."""
        now, compared = stamps_under(folder, walker), None if untouched else 3
        if now is None or len(now) != len(self.stamps):
            return False
        return all(now.get(name, ())[:compared] == tuple(stamp[:compared]) for name, stamp in self.stamps.items())


def gives_rights(folder: str) -> bool:
    """Whether what is made in a folder gets a group or an ACL from it, which a parcel's rename would not give."""
    return bool(os.stat(folder).st_mode & stat.S_ISGID) or DEFAULT_ACL in read_attributes(folder)


def stamps_under(folder: str, walker: Walker) -> dict[str, Stamp] | None:
    """All that a folder holds, or None if it is missing or has anything that is hidden or cannot be listed."""

    def fail(place: str, error: OSError) -> None:
        raise error

    found: dict[str, Stamp] = {}
    try:
        for place, entries, hidden, subfolders in walker.walk(folder, fail):
            if hidden:
                return None
            start = f"{place[len(folder) :]}/"
            found.update({start + each.name: file_stamp(each.stat(follow_symlinks=False)) for each in entries})
            for name in subfolders:
                found[start + name] = found[start + name][:1]
    except OSError:
        return None
    return found if is_resolved(folder) else None


def parcels_on_disk(folders: Mapping[str, Stamps], known: Mapping[str, str] = {}) -> dict[str, Parcel]:
    """Read real folders that have these stamps. `known` has some contents by path. An odd folder is left out."""
    contents, files = dict[str, str | None](known), list[str]()
    for folder, stamps in folders.items():
        for name, stamp in stamps.items():
            if (path := folder + name) not in contents and stat.S_ISREG(stamp[0]):
                files.append(path)
            elif path not in contents and stat.S_ISLNK(stamp[0]):
                contents[path] = os.readlink(path)
    contents.update(for_each(digest_of_file, files, ""))
    found: dict[str, Parcel] = {}
    for folder, stamps in folders.items():
        held = {name: contents.get(folder + name) or "" for name, stamp in stamps.items() if len(stamp) > 1}
        if all(held.values()):
            found[folder] = Parcel(stamps, held)
    return found
