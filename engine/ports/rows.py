"""The rows that projections keep. Each starts with its key, and holds the position that made it."""

from dataclasses import dataclass
from typing import NamedTuple

from ..core.card import Status
from ..core.limits import MAX_TOKEN_SECONDS
from ..core.token import SECOND, Moment, Token


class PlanRow(NamedTuple):
    id: str
    position: int
    time: int
    title: str
    proposed_by: str


class CardRow(NamedTuple):
    id: str
    position: int
    plan: str
    place: int
    action: str
    status: Status
    target: str
    key: str | None
    host: str = ""


class TokenRow(NamedTuple):
    """A token that has been neither spent nor recorded as dead."""

    id: str  # its card
    position: int
    issued_at: int
    expires_at: int
    boot: str
    expires_at_uptime: int

    def token(self) -> Token:
        return Token(
            issued_at=self.issued_at,
            expires_at=self.expires_at,
            boot=self.boot,
            expires_at_uptime=self.expires_at_uptime,
        )


class MatchRow(NamedTuple):
    """A further key that a card answers to."""

    id: str  # the key's digest, and then the card
    position: int


class RequestRow(NamedTuple):
    """A request that has not been answered."""

    id: str  # its card
    position: int
    time: int
    kind: str
    plan: str
    host: str

    def is_fresh(self, now: Moment) -> bool:
        return abs(now.wall - self.time) <= MAX_TOKEN_SECONDS * SECOND


class ConversationRow(NamedTuple):
    id: str
    position: int
    time: int


class ActivityRow(NamedTuple):
    position: int
    time: int
    actor: str
    action: str
    outcome: str
    card: str | None
    plan: str | None
    target: str
    code: str | None
    message: str
    figures: str | None  # JSON: before and after
    host: str | None = None  # of its card or its policy


Row = PlanRow | CardRow | TokenRow | MatchRow | RequestRow | ConversationRow | ActivityRow
ROW_KINDS: dict[str, type[Row]] = {
    "plans": PlanRow,
    "cards": CardRow,
    "tokens": TokenRow,
    "matches": MatchRow,
    "requests": RequestRow,
    "conversations": ConversationRow,
    "activity": ActivityRow,
}


@dataclass(frozen=True)
class ActivityFilter:
    newest: int = 50
    action: str | None = None
    actor: str | None = None  # a whole name, or its kind: user, agent
    outcome: str | None = None
    card: str | None = None
    plan: str | None = None
    since: int | None = None
    until: int | None = None
    before: int | None = None  # a position, for paging


class CardFilter(NamedTuple):
    newest: int = 50
    statuses: tuple[Status, ...] = ()
    plan: str | None = None
    plans_by: str | None = None  # only cards in plans that this actor began
    before: int | None = None  # a position, for paging
