"""Copying and comparing the files of a private tree, as jobs for `side_by_side`."""

import errno
import os
import stat
import time

from .files import OPEN_PLAIN, Stamp, file_stamp, has_holes, open_plain, write_with_holes

Copied = tuple[Stamp, Stamp]  # These are the stamps of a file and of its copy.

_CLOCK_TICK_NS = 20_000_000  # Two writes that are closer together than this may give a file the same times.
_CHUNK = 1 << 20


def copy_into(path: str, tree: str) -> Copied:
    """Copy a file to the tree's path followed by its own."""
    return copy_with_mode_and_time(path, tree + path, may_be_there=True)


def is_same_in(path: str, tree: str) -> Copied | None:
    """The stamps of a file and of its namesake in the tree, if the two have the same contents."""
    with open_plain(path) as old, open_plain(tree + path) as new:
        status, copy = os.fstat(old.fileno()), os.fstat(new.fileno())
        is_settled = not 0 <= time.time_ns() - copy.st_ctime_ns < _CLOCK_TICK_NS
        is_same = is_settled and status.st_size == copy.st_size and _are_equal(old.fileno(), new.fileno(), copy.st_size)
        return (file_stamp(status), file_stamp(copy)) if is_same else None


def copy_with_mode_and_time(source: str, destination: str, *, may_be_there: bool = False) -> Copied:
    """Copy a file, sharing its blocks on a volume that can. Any later write changes the stamp that this gives it.

    With `may_be_there`, a file that has these contents already, as after its card was applied, is not written again.
    This works on bare descriptors, because file objects would double the time that a tree of small files takes.
    """
    old = os.open(source, OPEN_PLAIN)
    try:
        if 0 <= time.time_ns() - (status := os.fstat(old)).st_ctime_ns < _CLOCK_TICK_NS:
            time.sleep(_CLOCK_TICK_NS / 1e9)
            status = os.fstat(old)
        try:
            new, is_new = os.open(destination, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), True
        except FileExistsError:
            if not may_be_there:
                raise
            new, is_new = os.open(destination, OPEN_PLAIN), False
        try:
            if is_new:
                _copy_contents(old, new, status)
            elif not _is_a_copy(old, new, status):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), destination)
            os.fchmod(new, stat.S_IMODE(status.st_mode) | stat.S_IRUSR)
            os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
            return file_stamp(status), file_stamp(os.fstat(new))
        finally:
            os.close(new)
    finally:
        os.close(old)


def _is_a_copy(old: int, new: int, status: os.stat_result) -> bool:
    # The mode and the time of a file with hard links are those of its other names too.
    found = os.fstat(new)
    is_alike = stat.S_ISREG(found.st_mode) and (found.st_nlink, found.st_size) == (1, status.st_size)
    return is_alike and _are_equal(old, new, status.st_size)


def _are_equal(old: int, new: int, size: int) -> bool:
    lengths = (min(_CHUNK, size - start) for start in range(0, size, _CHUNK))
    return all(len(chunk := os.read(old, length)) == length and chunk == os.read(new, length) for length in lengths)


def _copy_contents(old: int, new: int, status: os.stat_result) -> None:
    left = status.st_size
    if has_holes(status):
        with open(new, "wb", closefd=False) as file:
            return write_with_holes(file, iter(lambda: os.read(old, _CHUNK), b""))
    try:
        while left and (copied := os.copy_file_range(old, new, left)):
            left -= copied
    except (OSError, AttributeError):
        # The kernel does not copy ranges between some volumes, and conda-forge's Python lacks the function. If the
        # fault is another one, this raises it again.
        while left and (copied := os.sendfile(new, old, None, left)):
            left -= copied
    return None
