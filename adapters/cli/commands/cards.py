"""Seeing, deciding and running cards, one command at a time."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ....engine.core.card import Card
from ....engine.core.errors import SaysoError
from ....engine.workbench import is_plan
from ...json_views import cards_json, plan_json, run_json
from ...wiring import Operator
from ..card_view import show_cards, show_next_step, show_run, styled
from ..common import AnyId, CardId, JsonFlag, Newest, connected, looking
from ..editing import edit_in_editor, parse_assignments
from ..output import finish, local_time, print_error, say, table
from .tools import ReasonOption


def _report(operator: Operator, cards: Sequence[Card], as_json: bool, error: SaysoError | None = None) -> None:
    now = operator.bench.journal.now()
    finish(as_json, cards_json(cards), lambda: (show_cards(cards, now), show_next_step(cards)), error)


def queue(as_json: JsonFlag = False) -> None:
    """List the cards that wait for a decision, a refresh or a run."""
    with looking() as operator:
        cards = operator.queries.queue()
        if not cards and not as_json:
            say("The queue is empty. To propose a change: sayso plan --help")
        _report(operator, cards, as_json)


def plans(newest: Newest = 20, as_json: JsonFlag = False) -> None:
    """List plans, newest last."""
    with looking() as operator:
        found = operator.queries.plans(newest + 1)
    more, found = len(found) > newest, found[-newest:]

    def show() -> None:
        if not found:
            return say("No plans yet. To propose a change: sayso plan --help")
        if more:
            say(("Earlier plans are not shown. To see them, raise --limit.", "dim"))
        rows = [
            [
                plan.row.id,
                local_time(plan.row.time),
                styled(plan.status),
                ", ".join(f"{count} {status}" for status, count in plan.counts.items()),
                plan.row.title,
            ]
            for plan in found
        ]
        return table(["plan", "created", "status", "cards", "title"], rows)

    finish(as_json, {"plans": [plan_json(plan) for plan in found], "more": more}, show)


def show(wanted: AnyId, as_json: JsonFlag = False) -> None:
    """Show a card, or every card of a plan."""
    with looking() as operator:
        _report(operator, operator.queries.cards(wanted), as_json)


def approve(
    card: CardId,
    confirm: Annotated[str | None, typer.Option(metavar="TARGET", help="The target, where a card asks for it.")] = None,
    note: Annotated[str, typer.Option(help="A note for the log and the proposer.", show_default=False)] = "",
    as_json: JsonFlag = False,
) -> None:
    """Approve exactly one card. Runs nothing."""
    with connected() as operator:
        approved = operator.review.approve(card, note=note, confirm=confirm)
        _report(operator, [approved], as_json)
    if not as_json and approved.status == "approved":
        say()
        say(f"Approved, not yet run. Next: sayso run {approved.plan}")


def reject(
    card: CardId,
    reason: Annotated[str, typer.Option(help="Why, for the log and the proposer.", show_default=False)] = "",
    as_json: JsonFlag = False,
) -> None:
    """Reject a card. It will never run."""
    with connected() as operator:
        dependants = operator.queries.with_dependants(operator.queries.card(card))[1:]
        rejected = operator.review.reject(card, reason=reason)
        _report(operator, [rejected, *(operator.queries.card(each.id) for each in dependants)], as_json)


def edit(
    card: CardId,
    assignments: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="NAME=VALUE", help="Replace an argument; repeat it for a list. Without it, $EDITOR opens."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Replace a card with a changed, undecided one."""
    with connected() as operator:
        old = operator.queries.card(card)
        new = (
            operator.review.edit(old.id, parse_assignments(assignments, old))
            if assignments
            else edit_in_editor(operator, old)
        )
        _report(operator, operator.queries.with_dependants(new), as_json)


def refresh(wanted: AnyId, as_json: JsonFlag = False) -> None:
    """Measure a card again, as a new undecided one. For a plan: its expired and refused cards."""
    with connected() as operator:
        found = operator.queries.resolve(wanted)
        cards, refusals = (
            operator.review.refresh_plan(found)
            if is_plan(found)
            else (operator.queries.with_dependants(operator.review.refresh(found)), [])
        )
        for refusal in () if as_json else refusals[:-1]:
            print_error(refusal)
        _report(operator, cards, as_json, refusals[-1] if refusals else None)


def run(wanted: AnyId, as_json: JsonFlag = False) -> None:
    """Run a plan's approved cards in order, or one card."""
    with connected() as operator:
        report = operator.executor.run(wanted)
        now = operator.bench.journal.now()
    finish(as_json, run_json(report), lambda: show_run(report, now), report.error)


def undo(
    card: Annotated[str, typer.Argument(metavar="CARD", help="A card that has run.")],
    reason: ReasonOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Propose taking a card back. Short for: plan undo."""
    with connected() as operator:
        _report(operator, [operator.review.undo(card, reason or "")], as_json)
