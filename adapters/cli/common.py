"""What the commands share: the open store, and options that mean the same everywhere."""

import logging
from collections.abc import Generator, Iterable
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ...engine.api.observer import Observer
from ...engine.core.card_contents import Finding, Severity
from ...engine.core.errors import BadInput, Refusal, SaysoError
from ...engine.core.wording import counted
from ...engine.views.cards import CardView
from ..app.journal import open_observer
from ..config.filters import LAST_POSITION
from ..config.settings import Settings, load_settings
from .output import say, spinner

if TYPE_CHECKING:
    from ...engine.api.operator import Operator

# Errors exit with 1 to 3, so a script can tell an audit that found something from one that did not finish.
_FOUND_STATUS = 4
MOST_EXPIRED = 50  # The queue shows only this many of the cards that have expired, unless it is asked for all.


def settings_with_logging() -> Settings:
    if (settings := load_settings()).log_level:
        logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
        logging.getLogger("sayso").setLevel(settings.log_level.upper())
    return settings


@contextmanager
def operating() -> Generator["Operator"]:
    from ..app.wiring import open_operator

    try:
        with open_operator(settings_with_logging(), progress=spinner) as operator:
            yield operator
    finally:
        spinner.clear()


@contextmanager
def inspecting() -> Generator["Operator"]:
    """For a command that only reports, but needs the tools."""
    with operating() as operator:
        _warn_of_lost_events(operator)
        yield operator


@contextmanager
def observing() -> Generator[Observer]:
    """For a command that needs only the log. It loads no tool, and so starts sooner."""
    with open_observer(load_settings(), spinner) as observer:
        _warn_of_lost_events(observer)
        yield observer


def _warn_of_lost_events(observer: Observer) -> None:
    try:
        observer.check_head()
    except Refusal as refusal:
        say((f"Warning: this may be out of date. {refusal}", "bold red"), error=True)


def exit_if_severe(findings: Iterable[Finding], fail_on: Severity | None) -> None:
    if fail_on is None:
        return
    from ..reports.findings import at_least

    if severe := at_least(fail_on, findings):
        say((f"{counted(len(severe), 'finding')} at or above --fail-on {fail_on}.", "bold red"), error=True)
        raise typer.Exit(_FOUND_STATUS)


def _queued() -> list[CardView]:
    with suppress(SaysoError, OSError), open_observer(load_settings()) as observer:
        return observer.queue(MOST_EXPIRED)
    return []


def _complete_card(incomplete: str) -> list[str]:
    return [card.id for card in _queued() if card.id.startswith(incomplete)]


def complete_any(incomplete: str) -> list[str]:
    ids = dict.fromkeys(each for card in _queued() for each in (card.plan, card.id))
    return [each for each in ids if each.startswith(incomplete)]


FolderOption = Annotated[str | None, typer.Option(metavar="DIR", help="Lock the agent to this allowed folder.")]
FailOnOption = Annotated[
    Severity | None, typer.Option("--fail-on", help=f"Exit {_FOUND_STATUS} if a finding is at least this severe.")
]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
CardId = Annotated[
    str, typer.Argument(metavar="CARD", help="A card's id, or any unique prefix of it.", autocompletion=_complete_card)
]
AnyId = Annotated[
    str, typer.Argument(metavar="CARD|PLAN", help="An id, or any unique prefix of it.", autocompletion=complete_any)
]
Newest = Annotated[int, typer.Option("--limit", min=1, max=1_000_000, help="Show this many of the newest entries.")]
ReasonOption = Annotated[str | None, typer.Option("--reason", help="The reason, for whoever reviews the card.")]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option("--exclude", metavar="PATH", help="Leave this file or folder out. It can be repeated."),
]
ExcludeHunkOption = Annotated[
    list[str] | None,
    typer.Option(
        "--exclude-hunk", metavar="HUNK", help="Leave out this hunk, by its id in the diff. It can be repeated."
    ),
]
BranchOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Put the work on this new branch, and leave your checkout alone.")
]
MessageOption = Annotated[
    str, typer.Option(metavar="TEXT", help="With --branch: the message for what was not committed.", show_default=False)
]
IncludeOption = Annotated[
    list[str] | None,
    typer.Option("--include", metavar="PATH", help="Apply this too, such as a git hook or a path that you left out."),
]
Since = Annotated[str | None, typer.Option(metavar="TIME", help="From a date, a time or an age such as 2h.")]
Until = Annotated[str | None, typer.Option(metavar="TIME", help="Up to a time, an age or the start of a date.")]
Before = Annotated[int | None, typer.Option(metavar="POSITION", min=1, max=LAST_POSITION, help="Page back from here.")]


def more_choices(hunks: list[str] | None, branch: str | None, message: str) -> dict[str, Any]:
    if branch is not None and not branch.strip():
        raise BadInput("bad_argument", "The branch has no name.", "Give one, or leave --branch out.")
    return {name: each for name, each in {"exclude_hunk": hunks, "branch": branch, "message": message}.items() if each}
