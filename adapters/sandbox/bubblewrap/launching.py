"""Starting bubblewrap, and ending all that runs in it."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO

from ...system.pidfds import open_pidfd, signal_pidfd
from ...system.pipes import is_readable
from .invocation import Invocation

_CAPTURED = (subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT)  # This gives no input, and one pipe of output.


def launch(
    stack: ExitStack,
    invocation: Invocation,
    arguments: list[str],
    env: Mapping[str, str],
    descriptors: Sequence[int] = (),
    streams: Sequence[int] = _CAPTURED,
) -> tuple[subprocess.Popen[bytes], IO[bytes], Callable[[], None]]:
    """Return bubblewrap's process, the pipe on which it reports its status, and a function that ends the sandbox."""
    reading, writing = os.pipe()
    status = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    try:
        process = subprocess.Popen(
            invocation.command_line(["--json-status-fd", str(writing), *arguments]),
            env=env,
            cwd="/",
            stdin=streams[0],
            stdout=streams[1],
            stderr=streams[2],
            # With no reader left, bubblewrap would die of reporting its status, and leave its child waiting for ever.
            pass_fds=(writing, *([reading] if invocation.ends_itself else []), *invocation.descriptors, *descriptors),
            start_new_session=True,
        )
        stack.enter_context(process)
    finally:
        os.close(writing)
    stack.callback(process.kill)
    return process, status, partial(_end, process, _first_process(stack, status))


def _first_process(stack: ExitStack, status: IO[bytes]) -> int | None:
    """A pidfd for the first process in the sandbox, or None if the sandbox did not start or the kernel has none."""
    with suppress(ValueError, OSError):
        if (pidfd := open_pidfd(json.loads(status.readline())["child-pid"])) is not None:
            stack.callback(os.close, pidfd)
        return pidfd
    return None


def _end(process: subprocess.Popen[bytes], first_process: int | None) -> None:
    # When the first process of a PID namespace has ended, so have all the others.
    if first_process is not None:
        with suppress(ProcessLookupError):
            signal_pidfd(first_process, signal.SIGKILL)
        is_readable(first_process, None)
    process.kill()
