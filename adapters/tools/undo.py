"""The action `undo`. It hands the card to the handler of its work, which knows how to reverse that."""

import operator
from dataclasses import replace
from typing import Any

from pydantic import Field

from ...engine.core.arguments import Target, Text, UndoArguments
from ...engine.core.decisions import require_undoable
from ...engine.core.errors import BadInput
from ...engine.core.next_step import suggest
from ...engine.core.path_policy import is_within
from ...engine.ports.tools import Catalogue, Context, Prepared
from .arguments import PathList


class UndoArgs(UndoArguments):
    card: Text = Field(description="The card to take back.")
    paths: PathList = Field([], description="Only these.", exclude_if=operator.not_)

    def targets(self) -> list[Target]:
        return [Target("card", self.card)]

    def covers(self, path: str) -> bool:
        return not self.paths or any(is_within(path, each) for each in self.paths)

    @property
    def is_partial(self) -> bool:
        return bool(self.paths)


def prepare_undo(catalogue: Catalogue, args: UndoArgs, context: Context) -> Prepared[Any]:
    card = context.find_card(args.card)
    require_undoable(card)
    changes = (*card.preview.changes, *(card.outcome.changes if card.outcome else ()))
    for path in args.paths:
        if not any(is_within(change.path, path) for change in changes):
            raise BadInput("bad_argument", f"Card {card.id} did not change {path}.", suggest("See", "show", card.id))
    handler, work = catalogue.work_of(card)
    assert handler.prepare_undo, "a preview says `undoable` only if its work's handler can undo"
    prepared = handler.prepare_undo(args.model_copy(update={"card": card.id}), card, work, context)
    return prepared if args.is_partial else replace(prepared, undoes=(card.id,))
