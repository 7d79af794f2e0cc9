"""`wrap`."""

import os
import shlex
import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

import typer

from ....engine.api.operator import Operator
from ....engine.core.errors import SaysoError
from ....engine.core.redaction import redact
from ....engine.core.wording import some
from ...config.settings import load_settings
from ..card_view import show_cards, show_next_step
from ..common import JsonFlag, operating
from ..keys import at_terminal
from ..output import finish, say
from .review import ReviewPass

if TYPE_CHECKING:
    from ...workspaces.wrapped_run import Briefing, RunResult

_OUTPUT, _ERROR = 1, 2


def wrap(
    command: Annotated[list[str], typer.Argument(metavar="-- PROGRAM ARG…", help="Any program, such as claude.")],
    folder: Annotated[
        str | None, typer.Option(metavar="DIR", help="The allowed folder to copy. Default: the current one.")
    ] = None,
    workspace: Annotated[str | None, typer.Option(metavar="ID", help="Go on in this workspace.")] = None,
    host: Annotated[list[str] | None, typer.Option(metavar="NAME[:PORT]", help="Allow this host for this run.")] = None,
    port: Annotated[list[int] | None, typer.Option(help="Let it reach this loopback port of this machine.")] = None,
    publish: Annotated[list[int] | None, typer.Option(help="Show its web server on this port.")] = None,
    as_json: JsonFlag = False,
) -> None:
    from ...workspaces import wrapped_run
    from ...workspaces.environment.arrangement import Wanted

    wanted = Wanted(command, folder, workspace, host or (), port or (), publish or ())
    with operating() as operator:
        ending = wrapped_run.wrap(operator, load_settings(), wanted, _ERROR if as_json else _OUTPUT, _brief)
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


def _brief(briefing: "Briefing") -> None:
    arrangement, launch = briefing.arrangement, briefing.arrangement.launch
    models = [f"{each.address}{' (Sayso adds your key)' * bool(each.key)}" for each in arrangement.models.values()]
    reached = [*models, *map(str, briefing.hosts), *(f"port {port} of this machine" for port in launch.ports)]
    copy = "the copy that it left" if briefing.resumes else "a private copy"
    lines = {
        "Sees": f"{copy} of {briefing.folder}, less denied files, and a home of its own",
        "Reads": ", ".join(["the system's programs", *map(_short, briefing.shown)]),
        "Reaches": f"{', '.join(reached) or 'nothing yet'}. Any other host is a card for you",
        "Serves": ", ".join(f"http://127.0.0.1:{port}" for port in launch.published),
        "Flags": redact(shlex.join(arrangement.flags)),
    }
    say((f"{arrangement.name} in workspace {briefing.workspace}", "bold"), error=True)
    for label, text in lines.items():
        if text:
            say((f"{label:8}", "dim"), text, margin="    ", error=True)
    if briefing.has_repository_outside:
        warning = "! Git's repository is outside the copy, so git will not work in it. Name its folder with --folder."
        say((warning, "yellow"), margin="    ", error=True)
    if briefing.unapplied:
        warning = f"! It does not see the unapplied work in {some(briefing.unapplied)}. See: sayso workspace list"
        say((warning, "yellow"), margin="    ", error=True)
    sys.stderr.flush()


def _short(path: str) -> str:
    home = os.path.expanduser("~/")
    return f"~/{path.removeprefix(home)}" if path.startswith(home) else path
