"""The life of a card: every transition, in one table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from . import events
from .contents import FinalStatus, Outcome, Preview, Runner
from .errors import tampered
from .token import Moment
from .values import Figures

Status = Literal["pending", "approved", "running", "expired", "rejected", "superseded"] | FinalStatus
PlanStatus = Literal["awaiting_review", "ready", "running", "finished"]

TRANSITIONS: dict[Status, tuple[Status, ...]] = {
    "pending": ("approved", "expired", "rejected", "superseded"),
    "approved": ("running", "expired", "rejected", "superseded"),
    "running": ("running", "done", "failed", "refused", "unknown"),
    "expired": ("rejected", "superseded"),
    "refused": ("rejected", "superseded"),
}
LIVE: tuple[Status, ...] = ("pending", "approved")  # the token can still be spent
OPEN: tuple[Status, ...] = (*LIVE, "running", "expired")  # in the queue
ACTED: tuple[Status, ...] = ("done", "failed", "unknown")  # the effect may have happened

_LEADS_TO: dict[type[events.Event], Status] = {
    events.CardApproved: "approved",
    events.CardRejected: "rejected",
    events.CardSuperseded: "superseded",
    events.CardExpired: "expired",
    events.CardClaimed: "running",
    events.CardRevalidated: "running",
}


@dataclass(frozen=True)
class Card:
    proposal: events.CardProposed
    position: int  # of its first event
    changed_at: int  # when its status last changed
    status: Status = "pending"
    decided_by: str | None = None
    note: str = ""  # given with the approval or the rejection
    successor: str | None = None
    runner: Runner | None = None
    before: Figures = field(default_factory=Figures)
    outcome: Outcome | None = None
    redacted: bool = False  # part of it is masked or missing, so it must not be acted on
    dropped: str = ""  # why it was superseded with no successor
    pruned: bool = False  # its snapshot is gone

    @property
    def id(self) -> str:
        return self.proposal.card

    @property
    def plan(self) -> str:
        return self.proposal.plan

    @property
    def preview(self) -> Preview:
        preview = self.proposal.preview
        if self.pruned:
            gone = "can no longer be undone: its snapshot was pruned"
            return preview.model_copy(update={"undoable": False, "undo": gone})
        return preview

    def at(self, now: Moment) -> "Card":
        """The card as it stands now, whether or not its expiry has been recorded yet."""
        if self.status in LIVE and self.proposal.token.is_dead(now):
            return replace(self, status="expired")
        return self


def can_become(status: Status, following: Status) -> bool:
    return following in TRANSITIONS.get(status, ())


def status_after(status: Status, event: events.CardEvent) -> Status:
    if isinstance(event, events.Refused | events.SnapshotPruned):
        return status
    following = event.status if isinstance(event, events.CardFinished) else _LEADS_TO.get(type(event))
    # Two events lead to `running`: only a claim enters it, and only a revalidation stays in it.
    misplaced = following == "running" and isinstance(event, events.CardClaimed) == (status == "running")
    if following is None or misplaced or not can_become(status, following):
        raise tampered(f"{event.type} cannot follow when card {event.card} is {status}")
    return following


def evolve(card: Card, event: events.CardEvent, actor: str, time: int) -> Card:
    if (status := status_after(card.status, event)) != card.status:
        card = replace(card, status=status, changed_at=time)
    match event:
        case events.CardApproved(note=note) | events.CardRejected(reason=note):
            return replace(card, decided_by=actor, note=note)
        case events.CardSuperseded():
            return replace(card, successor=event.by, dropped=event.message)
        case events.SnapshotPruned():
            return replace(card, pruned=True)
        case events.CardClaimed():
            return replace(card, runner=event.runner)
        case events.CardRevalidated():
            return replace(card, before=event.before)
        case events.CardFinished():
            return replace(card, outcome=event.outcome)
        case _:
            return card


def plan_status(statuses: Iterable[Status]) -> PlanStatus:
    present = set(statuses)
    if "running" in present:
        return "running"
    if present & {"pending", "expired"}:
        return "awaiting_review"
    return "ready" if "approved" in present else "finished"
