"""Finding where the person's folder, or its copy, differs from the base."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ....engine.ports.tools import Context
from ...changes.walking import Walker
from ...system.files import Stamp, file_stamp
from ...system.status import Entry as Listed
from ...system.status import scan_entries
from .base import HIDDEN, Base, Entry, Side, digest_of, hidden, is_folder, stamp_of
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

    def listings() -> Iterator[_Listing]:
        for folder, entries, denied, subfolders in (listing for root in roots for listing in walker.walk(root)):
            stamps = _stamps_of(folder, entries)
            closed = {name for name in subfolders if not os.access(f"{folder}/{name}", os.R_OK | os.X_OK)}
            subfolders[:] = [name for name in subfolders if name not in closed]
            for name in stamps.keys() & {*denied, *closed}:
                stamps[name] = hidden(stamps[name])
                all_hidden.append(f"{folder}/{name}")
            yield folder, stamps

    return [*_differences(listings(), base, "real", context)], all_hidden


def copy_differences(workspace: Workspace, base: Base, context: Context) -> list[ChangedStamp]:
    def listings() -> Iterator[_Listing]:
        pending = [*workspace.roots]
        for folder in pending:
            try:
                with scan_entries(workspace.tree + folder) as entries:
                    stamps = _stamps_of(workspace.tree + folder, entries)
            except OSError:
                if folder in workspace.roots:
                    raise
                continue
            pending += [f"{folder}/{name}" for name, stamp in stamps.items() if len(stamp) == 1]
            yield folder, {name: stamp for name, stamp in stamps.items() if not is_placeholder(stamp)}

    return [*_differences(listings(), base, "copy", context)]


def stamp_at(path: str) -> Stamp:
    with suppress(FileNotFoundError, NotADirectoryError):
        return stamp_of(os.lstat(path))
    return ()


def _stamps_of(folder: str, entries: Sequence[Listed]) -> dict[str, Stamp]:
    try:
        stamps = {entry.name: file_stamp(entry.stat(follow_symlinks=False)) for entry in entries}
    except FileNotFoundError:
        stamps = {entry.name: stamp for entry in entries if (stamp := stamp_at(f"{folder}/{entry.name}"))}
    for name in [entry.name for entry in entries if entry.is_dir(follow_symlinks=False) and entry.name in stamps]:
        stamps[name] = stamps[name][:1]
    return stamps


def _differences(listings: Iterable[_Listing], base: Base, side: Side, context: Context) -> Iterator[ChangedStamp]:
    """Each folder comes before its contents. A folder that cannot be listed counts as unchanged inside."""
    digests = base.digests(side)
    for number, (folder, stamps) in enumerate(listings):
        if number % 200 == 199:
            context.progress(f"Looking for changes: {number + 1:,} folders")
        if digests.get(folder) == digest_of(stamps):
            continue
        entries = base.entries(folder)
        for name in stamps.keys() | entries.keys():
            path, entry, stamp = f"{folder}/{name}", entries.get(name), stamps.get(name, ())
            if stamp != (getattr(entry, side) if entry else ()):
                yield ChangedStamp(path, entry, stamp)
                if entry and entry.source != HIDDEN and is_folder(entry.copy) and not is_folder(stamp):
                    yield from (ChangedStamp(inner, each, ()) for inner, each in base.under(path))
