"""Rebuilding the projections from the events alone. Nothing here can reach an effect."""

from collections.abc import Iterable
from itertools import zip_longest

from ..core.errors import BadInput
from ..log.projections.fold import project
from ..ports.host import Progress
from ..ports.rows import ROW_KINDS
from ..ports.store import Projections
from .verify import Attached, Source, Verified, verify


def replay(source: Source, into: Projections, progress: Progress, to: int | None = None) -> Verified:
    def fold(entries: Iterable[Attached]) -> None:
        for record, _ in entries:
            if to is None or record.position <= to:
                project(into, record, record.event())

    result = verify(source, progress, fold)
    if to is not None and to > result.head.position:
        raise BadInput(
            "unknown_position", f"The log ends at position {result.head.position}, before {to}.", "Give an earlier one."
        )
    return result


def compare(live: Projections, rebuilt: Projections) -> list[str]:
    """The first difference in each projection."""
    found: list[str] = []
    for name, kind in ROW_KINDS.items():
        for stored, expected in zip_longest(live.rows(kind), rebuilt.rows(kind)):
            if stored != expected:
                found.append(f"{name} first differs at {(expected or stored)[0]}")
                break
    return found
