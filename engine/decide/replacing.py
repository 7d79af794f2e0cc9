"""Preparing a card again, and after it each card that builds on it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core import decisions
from ..core.arguments import Request
from ..core.card import Card
from ..core.comparison import differences
from ..core.errors import BadInput, Refusal
from ..core.next_step import suggest
from ..log.card_views import view_card
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.tools import Layer
from ..propose.drafting import Draft, PlanBuilder, authors_with, draft, new_card_id, parse
from ..propose.stacking import dependants, layers, stack
from ..views.cards import CardView
from ..views.tools import Reading


def replace_card(unit: UnitOfWork, card_id: str, changes: Mapping[str, Any], cause: str) -> list[CardView]:
    """Return the new card, followed by the cards that build on it."""
    with unit.read() as log:
        card = log.card(card_id)
        following = dependants(log, card)
        stacked = stack(log, card.plan) if unit.catalogue.action(card.proposal.action).sees_plan else []
    decisions.require(card, "superseded")
    leaving = {each.id for each in (card, *following)}
    staying = {each.proposal.order: layers(unit.catalogue, [each]) for each in stacked if each.id not in leaving}

    def prepare_again(old: Card, changed: Mapping[str, Any]) -> Draft:
        earlier = [layer for order in sorted(staying) if order < old.proposal.order for layer in staying[order]]
        new = _prepare(unit, old, changed, earlier)
        staying[old.proposal.order] = new.layers
        return new

    drafts = {card.id: prepare_again(card, changes)}
    dropped: dict[str, str] = {}
    for old in following:
        try:
            drafts[old.id] = prepare_again(old, {})
        except (Refusal, BadInput) as error:
            dropped[old.id] = f"It built on card {card.id}, and failed without it: {error.message}"
    with unit.write() as log:
        # The cards are checked again here, because someone may have run or replaced them while they were being
        # prepared.
        log.record(decisions.supersede(log.card(card.id), drafts[card.id].card, cause))
        for old in dependants(log, card):
            new, why = drafts.get(old.id), dropped.get(old.id, f"It built on card {card.id}, which was {cause}.")
            log.record(decisions.supersede(old, new and new.card, f"base_{cause}", "" if new else why))
        builder = PlanBuilder(unit.runtime, log, card.plan)
        successors = [
            builder.add(new, **_inherited(unit.runtime, old, new, changes if old is card else {}))
            for old in (card, *following)
            if (new := drafts.get(old.id)) and log.card(old.id).successor == new.card
        ]
        return with_dependants(log, successors[0])


def with_dependants(log: LogView, card: CardView) -> list[CardView]:
    return [card, *(view_card(log, each.id) for each in dependants(log, log.card(card.id)))]


def _prepare(unit: UnitOfWork, card: Card, changes: Mapping[str, Any], earlier: Sequence[Layer]) -> Draft:
    decisions.require_original(card)
    old = card.proposal
    action, args, reason = parse(unit.runtime, Request(old.action, {**old.args, "reason": old.reason, **changes}))
    with unit.read() as log:
        context = unit.context(log, earlier)._replace(card=new_card_id(log))
    new = draft(unit.runtime, action, args, reason, context)
    if isinstance(new, Reading):
        hint = suggest("If the card is not needed any more", "reject", card.id)
        raise Refusal("no_change", f"It was not made into a card ({new.summary}).", hint)
    return new


def _inherited(runtime: Runtime, card: Card, new: Draft, changes: Mapping[str, Any]) -> dict[str, Any]:
    old = card.proposal
    fields: dict[str, Any] = {"order": old.order, "supersedes": card.id, "during": old.during}
    if new.reason == old.reason:
        fields["reason_by"] = old.reason_by
    same_request = changes.keys() <= {"reason"} or new.prepared.args.as_json() == old.args
    if same_request:
        fields["proposed_by"] = old.proposed_by
    fields["authors"] = old.authors if same_request else authors_with(old.authors, runtime)
    return fields | {"differences": tuple(differences(old.preview, new.prepared.preview, same_request=same_request))}
