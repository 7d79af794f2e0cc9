"""How things stood at a clock time, from the indexes and a page of cards' own events."""

from ..core.card import LIVE
from ..core.redaction import redact_all
from ..core.transitions import Status
from ..log.chain import within_log
from ..log.times import spans_between
from ..log.view import LogView
from ..views.history import PastCard, PastState, Point


def passed_again(position: int) -> str:
    return (
        f"The clock was set back, and passed that time again. For the state at that point, ask for position {position}."
    )


def state_at(log: LogView, point: Point, newest: int, before: int | None) -> PastState:
    if isinstance(point, int):
        position, time, warnings = within_log(log.reader, point), log.reader.time_at(point), ()
    else:
        spans = spans_between(log.reader, None, (time := point.microseconds) + 1)
        position = spans[0][-1] if spans and 1 in spans[0] else 0
        warnings = (passed_again(spans[-1][-1]),) if spans and position < spans[-1][-1] else ()
    rows = log.projections.cards(newest=newest + 1, before=min(before or position + 1, position + 1))
    more, rows = len(rows) > newest, rows[-newest:]
    return PastState(
        time=time,
        position=position,
        allowed=redact_all(tuple(log.policy(to=position).folders)),
        cards=[_card_at(log, row.id, position, time) for row in rows],
        more=more,
        next_before=rows[0].position if more else None,
        warnings=warnings,
    )


def _card_at(log: LogView, card_id: str, position: int, time: int) -> PastCard:
    card = log.card_as_stored(card_id, to=position)
    # An expiry is recorded only by the next command that writes, which can be much later.
    status: Status = "expired" if card.status in LIVE and time >= card.proposal.token.expires_at else card.status
    return PastCard(
        id=card.id,
        plan=card.plan,
        action=card.proposal.action,
        status=status,
        target=card.preview.target,
        proposed_by=card.proposal.proposed_by,
    )
