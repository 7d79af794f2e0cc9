"""Running a command under bubblewrap: on an overlay to rehearse it, or on the real folder."""

import json
import os
import signal
import subprocess
from collections.abc import Callable, Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.ports.tools import Context
from ...changes.file_view import FileView
from ...config.settings import Settings
from ..environment import environment, write_git_identity
from ..folder_scan import scan_folder
from ..interface import WITHOUT_REHEARSAL, CommandResult, Job, Rehearsal, Support
from ..limits import MOST_PROCESSES, Limits
from ..running import find_program, follow, is_readable, shell_for, start
from ..scratch import scratch_folder
from . import mounts
from .collecting import OverlayChanges
from .overlay import limits_met, make_layers
from .support import bubblewrap_support


@dataclass(frozen=True)
class Bubblewrap:
    settings: Settings

    def support(self) -> Support:
        return bubblewrap_support()

    @contextmanager
    def rehearse(self, job: Job, view: FileView, context: Context) -> Generator[Rehearsal]:
        scan = scan_folder(job.root, context, find_shared=True)
        if mount := next((path for path in scan.hidden if path in scan.volumes), None):
            message = f"An overlay cannot cover {job.root}, which holds the mount {mount}."
            raise Refusal("no_sandbox", message, WITHOUT_REHEARSAL)
        with scratch_folder(self.settings, job.root) as scratch:
            upper = make_layers(scratch, view, scan)
            try:
                ran = self._run(job, mounts.overlaid(job.root, scratch), scratch, context, for_real=False)
            except Refusal as refusal:
                step = WITHOUT_REHEARSAL if refusal.code == "no_sandbox" else refusal.next_step
                raise Refusal(refusal.code, refusal.message, step) from refusal
            finally:
                # The overlay leaves this folder with no permissions, which would make removing the rest slow.
                with suppress(OSError):
                    os.rmdir(f"{scratch}/work/work")
            collect = partial(OverlayChanges, upper, scan, view, context, self.settings)
            yield Rehearsal(ran, sorted(scan.hidden), limits_met(ran.output), collect)

    def run(self, job: Job, context: Context, last_check: Callable[[], None]) -> CommandResult:
        with scratch_folder(self.settings, job.root) as scratch:
            folder = mounts.direct(job.root, scan_folder(job.root, context), scratch)
            last_check()
            return self._run(job, folder, scratch, context, for_real=True)

    def _run(self, job: Job, folder: list[str], scratch: str, context: Context, *, for_real: bool) -> CommandResult:
        """`folder` holds the arguments that mount the allowed folder."""
        shell, settings = shell_for(job), self.settings
        os.mkdir(private := f"{scratch}/private")
        write_git_identity(private, mounts.PRIVATE, context.policy.denylist)
        limits = Limits(settings, scratch, job.root if for_real else scratch)
        # Bash reads this file as it starts. Prefixing the command instead would show in its error messages.
        with open(f"{private}/limits", "w") as file:
            file.write(f"unset BASH_ENV; ulimit -c 0 -u {4 * MOST_PROCESSES} 2>&-\n")
        env = environment(mounts.PRIVATE, mounts.PRIVATE if job.root == "/tmp" else "/tmp") | dict(job.credentials)
        env["BASH_ENV"] = f"{mounts.PRIVATE}/limits"
        with (
            mounts.around(job.root, folder, scratch, job.network, context, settings) as (around, copied),
            ExitStack() as stack,
        ):
            process, status = _start(stack, [*around, "--chdir", job.cwd, "--", *shell], env, copied)
            end = partial(_end, process, _first_process(stack, status))
            ran = follow(process, end, job, limits, context, "Running" if for_real else "Rehearsing")
            # Bubblewrap reports an exit code only if it got as far as starting the command.
            if not ran.stopped and b"exit-code" not in status.read():
                step = suggest("See what this system can do with", "doctor")
                raise Refusal("no_sandbox", f"The sandbox did not start ({ran.output.strip()}).", step)
        return ran


def _start(
    stack: ExitStack, arguments: list[str], env: Mapping[str, str], descriptors: list[int]
) -> tuple[subprocess.Popen[bytes], IO[bytes]]:
    """Start bubblewrap, and return it with the pipe on which it reports its status."""
    reading, writing = os.pipe()
    status = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    try:
        bwrap = [find_program("bwrap") or "bwrap", "--die-with-parent", "--json-status-fd", str(writing)]
        process = stack.enter_context(start([*bwrap, *arguments], env, "/", writing, *descriptors))
    finally:
        os.close(writing)
    stack.callback(process.kill)
    return process, status


def _first_process(stack: ExitStack, status: IO[bytes]) -> int | None:
    """A pidfd for the first process in the sandbox, or None if the sandbox did not start."""
    with suppress(ValueError, OSError):
        stack.callback(os.close, pidfd := os.pidfd_open(json.loads(status.readline())["child-pid"]))
        return pidfd
    return None


def _end(process: subprocess.Popen[bytes], first_process: int | None) -> None:
    # When the first process of a PID namespace has ended, so have all the others.
    if first_process is not None:
        with suppress(ProcessLookupError):
            signal.pidfd_send_signal(first_process, signal.SIGKILL)
        is_readable(first_process, None)
    process.kill()
