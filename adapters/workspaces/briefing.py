"""What a program is about to be able to see and reach, and what it lacks."""

import os
from dataclasses import dataclass

from ...engine.core.hosts import NetworkHost
from ..changes.git.layout import git_folders, work_tree_of
from ..sandbox.showing.installations import names_in
from ..sandbox.showing.shown import Shown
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
    withheld: list[str]  # These files of the folders are denied for their names.
    proxy: str | None  # This is the person's own proxy.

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
