"""Rebuilding the projections from the events alone. Nothing here can reach an effect."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from ..core.errors import BadInput
from ..log.projections.fold import project
from ..ports.host import Progress
from ..ports.rows import ROW_KINDS, CardRow
from ..ports.store import Projections, ScratchProjections
from ..views.audit import Replay, ReplayedCard, Verification
from .verify import Attached, Source, verify


def rebuild(source: Source, into: Projections, progress: Progress, to: int | None = None) -> Verification:
    def fold(entries: Iterable[Attached]) -> None:
        for record, _ in entries:
            if to is None or record.position <= to:
                project(into, record, record.event())

    result = verify(source, progress, fold)
    if to is not None and to > result.head.position:
        message = f"The log ends at position {result.head.position}, before {to}."
        raise BadInput("unknown_position", message, "Give an earlier one.")
    return result


def replay(
    source: Source, scratch: ScratchProjections, progress: Progress, to: int | None, stored: Projections | None = None
) -> Replay:
    """Rebuild the projections elsewhere, then compare them with the stored ones or else list their cards."""
    with scratch() as rebuilt:
        verified = rebuild(source, rebuilt, progress, to)
        differences = _compare(stored, rebuilt) if stored and to is None else None
        cards = (
            None
            if differences is not None
            else [
                ReplayedCard(id=row.id, plan=row.plan, action=row.action, status=row.status, target=row.target)
                for row in rebuilt.rows(CardRow)
            ]
        )
    fields: dict[str, Any] = vars(verified) | {"ok": not differences, "position": verified.events if to is None else to}
    return Replay(**fields, differences=differences, cards=cards)


def _compare(live: Projections, rebuilt: Projections) -> list[str]:
    """The first difference in each projection."""
    found: list[str] = []
    for name, kind in ROW_KINDS.items():
        for stored, expected in zip_longest(live.rows(kind), rebuilt.rows(kind)):
            if stored != expected:
                found.append(f"{name} first differs at {(expected or stored)[0]}")
                break
    return found
