"""Making one card of a plan's change sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from ..core import events
from ..core.card import REPLACEABLE, Card
from ..core.card_lines import Note
from ..core.errors import Refusal
from ..core.host_policy import strictest
from ..core.limits import MAX_TEXT_CHARACTERS
from ..core.next_step import suggest
from ..core.path_policy import is_within
from ..core.shrinking import shortened
from ..core.values import JsonObject
from ..core.wording import some
from ..core.workspace import APPLY
from ..log.unit_of_work import UnitOfWork
from ..propose.drafting import Draft, PlanBuilder, authors_with, draft, new_card_id, parse
from ..propose.stacking import PlanReader
from ..run.expiry import caught_up
from ..views.cards import CardView
from . import review
from .outdated_needs import needs_of_all
from .replacing import replace_cards

_MOST_READS = 100


def combine(unit: UnitOfWork, prefix: str, choice: Mapping[str, Any]) -> list[CardView]:
    """Return one card of the plan's net change, followed by the other cards that built on its steps."""
    with caught_up(unit, unit.read) as log:
        stacked = PlanReader(unit.catalogue).stack(log, plan := log.plan_id(prefix), REPLACEABLE)
        steps = [step.card for step in stacked]
        context = unit.context(log, [step.layer for step in stacked])._replace(card=new_card_id(log))
        needs = needs_of_all(log, steps)
        # It takes its first step's place, unless it needs a card that comes later.
        order = max(
            (card.proposal.order for card in (*steps[:1], *map(log.card, needs)) if card.plan == plan), default=0
        )
        between = [card.id for card in log.plan(plan) if steps and _comes_between(card, order, steps[-1])]
    if not steps:
        message = f"Plan {plan} has no edit or rehearsed command that is waiting on this host."
        raise Refusal("nothing_to_combine", message, suggest("See", "show", plan))
    is_chosen = any(choice.values())
    is_a_workspaces = unit.catalogue.action_of(steps[0]) is unit.catalogue.for_people.get(APPLY)
    if len(steps) == 1 and (is_a_workspaces or (steps[0].proposal.combines and is_chosen)):
        # Such a card is a net change already, and is made again from all that it was made of.
        args, _ = parse(unit.catalogue.combiner.action, choice)
        return review.prepare_again(unit, steps[0].id, "edit", _added_to(steps[0].proposal.args, args.as_json()))

    def prepare(_: object) -> Draft:
        action = unit.catalogue.combiner.action
        args, reason = parse(action, {**choice, "reason": _reasons(steps)})
        new = draft(unit.runtime, action, args, reason, context)
        assert isinstance(new, Draft)
        return _warning_of(between, new)

    def record(builder: PlanBuilder, new: Draft) -> CardView:
        return builder.add(new, order=order, needs=needs, **_inherited(unit, steps, is_edited=is_chosen))

    try:
        return replace_cards(unit, steps, prepare, record, "combined")
    except Refusal as refusal:
        # An agent may be waiting on any of the steps, so each of them is given the news of a conflict.
        with unit.write() as log:
            for step in steps if refusal.code == "conflict" else steps[-1:]:
                log.record(
                    events.DecisionRefused(card=step.id, decision="combine", code=refusal.code, message=refusal.message)
                )
        raise


def _added_to(earlier: JsonObject, later: JsonObject) -> dict[str, Any]:
    """Two choices as one. Where they disagree about a path, the later one holds."""

    def paths(name: str, opposite: str) -> list[str]:
        old, new, overruled = (
            cast("list[str]", each) for each in (earlier.get(name, []), later.get(name, []), later.get(opposite, []))
        )
        return [*dict.fromkeys([*(path for path in old if not any(is_within(path, each) for each in overruled)), *new])]

    hunks = (each for choice in (earlier, later) for each in cast("list[str]", choice.get("exclude_hunk", [])))
    lists = {"exclude": paths("exclude", "include"), "include": paths("include", "exclude"), "exclude_hunk": [*hunks]}
    return {**later, **lists}


def _comes_between(card: Card, order: int, last_step: Card) -> bool:
    is_between = order < card.proposal.order < last_step.proposal.order
    return is_between and not card.preview.stacks and card.status in REPLACEABLE


def _warning_of(between: Sequence[str], new: Draft) -> Draft:
    if not between:
        return new
    warning = f"Proposed between these steps, and now to be run after them all: card {some(between)}"
    preview = new.prepared.preview.showing(cautions=[Note(text=warning)])
    return replace(new, prepared=replace(new.prepared, preview=preview))


def _reasons(steps: Sequence[Card]) -> str:
    """The steps' reasons as one, provided that they are all the same proposer's words."""
    given = [step.proposal for step in steps if step.proposal.reason]
    reasons = dict.fromkeys(each.reason for each in given) if len({each.reason_by for each in given}) == 1 else ()
    return shortened(" · ".join(reasons), MAX_TEXT_CHARACTERS // 2)


def _inherited(unit: UnitOfWork, steps: Sequence[Card], *, is_edited: bool) -> dict[str, Any]:
    """A combined card takes its steps' authors and their strictest requirement, and none of their approvals."""
    old = [step.proposal for step in steps]
    authors = tuple(dict.fromkeys(author for each in old for author in each.authors))
    return {
        "supersedes": old[-1].card,
        "during": old[-1].during,
        "evidence": tuple(sorted({position for each in old for position in each.evidence})[-_MOST_READS:]),
        "combines": tuple(each.card for each in old),
        "step_actions": tuple(dict.fromkeys(name for each in old for name in (each.action, *each.step_actions))),
        "at_least": strictest(each.requires for each in old),
        "authors": authors_with(authors, unit.runtime) if is_edited else authors,
        "proposed_by": old[0].proposed_by if len({each.proposed_by for each in old}) == 1 else unit.journal.actor,
        "reason_by": next((each.reason_by for each in old if each.reason), "") if _reasons(steps) else "",
    }
