"""The action `undo`. It hands the card to the handler of its work, which knows how to reverse that."""

from typing import Any

from pydantic import Field

from ...engine.core.arguments import Arguments, Target, Text
from ...engine.core.decisions import require_undoable
from ...engine.ports.tools import Catalogue, Context, Prepared


class UndoArgs(Arguments):
    card: Text = Field(description="The card to take back.")

    def targets(self) -> list[Target]:
        return [Target("card", self.card)]


def prepare_undo(catalogue: Catalogue, args: UndoArgs, context: Context) -> Prepared[Any]:
    card = context.find_card(args.card)
    require_undoable(card)
    handler, work = catalogue.work_of(card)
    assert handler.prepare_undo, "a preview says `undoable` only if its work's handler can undo"
    return handler.prepare_undo(UndoArgs(card=card.id), card, work, context)
