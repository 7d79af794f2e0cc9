"""Workspaces as they are shown."""

from typing import Literal

from pydantic import computed_field

from ..core.wording import counted
from .base import NotInJson, View
from .cards import Cards


class WorkspaceView(View):
    id: str
    folder: str
    location: str  # Its copy of the folder is here, for an editor to open.
    state: Literal["running", "unapplied", "clean"]
    program: str | None  # This names the program that was started last.
    disk_bytes: int
    card: str | None  # This card waits to apply the workspace's changes.
    hosts: tuple[str, ...]  # Cards have allowed these hosts for this workspace.


class WorkspaceNews(View):
    id: str
    folder: str
    program: str | None
    trouble: str  # This says why it has no card, and is empty while its program runs.
    has_conflicts: bool


class WorkspaceList(View):
    workspaces: list[WorkspaceView]


class Conflict(View):
    path: str
    message: str  # This says how the path was left in the workspace.
    needs_settling: bool = True  # Otherwise the message says what Sayso did, as for a ref that both sides moved.
    text: NotInJson[str | None] = None  # This is the file with both versions in it, if it is text.


class Synced(View):
    workspace: str
    paths: int  # This counts the paths that were brought up to date.
    conflicts: list[Conflict]
    location: str  # The workspace's files are in this folder, where a person can settle the conflicts.

    @computed_field
    @property
    def message(self) -> str:
        if not self.paths and not self.conflicts:
            return "It has all your changes, and no conflict is left."
        return f"Brought {counted(self.paths, 'path')} up to date, with {counted(len(self.conflicts), 'conflict')}."


class HandedOver(View):
    workspace: str
    is_told: bool

    @computed_field
    @property
    def message(self) -> str:
        later = f"The agent is told when you go on with it: sayso wrap --resume --workspace {self.workspace}"
        return "The agent has been told." if self.is_told else later


class Published(View):
    workspace: str
    url: str

    @computed_field
    @property
    def message(self) -> str:
        return f"It is at {self.url}, until the program ends."


class Discarded(View):
    workspace: str
    kept_in: str | None  # If the workspace held unapplied work, the files that it changed are in this folder.
    homes_in: str | None  # If a program has run in it, its home and its /tmp are in this folder.
    retention_days: float

    @computed_field
    @property
    def message(self) -> str:
        kept = f"Its changed files stay in {self.kept_in} for {self.retention_days:g} days."
        work = kept if self.kept_in else "It held no unapplied work."
        homes = f" Its home and /tmp stay in {self.homes_in} for {self.retention_days:g} days." if self.homes_in else ""
        return f"Discarded workspace {self.workspace}. {work}{homes}"


class Wrapped(Cards):
    """How a wrapped program ended. It has no card if it changed nothing."""

    workspace: str
    exit_code: int
