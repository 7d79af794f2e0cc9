"""Folding a conversation's events into its turns."""

from collections.abc import Iterable
from typing import Any

from ..core import events
from ..core.errors import Failure
from ..core.redaction import redact_all
from ..views.cards import CardView
from ..views.turns import ERASED, Answer, Exchange, Plan, Said, Step, TurnRecord
from .card_views import view_card
from .view import LogView


def transcript(log: LogView, conversation: str, *, with_cards: bool = False) -> list[TurnRecord]:
    turns: dict[int, TurnRecord] = {}
    for event in log.conversation(conversation):
        # The body is what was said in the event, or None if that has been erased.
        body = redact_all(log.attachment(event, "request")) or log.attachment(event, "body")
        if isinstance(event, events.TurnStarted):
            turns[event.turn] = TurnRecord(conversation, event.turn, ERASED if body is None else body)
        elif isinstance(event, events.TurnPlanned | events.TurnFinished):
            _apply(turns[event.turn], event, body)
        elif isinstance(event, events.ModelReplied | events.ToolAnswered):
            _apply(turns[event.during.turn], event, body)
    for turn in turns.values() if with_cards else ():
        turn.cards = _with_successors(log, turn.card_ids)
    return list(turns.values())


def _apply(turn: TurnRecord, event: events.Event, body: Any) -> None:
    match event:
        case events.TurnPlanned():
            turn.plan, turn.plan_by_model = Plan.model_validate(body or {}), event.by_model
        case events.ModelReplied():
            said = Said.model_validate(body or {"text": ERASED})
            turn.steps.append(Step(said, event.problem, [Exchange(call) for call in said.calls]))
        case events.ToolAnswered():
            if event.proposed and event.proposed not in turn.card_ids:
                turn.card_ids.append(event.proposed)
            for exchange in turn.steps[-1].exchanges:
                if exchange.call.id == event.call:
                    exchange.answer = Answer.model_validate(body or {"payload": ERASED, "excerpt": ERASED})
                    exchange.code = event.code
        case events.TurnFinished():
            turn.outcome = event.outcome
            turn.error = Failure(event.code, *(body or (ERASED, ""))) if event.code else None
        case _:
            pass


def _with_successors(log: LogView, card_ids: Iterable[str]) -> list[CardView]:
    """Those cards as they stand now, each followed by what an edit or refresh made of it."""
    cards: dict[str, CardView] = {}
    for first in card_ids:
        following: str | None = first
        while following and following not in cards:
            cards[following] = card = view_card(log, following)
            following = card.superseded_by
    return list(cards.values())
