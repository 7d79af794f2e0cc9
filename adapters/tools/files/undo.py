"""Preparing the undo of `trash` or `move`: the reverse of each step that is known to have happened."""

import os
from collections.abc import Sequence
from dataclasses import replace

from ....engine.core.arguments import UndoArguments
from ....engine.core.card import Card
from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import is_within
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ...changes.moved_items import MovedItem
from ...config.settings import Settings
from ...system.files import is_direct
from ...system.survey import survey
from .planning import Planner
from .preview import prepared
from .relocations import Relocations

_UNSURE = "not known to have moved"


class _PlaceTaken(Refusal):
    """Something else is where an item would go back to."""


def prepare_move_back(
    settings: Settings, args: UndoArguments, card: Card, work: Relocations, context: Context
) -> Prepared[Relocations]:
    return prepare_moves_back(settings, args, [card], card.id, context)


def prepare_moves_back(
    settings: Settings, args: UndoArguments, cards: Sequence[Card], name: str, context: Context
) -> Prepared[Relocations]:
    """`name` is the id of the one card, or of the plan that holds several."""
    planner = Planner(context, settings.trash, settings.keep)
    is_partial = False
    for item in (item for card in cards if card.outcome for item in card.outcome.items):
        ends = [str(path) for path in (item.path, item.detail.get("location", item.path))]
        if not any(map(args.covers, ends)) or any(is_within(end, each) for end in ends for each in args.left_out):
            continue
        try:
            why = (
                _reverse(MovedItem.model_validate(item.detail), planner, context) if item.status == "done" else _UNSURE
            )
        except Refusal as refusal:
            if refusal.code != "file_changed":
                raise
            why = "as its old place is taken" if isinstance(refusal, _PlaceTaken) else "as it has changed since"
            # An item in the Trash is known by its old path, and any other by where it is.
            planner.skip(item.path if item.detail.get("kind") == "trash" else ends[1], why, refusal)
            is_partial = True
        else:
            if why:
                planner.skip(item.path, why)
    if not planner.planned:
        planner.check_whole()
        notes = "; ".join(f"{why}: {some(paths)}" for why, paths in planner.skipped.items())
        raise Refusal(
            "nothing_to_undo",
            f"Nothing of {name} can be taken back ({notes or 'it moved nothing'}).",
            suggest(f"Card {undo} has undone it", "show", undo)
            if (undo := context.undo_of(cards[0].id))
            else suggest("See what it did", "show", name),
        )
    doing = {"restore": "restore from the Trash", "move": "move back", "trash": "move to the Trash again"}
    title = f"Undo {name}: {doing[planner.planned[0].step.kind]}"
    return replace(prepared(args, title, planner), is_partial=is_partial)


def _reverse(moved: MovedItem, planner: Planner, context: Context) -> str | None:
    """Plan the step that reverses one item's move, or return the reason why there is none."""
    known_as = moved.source if moved.kind != "restore" else moved.location
    # Whether a file may have that name depends on its contents, which the planner judges once it has found them.
    context.clearing([known_as]).policy.check_change(known_as)
    can = moved.can if moved.kind == "trash" else None
    if not (can.holds(moved.location, moved.source) if can else os.path.lexists(moved.location)):
        if _matches(moved.source, moved, context):
            return "already back"
        return "no longer in the Trash" if can else "no longer where the card put it"
    if not can:
        context.policy.check_change(moved.location)
    if not _matches(moved.location, moved, context):
        hint = "Restore it with your file manager." if can else suggest("To move it as it is now, use", "plan move")
        raise Refusal("file_changed", f"{moved.location} has changed since the card put it there.", hint)
    if moved.kind == "restore":
        planner.trash(moved.location, moved.made)
    elif os.path.lexists(moved.source):
        message = f"Something else is now at {moved.source}, and Sayso never overwrites."
        raise _PlaceTaken("file_changed", message, "Move that away, then undo again.")
    elif can:
        planner.restore(moved.location, moved.source, can)
    else:
        planner.move(moved.location, moved.source, moved.made)
    return None


def _matches(path: str, moved: MovedItem, context: Context) -> bool:
    return os.path.lexists(path) and is_direct(path) and survey(path, context).mark == moved.mark
