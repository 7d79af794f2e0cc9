"""Reading a command to its end, and leaving no process of it behind."""

import os
import subprocess
import time
from collections.abc import Callable
from contextlib import suppress

from ...engine.ports.tools import Context
from ..system.pidfds import open_pidfd
from ..system.pipes import is_readable
from .interface import CommandResult, Job
from .limits import Limits
from .output import Output

_TICK_SECONDS = 0.1


def exit_status(process: subprocess.Popen[bytes]) -> int:
    """Wait for a process, and give its status as a shell would, which after a fatal signal is 128 plus its number."""
    return code if (code := process.wait()) >= 0 else 128 - code


def _wait_briefly(process: subprocess.Popen[bytes]) -> None:
    # Waiting on a pidfd ends the moment that the process does, whereas `Popen.wait` with a time-out polls.
    if (descriptor := open_pidfd(process.pid)) is None:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TICK_SECONDS)
    else:
        is_readable(descriptor, _TICK_SECONDS)
        os.close(descriptor)


def follow(
    process: subprocess.Popen[bytes], end: Callable[[], None], job: Job, limits: Limits, context: Context, verb: str
) -> CommandResult:
    assert process.stdout
    pipe, output, stopped = process.stdout.fileno(), Output(), None
    next_check = limits.began + _TICK_SECONDS
    try:
        while process.poll() is None and not stopped:
            if is_readable(pipe, _TICK_SECONDS):
                if chunk := os.read(pipe, 65_536):
                    output.add(chunk)
                else:
                    _wait_briefly(process)
            if (now := time.monotonic()) >= next_check:
                context.progress(f"{verb}: {now - limits.began:.0f} s")
                stopped, next_check = limits.exceeded(process.pid, output.total), time.monotonic() + _TICK_SECONDS
    finally:
        end()
    # Read what is left in the pipe, but only so much, because a daemon that escaped could print for ever.
    for _ in range(64):
        if not (is_readable(pipe, 0) and (chunk := os.read(pipe, 65_536))):
            break
        output.add(chunk)
    code = exit_status(process)
    return CommandResult(None if stopped else code, output.text(job.credentials.values()), stopped)
