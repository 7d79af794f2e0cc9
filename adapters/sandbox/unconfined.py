"""No sandbox at all. A command still gets a clean environment and limits, and leaves no process behind."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial

import psutil

from ...engine.core.errors import Refusal
from ...engine.ports.tools import Context
from ..changes.file_view import FileView
from ..config.settings import Settings
from .environment import environment
from .git_settings import write_git_settings
from .interface import WITHOUT_REHEARSAL, CommandResult, Job, Rehearsal, Support
from .limits import Limits
from .running import follow, shell_for, start
from .scratch import scratch_folder

_TAG = "SAYSO_COMMAND"  # A command's daemons inherit this variable, which is how they are found when it ends.


@dataclass(frozen=True)
class Unconfined:
    settings: Settings

    def support(self) -> Support:
        return Support(False, False, "the sandbox setting is off", "To rehearse commands, unset SAYSO_SANDBOX.")

    def rehearse(self, job: Job, view: FileView, context: Context) -> AbstractContextManager[Rehearsal]:
        raise Refusal("no_sandbox", "A command cannot be rehearsed without a sandbox.", WITHOUT_REHEARSAL)

    def run(self, job: Job, context: Context, last_check: Callable[[], None]) -> CommandResult:
        with scratch_folder(self.settings, job.root) as scratch:
            last_check()
            os.mkdir(private := f"{scratch}/private")
            git = write_git_settings(private, private, job.cwd, context.policy.denylist)
            tag, limits = os.path.basename(scratch), Limits(self.settings, scratch, job.root)
            env = environment(private, private, git) | dict(job.credentials) | {_TAG: tag}
            with start(shell_for(job), env, job.cwd) as process:
                left: list[str] = []
                ran = follow(process, partial(_end, process.pid, tag, left), job, limits, context, "Running")
        return ran if ran.stopped else replace(ran, left_running=tuple(left))


def _end(leader: int, tag: str, names: list[str]) -> None:
    """End all that a command started, and add their names to a list."""
    for other in _started_by(leader, tag):
        with suppress(psutil.Error):
            names += [] if other.status() == psutil.STATUS_ZOMBIE else [other.name()]
    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    # The processes are looked for again, because more may have started while the first were being named.
    for other in _started_by(leader, tag):
        with suppress(psutil.Error):
            other.kill()


def _started_by(leader: int, tag: str) -> Iterator[psutil.Process]:
    for other in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(other.pid) == leader or other.environ().get(_TAG) == tag:
                yield other
