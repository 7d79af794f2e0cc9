"""`wrap`."""

import shlex
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from ....engine.api.operator import Operator
from ....engine.core.errors import SaysoError
from ...config.settings import load_settings
from ..card_view import show_cards, show_next_step
from ..common import JsonFlag, operating
from ..keys import at_terminal, choose
from ..output import finish, say
from .review import ReviewPass

if TYPE_CHECKING:
    from ...workspaces.wrapped_run import RunResult

_OUTPUT, _ERROR = 1, 2


def wrap(
    command: Annotated[list[str], typer.Argument(metavar="-- PROGRAM ARG…", help="Any program, such as claude.")],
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
    save: Annotated[bool, typer.Option("--save", help="Remember these options for this folder.")] = False,
    as_json: JsonFlag = False,
) -> None:
    from ...workspaces import wrapped_run
    from ...workspaces.environment.options import Wanted
    from ..briefing_view import show_briefing

    wanted = Wanted(
        command, folder or (), workspace, host or (), port or (), publish or (), read or (), env or (), save, budget
    )
    with operating() as operator:
        output = _ERROR if as_json else _OUTPUT
        ending = wrapped_run.wrap(operator, load_settings(), wanted, output, show_briefing, _may_allow)
        for note in ending.beside:
            say(str(note), margin="    ", error=True)
        wrapped, problem = ending.wrapped, None
        if ending.error or as_json:
            finish(as_json, wrapped, lambda: None, ending.error)
        elif not wrapped.cards:
            say((ending.note, "dim"), error=True)
        elif at_terminal():
            problem = _review(operator, ending, command[0])
        else:
            # Standard output is the program's, and may be on its way to another program.
            with redirect_stdout(sys.stderr):
                show_cards(wrapped.cards, operator.now())
                show_next_step(wrapped.cards)
    raise typer.Exit(problem.exit_status if problem else wrapped.exit_code)


def _review(operator: Operator, ending: "RunResult", program: str) -> SaysoError | None:
    say()
    workspace, review = ending.wrapped.workspace, ReviewPass(operator)
    review.go_through(ending.wrapped.cards)
    if operator.cards(ending.wrapped.cards[0].plan)[-1].status != "done":
        say(f"The work stays in workspace {workspace}.")
        say(f"To go on with it: sayso wrap --workspace {workspace} -- {shlex.quote(program)}", margin="    ")
        say(f"To drop it: sayso workspace discard {workspace}", margin="    ")
    return review.problem


def _may_allow(folder: str) -> bool:
    if not at_terminal():
        return False
    say(f"Sayso has not worked in {folder} yet. Agents could then read it, and would change it only by your cards.")
    return choose("Allow this folder?  y yes  n no", "yn") == "y"
