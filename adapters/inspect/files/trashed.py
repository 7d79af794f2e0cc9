"""What Sayso put in the Trash, and whether it is still there."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ....engine.core.card import Card
from .steps import Landed

ACTIONS = ("trash", "undo", "command")


@dataclass(frozen=True)
class Trashed:
    card: Card
    landed: Landed
    state: Literal["in_trash", "restored", "gone", "unknown"]


def trashed_items(cards: Sequence[Card]) -> list[Trashed]:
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
