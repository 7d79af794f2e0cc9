"""Starting a command, reading it to its end, and leaving no process of it behind."""

import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

import psutil

from ...engine.core.errors import Refusal
from ...engine.ports.tools import Context
from ..config.settings import Settings
from .bubblewrap import mounts as walls
from .bubblewrap.support import find_program
from .environment import environment, write_git_identity
from .limits import MOST_PROCESSES, Limits
from .output import Output

_TICK_SECONDS = 0.1
_TAG = "SAYSO_COMMAND"  # in the environment of an unconfined command, to know its daemons by


@dataclass(frozen=True)
class Job:
    command: str
    cwd: str
    root: str
    scratch: str
    mounts: list[str] | None  # how the sandbox shows the allowed folder; none for no sandbox
    network: bool = False
    credentials: Mapping[str, str] = field(default_factory=dict[str, str])
    writes_for_real: bool = False


@dataclass(frozen=True)
class Ran:
    exit_code: int | None  # none if it was stopped
    output: str
    stopped: str | None

    @property
    def ending(self) -> str:
        return f"was stopped {self.stopped}" if self.stopped else f"exited with status {self.exit_code}"


def run(job: Job, context: Context, settings: Settings) -> Ran:
    if not (bash := find_program("bash")):
        raise Refusal("unsupported", "Commands are run by bash, which is not installed.", "Install bash.")
    os.mkdir(private := f"{job.scratch}/private")
    write_git_identity(private, private if job.mounts is None else walls.PRIVATE, context.policy.denylist)
    limits = Limits(settings, job.scratch, job.root if job.writes_for_real else job.scratch)
    if job.mounts is None:
        return _unconfined(job, [bash, "-c", job.command], limits, context)
    # Read by bash as it starts, which leaves the command's own text, and so its errors, as they are.
    with open(f"{private}/limits", "w") as file:
        file.write(f"unset BASH_ENV; ulimit -c 0 -u {4 * MOST_PROCESSES} 2>&-\n")
    shell = [bash, "-c", job.command]
    with walls.around(job.root, job.mounts, job.scratch, job.network, context, settings) as (around, copied):
        return _confined(job, [*around, "--chdir", job.cwd, "--", *shell], copied, limits, context)


def _start(arguments: list[str], env: Mapping[str, str], cwd: str, *descriptors: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        arguments,
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        pass_fds=descriptors,
        start_new_session=True,
    )


def _confined(job: Job, arguments: list[str], copied: list[int], limits: Limits, context: Context) -> Ran:
    env = environment(walls.PRIVATE, walls.PRIVATE if job.root == "/tmp" else "/tmp") | dict(job.credentials)
    env["BASH_ENV"] = f"{walls.PRIVATE}/limits"
    reading, writing = os.pipe()
    with ExitStack() as stack:
        status = stack.enter_context(open(reading, "rb"))
        try:
            bwrap = [find_program("bwrap") or "bwrap", "--die-with-parent", "--json-status-fd", str(writing)]
            process = stack.enter_context(_start([*bwrap, *arguments], env, "/", writing, *copied))
        finally:
            os.close(writing)
        stack.callback(process.kill)
        init = None
        with suppress(ValueError, OSError):
            init = os.pidfd_open(json.loads(status.readline())["child-pid"])
            stack.callback(os.close, init)

        def end() -> None:
            # When a PID namespace's first process has ended, so have all the others.
            if init is not None:
                with suppress(ProcessLookupError):
                    signal.pidfd_send_signal(init, signal.SIGKILL)
                _is_readable(init, None)
            process.kill()

        ran = _follow(process, end, job, limits, context)
        # It reports an exit code only if it got as far as starting the command.
        if not ran.stopped and b"exit-code" not in status.read():
            hint = "See what this system can do with: sayso doctor"
            raise Refusal("no_sandbox", f"The sandbox did not start ({ran.output.strip()}).", hint)
    return ran


def _unconfined(job: Job, arguments: list[str], limits: Limits, context: Context) -> Ran:
    private, tag = f"{job.scratch}/private", os.path.basename(job.scratch)
    with _start(arguments, environment(private, private) | dict(job.credentials) | {_TAG: tag}, job.cwd) as process:

        def end() -> None:
            with suppress(OSError):
                os.killpg(process.pid, signal.SIGKILL)
            for other in psutil.process_iter():
                with suppress(psutil.Error, OSError):
                    if os.getsid(other.pid) == process.pid or other.environ().get(_TAG) == tag:
                        other.kill()

        return _follow(process, end, job, limits, context)


def _is_readable(descriptor: int, seconds: float | None) -> bool:
    waiting = select.poll()
    waiting.register(descriptor, select.POLLIN)
    return bool(waiting.poll(None if seconds is None else seconds * 1000))


def _wait_briefly(process: subprocess.Popen[bytes]) -> None:
    try:
        # `wait` with a timeout polls, which adds milliseconds to every command.
        descriptor = os.pidfd_open(process.pid)
    except (AttributeError, OSError):
        with suppress(subprocess.TimeoutExpired):
            process.wait(_TICK_SECONDS)
    else:
        _is_readable(descriptor, _TICK_SECONDS)
        os.close(descriptor)


def _follow(
    process: subprocess.Popen[bytes], end: Callable[[], None], job: Job, limits: Limits, context: Context
) -> Ran:
    assert process.stdout
    pipe, output, stopped = process.stdout.fileno(), Output(), None
    next_check = limits.began + _TICK_SECONDS
    try:
        while process.poll() is None and not stopped:
            if _is_readable(pipe, _TICK_SECONDS):
                if chunk := os.read(pipe, 65_536):
                    output.add(chunk)
                else:
                    _wait_briefly(process)
            if (now := time.monotonic()) >= next_check:
                context.progress(f"{'Running' if job.writes_for_real else 'Rehearsing'}: {now - limits.began:.0f} s")
                stopped, next_check = limits.exceeded(process.pid, output.total), time.monotonic() + _TICK_SECONDS
    finally:
        end()
    # Bounded, since a daemon that escaped could go on printing.
    for _ in range(64):
        if not (_is_readable(pipe, 0) and (chunk := os.read(pipe, 65_536))):
            break
        output.add(chunk)
    code = process.wait()
    return Ran(None if stopped else 128 - code if code < 0 else code, output.text(job.credentials.values()), stopped)
