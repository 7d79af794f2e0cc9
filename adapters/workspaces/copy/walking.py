"""Finding where the person's folder, or its copy, differs from the base."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ....engine.ports.tools import Context
from ...system.files import Stamp, file_stamp
from ...system.status import scan_entries
from ...system.volumes import mount_points
from .base import HIDDEN, Base, Entry, Side, digest_of, hidden, is_folder, stamp_of
from .workspace import Workspace

_Listing = tuple[dict[str, Stamp], list[str]]  # A listing is the stamps of a folder's entries, and its subfolders.


class ChangedStamp(NamedTuple):
    path: str
    entry: Entry | None
    stamp: Stamp


def real_differences(workspace: Workspace, base: Base, context: Context) -> tuple[list[ChangedStamp], list[str]]:
    """The differences, and all the paths that are hidden from the workspace."""
    denylist, volumes, all_hidden = context.policy.denylist, mount_points(), list[str]()

    def listing(folder: str) -> _Listing:
        stamps, folders = _listing(folder)
        closed = (name for name in folders if (path := f"{folder}/{name}") in volumes or not _can_enter(path))
        for name in (left_out := {*denylist.among(folder, stamps), *closed}):
            stamps[name] = hidden(stamps[name])
            all_hidden.append(f"{folder}/{name}")
        return stamps, [name for name in folders if name not in left_out]

    return [*_differences(workspace, base, "real", listing, context)], all_hidden


def copy_differences(workspace: Workspace, base: Base, context: Context) -> list[ChangedStamp]:
    return [*_differences(workspace, base, "copy", lambda folder: _listing(workspace.tree + folder), context)]


def stamp_at(path: str) -> Stamp:
    with suppress(FileNotFoundError, NotADirectoryError):
        return stamp_of(os.lstat(path))
    return ()


def _can_enter(folder: str) -> bool:
    return os.access(folder, os.R_OK | os.X_OK)


def _listing(folder: str) -> _Listing:
    with scan_entries(folder) as entries:
        try:
            stamps = {entry.name: file_stamp(entry.stat(follow_symlinks=False)) for entry in entries}
        except FileNotFoundError:
            stamps = {entry.name: stamp for entry in entries if (stamp := stamp_at(f"{folder}/{entry.name}"))}
        folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False) and entry.name in stamps]
    for name in folders:
        stamps[name] = stamps[name][:1]
    return stamps, folders


def _differences(
    workspace: Workspace, base: Base, side: Side, listing: Callable[[str], _Listing], context: Context
) -> Iterator[ChangedStamp]:
    """Each folder comes before its contents. A folder that cannot be listed counts as unchanged inside."""
    digests, pending = base.digests(side), [*workspace.roots]
    for number, folder in enumerate(pending):
        if number % 200 == 199:
            context.progress(f"Looking for changes: {number + 1:,} folders")
        try:
            stamps, folders = listing(folder)
        except OSError:
            if folder in workspace.roots:
                raise
            continue
        pending += [f"{folder}/{name}" for name in folders]
        if digests.get(folder) == digest_of(stamps):
            continue
        entries = base.entries(folder)
        for name in stamps.keys() | entries.keys():
            path, entry, stamp = f"{folder}/{name}", entries.get(name), stamps.get(name, ())
            if stamp != (getattr(entry, side) if entry else ()):
                yield ChangedStamp(path, entry, stamp)
                if entry and entry.source != HIDDEN and is_folder(entry.copy) and not is_folder(stamp):
                    yield from (ChangedStamp(inner, each, ()) for inner, each in base.under(path))
