"""Where a workspace keeps what, and the locks on it."""

import json
import os
import secrets
from collections.abc import Collection, Generator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

from ....engine.core.errors import BadInput
from ....engine.core.next_step import suggest
from ...changes.trees import DISK, is_file, is_folder
from ...config.settings import Settings
from ...sandbox.project_logins import LoginFiles
from ...system.files import clone_file
from ...system.locks import locked_then_removed
from ...system.syncing import MOST_SYNCED_SINGLY, make_folders, sync_all, sync_volume, write_privately
from .base import KEPT, Base, open_base

_GLANCE_SECONDS = 0.1  # Whoever only looks at a lock holds it for less time than this.


def discarded_in(settings: Settings) -> str:
    return f"{settings.workspaces}/discarded"


def _to_sync_singly(places: Collection[str]) -> list[str] | None:
    """The files and folders among some places, or None if they are too many or a program has made one unreadable."""
    if len(places) <= MOST_SYNCED_SINGLY:
        with suppress(PermissionError):
            found = [place for place in places if is_folder(DISK, place) or is_file(DISK, place)]
            return found if all(os.access(place, os.R_OK) for place in found) else None
    return None


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    id: str

    @cached_property
    def path(self) -> str:
        return f"{self.settings.workspaces}/{self.id}"

    @cached_property
    def tree(self) -> str:
        """The copy of any real path is at this path followed by that one."""
        return f"{self.path}/tree"

    @property
    def roots_file(self) -> str:
        return f"{self.path}/roots.json"

    @cached_property
    def roots(self) -> list[str]:
        """The folders that are copied, and the repository of any that is a linked worktree."""
        with suppress(FileNotFoundError), open(self.roots_file, "rb") as file:
            return json.load(file)
        message = f"There is no workspace {self.id}."
        raise BadInput("unknown_id", message, suggest("To see the ids", "workspace list"))

    @property
    def folder(self) -> str:
        return self.roots[0]

    @cached_property
    def logins(self) -> LoginFiles:
        return LoginFiles(self.roots)

    @property
    def outside(self) -> str:
        """This folder holds what a program writes beside the copy, such as its home."""
        return f"{self.path}/outside"

    @property
    def base_file(self) -> str:
        return f"{self.path}/base.db"

    @property
    def steps_file(self) -> str:
        return f"{self.path}/steps.db"

    @property
    def discarded(self) -> str:
        """What is taken out of the workspace stays in this folder for as long as a snapshot would."""
        return f"{discarded_in(self.settings)}/{self.id}"

    def make(self, roots: list[str]) -> None:
        for folder in (self.settings.workspaces, self.path, f"{self.path}/kept", *(self.tree + each for each in roots)):
            make_folders(folder, 0o700)
        write_privately(self.roots_file, json.dumps(roots).encode())

    def unlock_roots(self) -> None:
        """Give back the access to its top folders that a program may have taken away."""
        for root in self.roots:
            if (mode := os.stat(self.tree + root).st_mode) & 0o700 != 0o700:
                os.chmod(self.tree + root, mode | 0o700)

    def keep(self, file: str) -> str:
        """Keep a file's contents for a later merge, and return the source that names them."""
        self._unsaved.append(kept := f"{self.path}/kept/{(name := secrets.token_hex(8))}")
        clone_file(file, kept)
        self.written.add(kept)
        return KEPT + name

    def keep_text(self, text: bytes) -> str:
        write_privately(file := f"{self.path}/incoming", text)
        return self.keep(file)

    @cached_property
    def _unsaved(self) -> list[str]:
        return []

    @cached_property
    def written(self) -> set[str]:
        """The places in the workspace that have been made, changed or removed, and not synced yet."""
        return set()

    def sync_written(self) -> None:
        places = self.written | {place.rpartition("/")[0] for place in self.written}
        if (singly := _to_sync_singly(places)) is None:
            sync_volume(self.path)
        else:
            sync_all(singly)
        self.written.clear()

    @contextmanager
    def opened(self) -> Generator[Base]:
        """The base, for one caller at a time. No program starts in the workspace meanwhile."""
        with locked_then_removed(self._lock("base")):
            # This refuses a workspace that was discarded during the wait for the lock.
            _ = Workspace(self.settings, self.id).roots
            with open_base(self.base_file, f"{self.path}/kept", self._unsaved) as base:
                yield base

    def base_for_reading(self) -> AbstractContextManager[Base]:
        """The base as it was last saved. This takes no lock, so that a checkpoint never waits for a card."""
        return open_base(self.base_file, f"{self.path}/kept", [])

    def reserved(self) -> AbstractContextManager[bool]:
        return locked_then_removed(self._lock("reserved"), _GLANCE_SECONDS)

    def running(self) -> AbstractContextManager[bool]:
        return locked_then_removed(self._lock("running"))

    def is_running(self) -> bool:
        with locked_then_removed(self._lock("running"), _GLANCE_SECONDS) as is_free:
            return not is_free

    def _lock(self, purpose: str) -> str:
        return f"{self.settings.locks}/workspace-{self.id.replace('/', '-')}-{purpose}"
