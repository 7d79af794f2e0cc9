"""The rows of the projections. A row is found by its first fields, and `position` is that of the event that made it."""

from typing import NamedTuple

from ..core.limits import MAX_TOKEN_SECONDS
from ..core.token import SECOND, Moment
from ..core.transitions import Status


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
    # One name is on each line: first whoever proposed this card, then whoever proposed the cards that it replaces.
    proposers: str = ""
    workspace: str | None = None  # The card applies this workspace's changes, or lets it reach a host.


class TokenRow(NamedTuple):
    """A token that has not been spent, and whose expiry has not been recorded."""

    id: str  # This is the id of the token's card.
    position: int
    issued_at: int
    expires_at: int
    boot: str
    expires_at_uptime: int


class MatchRow(NamedTuple):
    """An extra idempotency key that gives a card, from a later proposal that was identical to it."""

    id: str  # The id is the key's digest followed by the card's id.
    position: int


class ResolutionRow(NamedTuple):
    """A card that has a resolution. On a shared store, only its events can say whether that counts."""

    id: str
    position: int


class CitedRow(NamedTuple):
    """A read that some card has as its evidence."""

    id: str  # This is the position too, as text.
    position: int


class RequestRow(NamedTuple):
    """A request that has not been answered."""

    id: str  # This is the id of the card that the request is about.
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


class FacetRow(NamedTuple):
    """What many entries of Activity have in common. There are few facets, so a filter can look at them all."""

    id: str  # This is a digest of the fields after `position`.
    position: int
    actor: str
    action: str
    outcome: str
    code: str | None
    proposers: str


class ActivityRow(NamedTuple):
    """An event that Activity lists. Its words are made from the event when it is read."""

    position: int
    time: int
    facet: int  # This is the position of the entry's facet.
    card: int | None  # This is the position of the entry's card.


class SetbackRow(NamedTuple):
    """An event whose time is earlier than that of the event before it. Between setbacks, the log is sorted by time."""

    position: int


class TouchRow(NamedTuple):
    """A path that a card changes or, with a final separator, a folder that holds such a path at any depth."""

    path: str
    position: int  # This is the position of the card.


class MoveRow(NamedTuple):
    # This is the length of the deepest folder that holds both ends, or 0. It lets a search skip the moves inside one.
    depth: int
    destination: str
    position: int  # This is the position of the card.
    source: str


PathRow = TouchRow | MoveRow
KeyedRow = PlanRow | CardRow | TokenRow | MatchRow | ResolutionRow | CitedRow | RequestRow | ConversationRow | FacetRow
Row = KeyedRow | ActivityRow | SetbackRow | PathRow
ROW_KINDS: dict[str, type[Row]] = {
    "plans": PlanRow,
    "cards": CardRow,
    "tokens": TokenRow,
    "matches": MatchRow,
    "resolutions": ResolutionRow,
    "cited": CitedRow,
    "requests": RequestRow,
    "conversations": ConversationRow,
    "facets": FacetRow,
    "activity": ActivityRow,
    "setbacks": SetbackRow,
    "touches": TouchRow,
    "moves": MoveRow,
}
