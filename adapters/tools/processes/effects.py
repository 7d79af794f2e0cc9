"""Signalling a process, and changing its priority."""

import os
import signal
import time
from collections.abc import Callable

import psutil

from ....engine.core.card_contents import Ending, Outcome, refused
from ....engine.core.errors import Refusal
from ....engine.core.next_step import NextStep, suggest
from ....engine.ports.tools import Context
from ...system.processes import open_pidfd, threads_of
from .facts import not_found
from .pinning import check_same_process, is_running
from .priority import PriorityChange
from .signals import GRACE_SECONDS, Signal


def send_signal(work: Signal, context: Context) -> Ending:
    if obstacle := _attempt(work.pid, lambda: _send(work)):
        return obstacle
    for _ in range(GRACE_SECONDS * 50):
        if not is_running(work):
            return "done", Outcome(code="done", message=f"Sent {work.signal} to PID {work.pid}, and it ended.")
        context.progress(f"Waiting for PID {work.pid} to end")
        time.sleep(0.02)
    message = f"Sent {work.signal} to PID {work.pid}, but it was still running {GRACE_SECONDS} seconds later."
    return "failed", Outcome(code="still_running", message=message).suggesting(
        suggest("Give it time, or force it", "plan kill", str(work.pid))
        if work.signal == "SIGTERM"
        else NextStep("It is probably waiting on a disk or the network, and will end when that returns.")
    )


def set_priority(work: PriorityChange, context: Context) -> Ending:
    def renice() -> None:
        threads = threads_of(work.pid)
        check_same_process(work)
        for thread in threads:
            try:
                os.setpriority(os.PRIO_PROCESS, thread, work.nice)
            except ProcessLookupError:
                if thread == work.pid:
                    raise

    done = Outcome(code="done", message=f"Set the nice value of PID {work.pid} to {work.nice}.")
    return _attempt(work.pid, renice) or ("done", done)


def _attempt(pid: int, act: Callable[[], None]) -> Ending | None:
    """Act on a process. Return the card's ending if something prevented that, and None if it worked."""
    try:
        act()
    except (Refusal, ProcessLookupError, psutil.NoSuchProcess) as error:
        refusal = error if isinstance(error, Refusal) else not_found(pid)
        return refused(refusal)
    except (PermissionError, psutil.AccessDenied):
        message = f"The system would not let Sayso do that to PID {pid}."
        return "failed", Outcome(
            code="permission_denied", message=message, hint="Only the process's owner, or root, can do that."
        )
    return None


def _send(work: Signal) -> None:
    # The handle is opened before the process is checked, so the signal cannot reach a later owner of the PID.
    handle = open_pidfd(work.pid)
    if handle is None:
        process = psutil.Process(work.pid)
        check_same_process(work)
        (process.kill if work.signal == "SIGKILL" else process.terminate)()
        return
    try:
        check_same_process(work)
        signal.pidfd_send_signal(handle, signal.Signals[work.signal])
    finally:
        os.close(handle)
