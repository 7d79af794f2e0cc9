"""The work of a file card. Trashing, moving and restoring are all one thing: a list of relocations."""

from collections.abc import Iterable

from ....engine.core.card_contents import Item
from ....engine.core.values import Frozen, JsonObject
from ...changes.moved_items import Kind, Landed, landed_item
from ...system.survey import Survey
from ...system.trash import TrashCan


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
