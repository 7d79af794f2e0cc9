"""Cards as they are shown, alone and in the answers that list them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import Field, InstanceOf

from ..core.card import LIVE, REPLACEABLE, PlanStatus
from ..core.card_contents import (
    Change,
    Check,
    Comment,
    Difference,
    ItemStatus,
    Passage,
    Preview,
    RefChange,
    Requirement,
    Subject,
)
from ..core.card_lines import Note, Step, is_about_files
from ..core.errors import Failure, SaysoError
from ..core.events import RequestKind, TurnRef
from ..core.needs import NEVER_DONE
from ..core.token import Token
from ..core.transitions import Status
from ..core.values import Figures
from ..core.wording import folder_around
from ..core.workspace import APPLY
from .base import NotInJson, Page, Timestamp, View, is_absent
from .tools import Reading

Until = Literal["decided", "finished"]
# Someone who waits until a card is decided, or finished, goes on waiting while it has one of these statuses.
WAITING: dict[str, tuple[Status, ...]] = {"decided": ("pending",), "finished": (*LIVE, "running")}

NEEDS_A_PERSON: tuple[Status, ...] = ("pending", "expired", "refused", "unknown")


class ItemView(View):
    path: str
    status: ItemStatus
    message: str
    location: str | None  # This is where the item is now, if the card moved it or put it in the Trash.


class OutcomeView(View):
    code: str
    message: str
    hint: str
    before: Figures
    after: Figures
    items: tuple[ItemView, ...]
    passages: tuple[Passage, ...]
    changes: tuple[Change, ...]
    warnings: tuple[str, ...]
    exit_code: int | None
    result: Any
    traceback: str | None = Field(exclude_if=is_absent)


class NeedView(View):
    id: str
    title: str
    target: str
    state: str  # This is the needed card's status, or `undoing`, `undone` or `dropped`.
    changed_at: int


class ResolutionView(View):
    by: str
    note: str
    time: Timestamp
    reported: Status | None = Field(exclude_if=is_absent)  # The card's runner came back later with this outcome.


class ReadView(View):
    position: int
    time: Timestamp
    tool: str
    args: dict[str, Any]
    summary: str
    result: dict[str, Any] | None  # The result is null if it has been erased.

    @property
    def asked(self) -> str:
        return ", ".join(f"{name} {value}" for name, value in self.args.items())

    @property
    def text(self) -> str:
        """The result for a person to read, with each text in it as it was written."""
        if self.result is None:
            return f"{self.summary} (its result has been erased)"
        shown = {
            name: each if isinstance(each, str) else json.dumps(each, ensure_ascii=False)
            for name, each in self.result.items()
        }
        return "\n".join(f"{name}: {text}" for name, text in shown.items())


class CardView(Preview, View):
    """A card as it stands at the time of asking."""

    id: str
    plan: str
    action: str
    args: dict[str, Any]
    status: Status
    changes: tuple[Change, ...] = Field(default=(), exclude_if=is_absent)
    git: tuple[RefChange, ...] = Field(default=(), exclude_if=is_absent)
    check: Check | None = Field(default=None, exclude_if=is_absent)
    prompt: NotInJson[str] = ""
    subjects: NotInJson[tuple[Subject, ...]] = ()
    # `lines` and `cautions` give these their types. Naming those here would put them in the published schemas.
    typed_steps: NotInJson[tuple[Any, ...]] = ()
    typed_warnings: NotInJson[tuple[Any, ...]] = ()
    proposed_by: str
    reason: str
    reason_by: str | None
    prepared_at: Timestamp
    expires_at: Timestamp
    decided_by: str | None
    note: str
    comments: tuple[Comment, ...] = Field(exclude_if=is_absent)
    is_sent_back: NotInJson[bool]
    supersedes: str | None
    superseded_by: str | None
    dropped: str | None  # This says why the card was superseded with no successor.
    combines: tuple[str, ...] = Field(exclude_if=is_absent)  # The card is the net change of these cards.
    conflict: str | None = Field(exclude_if=is_absent)  # This says where it clashes with what a person has changed.
    differences: tuple[Difference, ...]
    host: str
    undoes: NotInJson[tuple[str, ...]]
    undone_by: str | None
    unverified: bool  # The card is approved, but its host does not accept those approvals.
    host_is_silent: bool
    requires: Requirement
    approved_by: tuple[str, ...]
    run_by: str | None = Field(exclude_if=is_absent)
    conversation: str | None = Field(exclude_if=is_absent)  # An agent proposed the card in this conversation.
    # These reviewers' approvals have lapsed, because they were given before a refresh or an edit.
    approve_again: tuple[str, ...] = Field(exclude_if=is_absent)
    needs: tuple[str, ...] = Field(exclude_if=is_absent)
    owner: str | None
    requested: Literal["run"] | RequestKind | None
    outcome: OutcomeView | None
    resolution: ResolutionView | None = Field(exclude_if=is_absent)
    # An agent had made these reads when it proposed the card. A list of cards leaves them out.
    evidence: tuple[ReadView, ...] = Field(default=(), exclude_if=is_absent)

    cited: NotInJson[tuple[int, ...]]  # These are the positions of those reads.
    needed: NotInJson[tuple[NeedView, ...]]
    plan_title: NotInJson[str]
    position: NotInJson[int]
    changed_at: NotInJson[int]
    token: NotInJson[Token]
    during: NotInJson[TurnRef | None]
    redacted: NotInJson[bool]
    is_local: NotInJson[bool]  # This host prepared the card.
    on_shared_store: NotInJson[bool]
    awaits_other_reviewers: NotInJson[bool]  # An approval by whoever asked for this view would not count.

    @property
    def awaits_run(self) -> bool:
        return self.status == "approved" and self.requested == "run"

    @property
    def lost_need(self) -> NeedView | None:
        """A card that this one still waits for, and that can never be done."""
        return next((need for need in self.needed if need.state in NEVER_DONE and self.status in REPLACEABLE), None)

    @property
    def needs_met_at(self) -> int | None:
        """When the last of the cards that it needs was done, if that was while this card waited."""
        last = max((need.changed_at for need in self.needed), default=0)
        return last if last > self.prepared_at and all(need.state == "done" for need in self.needed) else None

    @property
    def failed_need(self) -> NeedView | None:
        """A card that this one waits for, and that must be proposed again first."""
        return next((need for need in self.needed if need.state == "failed" and self.status in REPLACEABLE), None)

    @property
    def can_combine(self) -> bool:
        return self.stacks and self.is_local and self.status in REPLACEABLE

    @property
    def workspace(self) -> str | None:
        """The workspace whose work the card applies."""
        return str(self.args["workspace"]) if self.action == APPLY and not self.owner else None

    @property
    def folder(self) -> str:
        """The folder that holds all that the card changes, with a final slash, or nothing if it changes no file."""
        return folder_around([*(each.path for each in self.changes), *(each.repository for each in self.git)])

    def lines_to_show(self, *, beside_files: bool = False) -> list[Step]:
        """What will happen. Beside a full list of the files, that leaves commits, folded folders and hosts."""
        if beside_files:
            return [line for line in self.lines if not is_about_files(line)]
        return [*self.lines] or [Note(text=self.target)]


class Cards(View):
    """The answer to most requests. A read, or a command that changed nothing, gives a `result` and no card."""

    cards: list[CardView]
    plan: str | None = None  # This is null unless all the cards are in one plan.
    result: dict[str, Any] | None = Field(default=None, exclude_if=is_absent)
    results: tuple[dict[str, Any], ...] = Field(default=(), exclude_if=is_absent)

    @classmethod
    def of(cls, found: Sequence[CardView | Reading], **fields: Any) -> Self:
        cards = [each for each in found if isinstance(each, CardView)]
        results = tuple(each.result for each in found if isinstance(each, Reading))
        plans = {card.plan for card in cards}
        plan = plans.pop() if len(plans) == 1 else None
        return cls(cards=cards, plan=plan, result=results[-1] if results else None, results=results, **fields)


class CardPage(Page, Cards):
    pass


class Queue(Cards):
    attention: list[CardView]  # These cards' outcomes are unknown, or they were refused.


class QueuePage(Queue, CardPage):
    pass


class PlanCards(Cards):
    status: PlanStatus


class Attempted(Cards):
    """The answer to a request that goes on with the next card when one card cannot be dealt with."""

    problems: NotInJson[dict[str, InstanceOf[SaysoError]]]  # The keys are card ids.

    @property
    def error(self) -> SaysoError | None:
        """The problem that decides the exit status: damage to the log, else the first failure, else the first one."""
        problems = self.problems.values()
        return max(problems, key=lambda error: (error.code == "log_tampered", isinstance(error, Failure)), default=None)


class RunReport(Attempted):
    requested: dict[str, str]  # For each card that cannot run in this process, this says who must pick it up.
    ran: NotInJson[list[str]]  # These are the ids of the cards that this run claimed.


class PlanView(View):
    id: str
    title: str
    status: PlanStatus
    proposed_by: str
    created_at: Timestamp
    counts: dict[Status, int]


class Plans(Page):
    plans: list[PlanView]


@dataclass(frozen=True)
class Errand:
    """What waits for a worker in one plan: runs, which go in order, or else edits, refreshes and undos."""

    plan: str
    runs: bool
    cards: tuple[str, ...]


@dataclass(frozen=True)
class Handled:
    """A request that a worker has answered."""

    card: CardView  # This is the card as it stands after the request.
    kind: str
    error: SaysoError | None
