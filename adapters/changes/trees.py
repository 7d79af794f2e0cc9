"""A tree of files that can be looked at: the disk, a workspace's copy, or either as some changes leave it."""

import os
import stat
from collections.abc import Iterable
from typing import IO, Protocol

from ..system.files import open_plain
from ..system.status import lstat


class Tree(Protocol):
    def status(self, path: str) -> os.stat_result | None:
        """What is at a path. A link is never followed."""
        ...

    def names(self, folder: str) -> list[str]: ...

    def open(self, path: str) -> IO[bytes]: ...

    def not_on_disk(self, folder: str) -> Iterable[tuple[str, str | None]]:
        """The files under a folder that the disk lacks there, each with any real file that has its contents."""
        ...


class _Disk:
    def status(self, path: str) -> os.stat_result | None:
        try:
            return lstat(path)
        except (FileNotFoundError, NotADirectoryError):
            return None

    def names(self, folder: str) -> list[str]:
        return sorted(os.listdir(folder)) if is_folder(self, folder) else []

    def open(self, path: str) -> IO[bytes]:
        return open_plain(path)

    def not_on_disk(self, folder: str) -> Iterable[tuple[str, str | None]]:
        return ()


DISK: Tree = _Disk()


def is_folder(files: Tree, path: str) -> bool:
    return (status := files.status(path)) is not None and stat.S_ISDIR(status.st_mode)


def is_file(files: Tree, path: str) -> bool:
    return (status := files.status(path)) is not None and stat.S_ISREG(status.st_mode)


def read(files: Tree, path: str, most: int = -1) -> bytes:
    """A file's contents, or nothing if there is no file at that path."""
    if not is_file(files, path):
        return b""
    with files.open(path) as file:
        return file.read(most)
