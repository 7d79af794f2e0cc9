"""The work of a file card. Trashing, moving and restoring are all one thing: a list of relocations."""

from collections.abc import Iterable
from itertools import takewhile

from ....engine.core.card_contents import Item
from ....engine.core.path_policy import ancestors
from ....engine.core.values import Frozen
from ....engine.core.work import Work
from ...changes.moved_items import MovedItem, MoveKind, moved_item
from ...system.open_files import CAN_MOVE_OPEN_FILES, check_not_in_use
from ...system.survey import Survey
from ...system.trash import TrashCan


class Relocation(Frozen):
    kind: MoveKind
    source: str
    destination: str | None = None  # A step that trashes has no destination, because the Trash picks the name.
    can: TrashCan | None = None  # This is the Trash that the step puts the item in, or takes it from.
    identity: str
    fingerprint: str
    mark: str
    size_bytes: int
    shared_bytes: int = 0  # These bytes are in files that are hard-linked to an earlier step's.
    landing: str | None = None  # This is the nearest folder to the destination that exists already.
    landing_identity: str | None = None
    tidy: tuple[str, ...] = ()  # The card being undone created these folders, so they are removed if they end up empty.
    copies: bool = False  # The item crosses to another volume, so it is copied and then removed.

    @property
    def new_folders(self) -> tuple[str, ...]:
        """The folders that must be made to hold the destination, the deepest first."""
        above = ancestors(self.destination) if self.destination and self.landing else ()
        return tuple(takewhile(lambda folder: folder != self.landing, above))

    @property
    def path(self) -> str:
        """The path that a person knows this item by."""
        return self.destination if self.kind == "restore" and self.destination else self.source


class Relocations(Work):
    kind = "relocations"

    steps: tuple[Relocation, ...]
    cleared: tuple[str, ...] = ()  # These destinations are named like private keys, for files that hold none.


def total_size(parts: Iterable[Relocation | Survey]) -> int:
    return sum(part.size_bytes - part.shared_bytes for part in parts)


def done(step: Relocation, location: str, mark: str, made: tuple[str, ...]) -> Item:
    moved = MovedItem(
        kind=step.kind,
        source=step.source,
        location=location,
        can=step.can,
        mark=mark,
        size_bytes=step.size_bytes,
        made=made,
    )
    return moved_item(step.path, moved)


def check_no_writes_are_lost(surveyed: Iterable[tuple[Relocation, Survey]]) -> None:
    """A program can go on writing to a file that is only renamed, but not to one that is copied or trashed."""
    at_risk = (found for step, found in surveyed if step.copies or step.kind == "trash" or not CAN_MOVE_OPEN_FILES)
    check_not_in_use(path for found in at_risk for path in found.regular_files)
