"""What the commands share: the open store, and options that mean the same everywhere."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from ...engine.api.observer import Queries
from ...engine.core.card import Card
from ...engine.core.errors import Refusal, SaysoError
from ...engine.log.journal import Journal
from ..app.journal import open_journal, person
from ..config.settings import load_settings
from .output import say, spinner

if TYPE_CHECKING:
    from ..app.wiring import Operator


@contextmanager
def connected() -> Generator["Operator"]:
    from ..app.wiring import open_operator

    try:
        with open_operator(load_settings(), progress=spinner) as operator:
            yield operator
    finally:
        spinner.clear()


@contextmanager
def looking() -> Generator["Operator"]:
    """For commands that write nothing."""
    with connected() as operator:
        _warn_of_lost_events(operator.bench.journal)
        yield operator


@contextmanager
def viewing() -> Generator[tuple[Queries, Journal]]:
    """For those that need only the log, and so start sooner."""
    with open_journal(load_settings(), person()) as journal:
        _warn_of_lost_events(journal)
        yield Queries(journal), journal


def _warn_of_lost_events(journal: Journal) -> None:
    try:
        journal.check_head()
    except Refusal as refusal:
        say((f"Warning: this may be out of date. {refusal}", "bold red"), error=True)


def _queued() -> list[Card]:
    with suppress(SaysoError, OSError), open_journal(load_settings(), person()) as journal:
        return Queries(journal).queue()
    return []


def _complete_card(incomplete: str) -> list[str]:
    return [card.id for card in _queued() if card.id.startswith(incomplete)]


def complete_any(incomplete: str) -> list[str]:
    ids = dict.fromkeys(each for card in _queued() for each in (card.plan, card.id))
    return [each for each in ids if each.startswith(incomplete)]


JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
CardId = Annotated[
    str, typer.Argument(metavar="CARD", help="A card's id, or any unique start of it.", autocompletion=_complete_card)
]
AnyId = Annotated[
    str, typer.Argument(metavar="CARD|PLAN", help="An id, or any unique start of it.", autocompletion=complete_any)
]
Newest = Annotated[int, typer.Option("--limit", min=1, max=1_000_000, help="Show this many of the newest.")]
ReasonOption = Annotated[str | None, typer.Option("--reason", help="Why, for whoever reviews it.")]
