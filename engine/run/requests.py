"""Asking for what only another process can do: the one that has a card's action, or runs on its host."""

import json
from collections.abc import Mapping
from typing import Any

from ..core import decisions, events, lossless
from ..core.arguments import check_text
from ..core.card import Card
from ..core.errors import BadInput, Refusal
from ..core.limits import MAX_BODY_BYTES
from ..core.token import SECOND
from ..core.values import JsonObject
from ..log.runtime import Workbench
from ..log.view import LogView

PATIENCE_SECONDS = 10


def request_run(bench: Workbench, card_id: str) -> None:
    with bench.journal.write() as entry:
        card = entry.current(card_id)
        if card.status != "approved":
            raise decisions.why_not(card)
        _require_known(bench, entry, card)
        entry.record(events.RunRequested(card=card_id))


def request_change(
    bench: Workbench, card_id: str, kind: events.ChangeKind, changes: Mapping[str, Any], *, waits: bool = True
) -> Card:
    """Returns the new card, once that process has prepared it."""
    journal = bench.journal
    with journal.write() as entry:
        card = entry.card(card_id)
        if kind == "undo":
            decisions.require_undoable(card)
        else:
            decisions.require(card, "superseded")
        _require_known(bench, entry, card)
        entry.record(events.ChangeRequested(card=card_id, kind=kind, changes=_as_json(changes)))
        asked, began = entry.reader.head().position, entry.now.uptime
    handler = bench.handler_of(card)
    while True:
        with journal.read() as log:
            seen, answer = log.reader.head().position, log.card(card_id).answers.get(asked)
            if answer and answer.result:
                return log.current(answer.result)
        if answer:
            raise Refusal(answer.code or "failed", answer.message, answer.hint)
        if not waits or log.now.uptime - began > PATIENCE_SECONDS * SECOND:
            raise Refusal(
                "not_picked_up",
                f"Only {handler} can {kind} card {card_id}, and it has not answered yet.",
                "The request stands for five minutes. Start that, then see: sayso queue",
            )
        bench.progress(f"Waiting for {handler}")
        journal.store.wait(seen, 0.5)


def _as_json(changes: Mapping[str, Any]) -> JsonObject:
    try:
        text = lossless.canonical(changes)
    except (TypeError, ValueError) as error:
        raise BadInput("bad_argument", f"The changes are not JSON ({error}).", "Use plain values.") from error
    return json.loads(check_text("change", text, MAX_BODY_BYTES))


def _require_known(bench: Workbench, log: LogView, card: Card) -> None:
    """Its host checks this too. Here it saves a wait for the refusal."""
    if log.policy(card).person(bench.journal.actor, bench.journal.reviewer_key) is None:
        raise decisions.untrusted(card, bench.journal.reviewer_key)
