"""The work of a file card. Trashing, moving and restoring are all one thing: a list of relocations."""

import os
from collections.abc import Iterable
from typing import Literal

from ....engine.core.contents import Item
from ....engine.core.values import Frozen, JsonObject
from .survey import Survey
from .trash_can import TrashCan

Kind = Literal["trash", "move", "restore"]


class Step(Frozen):
    kind: Kind
    source: str
    destination: str | None = None  # none for `trash`, where the Trash picks the name
    can: TrashCan | None = None  # for `trash` and `restore`
    identity: str
    fingerprint: str
    mark: str
    size_bytes: int
    shared_bytes: int = 0  # hard-linked with earlier steps
    landing: str | None = None  # the nearest folder to the destination that exists already
    landing_identity: str | None = None
    tidy: tuple[str, ...] = ()  # folders that the undone card made, to be removed if they end up empty

    @property
    def path(self) -> str:
        """The path that a person knows this item by."""
        return self.destination if self.kind == "restore" and self.destination else self.source


class Work(Frozen):
    steps: tuple[Step, ...]


class Landed(Frozen):
    """Where a step put its item. This is all that an undo needs."""

    kind: Kind
    source: str
    location: str
    can: TrashCan | None
    mark: str
    size_bytes: int
    made: tuple[str, ...] = ()  # folders created on the way, deepest first


def steps_of(work: JsonObject) -> tuple[Step, ...]:
    return Work.model_validate(work).steps


def total_size(parts: Iterable[Step | Survey]) -> int:
    return sum(part.size_bytes - part.shared_bytes for part in parts)


def done(step: Step, location: str, mark: str, made: tuple[str, ...] = ()) -> Item:
    landed = Landed(
        kind=step.kind,
        source=step.source,
        location=location,
        can=step.can,
        mark=mark,
        size_bytes=step.size_bytes,
        made=made,
    )
    return landed_item(step.path, landed)


def landed_item(path: str, landed: Landed) -> Item:
    location = landed.location
    message = {"trash": f"In the Trash as {location}", "move": f"Now at {location}", "restore": "Back from the Trash"}
    return Item(path=path, status="done", message=message[landed.kind], detail=landed.model_dump(mode="json"))


def is_direct(path: str) -> bool:
    """Whether no folder above the path is a link."""
    parent = os.path.dirname(path)
    return os.path.realpath(parent) == parent


def trashed_item(path: str, location: str, can: TrashCan, found: Survey) -> Item:
    landed = Landed(kind="trash", source=path, location=location, can=can, mark=found.mark, size_bytes=found.size_bytes)
    return landed_item(path, landed)
