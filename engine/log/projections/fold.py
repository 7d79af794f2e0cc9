"""Applying one event to every projection. Appending and replaying both come through here."""

from contextlib import suppress

from ...core import events
from ...core.card import LIVE
from ...core.errors import SaysoError, tampered
from ...core.record import Record
from ...core.transitions import Status, ends_request, status_after
from ...core.workspace import workspace_of
from ...ports.rows import (
    CardRow,
    CitedRow,
    ConversationRow,
    MatchRow,
    PlanRow,
    RequestRow,
    ResolutionRow,
    SetbackRow,
    TokenRow,
)
from ...ports.store import Projections, Writer
from .activity import facet_of, is_notable
from .paths import BodyOf, path_rows


class Projector:
    def __init__(self, into: Projections, time: int = 0) -> None:
        """`time` is that of the last event that has been projected."""
        self._into = into
        self._time = time

    def apply(self, record: Record, event: events.Event, body_of: BodyOf) -> None:
        into, card = self._into, None
        if record.time < self._time:
            into.add(SetbackRow(record.position))
        self._time = record.time
        if isinstance(event, events.CardProposed):
            card = _open_card(into, record, event)
        elif isinstance(event, events.CardEvent):
            card = _advance_card(into, record, event)
        elif isinstance(event, events.TurnStarted) and event.turn == 1 and (event.workspace or not event.outside):
            into.add(ConversationRow(event.conversation, record.position, record.time))
        if card and (rows := path_rows(card.position, event, body_of)):
            into.add_paths(rows)
        if is_notable(event):
            into.add_entry(facet_of(record, event, card), record.time, card.position if card else None)


def project_afresh(writer: Writer) -> None:
    """Rebuild a store's projections without verifying it, so that even a damaged log can be opened and examined."""
    writer.projections.clear()
    projector = Projector(writer.projections)
    for record in writer.records():
        with suppress(SaysoError):
            projector.apply(record, record.event(), writer.attachment)


def _open_card(into: Projections, record: Record, event: events.CardProposed) -> CardRow:
    if into.get(CardRow, event.card):
        raise tampered(f"card {event.card} is proposed twice")
    if into.get(PlanRow, event.plan) is None:
        into.add(PlanRow(event.plan, record.position, record.time, event.plan_title, event.proposed_by))
    replaced = (into.get(CardRow, each) for each in (event.supersedes, *event.combines) if each)
    proposers = [event.proposed_by, *(name for old in replaced if old for name in old.proposers.splitlines())]
    card = row_of(event, record.position)._replace(proposers="\n".join(dict.fromkeys(proposers)))
    into.add(card)
    into.add(TokenRow(event.card, record.position, **event.token.model_dump()))
    for position in (each for each in event.evidence if 0 < each < record.position):
        if into.get(CitedRow, str(position)) is None:
            into.add(CitedRow(str(position), position))
    return card


def row_of(event: events.CardProposed, position: int) -> CardRow:
    return CardRow(
        id=event.card,
        position=position,
        plan=event.plan,
        place=event.order,
        action=event.action,
        status="pending",
        target=event.preview.target,
        key=event.key,
        host=event.origin.host,
        workspace=workspace_of(event),
    )


def _advance_card(into: Projections, record: Record, event: events.CardEvent) -> CardRow:
    card = into.get(CardRow, event.card)
    if card is None:
        raise tampered(f"{event.type} names card {event.card}, which was never proposed")
    is_resolution = isinstance(event, events.CardResolved)
    status = _resolve(into, record, event, card) if is_resolution else status_after(card.status, event)
    if status != card.status:
        into.set_status(card.id, status)
    if card.status in LIVE and status not in LIVE:
        into.remove(TokenRow, card.id)
    if isinstance(event, events.ProposalMatched):
        into.add(MatchRow(event.key + card.id, record.position))
    _track_request(into, record, event, card)
    return card._replace(status=status)


def _resolve(into: Projections, record: Record, event: events.CardResolved, card: CardRow) -> Status:
    # A second resolution is in order after one that the card's host does not accept.
    if into.get(ResolutionRow, card.id):
        return event.status
    into.add(ResolutionRow(card.id, record.position))
    return status_after(card.status, event)


def _track_request(into: Projections, record: Record, event: events.CardEvent, card: CardRow) -> None:
    if isinstance(event, events.RunRequested | events.ChangeRequested):
        into.remove(RequestRow, card.id)
        into.add(RequestRow(card.id, record.position, record.time, getattr(event, "kind", "run"), card.plan, card.host))
    elif card.status == "approved" or isinstance(event, events.RequestAnswered):
        asked = into.get(RequestRow, card.id)
        if asked and ends_request(event, asked.kind, asked.position):
            into.remove(RequestRow, card.id)
