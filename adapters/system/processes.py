"""Facts about a process that differ by OS, starting with how to tell it from a later one with the same PID."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Literal, TypeVar

import psutil

from .clock import boot_id
from .users import is_root

T = TypeVar("T")
_SOCKET_RETRIES = 10
HAS_NICE_VALUES = sys.platform != "win32"
CAN_ASK_TO_QUIT = sys.platform != "win32"  # Windows has no SIGTERM, and ends a process at once.
# Windows stops, or signs the user out, if one of these ends.
_VITAL_TO_WINDOWS = ("system", "smss.exe", "csrss.exe", "wininit.exe", "winlogon.exe", "services.exe", "lsass.exe")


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
    # This reads /proc and not psutil's create_time(), which changes when the clock is stepped.
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            # The fields are read from after the last bracket, because the process's name comes first and may hold
            # anything.
            fields = file.read().rpartition(b")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    state, threads, ticks = fields[0], int(fields[17]), int(fields[19])
    # A process shows as a zombie once its main thread ends, even while its other threads run on.
    has_exited = state in (b"Z", b"X") and threads <= 1
    return None if has_exited else f"{boot_id()}:{ticks}"


def program_of(process: psutil.Process) -> str:
    try:
        return process.exe()
    except OSError:
        if sys.platform != "win32":
            raise
        from .windows import machine

        # psutil asks in an undocumented way, which not every Windows answers.
        with suppress(OSError):
            return machine.program_of(process.pid)
        raise (psutil.AccessDenied if process.is_running() else psutil.NoSuchProcess)(process.pid) from None


def name_of(process: psutil.Process) -> str:
    try:
        return process.name()
    except OSError:
        return os.path.basename(program_of(process))


def is_vital(process: psutil.Process) -> bool:
    return sys.platform == "win32" and name_of(process).lower() in _VITAL_TO_WINDOWS


def threads_of(pid: int) -> list[int]:
    # On Linux each thread has a priority of its own.
    return [thread.id for thread in psutil.Process(pid).threads()] if sys.platform == "linux" else [pid]


def may_lower_nice(process: psutil.Process, nice: int) -> bool:
    return is_root() or (sys.platform == "linux" and not 0 <= process.rlimit(psutil.RLIMIT_NICE)[0] < 20 - nice)


def set_nice(thread: int, nice: int) -> None:
    assert sys.platform != "win32"
    os.setpriority(os.PRIO_PROCESS, thread, nice)


def is_signallable(pid: int) -> bool:
    """Whether this user may send the process a signal. Windows cannot tell without sending one."""
    try:
        if sys.platform != "win32":
            os.kill(pid, 0)
    except PermissionError:
        return False
    except ProcessLookupError:
        raise psutil.NoSuchProcess(pid) from None
    return True


def why_not_a_process(pid: int) -> str | None:
    """Linux also gives PIDs to threads and to the kernel's own workers. Says which of those this is, if either."""
    if sys.platform != "linux":
        return None
    with suppress(FileNotFoundError, ProcessLookupError), open(f"/proc/{pid}/status", "rb") as file:
        fields = {name: value.strip() for name, _, value in (line.partition(b":") for line in file)}
        if int(fields[b"Tgid"]) != pid:
            return f"a thread of PID {int(fields[b'Tgid'])}, not a process"
        if fields.get(b"Kthread") == b"1":
            return "a kernel thread"
    return None


def load_averages() -> list[float] | None:
    """Windows keeps none, and psutil's stand-in is zero until it has watched for five seconds."""
    return None if sys.platform == "win32" else [round(load, 2) for load in psutil.getloadavg()]


def swap_used_bytes() -> int | None:
    # psutil raises this where Windows' performance counters are turned off.
    with suppress(RuntimeError):
        return psutil.swap_memory().used
    return None


def ask_for_sockets(ask: Callable[[Literal["inet"]], T]) -> T:
    """Call one of psutil's `net_connections`. On Windows it fails if a socket opens while it reads the table."""
    for _ in range(_SOCKET_RETRIES):
        with suppress(RuntimeError):
            return ask("inet")
    return ask("inet")


def pid_in_its_namespace(pid: int) -> int:
    """The id by which a process of a sandbox knows itself, or 0 if it is in none."""
    with suppress(OSError), open(f"/proc/{pid}/status", "rb") as file:
        own = int(next(line for line in file if line.startswith(b"NSpid")).split()[-1])
        return 0 if own == pid else own
    return 0
