"""Joining a running workspace with a shell."""

import os
import signal
from collections.abc import Sequence

from ...engine.api.workspaces import Workspaces
from ...engine.core.path_policy import is_within
from .copy.control import asking
from .copy.workspace import Workspace


def persons_shell() -> list[str]:
    return [os.environ.get("SHELL") or "/bin/sh"]


def join(workspaces: Workspaces, workspace: Workspace, command: Sequence[str], *, keeps_screen: bool = False) -> int:
    """Run a program beside the workspace's own, and return its exit status.

    It must not change screens if `keeps_screen`.
    """
    from .terminal.relayed_streams import handling, relayed_streams

    for root in workspace.roots:
        workspaces.context().policy.check_read(root)
    here = os.path.realpath(os.getcwd())
    cwd = here if any(is_within(here, root) for root in workspace.roots) else workspace.folder
    workspaces.record_joining(workspace.id, os.path.basename(command[0]))
    with (
        handling({signal.SIGTERM, signal.SIGHUP}, signal.default_int_handler),
        relayed_streams(1, keeps_screen=keeps_screen) as streams,
    ):
        streams.abandon_later_output()
        with asking(workspace, "shell", streams.given, arguments=[*command], cwd=cwd) as answer:
            return answer["exit_code"]
