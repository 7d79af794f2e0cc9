"""Where a card put an item, as its outcome records it for an undo."""

from collections.abc import Collection
from typing import Literal

from ...engine.core.card_contents import Item
from ...engine.core.limits import MOST_LISTED_REBUILDABLE
from ...engine.core.values import Frozen
from ..system.survey import Survey
from ..system.trash import TrashCan
from .net_change import NetChange

MoveKind = Literal["trash", "move", "restore"]


class MovedItem(Frozen):
    """Where a card put an item that it moved, trashed or restored. This is all that an undo needs."""

    kind: MoveKind
    source: str
    location: str
    can: TrashCan | None
    mark: str
    size_bytes: int
    made: tuple[str, ...] = ()  # These folders were created to hold the item. The deepest comes first.


def moved_item(path: str, moved: MovedItem) -> Item:
    location = moved.location
    message = {"trash": f"In the Trash as {location}", "move": f"Now at {location}", "restore": "Back from the Trash"}
    if moved.can and moved.can.is_kept(location):
        message["trash"] = f"Not seen in the Recycle Bin, so kept for {moved.can.kept_days:g} days as {location}"
    return Item(path=path, status="done", message=message[moved.kind], detail=moved.model_dump(mode="json"))


def trashed_item(path: str, location: str, can: TrashCan, found: Survey) -> Item:
    moved = MovedItem(
        kind="trash", source=path, location=location, can=can, mark=found.mark, size_bytes=found.size_bytes
    )
    return moved_item(path, moved)


def worth_logging(moves: Collection[Item], net: NetChange) -> list[Item]:
    """The moves to or from the Trash, less those inside rebuildable folders if they are many. An undo needs none."""
    outside = [item for item in moves if net.unlisted.get(item.path, item.path) == item.path]
    return outside if len(moves) - len(outside) > MOST_LISTED_REBUILDABLE else [*moves]
