"""Signalling a process."""

import errno
import os
import signal
import sys
import time

import psutil

from ...engine.core.contents import FinalStatus, Outcome
from ...engine.core.errors import Refusal
from ...engine.core.values import JsonObject
from ...engine.ports import Context
from ..inspect.processes.facts import not_found
from ..inspect.processes.signals import GRACE_SECONDS, Signalling, check_same_process, is_running


def send_signal(given: JsonObject, context: Context) -> tuple[FinalStatus, Outcome]:
    work = Signalling.model_validate(given)
    try:
        _send(work)
    except (Refusal, ProcessLookupError, psutil.NoSuchProcess) as error:
        refusal = error if isinstance(error, Refusal) else not_found(work.pid)
        return "refused", Outcome(code=refusal.code, message=refusal.message, hint=refusal.hint)
    except (PermissionError, psutil.AccessDenied):
        message = f"The system would not let Sayso signal PID {work.pid}."
        return "failed", Outcome(code="permission_denied", message=message, hint="Only its owner can signal it.")
    for _ in range(GRACE_SECONDS * 50):
        if not is_running(work):
            return "done", Outcome(code="done", message=f"Sent {work.signal} to PID {work.pid}, and it ended.")
        context.progress(f"Waiting for PID {work.pid} to end")
        time.sleep(0.02)
    return "failed", Outcome(
        code="still_running",
        message=f"Sent {work.signal} to PID {work.pid}, but it was still running {GRACE_SECONDS} seconds later.",
        hint=f"Give it time, or force it: sayso plan kill {work.pid}"
        if work.signal == "SIGTERM"
        else "It is probably waiting on a disk or the network, and will end when that returns.",
    )


def _send(work: Signalling) -> None:
    # Take hold first and check second: the handle cannot pass to a later owner of the PID.
    handle = _pidfd(work.pid)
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


def _pidfd(pid: int) -> int | None:
    if sys.platform != "linux" or not hasattr(os, "pidfd_open"):
        return None
    try:
        return os.pidfd_open(pid)
    except OSError as error:
        # Kernels before 5.3, and sandboxes that filter the call.
        if error.errno in (errno.ENOSYS, errno.EPERM):
            return None
        raise
