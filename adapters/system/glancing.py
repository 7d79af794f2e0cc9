"""Summing up a folder's entries in one number, as a job for `side_by_side`."""

import os
import zlib
from collections.abc import Mapping, Sequence

from .files import Stamp, file_stamp
from .status import Entry, scan_entries

Glance = tuple[int, str, list[str]]  # This is a folder's digest, all its names joined by slashes, and its subfolders.


def stamps_of(entries: Sequence[Entry]) -> dict[str, Stamp]:
    """A subfolder's stamp is only its mode."""
    stamps = {entry.name: file_stamp(entry.stat(follow_symlinks=False)) for entry in entries}
    for name in [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]:
        stamps[name] = stamps[name][:1]
    return stamps


def digest_of(stamps: Mapping[str, Stamp]) -> int:
    """A quick summary of a folder's entries. Where it has not changed, they are not compared one by one."""
    return hash((zlib.crc32(os.fsencode("/".join(sorted(stamps)))), sum(map(hash, stamps.values()))))


def glance_at(folder: str, tree: str) -> Glance | None:
    """None says that one of its subfolders is closed, which may be so without any change to a stamp."""
    with scan_entries(tree + folder) as entries:
        stamps = stamps_of(entries)
    subfolders = [name for name, stamp in stamps.items() if len(stamp) == 1]
    are_open = all(os.access(f"{tree}{folder}/{name}", os.R_OK | os.X_OK) for name in subfolders)
    return (digest_of(stamps), "/".join(stamps), subfolders) if are_open else None
