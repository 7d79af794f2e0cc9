"""Looking at a path without following it, with answers that mean the same on every system.

Use these in place of `os.lstat`, `os.scandir` and `os.path.islink` for a user's files. On Windows those take a junction
for a folder, give the time of creation for that of the last change, and leave a listed entry's identity out.
"""

import os
import stat
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

OPEN_FOLDER = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)

if sys.platform == "win32":
    from .windows import files

    lstat = files.lstat

    class Entry:
        """The part of `os.DirEntry` that Sayso uses. It never follows a link."""

        def __init__(self, folder: str, name: str) -> None:
            self.name, self.path = name, os.path.join(folder, name)
            self._status: os.stat_result | None = None

        def stat(self, *, follow_symlinks: bool) -> os.stat_result:
            self._status = self._status or lstat(self.path)
            return self._status

        def is_dir(self, *, follow_symlinks: bool) -> bool:
            return self._is(stat.S_ISDIR)

        def is_file(self, *, follow_symlinks: bool) -> bool:
            return self._is(stat.S_ISREG)

        def is_symlink(self) -> bool:
            return self._is(stat.S_ISLNK)

        def _is(self, kind: Callable[[int], bool]) -> bool:
            try:
                return kind(self.stat(follow_symlinks=False).st_mode)
            except FileNotFoundError:
                return False

    def entries_of(folder: str) -> list[Entry]:
        return [Entry(folder, name) for name in os.listdir(folder)]

    @contextmanager
    def scan_entries(folder: str) -> Generator[list[Entry]]:
        yield entries_of(folder)

else:
    lstat = os.lstat
    Entry = os.DirEntry[str]

    def entries_of(folder: str) -> list[os.DirEntry[str]]:
        return list(os.scandir(folder))

    @contextmanager
    def scan_entries(folder: str) -> Generator[list[os.DirEntry[str]]]:
        """List a folder through a descriptor, so that its path is not looked up again for each entry."""
        descriptor = os.open(folder, OPEN_FOLDER)
        try:
            yield list(os.scandir(descriptor))
        finally:
            os.close(descriptor)


def is_link(path: str) -> bool:
    try:
        return stat.S_ISLNK(lstat(path).st_mode)
    except (OSError, ValueError):
        return False
