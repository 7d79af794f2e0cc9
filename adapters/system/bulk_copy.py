"""Copying many files into a private tree. A few processes share the work, as threads would only wait for each other."""

import errno
import json
import os
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, zip_longest
from typing import IO

from .files import OPEN_PLAIN, Stamp, file_stamp, has_holes, write_with_holes

Copied = tuple[Stamp, Stamp]  # These are the stamps of a file and of its copy.
_CLOCK_TICK_NS = 20_000_000  # Two writes that are closer together than this may give a file the same times.
_CHUNK = 1 << 20
_FILES_PER_PROCESS, _MOST_PROCESSES = 1_000, 4


def copy_all(paths: Sequence[str], tree: str) -> Generator[tuple[str, Copied | None]]:
    """Copy each file to the tree's path followed by its own. None stands for a file that was not copied."""
    count = min(len(paths) // _FILES_PER_PROCESS, os.cpu_count() or 1, _MOST_PROCESSES)
    if count < 2:
        yield from ((path, _try_copying(path, tree)) for path in paths)
        return
    with ExitStack() as stack:
        shares = (paths[len(paths) * number // count : len(paths) * (number + 1) // count] for number in range(count))
        answers = [zip_longest(share, _start(stack, share, tree)) for share in shares]
        for path, line in filter(None, chain.from_iterable(zip_longest(*answers))):
            stamps = json.loads(line) if line and line.endswith(b"\n") else None
            yield str(path), stamps and (tuple(stamps[0]), tuple(stamps[1]))


def _start(stack: ExitStack, paths: Sequence[str], tree: str) -> IO[bytes]:
    with tempfile.TemporaryFile() as given:
        given.write(os.fsencode("\0".join(paths)))
        given.seek(0)
        command = [sys.executable, "-P", "-m", __name__, tree]
        process = subprocess.Popen(command, stdin=given, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    stack.callback(stack.enter_context(process).kill)
    assert process.stdout
    return process.stdout


def _try_copying(path: str, tree: str) -> Copied | None:
    with suppress(OSError):
        return copy_with_mode_and_time(path, tree + path, may_be_there=True)
    return None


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
    if not stat.S_ISREG(found.st_mode) or (found.st_nlink, found.st_size) != (1, status.st_size):
        return False
    lengths = (min(_CHUNK, status.st_size - start) for start in range(0, status.st_size, _CHUNK))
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


if __name__ == "__main__":
    # This is buffered even where Python has been told not to buffer its output.
    with open(sys.stdout.fileno(), "w", encoding="ascii") as answer:
        for name in sys.stdin.buffer.read().split(b"\0"):
            answer.write(json.dumps(_try_copying(os.fsdecode(name), sys.argv[1])) + "\n")
