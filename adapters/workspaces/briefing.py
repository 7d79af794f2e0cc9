"""What a program is about to be able to see and reach, and what it lacks."""

import os
from dataclasses import dataclass

from ...engine.core.hosts import NetworkHost
from ...engine.core.path_policy import Denylist
from ..changes.git.layout import git_folders, work_tree_of
from ..sandbox.showing.installations import names_in
from ..sandbox.showing.shown import Shown
from ..system.volumes import mount_points
from .copy.workspace import Workspace
from .environment.arrangement import Arrangement
from .environment.outside import Outside


@dataclass(frozen=True)
class Briefing:
    workspace: Workspace
    resumes: bool
    unapplied: list[str]  # These other workspaces of the folder hold unapplied work.
    arrangement: Arrangement
    shown: Shown
    hosts: list[NetworkHost]
    hidden: list[str]  # These paths of the folders were kept out of the copy.
    denylist: Denylist
    proxy: str | None  # This is the person's own proxy.

    @property
    def withheld(self) -> list[str]:
        """The files that are denied for their names."""
        return [path for path in self.hidden if self.denylist.name_rule(path) and os.path.isfile(path)]

    @property
    def not_copied(self) -> list[str]:
        """The files and folders that nothing denies, but that cannot be read or are on another volume."""
        found = (path for path in self.hidden if not self.denylist.why(path))
        mounts = mount_points()
        return [path for path in found if path in mounts or _is_closed(path)]

    @property
    def repository_outside(self) -> str | None:
        """The folder that would have to be allowed for git to work, if there is one."""
        tree = work_tree_of(self.workspace.folder)
        if not tree or os.path.isdir(self.workspace.tree + (repository := git_folders(tree)[1])):
            return None
        return repository.removesuffix("/.git")

    @property
    def changed_tools(self) -> list[str]:
        """An earlier run has installed something in these, which covers the person's own."""
        outside = Outside(self.workspace)
        return [each for each in self.shown.tools if names_in(f"{outside.folder_for('tools', each)}/upper")]

    @property
    def unreachable_servers(self) -> list[NetworkHost]:
        ports = self.arrangement.launch.ports
        servers = dict.fromkeys(self.arrangement.set_up.hosts)
        return [
            each
            for each in servers
            if not (each.is_among(self.hosts) or (each.name == "127.0.0.1" and each.port in ports))
        ]


def _is_closed(path: str) -> bool:
    return os.path.exists(path) and not os.access(path, os.R_OK | (os.X_OK if os.path.isdir(path) else 0))
