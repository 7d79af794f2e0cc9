"""Questions about one path whose answer, or the way to get it, depends on the OS."""

import ctypes
import os
import shutil
import stat
import struct
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from operator import attrgetter
from typing import IO

from .status import lstat, scan_entries


def _flags(*names: str) -> int:
    return sum(getattr(os, name, 0) for name in names)


_BLOCK = 4096
BINARY = _flags("O_BINARY")
# These flags open the very file named: not a link's target, and without waiting on a pipe or adopting a terminal.
OPEN_PLAIN = os.O_RDONLY | BINARY | _flags("O_NOFOLLOW", "O_NONBLOCK", "O_NOCTTY")


def open_plain(path: str, buffering: int = 0) -> IO[bytes]:
    """Open a file for reading, without following a link or blocking on a pipe that has taken its place."""
    return open(path, "rb", buffering, opener=lambda name, _: os.open(name, OPEN_PLAIN))


def longest_name(folder: str) -> int:
    """How many bytes a name in this folder may have."""
    return 255 if sys.platform == "win32" else os.pathconf(folder, "PC_NAME_MAX")


def nearest_existing(path: str) -> str:
    path = os.path.normpath(path)
    # On Windows even the root can be missing, as that of a drive letter that is not in use.
    while not os.path.lexists(path) and path != (parent := os.path.dirname(path)):
        path = parent
    return path


def is_direct(path: str) -> bool:
    """Whether no folder above the path is a link."""
    return is_resolved(os.path.dirname(path))


def is_resolved(folder: str) -> bool:
    """Whether neither a folder nor any above it is a link."""
    # Linux gives a folder's true path in a tenth of the time that looking at each of its parts takes.
    if sys.platform == "linux":
        with suppress(OSError):
            descriptor = os.open(folder, os.O_PATH | os.O_DIRECTORY)
            try:
                if os.readlink(f"/proc/self/fd/{descriptor}") == folder:
                    return True
            finally:
                os.close(descriptor)
    return os.path.realpath(folder) == folder


Inode = tuple[int, int]
Stamp = tuple[int, ...]  # A file's stamp changes whenever the file does.
file_stamp: Callable[[os.stat_result], Stamp] = attrgetter("st_mode", "st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")


_KINDS = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "folder",
    stat.S_IFLNK: "link",
    stat.S_IFIFO: "pipe",
    stat.S_IFSOCK: "socket",
}


def kind_of(mode: int) -> str:
    return _KINDS.get(stat.S_IFMT(mode), "device")


def disk_bytes(status: os.stat_result) -> int:
    return status.st_size if sys.platform == "win32" else status.st_blocks * 512


def bytes_under(folder: str) -> int:
    """The room that a folder's files take. What cannot be read, or goes meanwhile, is not counted."""
    total, pending = 0, [os.path.realpath(folder)]
    for parent in pending:
        with suppress(OSError), scan_entries(parent) as entries:
            for entry in entries:
                try:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(os.path.join(parent, entry.name))
                    else:
                        total += disk_bytes(entry.stat(follow_symlinks=False))
                except OSError:
                    continue
    return total


def has_holes(status: os.stat_result) -> bool:
    return disk_bytes(status) + _BLOCK <= status.st_size


def write_with_holes(file: IO[bytes], chunks: Iterable[bytes]) -> None:
    """Fill a new file, leaving a hole wherever a whole block is zeros."""
    for chunk in chunks:
        for start in range(0, len(chunk), _BLOCK):
            if (block := chunk[start : start + _BLOCK]).count(0) == len(block):
                file.seek(len(block), os.SEEK_CUR)
            else:
                file.write(block)
    file.truncate()


def identity_of(path: str) -> str:
    status = lstat(path)
    return f"{kind_of(status.st_mode)}:{status.st_dev}:{status.st_ino}:{_birth_time(path)}"


def _birth_time(path: str) -> str:
    """When the inode was created, if the system says.

    It tells a new file from a deleted one whose inode number it reuses.
    """
    if sys.platform != "linux":
        return str(getattr(os.lstat(path), "st_birthtime", ""))
    at_cwd, no_follow, birth_time, birth_offset = -100, 0x100, 0x800, 80
    result = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if statx is None or statx(at_cwd, os.fsencode(path), no_follow, birth_time, result) != 0:
        return ""
    return "{}.{}".format(*struct.unpack_from("qI", result, birth_offset))


def path_of_open_file(file: IO[bytes], path: str) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/self/fd/{file.fileno()}")
    return os.path.realpath(path)


def clone_file(source: str, destination: str) -> None:
    """Copy a file's contents into a new private file. The two share their blocks on a volume that can do that."""
    with (
        open_plain(source) as old,
        open(destination, "xb", 0, opener=lambda name, flags: os.open(name, flags, 0o600)) as new,
    ):
        with suppress(OSError, AttributeError):
            while sys.platform == "linux" and os.copy_file_range(old.fileno(), new.fileno(), 1 << 30):
                pass
        shutil.copyfileobj(old, new)


def allocate(file: IO[bytes], length: int) -> None:
    """Make a file hold this much disk space."""
    if sys.platform == "linux" and hasattr(os, "posix_fallocate"):
        # This only marks blocks as taken, and writes none of them.
        os.posix_fallocate(file.fileno(), 0, length)
    else:
        # The bytes are random, because a volume may compress zeros.
        file.write(os.urandom(max(0, length - file.seek(0, os.SEEK_END))))
