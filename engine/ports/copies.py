"""The files of workspaces. Each workspace is a private copy of a folder, and of any that go with it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol

from ..views.files import ChangedPath
from ..views.steps import Blamed, Measured, Rewound
from ..views.workspaces import Conflict, Discarded, Synced
from .tools import Context


class Sides(NamedTuple):
    """How a person settles conflicts. A folder stands for all that is in it."""

    mine: Sequence[str] = ()
    theirs: Sequence[str] = ()  # These go the program's way.
    edited: Mapping[str, str] = {}  # These files get these texts.


class Copies(Protocol):
    def folders(self) -> dict[str, str]:
        """Each workspace's id and the folder that it is a copy of, oldest first."""
        ...

    def reserved(self, workspace: str) -> AbstractContextManager[bool]:
        """Keep others from starting or discarding a workspace. This yields False if someone else has reserved it."""
        ...

    def create(self, workspace: str, folders: Sequence[str], context: Context) -> None: ...

    def is_copy_of(self, workspace: str, folders: Sequence[str], context: Context) -> bool:
        """Whether a workspace holds just what a new one of these folders would."""
        ...

    def running(self, workspace: str, context: Context) -> AbstractContextManager[bool]:
        """Keep Sayso's hands off the files while a program has them. This yields whether they hold unapplied work.

        If they hold none, they are first brought up to date.
        """
        ...

    def is_running(self, workspace: str) -> bool: ...

    def holds_work(self, workspace: str, context: Context) -> bool: ...

    def disk_bytes(self, workspace: str) -> int: ...

    def changed_paths(self, workspace: str, context: Context) -> Sequence[ChangedPath]: ...

    def publish(self, workspace: str, port: int) -> None: ...

    def hand_over(self, workspace: str) -> None:
        """Have a running agent told of its conflicts."""
        ...

    def follow_final_ids(self, workspace: str, context: Context) -> None:
        """If a card has replayed or signed the workspace's commits, sync it, unless that would leave a conflict."""
        ...

    def wished_push(self, workspace: str) -> dict[str, object] | None:
        """The arguments of the last push that its program tried."""
        ...

    def location(self, workspace: str) -> str: ...

    def sync(self, workspace: str, sides: Sides, context: Context) -> Synced: ...

    def conflicts(self, workspace: str) -> list[Conflict]:
        """What the last sync left to be settled, as far as it still is."""
        ...

    def measured(self, workspace: str) -> dict[int, Measured]:
        """What each step changed."""
        ...

    def changed_by(self, workspace: str, step: int) -> Sequence[ChangedPath]: ...

    def blame(self, workspace: str, path: str) -> Blamed: ...

    def rewind(self, workspace: str, to: int, applied: Mapping[str, int], context: Context) -> Rewound:
        """`applied` maps each path or git folder that a card has taken to the last step of that card."""
        ...

    def discard(self, workspace: str, context: Context) -> Discarded: ...
