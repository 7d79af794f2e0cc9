"""Preparing a card again, and after it each card that builds on it."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from ..audit.retention import note_staged
from ..core import decisions
from ..core.card import Card
from ..core.card_contents import Difference
from ..core.comparison import differences
from ..core.errors import BadInput, Refusal
from ..core.next_step import suggest
from ..core.wording import some
from ..core.workspace import APPLY
from ..log.card_views import view_card
from ..log.code import change_between_cards
from ..log.journal import LogWriter
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.tools import Layer
from ..propose.drafting import Draft, PlanBuilder, authors_with, draft, new_card_id, parse
from ..propose.stacking import PlanReader, dependants, layers
from ..views.cards import CardView
from ..views.tools import Reading
from .outdated_needs import reopen_outdated


def replace_card(unit: UnitOfWork, card_id: str, changes: Mapping[str, Any], cause: str) -> list[CardView]:
    """Return the new card, followed by the cards that build on it."""
    with unit.read() as log:
        card = log.card(card_id)
    decisions.require_replaceable(card)

    def record(builder: PlanBuilder, new: Draft) -> CardView:
        fields = _inherited(unit.runtime, card, new, changes)
        if code := change_between_cards(builder.log, card.preview, new.prepared.preview):
            fields["differences"] += (Difference(message=code.strip()),)
        if card.status == "failed":
            fields["differences"] += (Difference(message=f"Card {card.id} failed, and may have acted in part."),)
        return builder.add(new, **fields)

    return replace_cards(unit, [card], partial(_prepare, unit, card, changes), record, cause)


def replace_cards(
    unit: UnitOfWork,
    cards: Sequence[Card],
    prepare: Callable[[Sequence[Layer]], Draft],
    record: Callable[[PlanBuilder, Draft], CardView],
    cause: str,
) -> list[CardView]:
    """Put one new card in the place of some cards of a plan, in one commit. `prepare` is given the layers below it."""
    first, name = cards[0], some([card.id for card in cards], most=3)
    with unit.read() as log:
        following, action = dependants(log, *cards), unit.catalogue.action_of(first)
        stacked = PlanReader(unit.catalogue).stack(log, first.plan) if action and action.sees_plan else []
    leaving = {each.id for each in (*cards, *following)}
    staying = {each.card.proposal.order: [each.layer] for each in stacked if each.card.id not in leaving}

    def in_place_of(old: Card, prepare: Callable[[Sequence[Layer]], Draft]) -> Draft:
        new = prepare([layer for order in sorted(staying) if order < old.proposal.order for layer in staying[order]])
        staying[old.proposal.order] = new.layers
        return new

    successor, drafts, dropped = in_place_of(first, prepare), dict[str, Draft](), dict[str, str]()
    for old in following:
        try:
            drafts[old.id] = in_place_of(old, partial(_prepare, unit, old, {}))
        except (Refusal, BadInput) as error:
            dropped[old.id] = f"It built on card {name}, and failed without it: {error.message}"
    with unit.write() as log:
        # The cards are checked again here, because someone may have run or replaced them while they were being
        # prepared.
        for card in cards:
            log.record(decisions.supersede(log.card(card.id), successor.card, cause))
        for old in dependants(log, *cards):
            new, why = drafts.get(old.id), dropped.get(old.id, f"It built on card {name}, which was {cause}.")
            log.record(decisions.supersede(old, new and new.card, f"base_{cause}", "" if new else why))
        made = record(builder := PlanBuilder(unit.runtime, log, first.plan), successor)
        for old in following:
            if (new := drafts.get(old.id)) and log.card(old.id).successor == new.card:
                builder.add(new, **_inherited(unit.runtime, old, new, {}))
        if cause != "refreshed" or made.action == APPLY:
            reopen_outdated(log)
        replacements = with_dependants(log, made)
    note_staged(unit.runtime, replacements)
    return replacements


def drop_dependants(log: LogWriter, card: Card, cause: str) -> list[Card]:
    """Supersede the cards that build on one that will never run, and return them."""
    for each in (dropped := dependants(log, card)):
        log.record(decisions.supersede(each, None, f"base_{cause}", f"It built on card {card.id}, which was {cause}."))
    return dropped


def with_dependants(log: LogView, card: CardView) -> list[CardView]:
    return [card, *(view_card(log, each.id) for each in dependants(log, log.card(card.id)))]


def _prepare(unit: UnitOfWork, card: Card, changes: Mapping[str, Any], earlier: Sequence[Layer]) -> Draft:
    decisions.require_original(card)
    old = card.proposal
    action = unit.catalogue.action_of(card) or unit.catalogue.action(old.action)
    with unit.read() as log:
        for step in (steps := [log.card(step, originals=True) for step in old.combines]):
            decisions.require_original(step)
        context = unit.context(log, layers(unit.catalogue, steps) or earlier, card)._replace(
            card=new_card_id(log), is_refresh=not changes
        )
    args, reason = parse(action, {**old.args, "reason": old.reason, **changes}, context.policy)
    new = draft(unit.runtime, action, args, reason, context)
    if isinstance(new, Reading):
        hint = suggest("If the card is not needed any more", "reject", card.id)
        raise Refusal("no_change", f"It was not made into a card ({new.summary}).", hint)
    return new


def _inherited(runtime: Runtime, card: Card, new: Draft, changes: Mapping[str, Any]) -> dict[str, Any]:
    old = card.proposal
    fields: dict[str, Any] = {"order": old.order, "supersedes": card.id, "during": old.during, "evidence": old.evidence}
    fields |= {"folder": old.folder, "combines": old.combines, "step_actions": old.step_actions, "needs": old.needs}
    fields |= {"at_least": old.requires} if old.combines else {}
    if new.reason == old.reason:
        fields["reason_by"] = old.reason_by
    same_request = changes.keys() <= {"reason"} or new.prepared.args.as_json() == old.args
    if same_request:
        fields["proposed_by"] = old.proposed_by
    fields["authors"] = old.authors if same_request else authors_with(old.authors, runtime)
    return fields | {"differences": tuple(differences(old.preview, new.prepared.preview, same_request=same_request))}
