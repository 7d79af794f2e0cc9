"""Asking the process that has a card's action, or is on its host, to run it or prepare it again."""

import json
from collections.abc import Mapping
from typing import Any

from ..core import decisions, events, lossless
from ..core.arguments import check_text
from ..core.card import Card
from ..core.errors import BadInput, Refusal
from ..core.limits import MAX_BODY_BYTES
from ..core.next_step import suggest
from ..core.token import SECOND
from ..core.values import JsonObject
from ..log.card_views import view_card
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..views.cards import CardView

PATIENCE_SECONDS = 10


def request_run(unit: UnitOfWork, card_id: str, *, in_plan: bool) -> None:
    with unit.write() as log:
        card = log.card(card_id).at(log.now)
        if card.status != "approved":
            raise decisions.why_not(card)
        _require_known(unit, log, card)
        log.record(events.RunRequested(card=card_id, in_plan=in_plan))


def request_change(
    unit: UnitOfWork, card_id: str, kind: events.RequestKind, changes: Mapping[str, Any], *, waits: bool = True
) -> CardView:
    """Ask for an edit, a refresh or an undo, and return the new card once the other process has prepared it."""
    with unit.write() as log:
        card = log.card(card_id)
        if kind == "undo":
            decisions.require_undoable(card)
        else:
            decisions.require_replaceable(card)
        _require_known(unit, log, card)
        log.record(events.ChangeRequested(card=card_id, kind=kind, changes=as_plain_json(changes)))
        asked, began = log.reader.head().position, log.now.uptime
    delegate = unit.runtime.delegate_for(card)
    while True:
        with unit.read() as log:
            seen, card = log.reader.head().position, log.card(card_id)
            answer = card.answers.get(asked)
            if answer and answer.result:
                return view_card(log, answer.result)
        if answer:
            raise Refusal(answer.code or "failed", answer.message, answer.hint)
        # A later request takes the place of this one, which then gets no answer of its own.
        if card.successor and not (card.request and card.request.position == asked):
            raise decisions.why_not(card)
        if not waits or log.now.uptime - began > PATIENCE_SECONDS * SECOND:
            message = f"Only {delegate} can {kind} card {card_id}, and it has not answered yet."
            step = suggest(
                "The request stays open for five minutes. Start that program, then decide the new card", "queue"
            )
            raise Refusal("not_picked_up", message, step)
        unit.runtime.progress(f"Waiting for {delegate}")
        unit.journal.store.wait(seen, 0.5)


def as_plain_json(changes: Mapping[str, Any]) -> JsonObject:
    try:
        text = lossless.canonical(changes)
    except (TypeError, ValueError) as error:
        raise BadInput("bad_argument", f"The arguments are not JSON ({error}).", "Use plain values.") from error
    return json.loads(check_text("change", text, MAX_BODY_BYTES))


def _require_known(unit: UnitOfWork, log: LogView, card: Card) -> None:
    """Refuse someone whose key the card's host has not pinned. That host would refuse too, but only after a wait."""
    if log.policy(card).person(unit.journal.actor, unit.journal.reviewer_key) is None:
        raise decisions.untrusted(card, unit.journal.reviewer_key)
