"""`wrap`."""

import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from ....engine.api.operator import Operator
from ....engine.core.errors import BadInput, Refusal, SaysoError
from ...config.settings import Settings, load_settings
from ..card_view import show_cards, show_next_step
from ..common import JsonFlag, operating
from ..keys import at_terminal, choose
from ..output import finish, say

if TYPE_CHECKING:
    from ...workspaces.wrapped_run import RunResult

_OUTPUT, _ERROR = 1, 2


def wrap(
    command: Annotated[
        list[str] | None, typer.Argument(metavar="-- PROGRAM ARG…", help="Any program, such as claude.")
    ] = None,
    folder: Annotated[
        list[str] | None,
        typer.Option(metavar="DIR", help="An allowed folder to copy. Default: the current repository."),
    ] = None,
    read: Annotated[list[str] | None, typer.Option(metavar="PATH", help="Let it read this file or folder too.")] = None,
    env: Annotated[list[str] | None, typer.Option(metavar="NAME[=VALUE]", help="Pass it this variable.")] = None,
    workspace: Annotated[str | None, typer.Option(metavar="ID", help="Go on in this workspace.")] = None,
    host: Annotated[list[str] | None, typer.Option(metavar="NAME[:PORT]", help="Allow this host for this run.")] = None,
    port: Annotated[list[int] | None, typer.Option(help="Let it reach this loopback port of this machine.")] = None,
    publish: Annotated[list[int] | None, typer.Option(help="Show its web server on this port.")] = None,
    budget: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="Ask before it spends more than this.")
    ] = None,
    check: Annotated[
        str | None, typer.Option(metavar="COMMAND", help="Run this on what each card would leave.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the last conversation, with your comments.")
    ] = False,
    save: Annotated[bool, typer.Option("--save", help="Remember these options for this folder.")] = False,
    as_json: JsonFlag = False,
) -> None:
    from ...workspaces import wrapped_run
    from ...workspaces.environment.options import Wanted
    from ..briefing_view import show_briefing

    if resume and (command or save):
        raise BadInput(
            "bad_usage", "--resume runs the same program as before, and saves nothing.", "Leave the rest out."
        )
    wanted = Wanted(
        command or (), folder or (), workspace, host or (), port or (), publish or (), read or (), env or ()
    )
    wanted = replace(wanted, save=save, budget=budget, check=check, resumes=resume)
    with operating() as operator:
        settings, is_attended = load_settings(), at_terminal() and not as_json
        own_screen = partial(_own_screen, operator, settings) if is_attended else None
        while True:
            output = _ERROR if as_json else _OUTPUT
            ending = wrapped_run.wrap(operator, settings, wanted, output, show_briefing, _may_allow, own_screen)
            for note in ending.beside:
                say(str(note), margin="    ", error=True)
            if ending.can_resume:
                say(f"To go on with this conversation, wrapped: {_resuming(operator, ending)}", error=True)
            goes_on, problem = _review(operator, ending) if is_attended else _report(operator, ending, as_json=as_json)
            if not goes_on:
                raise typer.Exit(problem.exit_status if problem else ending.wrapped.exit_code)
            wanted = Wanted((), workspace=ending.wrapped.workspace, resumes=True)


def _own_screen(operator: Operator, settings: Settings, workspace: str, program: str) -> bool:
    from ..own_screen import OwnScreen

    return OwnScreen(operator, settings, workspace, program).show()


def _resuming(operator: Operator, ending: "RunResult") -> str:
    if operator.workspaces.around_here() == [ending.wrapped.workspace]:
        return "sayso wrap --resume"
    return f"sayso wrap --resume --workspace {ending.wrapped.workspace}"


def _report(operator: Operator, ending: "RunResult", *, as_json: bool) -> tuple[bool, None]:
    if ending.error or as_json:
        finish(as_json, ending.wrapped, lambda: None, ending.error)
    elif not ending.wrapped.cards:
        say((ending.note, "dim"), error=True)
    else:
        # Standard output is the program's, and may be on its way to another program.
        with redirect_stdout(sys.stderr):
            show_cards(ending.wrapped.cards, operator.now())
            show_next_step(ending.wrapped.cards)
    return False, None


def _review(operator: Operator, ending: "RunResult") -> tuple[bool, SaysoError | None]:
    """Return whether the agent is to go on, and any problem with a run that the person asked for."""
    from ..reviewing import ReviewPass
    from ..settling import Settled, card_once_settled

    workspace, cards = ending.wrapped.workspace, ending.wrapped.cards
    if isinstance(refusal := ending.error, Refusal) and refusal.code == "conflict":
        if (settled := card_once_settled(operator, workspace, ending.program, refusal)) is Settled.BY_THE_AGENT:
            return True, None
        cards = [] if isinstance(settled, Settled) else [settled]
    if not cards:
        _report(operator, ending, as_json=False)
        (review := ReviewPass(operator)).offer_push(workspace)
        return False, review.problem
    say()
    (review := ReviewPass(operator)).go_through(cards)
    if operator.workspaces.reviews.is_sent_back(workspace):
        return True, None
    if not any(each.status == "done" for each in operator.cards(cards[0].plan)):
        say(f"The work stays in workspace {workspace}.")
        say(f"To go on with it: {_resuming(operator, ending)}", margin="    ")
        say(f"To drop it: sayso workspace discard {workspace}", margin="    ")
    return False, review.problem


def _may_allow(folder: str) -> bool:
    if not at_terminal():
        return False
    say(f"Sayso has not worked in {folder} yet. Agents could then read it, and would change it only by your cards.")
    return choose("Allow this folder?  y yes  n no", "yn") == "y"
