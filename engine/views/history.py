"""What has happened: Activity, conversations and workers, and the filters that select from them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from pydantic import Field

from ..core.transitions import Status
from ..core.values import Figures
from ..core.wording import timestamp
from .audit import ReplayedCard
from .base import Page, Timestamp, View, is_absent

OUTCOMES = (
    *("proposed", "endorsed", "approved", "rejected", "superseded", "expired", "done", "failed", "refused", "unknown"),
    *("read", "allowed", "removed", "exposed", "hidden", "erased", "accepted", "pruned", "requested", "answered"),
    *("created", "revoked", "added", "dropped", "pinned", "unpinned"),
    *("opened", "started", "reached", "blocked", "ended", "synced", "discarded"),
    *("reopened", "resolved", "fired", "signed", "saved", "limited", "prompted", "rewound", "unrecorded"),
    *("joined", "published", "told", "retried", "reported", "claimed", "offered"),
)


@dataclass(frozen=True)
class ActivityFilter:
    newest: int = 50
    action: str | None = None
    actor: str | None = None  # This is a whole name, a bare one, or a kind of actor such as `agent`.
    outcome: str | None = None
    card: str | None = None
    plan: str | None = None
    since: int | None = None
    until: int | None = None
    before: int | None = None  # Only entries before this position match, which is how earlier pages are fetched.
    after: int | None = None
    paths: tuple[str, ...] = ()  # These are the spellings of one file or folder, such as through a link and resolved.
    name: str | None = None  # If the path was given as a bare name, it also matches in any other folder.
    proposed_by: str | None = None  # An edit, a refresh or a combine keeps the proposers of the cards that it replaces.
    reads_for: str | None = None  # Only the reads that came before this card in its conversation match.
    earliest: bool = False  # The first matches are wanted and not the last, which is how later pages are fetched.


class CardFilter(NamedTuple):
    newest: int = 50
    statuses: tuple[Status, ...] = ()
    plan: str | None = None
    plans_by: str | None = None  # Only cards in plans that this actor began match.
    before: int | None = None  # Only cards before this position match, which is how earlier pages are fetched.
    action: str | None = None


class QueueFilter(NamedTuple):
    action: str | None = None
    status: str | None = None
    proposed_by: str | None = None


class ActivityEntry(View):
    position: int
    time: Timestamp
    actor: str
    action: str
    outcome: str
    card: str | None
    plan: str | None
    target: str
    code: str | None
    message: str
    host: str | None
    before: Figures
    after: Figures
    proposed_by: str | None
    earlier_proposers: tuple[str, ...]  # The card was edited or combined from what these others had proposed.
    approved_by: tuple[str, ...]  # Only an outcome names its card's approvers, and who ran it.
    run_by: str | None

    @property
    def quotes_a_person(self) -> bool:
        """After a decision, the message is the reviewer's own note."""
        return self.outcome in ("endorsed", "approved", "rejected", "resolved")

    @property
    def people(self) -> str:
        """Who answers for an outcome."""
        if not self.run_by:
            return ""
        first = f", from a card by {', '.join(self.earlier_proposers)}" if self.earlier_proposers else ""
        return (
            f"proposed by {self.proposed_by}{first} · approved by {', '.join(self.approved_by)} · run by {self.run_by}"
        )


class Activity(Page):
    activity: list[ActivityEntry]
    warnings: tuple[str, ...] = Field(default=(), exclude_if=is_absent)


class PastCard(ReplayedCard):
    proposed_by: str


class PastState(Page):
    """How things stood at a time."""

    time: Timestamp
    position: int  # This is the last event by then.
    allowed: tuple[str, ...]
    cards: list[PastCard]
    warnings: tuple[str, ...] = Field(default=(), exclude_if=is_absent)


class ClockTime(NamedTuple):
    microseconds: int


Point = int | ClockTime  # A point in the log is a position or a time.


@dataclass(frozen=True)
class Scope:
    """Which events an export holds. An empty scope is the whole log."""

    plan: str | None = None
    since: int | None = None
    until: int | None = None

    @property
    def is_partial(self) -> bool:
        return self != Scope()

    def __str__(self) -> str:
        bounds = (
            f"{word} {timestamp(time)}"
            for word, time in (("from", self.since), ("before", self.until))
            if time is not None
        )
        return " ".join(["only the events", *([f"of plan {self.plan}"] if self.plan else []), *bounds])


class ConversationView(View):
    id: str
    started_at: Timestamp
    turns: int
    goal: str
    workspace: str | None = Field(exclude_if=is_absent)  # A wrapped agent held the conversation there.


class Conversations(View):
    conversations: list[ConversationView]
    more: bool


class HostView(View):
    host: str
    state: Literal["ok", "silent"]
    seen_at: Timestamp


@dataclass(frozen=True)
class Tally:
    """What metrics are made from. The refusals and the waits are only those since an earlier tally."""

    position: int
    cards: dict[Status, int]
    refusals: dict[str, int]
    waits: list[tuple[str, int]]  # Each is an approval or a rejection, and how many microseconds it took.
