"""The life of a card: every transition, in one table. An event that has no entry there means tampering."""

from typing import Literal, get_args

from . import events
from .card_contents import FinalStatus
from .errors import tampered

Status = Literal["pending", "approved", "running", "expired", "rejected", "superseded"] | FinalStatus
STATUSES: tuple[Status, ...] = tuple(each for part in get_args(Status) for each in get_args(part))

# These events add to a card's record, and can come whatever its status is.
_REMARKS = (
    events.CardEndorsed,
    events.ProposalMatched,
    events.UndoClaimed,
    events.DecisionRefused,
    events.RunRefused,
    events.CardReported,
    events.SnapshotPruned,
    events.RunRequested,
    events.ChangeRequested,
    events.RequestAnswered,
)

# Given a card's status and the type of its next event, this gives the status that follows. Where it gives several, the
# event says which one.
TRANSITIONS: dict[tuple[Status, type[events.CardEvent]], tuple[Status, ...]] = {
    ("pending", events.CardApproved): ("approved",),
    ("pending", events.CardReopened): ("pending",),
    ("pending", events.CardExpired): ("expired",),
    ("pending", events.CardRejected): ("rejected",),
    ("pending", events.CardSuperseded): ("superseded",),
    ("approved", events.CardClaimed): ("running",),
    ("approved", events.CardReopened): ("pending",),
    ("approved", events.CardExpired): ("expired",),
    ("approved", events.CardRejected): ("rejected",),
    ("approved", events.CardSuperseded): ("superseded",),
    ("running", events.CardRevalidated): ("running",),
    ("running", events.CardFinished): ("done", "failed", "refused", "unknown"),
    ("expired", events.CardRejected): ("rejected",),
    ("expired", events.CardSuperseded): ("superseded",),
    ("refused", events.CardRejected): ("rejected",),
    ("refused", events.CardSuperseded): ("superseded",),
    ("failed", events.CardRetried): ("failed",),
    # A runner that was taken for dead can come back with the outcome.
    ("unknown", events.CardFinished): ("done", "failed", "refused", "unknown"),
    ("unknown", events.CardResolved): ("done", "failed"),
    **{(status, remark): (status,) for status in STATUSES for remark in _REMARKS},
}
_REACHABLE = {(status, each) for (status, _), following in TRANSITIONS.items() for each in following if each != status}


def can_become(status: Status, following: Status) -> bool:
    return (status, following) in _REACHABLE


def status_after(status: Status, event: events.CardEvent) -> Status:
    following = TRANSITIONS.get((status, type(event)))
    if following is None:
        raise tampered(f"{event.type} cannot follow when card {event.card} is {status}")
    return event.status if isinstance(event, events.CardFinished | events.CardResolved) else following[0]


def ends_request(event: events.CardEvent, kind: str, position: int) -> bool:
    """Whether an event ends the request that was made at a position. A request to run ends as the card moves on."""
    if isinstance(event, events.RequestAnswered):
        return event.request == position
    return kind == "run" and not isinstance(event, (*_REMARKS, events.CardFinished, events.CardResolved))
