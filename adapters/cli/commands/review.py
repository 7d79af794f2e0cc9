"""`review`."""

from typing import Annotated

import typer

from ....engine.core.errors import BadInput
from ..common import complete_any, operating
from ..keys import at_terminal
from ..output import say
from ..reviewing import CHOICES, ReviewPass


def review(
    plan: Annotated[
        str | None, typer.Argument(metavar="PLAN", help="Only this plan.", autocompletion=complete_any)
    ] = None,
) -> None:
    if not at_terminal():
        message = "review needs a terminal: piped keys would decide cards that nobody has seen."
        raise BadInput("no_terminal", message, "Use: sayso queue, then sayso approve CARD or sayso reject CARD")
    with operating() as operator:
        cards = operator.queue() if plan is None else operator.cards(plan)
        if not any(card.status in (*CHOICES, "approved") for card in cards):
            say("Nothing to review.")
            return
        review_pass = ReviewPass(operator)
        review_pass.go_through(cards)
    if review_pass.problem:
        raise typer.Exit(review_pass.problem.exit_status)
