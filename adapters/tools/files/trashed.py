"""What Sayso put in the Trash, and whether it is still there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ....engine.api.observer import Queries
from ....engine.core.card import Card
from ...changes.moved_items import Landed

_ACTIONS = ("trash", "undo", "command")


@dataclass(frozen=True)
class Trashed:
    card: Card
    landed: Landed
    state: Literal["in_trash", "restored", "gone", "unknown"]


def recently_trashed(queries: Queries, cards: int) -> tuple[list[Trashed], bool]:
    """From the newest cards that could have trashed anything, and whether there are earlier ones."""
    found = queries.acted(_ACTIONS, cards + 1)
    return _trashed_items(found[-cards:]), len(found) > cards


def _trashed_items(cards: Sequence[Card]) -> list[Trashed]:
    """`cards` are oldest first, and so is the result."""
    found: list[Trashed] = []
    next_use: dict[str, str] = {}  # a place in the Trash, and what a later card did with it
    for card in reversed(cards):
        for item in reversed(card.outcome.items if card.outcome else ()):
            if item.status != "done" or not item.detail:
                continue
            landed = Landed.model_validate(item.detail)
            if landed.kind == "restore":
                next_use[landed.source] = "restore"
            elif landed.kind == "trash" and landed.can:
                if later := next_use.get(landed.location):
                    state = "restored" if later == "restore" else "gone"
                elif landed.can.holds(landed.location, landed.source):
                    state = "in_trash"
                else:
                    state = "unknown" if card.redacted else "gone"
                found.append(Trashed(card, landed, state))
                next_use[landed.location] = "trash"
    return found[::-1]
