"""What the commands share: the open store, and options that mean the same everywhere."""

from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import Annotated

import typer

from ...engine.core.card import Card
from ...engine.core.errors import Refusal, SaysoError
from ..settings import load_settings
from ..wiring import Operator, open_operator
from .output import say, spinner


@contextmanager
def connected() -> Generator[Operator]:
    try:
        with open_operator(load_settings(), progress=spinner) as operator:
            yield operator
    finally:
        spinner.clear()


@contextmanager
def looking() -> Generator[Operator]:
    """For commands that write nothing. They still answer from a log that has lost events, but say so."""
    with connected() as operator:
        try:
            operator.bench.journal.check_head()
        except Refusal as refusal:
            say((f"Warning: this may be out of date. {refusal}", "bold red"), error=True)
        yield operator


def _queued() -> list[Card]:
    with suppress(SaysoError, OSError), open_operator(load_settings()) as operator:
        return operator.queries.queue()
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
