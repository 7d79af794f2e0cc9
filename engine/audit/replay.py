"""Rebuilding the projections from the events alone. Nothing here can reach an effect."""

from collections.abc import Iterable
from itertools import zip_longest
from typing import Any

from ..core.errors import BadInput
from ..core.record import Record
from ..core.transitions import Status
from ..log.projections.fold import Projector
from ..ports.host import Progress
from ..ports.rows import ROW_KINDS, CardRow, TokenRow
from ..ports.store import Projections, ScratchProjections
from ..views.audit import Replay, ReplayedCard, Verification
from ..views.history import ClockTime, Point
from .past_state import passed_again
from .verify import Attached, Source, verify


def rebuild(source: Source, into: Projections, progress: Progress, to: Point | None = None) -> tuple[Verification, int]:
    """Verify the whole source, project it as far as `to`, and give the position that was reached."""
    reached = last_match = 0

    def fold(entries: Iterable[Attached]) -> None:
        nonlocal reached, last_match
        projector = Projector(into)
        for record, bodies in (entry for entry in entries if _is_by(to, entry[0])):
            if (last_match := record.position) == reached + 1:
                projector.apply(record, record.event(), bodies.get)
                reached = record.position

    result = verify(source, progress, fold)
    if isinstance(to, int) and to > result.head.position:
        message = f"The log ends at position {result.head.position}, before {to}."
        raise BadInput("unknown_position", message, "Give an earlier one.")
    if last_match > reached:
        result = result.model_copy(update={"caveat": f"{result.caveat or ''} {passed_again(last_match)}".strip()})
    return result, reached


def _is_by(to: Point | None, record: Record) -> bool:
    return to is None or (record.position <= to if isinstance(to, int) else record.time <= to.microseconds)


def replay(
    source: Source, scratch: ScratchProjections, progress: Progress, to: Point | None, stored: Projections | None = None
) -> Replay:
    """Rebuild the projections elsewhere, then compare them with the stored ones or else list their cards."""
    with scratch() as rebuilt:
        verified, position = rebuild(source, rebuilt, progress, to)
        differences = _compare(stored, rebuilt) if stored and to is None else None
        cards = (
            None
            if differences is not None
            else [
                ReplayedCard(
                    id=row.id, plan=row.plan, action=row.action, status=_status(rebuilt, row, to), target=row.target
                )
                for row in rebuilt.rows(CardRow)
            ]
        )
    fields: dict[str, Any] = vars(verified) | {"ok": not differences, "position": position}
    return Replay(**fields, differences=differences, cards=cards)


def _status(rebuilt: Projections, card: CardRow, to: Point | None) -> Status:
    # An expiry is recorded only by the next command that writes, which can be much later.
    token = rebuilt.get(TokenRow, card.id)
    return "expired" if token and isinstance(to, ClockTime) and to.microseconds >= token.expires_at else card.status


def _compare(live: Projections, rebuilt: Projections) -> list[str]:
    """The first difference in each projection."""
    found: list[str] = []
    for name, kind in ROW_KINDS.items():
        for stored, expected in zip_longest(live.rows(kind), rebuilt.rows(kind)):
            if stored != expected:
                found.append(f"{name} first differs at {(expected or stored)[0]}")
                break
    return found
