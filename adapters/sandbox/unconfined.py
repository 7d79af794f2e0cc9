"""No sandbox at all. A command still gets a clean environment and limits, and leaves no process behind."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial

import psutil

from ...engine.core.errors import Refusal
from ...engine.ports.tools import Context
from ..changes.file_view import FileView
from ..config.settings import Settings
from ..system.process_groups import Group, started_group
from ..system.processes import name_of
from .environment import environment, private_caches
from .git_settings import GitSettings
from .interface import WITHOUT_REHEARSAL, CommandResult, Job, Rehearsal, Support
from .limits import Limits
from .running import follow
from .scratch import scratch_folder
from .showing import certificates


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
            os.mkdir(private := os.path.join(scratch, "private"))
            (git := GitSettings(job.cwd, context.policy.denylist)).write(private, private)
            tag, limits = os.path.basename(scratch), Limits(self.settings, scratch, job.root)
            env = environment(private, private, git.forced, network=True) | private_caches(private)
            env |= {name: os.environ[name] for name in certificates.VARIABLES if name in os.environ}
            env |= job.credentials
            with started_group(job.command, env, job.cwd, tag) as group:
                left: list[str] = []
                ran = follow(group.process, partial(_end, group, left), job, limits, context, "Running")
        return ran if ran.stopped else replace(ran, left_running=tuple(left))


def _end(group: Group, names: list[str]) -> None:
    """End all that a command started, and add their names to a list."""
    for other in group.members():
        with suppress(psutil.Error):
            names += [] if other.status() == psutil.STATUS_ZOMBIE else [name_of(other)]
    group.kill()
