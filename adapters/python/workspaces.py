"""The methods of `Sayso` for workspaces. Those that make no card answer with the CLI's JSON."""

import os
from collections.abc import Iterable
from typing import Literal

from ...engine.api.operator import Operator
from .asynchrony import async_form
from .cards import Card
from .errors import explaining_os_errors, validated, with_python_hints
from .values import Json, PathLike, path_list, plain


class WorkspaceMethods:
    _operator: Operator

    @explaining_os_errors()
    def workspaces(self) -> Json:
        return plain(self._operator.workspaces.listed())

    @validated
    def workspace_diff(
        self, workspace: str | None = None, path: PathLike | None = None, *, names: bool = False
    ) -> Json:
        """What has changed in a workspace's files, even while its program runs."""
        changed = self._operator.workspaces.changed_paths(workspace, os.fspath(path) if path else None)
        return plain(changed.whole(names_only=names))

    @validated
    def workspace_log(
        self, workspace: str | None = None, *, step: int | None = None, format: Literal["json", "atif"] = "json"
    ) -> Json:
        """A wrapped agent's steps. The id can also be a card's or a conversation's."""
        from ..reports.atif import trajectory

        found = self._operator.workspaces.steps.log(workspace, step)
        return trajectory(found) if format == "atif" else plain(found)

    @validated
    def workspace_blame(self, path: PathLike, workspace: str | None = None) -> Json:
        """Which step wrote each line of a file."""
        return plain(self._operator.workspaces.steps.blame(workspace, os.fspath(path)))

    @validated
    def rewind_workspace(self, step: int, workspace: str | None = None) -> Json:
        """Put a workspace's files, commits and staging back as they were just before a step."""
        return plain(self._operator.workspaces.steps.rewind(workspace, step))

    @with_python_hints
    def sync_workspace(
        self,
        workspace: str | None = None,
        *,
        mine: Iterable[str | os.PathLike[str]] = (),
        theirs: Iterable[str | os.PathLike[str]] = (),
    ) -> Json:
        """Bring the folder's own changes into a workspace, and settle conflicts for you or for the agent."""
        return plain(self._operator.workspaces.sync(workspace, path_list(mine), path_list(theirs)))

    @with_python_hints
    def propose_workspace(
        self,
        workspace: str | None = None,
        *,
        exclude: Iterable[str | os.PathLike[str]] = (),
        include: Iterable[str | os.PathLike[str]] = (),
        exclude_hunk: Iterable[str] = (),
        branch: str | None = None,
        message: str = "",
    ) -> Card:
        """Make the card of a workspace's net change."""
        return Card(
            self._operator.workspaces.propose(
                workspace,
                path_list(exclude),
                path_list(include),
                exclude_hunk=path_list(exclude_hunk),
                branch=branch,
                message=message,
            )
        )

    @validated
    def publish_port(self, port: int, workspace: str | None = None) -> Json:
        """Show a running workspace's web server on this machine, until its program ends."""
        return plain(self._operator.workspaces.publish(workspace, port))

    @validated
    def discard_workspace(self, workspace: str) -> Json:
        """Remove a workspace. The files that it changed are kept for as long as snapshots are."""
        return plain(self._operator.workspaces.discard(workspace))

    @validated
    def allow_host(self, host: str, *, remove: bool = False, token_from: str | None = None) -> None:
        """Let every workspace reach a host, or stop that. `token_from` names the variable that holds a token for it."""
        if remove:
            self._operator.disallow_host(host)
        else:
            self._operator.allow_host(host, token_from)

    workspaces_async = async_form(workspaces)
    workspace_diff_async = async_form(workspace_diff)
    workspace_log_async = async_form(workspace_log)
    workspace_blame_async = async_form(workspace_blame)
    rewind_workspace_async = async_form(rewind_workspace)
    sync_workspace_async = async_form(sync_workspace)
    propose_workspace_async = async_form(propose_workspace)
    publish_port_async = async_form(publish_port)
    discard_workspace_async = async_form(discard_workspace)
    allow_host_async = async_form(allow_host)
