"""Cards and events as a program sees them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from ...engine.core import card as core
from ...engine.core.record import Record
from ...engine.core.wording import to_datetime
from ...engine.ports.tools import Reading
from ..reports.json_views import card_json


@dataclass(frozen=True)
class Outcome:
    code: str
    message: str
    before: dict[str, Any]
    after: dict[str, Any]
    result: Any
    """What the action returned, as JSON."""


class Card:
    """A card as it stood when it was fetched."""

    def __init__(self, card: core.Card) -> None:
        proposal, preview, outcome = card.proposal, card.preview, card.outcome
        self._card = card
        self.id: str = card.id
        self.plan: str = card.plan
        self.action: str = proposal.action
        self.args: dict[str, Any] = dict(proposal.args)
        self.status: core.Status = card.status
        self.title: str = preview.title
        self.target: str = preview.target
        self.impact: str = preview.impact
        self.risks: tuple[str, ...] = preview.risks
        self.proposed_by: str = proposal.proposed_by
        self.decided_by: str | None = card.decided_by
        self.note: str = card.note
        self.superseded_by: str | None = card.successor
        self.expires_at: datetime = to_datetime(proposal.token.expires_at)
        self.outcome: Outcome | None = outcome and Outcome(
            outcome.code, outcome.message, outcome.before, outcome.after, outcome.result
        )

    def as_json(self) -> dict[str, Any]:
        """Every key of the CLI's CARD."""
        return card_json(self._card)

    def __repr__(self) -> str:
        return f"<Card {self.id} {self.status}: {self.title!r}>"


def proposed(made: core.Card | Reading) -> Card | dict[str, Any]:
    return Card(made) if isinstance(made, core.Card) else made.result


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
