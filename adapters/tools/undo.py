"""The action `undo`. It hands the card to the handler of its work, which knows how to reverse that."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from ...engine.core.arguments import Target, Text, UndoArguments
from ...engine.core.card import Card
from ...engine.core.comparison import Footprint
from ...engine.core.decisions import require_undoable
from ...engine.core.errors import BadInput, Refusal
from ...engine.core.next_step import suggest
from ...engine.core.path_policy import is_within
from ...engine.ports.tools import Catalogue, Context, Prepared
from ..config.settings import Settings
from .arguments import PathList
from .files.relocations import Relocations
from .files.undo import prepare_moves_back


class UndoArgs(UndoArguments):
    card: Text = Field(description="The card to take back, or its plan.")
    paths: PathList = Field([], description="Only these.", exclude_if=operator.not_)
    exclude: PathList = Field([], description="Not these.", exclude_if=operator.not_)

    def targets(self) -> list[Target]:
        return [Target("card", self.card)]

    @property
    def only(self) -> Sequence[str]:
        return self.paths

    @property
    def left_out(self) -> Sequence[str]:
        return self.exclude


def prepare_undo(settings: Settings, catalogue: Catalogue, args: UndoArgs, context: Context) -> Prepared[Any]:
    if (in_plan := context.done_in(args.card)) is not None and not in_plan:
        raise Refusal(
            "nothing_to_undo", f"Plan {args.card} has nothing to take back.", suggest("See", "show", args.card)
        )
    card, *others = map(context.find_card, in_plan or [args.card])
    if others:
        return _prepare_for_plan(settings, catalogue, args, [card, *others], context)
    require_undoable(card)
    changes = (*card.preview.changes, *(card.outcome.changes if card.outcome else ()))
    places = [*(change.path for change in changes), *(ref.repository for ref in card.preview.git)]
    whole = [change.path for change in changes if change.ignored]
    for path in (*args.paths, *(each for each in args.exclude if not card.preview.stacks)):
        if not any(is_within(place, path) for place in places) and not any(is_within(path, each) for each in whole):
            raise BadInput("bad_argument", f"Card {card.id} did not change {path}.", suggest("See", "show", card.id))
    handler, work = catalogue.work_of(card)
    assert handler.prepare_undo, "a preview says `undoable` only if its work's handler can undo"
    prepared = handler.prepare_undo(args.model_copy(update={"card": card.id}), card, work, context)
    return prepared if args.is_partial or prepared.is_partial else replace(prepared, undoes=(card.id,))


def _prepare_for_plan(
    settings: Settings, catalogue: Catalogue, args: UndoArgs, cards: Sequence[Card], context: Context
) -> Prepared[Relocations]:
    """One card can take back several only if they all moved or trashed things, and none moved what another had."""
    for card in cards:
        require_undoable(card)
    moved = Footprint()
    for card in cards:
        paths = [change.path for change in card.preview.changes]
        if args.is_partial or catalogue.work_of(card)[0].work is not Relocations or any(map(moved.owner_of, paths)):
            hint = f"Undo its cards in this order: {', '.join(each.id for each in cards)}."
            raise Refusal("unsupported", f"One card cannot take back all of plan {args.card}.", hint)
        moved.add(card.id, paths)
    prepared = prepare_moves_back(settings, args, cards, args.card, context)
    return prepared if prepared.is_partial else replace(prepared, undoes=tuple(card.id for card in cards))
