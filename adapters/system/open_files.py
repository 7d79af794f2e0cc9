"""Which processes have a file open or mapped for writing. An ordinary user sees only their own processes."""

import os
import re
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain

import psutil

from ...engine.core.errors import Refusal
from .files import Inode

CAN_MOVE_OPEN_FILES = sys.platform != "win32"
# This is a line of a process's memory map for a file that it shares and can write to, with its device, inode and path.
_SHARED_MAPPING = re.compile(rb" rw.s \w+ (\w+):(\w+) (\d+) +(.*)")


def writers(paths: Iterable[str]) -> dict[str, str]:
    """For each of these files that is open for writing, the name and PID of a process that has it."""
    if sys.platform == "win32":
        from .windows.files import is_held_open

        # Windows says at once that a file is held, whereas searching every process for it takes seconds.
        return dict.fromkeys(sorted(filter(is_held_open, paths)), "another program")
    wanted: dict[Inode, str] = {}
    for path in paths:
        with suppress(OSError):
            if stat.S_ISREG((status := os.lstat(path)).st_mode):
                wanted[status.st_dev, status.st_ino] = path
    found: dict[str, str] = {}
    for pid in psutil.pids() if wanted else ():
        with suppress(OSError, psutil.Error):
            for inode in wanted.keys() & chain(_written_by(pid), _mapped_by(pid, wanted)):
                found.setdefault(wanted[inode], f"{psutil.Process(pid).name()} (PID {pid})")
    return dict(sorted(found.items()))


def check_not_in_use(paths: Iterable[str]) -> None:
    for path, process in writers(paths).items():
        message = f"{path} is open for writing in {process}, whose later writes would be lost."
        if sys.platform == "win32":
            message = f"{path} is open in {process}, and on Windows it cannot be moved or replaced meanwhile."
        raise Refusal("file_in_use", message, "Close that program, then try again.")


def _written_by(pid: int) -> Iterator[Inode]:
    for name in _names_of_written_files(pid):
        with suppress(OSError):
            status = os.stat(name)
            yield status.st_dev, status.st_ino


def _mapped_by(pid: int, wanted: Collection[Inode]) -> Iterator[Inode]:
    """A program can close a file that it has mapped, and go on writing to it."""
    if sys.platform != "linux":
        return
    with open(f"/proc/{pid}/maps", "rb") as file:
        mappings = _SHARED_MAPPING.findall(file.read())
    for major, minor, inode, path in mappings:
        if (mapped := (os.makedev(int(major, 16), int(minor, 16)), int(inode))) not in wanted:
            # On btrfs and on an overlay, the map names another device than `stat` does.
            with suppress(OSError):
                if (status := os.stat(path)).st_ino == int(inode):
                    mapped = status.st_dev, status.st_ino
        yield mapped


def _names_of_written_files(pid: int) -> Iterator[str]:
    if not psutil.LINUX:
        # Other systems do not say how a file was opened, so every open file counts.
        yield from (file.path for file in psutil.Process(pid).open_files())
        return
    # psutil gives paths as the process sees them, which misses a program in a container. Its descriptors do not.
    for link in list(os.scandir(f"/proc/{pid}/fd")):
        with suppress(OSError):
            if link.stat(follow_symlinks=False).st_mode & stat.S_IWUSR:
                yield link.path
