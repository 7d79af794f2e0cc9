"""Taking what a tool has installed or built in a workspace without looking at its files one by one."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ....engine.core.limits import MOST_LISTED_REBUILDABLE
from ....engine.core.path_policy import ancestors, is_within
from ...changes.databases import database_beside, has_whole_pages, is_database
from ...changes.parcels import Parcel, gives_rights, parcels_on_disk, stamps_under
from ...changes.rebuildable import MARKS, is_in_a_cache, rebuildable_holding
from ...changes.snapshots.repository import Batch
from ...changes.snapshots.staging import Stage
from ...changes.walking import Walker
from ...system.bulk_copy import is_same_in
from ...system.files import Stamp, nearest_existing
from ...system.side_by_side import for_each
from ...system.volumes import mount_points, volume_root
from .base import Base, has_kind, is_folder
from .notes import BaseNote
from .stamps import ChangedStamp, moved_files
from .work import CopyWork

_OF_GIT = ("/.git", "/HEAD")  # A bare repository's folder can have any name, so it is known by its HEAD.
_SPECIAL_BITS = stat.S_ISUID | stat.S_ISGID | stat.S_ISVTX


def _bulky_folders(work: CopyWork) -> dict[str, list[ChangedStamp]]:
    """The rebuildable folders that have many differences, each with those."""
    if len(work.differences) <= MOST_LISTED_REBUILDABLE:
        return {}
    places = [
        each.path if is_folder(each.stamp or (each.entry.copy if each.entry else ())) else each.path.rpartition("/")[0]
        for each in work.differences
    ]
    units = rebuildable_holding({*places}, work.copy_tree, work.context.policy)
    found = defaultdict[str, list[ChangedStamp]](list)
    for place, difference in zip(places, work.differences, strict=True):
        if place in units:
            found[units[place]].append(difference)
    return {folder: each for folder, each in found.items() if len(each) > MOST_LISTED_REBUILDABLE}


def forget_rewrites(work: CopyWork) -> None:
    """A reinstall writes each file again as it was.

    Giving those their new stamps in the base saves every later look.
    """
    alike = {
        path: (entry.real, stamp)
        for path, entry, stamp in work.differences
        if entry and has_kind(stamp, stat.S_ISREG) and stamp[:2] == entry.copy[:2] == entry.real[:2]
    }
    if len(alike) <= MOST_LISTED_REBUILDABLE:
        return
    paths = [each.path for found in _bulky_folders(work).values() for each in found if each.path in alike]
    same = {path for path, stamps in for_each(is_same_in, paths, work.workspace.tree) if stamps == alike[path]}
    for path in same:
        work.base.restamp(path, alike[path][1])
    work.workspace.sync_written()
    work.base.save()
    work.differences = [each for each in work.differences if each.path not in same]


def pack(work: CopyWork, batch: Batch) -> None:
    """Make parcels of the plain folders that came or went, and take what those hold out of the differences."""
    if not (bulky := _bulky_folders(work)):
        return
    walker, moved = Walker(work.context.policy.denylist), moved_files([*work.differences, *work.in_hidden_places])
    volume = _volume_of(batch.repository.path, mounts := mount_points())
    coming, going = dict[str, dict[str, Stamp]](), dict[str, dict[str, Stamp]]()
    for unit, differences in bulky.items():
        odd = {*work.left_out, *work.unseen, *moved, *_odd_among(differences, unit, work)}
        for (top, _, stamp), inside in _whole_folders(differences, odd):
            if stamp and _can_be_renamed_to(top, volume, mounts):
                coming[top] = inside
            elif not stamp and (now := stamps_under(top, walker)) and _is_as_at_the_base(top, now, work.base):
                going[top] = now
    work.parcels = parcels_on_disk(going)
    if coming:
        work.stage = stage = Stage.of(batch, coming)
        work.parcels |= stage.parcels(os.path.realpath(work.workspace.tree), coming, walker, work.context.progress)
    work.packed = {top: [*_inside(top, parcel, coming.get(top), work.base)] for top, parcel in work.parcels.items()}
    packed = {each.path for found in work.packed.values() for each in found}
    work.differences = [each for each in work.differences if each.path not in packed]


def _inside(top: str, parcel: Parcel, in_copy: dict[str, Stamp] | None, base: Base) -> Iterator[ChangedStamp]:
    if in_copy is None:
        return (ChangedStamp(path, entry, ()) for path, entry in base.under(top))
    return (ChangedStamp(top + name, None, in_copy[name]) for name in parcel.stamps)


def _odd_among(differences: Sequence[ChangedStamp], unit: str, work: CopyWork) -> Iterator[str]:
    """The paths that some rule of a card may be about, which therefore need edits of their own."""
    name_rule, may_hold_a_login = work.context.policy.denylist.name_rule, work.workspace.logins.may_hold_one
    emptied, names = work.base.note(BaseNote.EMPTIED) or (), (*_OF_GIT, *(f"/{each}" for each in MARKS))

    def is_plain_and_new(path: str, stamp: Stamp) -> bool:
        if stat.S_ISLNK(stamp[0]):
            target = os.readlink(work.workspace.tree + path)
            return is_within(os.path.normpath(os.path.join(os.path.dirname(path), target)), unit)
        if stat.S_ISDIR(stamp[0]):
            return stamp[0] & (_SPECIAL_BITS | 0o700) == 0o700
        is_a_database = has_whole_pages(stamp[1]) and is_database(work.copy_tree, path)
        return stamp[0] & (_SPECIAL_BITS | 0o400) == 0o400 and not (is_a_database or path in emptied)

    for path, entry, stamp in differences:
        is_plain = not entry and is_plain_and_new(path, stamp) if stamp else True
        if not is_plain or path.endswith(names) or database_beside(path) or name_rule(path) or may_hold_a_login(path):
            yield path


def _whole_folders(
    differences: Sequence[ChangedStamp], odd: set[str]
) -> Iterator[tuple[ChangedStamp, dict[str, Stamp]]]:
    """The outermost folders that are new or gone and hold nothing odd, each with the stamps of its contents."""
    in_git = tuple(f"{os.path.dirname(path)}/" for path in odd if path.endswith("/HEAD"))
    in_git += tuple(f"{path}/" for path in odd if path.endswith("/.git"))
    unfit = odd | {folder for path in odd for folder in ancestors(path)}
    tops: list[tuple[ChangedStamp, dict[str, Stamp]]] = []
    top_of: dict[str, tuple[ChangedStamp, dict[str, Stamp]]] = {}
    for each in differences:
        path, entry, stamp = each
        if top := top_of.get(path.rpartition("/")[0]):
            top[1][path[len(top[0].path) :]] = stamp
        if is_folder(stamp or (entry.copy if entry else ())):
            if not top and path not in unfit and not path.startswith(in_git):
                tops.append(top := (each, {}))
            if top:
                top_of[path] = top
    return (top for top in tops if top[1])


def _can_be_renamed_to(path: str, volume: tuple[str, int], mounts: frozenset[str]) -> bool:
    folder = nearest_existing(path)
    return folder != path and not gives_rights(folder) and _volume_of(folder, mounts) == volume


def _volume_of(folder: str, mounts: frozenset[str]) -> tuple[str, int]:
    return volume_root(os.path.realpath(folder), mounts), os.stat(folder).st_dev


def _is_as_at_the_base(folder: str, now: dict[str, Stamp], base: Base) -> bool:
    then = {path: entry.real[:3] for path, entry in base.under(folder) if not is_in_a_cache(path)}
    return then == {folder + name: stamp[:3] for name, stamp in now.items() if not is_in_a_cache(folder + name)}
