"""Counting a rehearsal's changes by names, sizes and modes, so that too many are refused before any file is read."""

import os
import stat
from contextlib import suppress

from ..folder_scan import FolderScan
from .private_copy import PrivateCopy


def fewest_changes(upper: str, copy: PrivateCopy | None, scan: FolderScan) -> int:
    """At least so many paths differ between the real folder and what the rehearsal left in `upper`."""
    total, pending = 0, [(scan.root, upper)]
    while pending:
        folder, rehearsed = pending.pop()
        _, names = scan.folders.get(folder, (0, ()))
        # A folder that cannot be listed is reported by the comparison.
        with suppress(PermissionError), os.scandir(rehearsed) as entries:
            for entry in entries:
                path = os.path.join(folder, entry.name)
                if is_folder := entry.is_dir(follow_symlinks=False):
                    pending.append((path, entry.path))
                if entry.name not in names and not (copy and copy.has_copied(path)):
                    total += is_folder or entry.is_file(follow_symlinks=False) or entry.is_symlink()
                # An overlay marks a removed path with a device.
                elif stat.S_ISCHR((status := entry.stat(follow_symlinks=False)).st_mode):
                    total += _size_of_tree(path, scan)
                elif stat.S_ISREG(status.st_mode) and not (copy and copy.is_untouched(path, status)):
                    total += _has_another_size_or_mode(path, status)
    return total


def _has_another_size_or_mode(path: str, status: os.stat_result) -> bool:
    # A real file that has gone meanwhile is reported by the comparison.
    with suppress(OSError):
        real = os.lstat(path)
        return (real.st_size, real.st_mode) != (status.st_size, status.st_mode)
    return False


def _size_of_tree(top: str, scan: FolderScan) -> int:
    paths = [top]
    for path in paths:
        _, names = scan.folders.get(path, (0, ()))
        paths += (os.path.join(path, name) for name in names)
    return len(paths)
