"""Deciding and running cards, one command at a time."""

from typing import Annotated

import typer

from ....engine.log.runtime import is_plan
from ...reports.json_views import run_json
from ..card_view import show_run
from ..common import AnyId, CardId, JsonFlag, ReasonOption, connected
from ..editing import edit_in_editor, parse_assignments
from ..output import finish, print_error, say
from .viewing import report


def approve(
    card: CardId,
    confirm: Annotated[str | None, typer.Option(metavar="TARGET", help="The target, where a card asks for it.")] = None,
    note: Annotated[str, typer.Option(help="A note for the log and the proposer.", show_default=False)] = "",
    as_json: JsonFlag = False,
) -> None:
    """Approve exactly one card. Runs nothing."""
    with connected() as operator:
        approved = operator.review.approve(card, note=note, confirm=confirm)
        report(operator.bench.journal, [approved], as_json)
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
        report(operator.bench.journal, operator.review.reject_with_dependants(card, reason), as_json)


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
        report(operator.bench.journal, operator.queries.with_dependants(new), as_json)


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
        report(operator.bench.journal, cards, as_json, refusals[-1] if refusals else None)


def run(wanted: AnyId, as_json: JsonFlag = False) -> None:
    """Run a plan's approved cards in order, or one card."""
    with connected() as operator:
        ran = operator.executor.run(wanted)
        now = operator.bench.journal.now()
    finish(as_json, run_json(ran), lambda: show_run(ran, now), ran.error)


def undo(
    card: Annotated[str, typer.Argument(metavar="CARD", help="A card that has run.")],
    reason: ReasonOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Propose taking a card back. Short for: plan undo."""
    with connected() as operator:
        report(operator.bench.journal, [operator.review.undo(card, reason or "")], as_json)
