"""Finding where the person's folder, or its copy, differs from the base."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

from ....engine.ports.tools import Context
from ...changes.walking import Walker
from ...system.files import Stamp
from ...system.glancing import digest_of, glance_at, stamps_of
from ...system.side_by_side import for_each
from ...system.status import Entry as Listed
from ...system.status import scan_entries
from .base import HIDDEN, Base, Entry, Side, hidden, is_folder, stamp_of
from .placeholders import is_placeholder
from .workspace import Workspace

_Listing = tuple[str, dict[str, Stamp]]  # This is a folder, and the stamps of its entries.


class ChangedStamp(NamedTuple):
    path: str
    entry: Entry | None
    stamp: Stamp


def real_differences(roots: Sequence[str], base: Base, context: Context) -> tuple[list[ChangedStamp], list[str]]:
    """The differences, and all the paths that are hidden from the workspace."""
    walker, all_hidden = Walker(context.policy.denylist), list[str]()
    inside = tuple(f"{root}/" for root in roots)
    digests = {folder: each for folder, each in base.digests("real").items() if f"{folder}/".startswith(inside)}
    passing = {
        folder: subfolders
        for folder, names, subfolders in _unchanged_among(digests, "", context)
        if not walker.hidden_among(folder, names.split("/"))
    }

    def listings() -> Iterator[_Listing]:
        for folder, entries, denied, subfolders in (
            each for root in roots for each in walker.walk(root, passing=passing)
        ):
            stamps = _stamps_of(folder, entries)
            closed = {name for name in subfolders if not os.access(f"{folder}/{name}", os.R_OK | os.X_OK)}
            private = (name for name, stamp in stamps.items() if ~stamp[0] & 0o444 and stat.S_ISREG(stamp[0]))
            closed.update(name for name in private if not os.access(f"{folder}/{name}", os.R_OK))
            subfolders[:] = [name for name in subfolders if name not in closed]
            for name in stamps.keys() & {*denied, *closed}:
                stamps[name] = hidden(stamps[name])
                all_hidden.append(f"{folder}/{name}")
            yield folder, stamps

    return [*_differences(listings(), base, "real", digests, context)], all_hidden


def copy_differences(workspace: Workspace, base: Base, context: Context) -> list[ChangedStamp]:
    digests = base.digests("copy")
    passing = {folder: subfolders for folder, _, subfolders in _unchanged_among(digests, workspace.tree, context)}

    def listings() -> Iterator[_Listing]:
        pending = [*workspace.roots]
        for folder in pending:
            if folder in passing:
                pending += [f"{folder}/{name}" for name in passing[folder]]
                continue
            try:
                with scan_entries(workspace.tree + folder) as entries:
                    stamps = _stamps_of(workspace.tree + folder, entries)
            except OSError:
                if folder in workspace.roots:
                    raise
                continue
            pending += [f"{folder}/{name}" for name, stamp in stamps.items() if len(stamp) == 1]
            yield folder, {name: stamp for name, stamp in stamps.items() if not is_placeholder(stamp)}

    return [*_differences(listings(), base, "copy", digests, context)]


def moved_files(differences: Sequence[ChangedStamp]) -> dict[str, str]:
    """For each end of a file's rename, the other end. Such a file keeps its size, its time and its inode."""

    def likeness(stamp: Stamp) -> tuple[int, ...] | None:
        return (*stamp[1:3], stamp[4]) if len(stamp) > 4 else None

    gone = {likeness(entry.copy): path for path, entry, stamp in differences if entry and not stamp}
    pairs = [(path, gone[key]) for path, _, stamp in differences if (key := likeness(stamp)) and key in gone]
    return {end: other for pair in pairs for end, other in (pair, pair[::-1])}


def stamp_at(path: str) -> Stamp:
    with suppress(FileNotFoundError, NotADirectoryError):
        return stamp_of(os.lstat(path))
    return ()


def _stamps_of(folder: str, entries: Sequence[Listed]) -> dict[str, Stamp]:
    with suppress(FileNotFoundError):
        return stamps_of(entries)
    return {entry.name: stamp for entry in entries if (stamp := stamp_at(f"{folder}/{entry.name}"))}


def _unchanged_among(digests: Mapping[str, int], tree: str, context: Context) -> Iterator[tuple[str, str, list[str]]]:
    """The folders that still have their digests, each with its names and its subfolders.

    A walk learns of a folder only from the one above, but the base knows them all, so processes can share this.
    """
    with closing(for_each(glance_at, [*digests], tree)) as glances:
        for number, (folder, glance) in enumerate(glances):
            if number % 200 == 199:
                context.progress(f"Looking for changes: {number + 1:,} of {len(digests):,} folders")
            if glance and glance[0] == digests[folder]:
                yield folder, *glance[1:]


def _differences(
    listings: Iterable[_Listing], base: Base, side: Side, digests: Mapping[str, int], context: Context
) -> Iterator[ChangedStamp]:
    """Each folder comes before its contents. A folder that cannot be listed counts as unchanged inside."""
    for number, (folder, stamps) in enumerate(listings):
        if number % 200 == 199:
            context.progress(f"Looking at what has changed: {number + 1:,} folders")
        if digests.get(folder) == digest_of(stamps):
            continue
        entries = base.entries(folder)
        for name in stamps.keys() | entries.keys():
            path, entry, stamp = f"{folder}/{name}", entries.get(name), stamps.get(name, ())
            if stamp != (getattr(entry, side) if entry else ()):
                yield ChangedStamp(path, entry, stamp)
                if entry and entry.source != HIDDEN and is_folder(entry.copy) and not is_folder(stamp):
                    yield from (ChangedStamp(inner, each, ()) for inner, each in base.under(path))
