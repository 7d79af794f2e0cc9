"""Deciding and running cards, one command at a time."""

import re
from typing import Annotated, Literal

import typer

from ....engine.api.operator import Operator
from ....engine.core.card_contents import Comment
from ....engine.core.errors import BadInput
from ....engine.core.ids import is_plan
from ....engine.core.next_step import suggest
from ....engine.core.workspace import AWAITED
from ....engine.views.cards import Attempted
from ..card_view import show_run
from ..common import (
    AnyId,
    BranchOption,
    CardId,
    ExcludeHunkOption,
    ExcludeOption,
    IncludeOption,
    JsonFlag,
    MessageOption,
    ReasonOption,
    complete_any,
    more_choices,
    operating,
)
from ..editing import edit_in_editor, parse_assignments
from ..output import finish, print_error, say
from .viewing import report


def combine(
    plan: Annotated[str, typer.Argument(metavar="PLAN", autocompletion=complete_any)],
    exclude: ExcludeOption = None,
    include: IncludeOption = None,
    exclude_hunk: ExcludeHunkOption = None,
    branch: BranchOption = None,
    message: MessageOption = "",
    as_json: JsonFlag = False,
) -> None:
    with operating() as operator:
        report(
            operator,
            operator.combine(plan, exclude or (), include or (), **more_choices(exclude_hunk, branch, message)),
            as_json,
        )


def approve(
    card: CardId,
    confirm: Annotated[
        str | None, typer.Option(metavar="TARGET", help="The target, for a card that asks you to type it.")
    ] = None,
    note: Annotated[str, typer.Option(help="A note for the log and the proposer.", show_default=False)] = "",
    refreshing: Annotated[
        bool, typer.Option("--refresh", help="Prepare it again, and approve the new card only if nothing differs.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    with operating() as operator:
        if refreshing:
            attempted = operator.approve_refreshed(card, note=note, confirm=confirm)
            approved = attempted.cards[0]
            report(operator, attempted.cards, as_json, attempted.error)
        else:
            report(operator, [approved := operator.approve(card, note=note, confirm=confirm)], as_json)
    if (
        not as_json
        and approved.status == "approved"
        and not approved.lost_need
        and (approved.owner or approved.action not in AWAITED)
    ):
        say()
        say(f"Approved, not yet run. Next: sayso run {approved.plan}")


def reject(
    card: CardId,
    reason: Annotated[str, typer.Option(help="The reason, for the log and the proposer.", show_default=False)] = "",
    comments: Annotated[
        list[str] | None,
        typer.Option("--comment", metavar="PATH:LINE=TEXT", help="A comment on a line. It can be repeated."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    with operating() as operator:
        rejected = operator.reject(card, reason=reason, comments=[*map(_comment, comments or ())])
        report(operator, rejected, as_json)
    if rejected[0].workspace and not as_json:
        say(f"To have the agent go on, with your words: sayso wrap --resume --workspace {rejected[0].workspace}")


def _comment(written: str) -> Comment:
    if not (found := re.fullmatch(r"(?s)(.+?):0*([1-9][0-9]{0,8}) ?=(.*)", written)):
        raise BadInput("bad_argument", f"--comment {written!r:.200} names no line.", "Write it like src/a.py:12=TEXT.")
    return Comment(path=found[1], line=int(found[2]), text=found[3].strip())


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
    with operating() as operator:
        old = operator.card(card)
        new = (
            operator.edit(old.id, parse_assignments(assignments, old)) if assignments else edit_in_editor(operator, old)
        )
        report(operator, new, as_json)


def refresh(wanted: AnyId, as_json: JsonFlag = False) -> None:
    with operating() as operator:
        if not is_plan(found := operator.whole_id(wanted)):
            return report(operator, operator.refresh(found), as_json)
        return _report_attempt(operator, operator.refresh_plan(found), as_json)


def _report_attempt(operator: Operator, attempted: Attempted, as_json: bool) -> None:
    for problem in attempted.problems.values():
        if not as_json and problem is not attempted.error:
            print_error(problem)
    report(operator, attempted.cards, as_json, attempted.error)


def run(
    wanted: AnyId,
    keep_going: Annotated[bool, typer.Option("--keep-going", help="Go on past a card that does not end done.")] = False,
    as_json: JsonFlag = False,
) -> None:
    with operating() as operator:
        ran = operator.run(wanted, keep_going=keep_going)
        now = operator.now()
        applied = (card for card in ran.cards if card.id in ran.ran and card.status == "done")
        wishes = [
            wish
            for card in applied
            if card.workspace and (wish := operator.workspaces.wished_push(card.workspace, card))
        ]

    def show() -> None:
        show_run(ran, now)
        for wish in wishes:
            options = (
                word for name, each in wish.items() if each for word in (f"--{name}", each) if isinstance(word, str)
            )
            say(str(suggest("The agent asked to push. For that card", "plan push", *options)))

    finish(as_json, ran, show, ran.error)


def resolve(
    card: CardId,
    status: Annotated[Literal["done", "failed"], typer.Option("--as", help="Whether it had its effect.")],
    note: Annotated[str, typer.Option(help="How you know, for the log.")],
    as_json: JsonFlag = False,
) -> None:
    with operating() as operator:
        report(operator, [operator.resolve(card, status, note)], as_json)


def undo(
    card: Annotated[str, typer.Argument(metavar="CARD|PLAN", help="A card that has run, or a whole plan.")],
    paths: Annotated[
        list[str] | None, typer.Option("--path", metavar="PATH", help="Only this file or folder of the card.")
    ] = None,
    exclude: ExcludeOption = None,
    reason: ReasonOption = None,
    as_json: JsonFlag = False,
) -> None:
    with operating() as operator:
        if not is_plan(found := operator.whole_id(card)):
            return report(operator, [operator.undo(found, reason or "", paths or (), exclude or ())], as_json)
        if paths or exclude:
            raise BadInput(
                "bad_usage", "--path and --exclude go with one card.", suggest("For the plan's cards", "show", found)
            )
        return _report_attempt(operator, operator.undo_plan(found, reason or ""), as_json)
