"""Preparing a card again, and after it each card that builds on it."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core import decisions
from ..core.card import Card
from ..core.comparison import differences
from ..core.errors import BadInput, Refusal
from ..log.runtime import Workbench
from ..ports.tools import Layer, Reading
from ..propose.drafting import Draft, PlanUnderWay, Request, authors_with, draft, new_card_id, parse
from ..propose.stacking import dependants, layers, stack


def replace_card(bench: Workbench, card_id: str, changes: Mapping[str, Any], cause: str) -> Card:
    with bench.journal.read() as log:
        card = log.card(card_id)
        following = dependants(log, card)
        stacked = stack(log, card.plan) if bench.catalogue.action(card.proposal.action).sees_plan else []
    decisions.require(card, "superseded")
    leaving = {each.id for each in (card, *following)}
    staying = {each.proposal.order: layers([each]) for each in stacked if each.id not in leaving}

    def prepare_again(old: Card, changed: Mapping[str, Any]) -> Draft:
        earlier = [layer for order in sorted(staying) if order < old.proposal.order for layer in staying[order]]
        new = _prepare(bench, old, changed, earlier)
        staying[old.proposal.order] = new.layers
        return new

    drafts = {card.id: prepare_again(card, changes)}
    dropped: dict[str, str] = {}
    for old in following:
        try:
            drafts[old.id] = prepare_again(old, {})
        except (Refusal, BadInput) as error:
            dropped[old.id] = f"It built on card {card.id}, and failed without it: {error.message}"
    with bench.journal.write() as entry:
        # Decided again here: someone may have run or replaced them while we measured.
        entry.record(decisions.supersede(entry.card(card.id), drafts[card.id].card, cause))
        for old in dependants(entry, card):
            new, why = drafts.get(old.id), dropped.get(old.id, f"It built on card {card.id}, which was {cause}.")
            entry.record(decisions.supersede(old, new and new.card, f"base_{cause}", "" if new else why))
        under_way = PlanUnderWay(bench, entry, card.plan)
        successors = [
            under_way.add(new, **_inherited(bench, old, new, changes if old is card else {}))
            for old in (card, *following)
            if (new := drafts.get(old.id)) and entry.card(old.id).successor == new.card
        ]
        return successors[0]


def _prepare(bench: Workbench, card: Card, changes: Mapping[str, Any], earlier: Sequence[Layer]) -> Draft:
    decisions.require_original(card)
    old = card.proposal
    action, args, reason = parse(bench, Request(old.action, {**old.args, "reason": old.reason, **changes}))
    with bench.journal.read() as log:
        context = bench.context_in(log, earlier)._replace(card=new_card_id(log))
    new = draft(bench, action, args, reason, context)
    if isinstance(new, Reading):
        hint = f"If the card is not needed any more: sayso reject {card.id}"
        raise Refusal("no_change", f"That makes no card ({new.summary}).", hint)
    return new


def _inherited(bench: Workbench, card: Card, new: Draft, changes: Mapping[str, Any]) -> dict[str, Any]:
    old = card.proposal
    fields: dict[str, Any] = {"order": old.order, "supersedes": card.id, "during": old.during}
    if new.reason == old.reason:
        fields["reason_by"] = old.reason_by
    same_request = changes.keys() <= {"reason"} or new.prepared.args.as_json() == old.args
    if same_request:
        fields["proposed_by"] = old.proposed_by
    fields["authors"] = old.authors if same_request else authors_with(old.authors, bench)
    return fields | {"differences": tuple(differences(old.preview, new.prepared.preview, same_request=same_request))}
