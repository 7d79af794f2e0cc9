"""Where a card put an item, as its outcome records it for an undo."""

from typing import Literal

from ...engine.core.card_contents import Item
from ...engine.core.values import Frozen
from ..system.survey import Survey
from ..system.trash import TrashCan

Kind = Literal["trash", "move", "restore"]


class Landed(Frozen):
    """Where a step put its item. This is all that an undo needs."""

    kind: Kind
    source: str
    location: str
    can: TrashCan | None
    mark: str
    size_bytes: int
    made: tuple[str, ...] = ()  # folders created on the way, deepest first


def landed_item(path: str, landed: Landed) -> Item:
    location = landed.location
    message = {"trash": f"In the Trash as {location}", "move": f"Now at {location}", "restore": "Back from the Trash"}
    return Item(path=path, status="done", message=message[landed.kind], detail=landed.model_dump(mode="json"))


def trashed_item(path: str, location: str, can: TrashCan, found: Survey) -> Item:
    landed = Landed(kind="trash", source=path, location=location, can=can, mark=found.mark, size_bytes=found.size_bytes)
    return landed_item(path, landed)
