"""Pausing a set of processes on Linux.

They are paused as a debugger does it. Unlike with SIGSTOP, no shell among them takes its child for a suspended job, no
signal can wake one, and they all go on by themselves if the thread that paused them ends in any way.
"""

import ctypes
import errno
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import contextmanager, suppress

_SEIZE, _INTERRUPT = 0x4206, 0x4207
_MOST_SECONDS = 2


@contextmanager
def paused(pids: Callable[[], Iterable[int]]) -> Generator[None]:
    """Raise `OSError` if one of the processes cannot be paused, as when a debugger has it already."""
    ready, over = Future[None](), threading.Event()

    def hold() -> None:
        try:
            _pause_all(pids)
        except OSError as error:
            ready.set_exception(error)
        else:
            ready.set_result(None)
            over.wait()

    (holder := threading.Thread(target=hold, daemon=True)).start()
    try:
        yield ready.result()
    finally:
        over.set()
        holder.join()
        # The kernel lets go only once the thread has gone, which is a moment after Python sees it end.
        while os.path.exists(f"/proc/self/task/{holder.native_id}"):
            time.sleep(0.0005)


def _pause_all(pids: Callable[[], Iterable[int]]) -> None:
    libc, held = ctypes.CDLL(None, use_errno=True), set[int]()
    while new := {thread for pid in pids() for thread in _threads_of(pid)} - held:
        for thread in new:
            if libc.ptrace(_SEIZE, thread, None, None) == 0:
                libc.ptrace(_INTERRUPT, thread, None, None)
            elif (code := ctypes.get_errno()) != errno.ESRCH and _state_of(thread) not in "ZX":
                raise OSError(code, os.strerror(code))
        held |= new
        deadline = time.monotonic() + _MOST_SECONDS
        # One that is still in the kernel by then, such as a parent in `vfork`, stops before it runs any code of its
        # own.
        while any(_state_of(thread) not in "tZX" for thread in new) and time.monotonic() < deadline:
            time.sleep(0.001)


def _threads_of(pid: int) -> list[int]:
    with suppress(OSError):
        return [*map(int, os.listdir(f"/proc/{pid}/task"))]
    return []


def _state_of(thread: int) -> str:
    with suppress(OSError, IndexError), open(f"/proc/{thread}/stat", "rb") as file:
        return file.read().rpartition(b")")[2].split()[0].decode()
    return "X"


def is_writing_under(pids: Iterable[int], folders: tuple[str, ...]) -> bool:
    """Whether one of these processes has a file in one of the folders open for writing."""
    for pid in pids:
        with suppress(OSError):
            for entry in os.scandir(f"/proc/{pid}/fd"):
                if entry.stat(follow_symlinks=False).st_mode & 0o200 and os.readlink(entry).startswith(folders):
                    return True
    return False
