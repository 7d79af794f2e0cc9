"""Moving one thing without ever overwriting another, so that at every moment one side is known to be whole.

A move to another volume goes through four stages, and `recover` can tell from the disk which one was cut off:

1. The item is copied into a staging folder beside its destination, and compared.
2. The copy is renamed to the destination. Both sides are now whole.
3. The original is renamed aside. This is the moment at which the move has happened.
4. The original is removed, and last of all the staging folder.
"""

import errno
import os
from contextlib import suppress
from hashlib import sha256
from typing import Protocol

from ....engine.core.errors import Refusal
from ....engine.ports.tools import Context
from ..scratch_trees import remove_tree
from ..survey import survey
from ..syncing import sync_all, sync_folder
from .copying import Copied, copy_tree, duplicates, is_whole_copy, remove_copied
from .renaming import rename_exclusively


class Marked(Protocol):
    """A path as it was measured before a move."""

    @property
    def identity(self) -> str: ...
    @property
    def mark(self) -> str: ...


def relocate(source: str, destination: str, context: Context, warnings: list[str]) -> None:
    try:
        rename_exclusively(source, destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _Crossing(source, os.path.dirname(destination), context.card).move(destination, context, warnings)


def recover(source: str, folder: str, context: Context, warnings: list[str]) -> str | None:
    """Finish or take back a move into `folder`, on another volume, that was cut off. If it finishes, say where to."""
    return _Crossing(source, folder, context.card).settle(warnings)


def mark_after_moving(path: str, was: Marked, location: str, context: Context, warnings: list[str]) -> str:
    """Return the mark of an item where it has landed. Add a warning if it was written to after the last check."""
    # The move has happened, so it must be recorded even if the item can no longer be measured.
    with suppress(OSError, Refusal):
        landed = survey(location, context)
        # Only the same inode is compared. A copy on another volume can differ just because its times were rounded.
        if landed.mark != was.mark and landed.identity == was.identity:
            warnings.append(f"{path} changed while it was being moved. The change is at {location} too.")
        return landed.mark
    return was.mark


class _Crossing:
    def __init__(self, source: str, folder: str, card: str) -> None:
        name = f"{card}-{sha256(os.fsencode(source)).hexdigest()[:8]}"
        self._source, self._folder = source, folder
        # The staging folder is private, because each entry gets its permissions only after its contents.
        self._staging = os.path.join(folder, f".sayso-partial-{name}")
        self._copy = os.path.join(self._staging, "item")
        self._note = os.path.join(self._staging, "name")  # Once the copy is whole, this holds the destination's name.
        self._aside = os.path.join(os.path.dirname(source), f".sayso-moved-{name}")

    def move(self, destination: str, context: Context, warnings: list[str]) -> None:
        before = survey(self._source, context).fingerprint
        os.mkdir(self._staging, 0o700)
        try:
            copied = copy_tree(self._source, self._copy, context, warnings)
            with open(self._note, "xb") as note:
                note.write(os.fsencode(os.path.basename(destination)))
            sync_all([self._note, self._staging])
            if survey(self._source, context).fingerprint != before:
                raise OSError(errno.EBUSY, "it changed while it was being copied", self._source)
            rename_exclusively(self._copy, destination)
            sync_folder(self._folder)
            rename_exclusively(self._source, self._aside)
        except (OSError, Refusal):
            self.settle(warnings)
            raise
        self._finish(copied, destination, warnings)

    def settle(self, warnings: list[str]) -> str | None:
        if not os.path.lexists(self._staging):
            return None
        destination = self._placed_copy()
        if destination and (os.path.lexists(self._aside) or not os.path.lexists(self._source)):
            copied = duplicates(self._aside, destination) if os.path.lexists(self._aside) else []
            self._finish(copied, destination, warnings)
            return destination
        if destination and os.path.lexists(destination) and is_whole_copy(destination, self._source):
            rename_exclusively(destination, self._copy)
        self._remove_staging()
        return None

    def _placed_copy(self) -> str | None:
        with suppress(FileNotFoundError), open(self._note, "rb") as note:
            return None if os.path.lexists(self._copy) else os.path.join(self._folder, os.fsdecode(note.read()))
        return None

    def _finish(self, copied: Copied, destination: str, warnings: list[str]) -> None:
        remove_copied(self._aside, copied)
        if os.path.lexists(left := self._aside):
            with suppress(OSError):
                rename_exclusively(self._aside, named := f"{self._source} (left behind)")
                left = named
            warnings.append(f"{destination} is whole. What differs from it, or could not be removed, is in {left}")
        self._remove_staging()

    def _remove_staging(self) -> None:
        # The note goes first. Without the copy beside it, it would say that the copy had been put in place.
        with suppress(FileNotFoundError):
            os.unlink(self._note)
        remove_tree(self._staging)
