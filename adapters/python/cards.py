"""Cards and events as a program sees them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ...engine.core.record import Record
from ...engine.core.transitions import Status
from ...engine.core.wording import to_datetime
from ...engine.views.cards import Attempted, CardView
from ...engine.views.tools import Reading


@dataclass(frozen=True)
class Outcome:
    code: str
    message: str
    before: dict[str, Any]
    after: dict[str, Any]
    result: Any
    """What the action returned, as JSON."""
    traceback: str | None = None
    """If the action raised, its traceback with secrets redacted."""


class Card:
    """A card as it stood when it was fetched."""

    def __init__(self, card: CardView) -> None:
        self._card = card
        self.id: str = card.id
        self.plan: str = card.plan
        self.action: str = card.action
        self.args: dict[str, Any] = dict(card.args)
        self.status: Status = card.status
        self.title: str = card.title
        self.target: str = card.target
        self.impact: str = card.impact
        self.risks: tuple[str, ...] = card.risks
        self.proposed_by: str = card.proposed_by
        self.decided_by: str | None = card.decided_by
        self.note: str = card.note
        self.superseded_by: str | None = card.superseded_by
        self.needs: tuple[str, ...] = card.needs
        self.approve_again: tuple[str, ...] = card.approve_again
        self.expires_at: datetime = to_datetime(card.expires_at)
        self.outcome: Outcome | None = (outcome := card.outcome) and Outcome(
            outcome.code, outcome.message, outcome.before, outcome.after, outcome.result, outcome.traceback
        )

    def as_json(self) -> dict[str, Any]:
        """The card as the CLI's `--json` gives it."""
        return self._card.as_json()

    def __repr__(self) -> str:
        return f"<Card {self.id} {self.status}: {self.title!r}>"


def proposed(made: CardView | Reading) -> Card | dict[str, Any]:
    return Card(made) if isinstance(made, CardView) else made.result


def cards_or_error(attempted: Attempted) -> list[Card]:
    if attempted.error:
        raise attempted.error
    return [Card(card) for card in attempted.cards]


@dataclass(frozen=True)
class Event:
    position: int
    type: str
    version: int
    time: datetime
    actor: str
    stream: str
    data: dict[str, Any]
    hash: str


def event_of(record: Record) -> Event:
    return Event(
        record.position,
        record.type,
        record.version,
        to_datetime(record.time),
        record.actor,
        record.stream,
        record.fields(),
        record.hash,
    )
