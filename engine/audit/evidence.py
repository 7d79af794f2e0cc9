"""The reads that an agent had made when it proposed a card."""

from ..core import events
from ..core.record import Record
from ..log.view import LogView
from ..views.cards import CardView, ReadView
from .entries import indexed_record


def with_evidence(log: LogView, card: CardView) -> CardView:
    reads = (_view_of(log, indexed_record(log, position), card) for position in card.cited)
    return card.model_copy(update={"evidence": tuple(filter(None, reads))}) if card.cited else card


def _view_of(log: LogView, record: Record, card: CardView) -> ReadView | None:
    event = log.checked(record)
    if not isinstance(event, events.ReadDone) or record.stream != card.conversation:
        return None
    return ReadView(
        position=record.position,
        time=record.time,
        tool=event.tool,
        args=event.args,
        summary=event.summary,
        result=log.attachment(event, "result"),
    )
