"""Telling a process from any other that has had, or will have, its PID."""

import sys

import psutil

from ...clock import boot_id


def started(pid: int) -> str | None:
    """A value unique to the process that now has this PID, or None if none does or it has exited."""
    if sys.platform == "linux":
        return _start_ticks(pid)
    try:
        process = psutil.Process(pid)
        return None if process.status() == psutil.STATUS_ZOMBIE else str(process.create_time())
    except psutil.NoSuchProcess:
        return None


def _start_ticks(pid: int) -> str | None:
    # Not psutil's create_time(), which moves when the clock is stepped.
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            # The name comes first, in brackets, and may hold anything.
            fields = file.read().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, ticks = fields[0], int(fields[17]), int(fields[19])
    # A process shows as a zombie once its main thread ends, even while its other threads run on.
    has_exited = state in (b"Z", b"X") and threads <= 1
    return None if has_exited else f"{boot_id()}:{ticks}"
