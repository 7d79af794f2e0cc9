"""The life of a card: every transition, in one table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from . import events
from .card_contents import FinalStatus, Outcome, Preview, Runner
from .errors import tampered
from .record import Record
from .token import Moment
from .values import Figures, JsonObject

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


_LEAVES_STATUS = (
    events.CardEndorsed,
    events.ProposalMatched,
    events.UndoClaimed,
    events.Refused,
    events.SnapshotPruned,
    events.RunRequested,
    events.ChangeRequested,
    events.RequestAnswered,
)


@dataclass(frozen=True)
class Approval:
    by: str
    key: str | None  # that signed it, over this very card


@dataclass(frozen=True)
class Requested:
    """What was last asked of the process that handles the card."""

    kind: Literal["run"] | events.ChangeKind
    by: str
    key: str | None
    position: int
    changes: JsonObject | None = None  # none if they have been erased


@dataclass(frozen=True)
class Card:
    proposal: events.CardProposed
    position: int  # of its first event
    changed_at: int  # when its status last changed
    digest: str = ""  # that event's hash
    host_key: str | None = None  # that signed that event
    host_is_silent: bool = False
    approvals: tuple[Approval, ...] = ()
    status: Status = "pending"
    decided_by: str | None = None
    note: str = ""  # given with the approval or the rejection
    successor: str | None = None
    runner: Runner | None = None
    before: Figures = field(default_factory=Figures)
    outcome: Outcome | None = None
    redacted: bool = False  # part of it is masked or missing, so it must not be acted on
    dropped: str = ""  # why it was superseded with no successor
    undos: tuple[str, ...] = ()  # the cards that were claimed to take it back
    undone_by: str | None = None
    is_unverified: bool = False  # it has an approval that its host will not accept
    pruned: bool = False  # its snapshot is gone
    request: Requested | None = None  # not yet answered
    answers: Mapping[int, events.RequestAnswered] = field(default_factory=dict[int, events.RequestAnswered])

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

    @property
    def awaits_run(self) -> bool:
        return self.status == "approved" and self.request is not None and self.request.kind == "run"

    def waits_for_others_than(self, actor: str) -> bool:
        """Whether that actor's approval would add nothing. It goes by names, so it serves only to word a card."""
        needs, named = self.proposal.requires, (each.by.partition(" (")[0] for each in self.approvals)
        is_own = needs.not_own and any(each.actor == actor for each in self.proposal.authors)
        return self.status == "pending" and (is_own or (needs.reviewers > 1 and actor in named))

    def but(self, **changes: object) -> "Card":
        """`dataclasses.replace`, at a tenth of the cost."""
        copy = object.__new__(Card)
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def at(self, now: Moment) -> "Card":
        """The card as it stands now, whether or not its expiry has been recorded yet."""
        if self.status in LIVE and self.proposal.token.is_dead(now):
            return self.but(status="expired")
        return self


def can_become(status: Status, following: Status) -> bool:
    return following in TRANSITIONS.get(status, ())


def status_after(status: Status, event: events.CardEvent) -> Status:
    if isinstance(event, _LEAVES_STATUS):
        return status
    following = event.status if isinstance(event, events.CardFinished) else _LEADS_TO.get(type(event))
    # Two events lead to `running`: only a claim enters it, and only a revalidation stays in it.
    misplaced = following == "running" and isinstance(event, events.CardClaimed) == (status == "running")
    if following is None or misplaced or not can_become(status, following):
        raise tampered(f"{event.type} cannot follow when card {event.card} is {status}")
    return following


def ends_request(event: events.CardEvent, kind: str, position: int) -> bool:
    if isinstance(event, events.RequestAnswered):
        return event.request == position
    return kind == "run" and type(event) in _LEADS_TO


def evolve(card: Card, event: events.CardEvent, record: Record, key: str | None = None) -> Card:
    """`key` is the one whose signature on the event has been verified."""
    actor = record.actor
    if isinstance(event, events.Approving):
        card = card.but(approvals=(*card.approvals, Approval(actor, key if event.digest == card.digest else None)))
    if (status := status_after(card.status, event)) != card.status:
        card = card.but(status=status, changed_at=record.time)
    if card.request and ends_request(event, card.request.kind, card.request.position):
        card = card.but(request=None)
    match event:
        case events.RunRequested():
            return card.but(request=Requested("run", actor, key, record.position))
        case events.ChangeRequested():
            changes = None if event.attachments else event.changes
            return card.but(request=Requested(event.kind, actor, key, record.position, changes))
        case events.RequestAnswered():
            return card.but(answers={**card.answers, event.request: event})
        case events.CardApproved(note=note) | events.CardRejected(reason=note):
            return card.but(decided_by=actor, note=note)
        case events.CardSuperseded():
            return card.but(successor=event.by, dropped=event.message)
        case events.UndoClaimed():
            return card.but(undos=(*card.undos, event.by))
        case events.SnapshotPruned():
            return card.but(pruned=True)
        case events.CardClaimed():
            return card.but(runner=event.runner)
        case events.CardRevalidated():
            return card.but(before=event.before)
        case events.CardFinished():
            return card.but(outcome=event.outcome)
        case _:
            return card


def plan_status(statuses: Iterable[Status]) -> PlanStatus:
    present = set(statuses)
    if "running" in present:
        return "running"
    if present & {"pending", "expired"}:
        return "awaiting_review"
    return "ready" if "approved" in present else "finished"
