"""A card's state, and how each of its events changes that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from . import events
from .card_contents import Comment, Outcome, Preview, Requirement, Runner
from .errors import tampered
from .record import Record
from .token import Moment
from .transitions import Status, ends_request, status_after
from .values import Figures, JsonObject

PlanStatus = Literal["awaiting_review", "ready", "running", "finished"]

LIVE: tuple[Status, ...] = ("pending", "approved")  # A live card's token can still be spent.
OPEN: tuple[Status, ...] = (*LIVE, "running", "expired")  # The queue shows the open cards.
REPLACEABLE: tuple[Status, ...] = (*LIVE, "expired", "refused")  # Such a card can be edited, refreshed or combined.
ACTED: tuple[Status, ...] = ("done", "failed", "unknown")  # A card with one of these statuses may have had its effect.


@dataclass(frozen=True)
class Approval:
    by: str
    key: str | None  # This key signed the approval, and the signature covers this very card.
    position: int = 0
    time: int = 0
    until: int | None = None  # The reviewer's token expires at this time.
    note: str = ""


@dataclass(frozen=True)
class Resolution:
    by: str
    note: str
    time: int


@dataclass(frozen=True)
class OpenRequest:
    """What was last asked of the process that can run the card or prepare it again."""

    kind: Literal["run"] | events.RequestKind
    by: str
    key: str | None
    position: int
    changes: JsonObject | None = None  # The changes are None if their attachment has been erased.
    in_plan: bool = False


@dataclass(frozen=True)
class Card:
    """A card's state, folded from its events. Decisions are made from this; people are shown a `CardView`."""

    proposal: events.CardProposed
    position: int  # This is the position of the event that proposed the card.
    changed_at: int  # This is when the card's status last changed.
    digest: str = ""  # This is the hash of the event that proposed the card.
    host_key: str | None = None  # On a shared store, this key signed the event that proposed the card.
    approvals: tuple[Approval, ...] = ()
    withdrawn: tuple[Approval, ...] = ()  # These approvals were given before a card that this one needs was edited.
    carries_from: tuple[str, ...] = ()  # An approver found these expired cards equal to this one.
    carried: tuple[Approval, ...] = ()  # These are their approvals that count. Only `with_carried` fills them in.
    claimed_with: tuple[int, ...] = ()  # These are the positions of the carried approvals that its runner counted.
    bound_by: Requirement | None = None  # This is what the rules asked for at its claim, if more than at first.
    had_expired: bool = False  # The card had expired when it was replaced.
    finished_at: int | None = None
    status: Status = "pending"
    decided_by: str | None = None
    note: str = ""  # The reviewer gave this note with the approval or the rejection.
    comments: tuple[Comment, ...] = ()
    is_sent_back: bool = False
    successor: str | None = None
    was_edited: bool = False  # An edit or a combine made the successor, of this card or of one that it built on.
    runner: Runner | None = None
    run_by: str | None = None  # This actor asked for the run or, if nobody did, made the claim.
    before: Figures = field(default_factory=Figures)
    outcome: Outcome | None = None
    traceback: str = ""
    resolution: Resolution | None = None
    reported: Status | None = None  # Its runner came back with this outcome, after the resolution.
    redacted: bool = False  # Part of a redacted card is masked or missing, so it must never be acted on.
    erased: bool = False  # Part of an erased card is gone for good, or was left out of the export that it came from.
    dropped: str = ""  # If the card was superseded with no successor, this says why.
    conflict: str = ""  # If the card could not be merged with what a person changed meanwhile, this says where.
    undos: tuple[str, ...] = ()  # These undo cards have been claimed in order to take this card back.
    pruned: bool = False  # A pruned card's snapshot has been deleted.
    request: OpenRequest | None = None  # This request has not been answered yet.
    answers: Mapping[int, events.RequestAnswered] = field(default_factory=dict[int, events.RequestAnswered])

    @property
    def id(self) -> str:
        return self.proposal.card

    @property
    def plan(self) -> str:
        return self.proposal.plan

    @property
    def preview(self) -> Preview:
        return self.proposal.preview

    @property
    def is_undoable(self) -> bool:
        return self.preview.undoable and not self.pruned

    @property
    def seen_status(self) -> Status:
        """The status by what Sayso itself saw. A person's resolution does not say which files changed."""
        return "unknown" if self.resolution else self.status

    @property
    def awaits_outcome(self) -> bool:
        """Whether its runner can still record how it ended. One that was only taken for dead can."""
        return self.status == "running" or (self.status == "unknown" and bool(self.runner and self.runner.replica))

    def but(self, **changes: object) -> "Card":
        """A copy with some fields changed. It does what `dataclasses.replace` does, in a tenth of the time."""
        copy = object.__new__(Card)
        copy.__dict__.update(self.__dict__, **changes)
        return copy

    def at(self, now: Moment) -> "Card":
        """The card as it stands now, whether or not its expiry has been recorded yet."""
        if self.status in LIVE and self.proposal.token.is_dead(now):
            return self.but(status="expired")
        return self


def evolve(card: Card, event: events.CardEvent, record: Record, key: str | None = None) -> Card:
    """Apply one event to a card. `key` is the key whose signature on the event has been verified, if any."""
    actor = record.actor
    if isinstance(event, events.Approving):
        approval = Approval(
            actor, key if event.digest == card.digest else None, record.position, record.time, event.until, event.note
        )
        card = card.but(approvals=(*card.approvals, approval), carries_from=card.carries_from + event.carries_from)
    elif isinstance(event, events.CardSuperseded):
        card = card.but(had_expired=card.status == "expired" or record.time >= card.proposal.token.expires_at)
    elif isinstance(event, events.CardFinished) and card.status == "unknown" and not card.awaits_outcome:
        raise tampered(f"card {card.id} is finished twice")
    if (status := status_after(card.status, event)) != card.status:
        card = card.but(status=status, changed_at=record.time)
    if isinstance(event, events.CardClaimed):
        card = card.but(run_by=card.request.by if card.request and card.request.kind == "run" else actor)
    if card.request and ends_request(event, card.request.kind, card.request.position):
        card = card.but(request=None)
    match event:
        case events.RunRequested():
            return card.but(request=OpenRequest("run", actor, key, record.position, in_plan=event.in_plan))
        case events.ChangeRequested():
            changes = None if event.attachments else event.changes
            return card.but(request=OpenRequest(event.kind, actor, key, record.position, changes))
        case events.RequestAnswered():
            return card.but(answers={**card.answers, event.request: event})
        case events.CardApproved():
            return card.but(decided_by=actor, note=event.note)
        case events.CardRejected():
            return card.but(decided_by=actor, note=event.reason, comments=event.comments, is_sent_back=event.sends_back)
        case events.CardReopened(revoked=str(reviewer)):
            others = tuple(each for each in card.approvals if each.by != reviewer)
            return card.but(approvals=others, decided_by=None, note="")
        case events.CardReopened(is_short=True):
            return card.but(decided_by=None, note="")
        case events.CardReported():
            return card.but(reported=event.status)
        case events.CardReopened():
            return card.but(approvals=(), withdrawn=(*card.withdrawn, *card.approvals), decided_by=None, note="")
        case events.CardSuperseded():
            return card.but(successor=event.by, was_edited=not event.cause.endswith("refreshed"), dropped=event.message)
        case events.CardRetried():
            return card.but(successor=event.by)
        case events.CardResolved():
            return card.but(resolution=Resolution(actor, event.note, record.time))
        case events.DecisionRefused(code="conflict"):
            return card.but(conflict=event.message)
        case events.UndoClaimed():
            return card.but(undos=(*card.undos, event.by))
        case events.SnapshotPruned():
            return card.but(pruned=True)
        case events.CardClaimed():
            return card.but(runner=event.runner, bound_by=event.bound_by, claimed_with=event.carried)
        case events.CardRevalidated():
            return card.but(before=event.before)
        case events.CardFinished():
            return card.but(outcome=event.outcome, finished_at=record.time)
        case _:
            return card


def plan_status(statuses: Iterable[Status]) -> PlanStatus:
    present = set(statuses)
    if "running" in present:
        return "running"
    if present & {"pending", "expired"}:
        return "awaiting_review"
    return "ready" if "approved" in present else "finished"
