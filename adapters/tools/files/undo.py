"""Preparing `undo`: the reverse of each step that is known to have happened."""

import os

from pydantic import Field

from ....engine.core.arguments import Arguments, Target, Text
from ....engine.core.decisions import require_undoable
from ....engine.core.errors import Refusal
from ....engine.core.wording import some
from ....engine.ports.tools import Context, Prepared
from ...changes.moved_items import Landed
from ...changes.undo import prepare_reversal
from ...config.settings import Settings
from ...system.files import is_direct
from ...system.survey import survey
from ..functions.preparing import Functions, prepare_undo_of_call
from .planning import Planner
from .preview import prepared


class UndoArgs(Arguments):
    card: Text = Field(description="The card to take back.")

    def targets(self) -> list[Target]:
        return [Target("card", self.card)]


def prepare_undo(args: UndoArgs, context: Context, settings: Settings, functions: Functions) -> Prepared:
    card = context.find_card(args.card)
    require_undoable(card)
    if "function" in card.proposal.work:
        return prepare_undo_of_call(functions, UndoArgs(card=card.id), card, context)
    if "steps" not in card.proposal.work:
        return prepare_reversal(UndoArgs(card=card.id), card, context, settings)
    planner = Planner(context, settings.trash)
    left_out: dict[str, list[str]] = {}
    for item in card.outcome.items if card.outcome else ():
        if item.status != "done":
            left_out.setdefault("not known to have moved", []).append(item.path)
        elif why := _reverse(Landed.model_validate(item.detail), planner, context):
            left_out.setdefault(why, []).append(item.path)
    notes = [f"{why}: {some(paths)}" for why, paths in left_out.items()]
    if not planner.planned:
        raise Refusal(
            "nothing_to_undo",
            f"Nothing of card {card.id} can be taken back ({'; '.join(notes) or 'it moved nothing'}).",
            f"Card {undo} has undone it: sayso show {undo}"
            if (undo := context.undo_of(card.id))
            else f"See what it did: sayso show {card.id}",
        )
    doing = {"restore": "restore from the Trash", "move": "move back", "trash": "move to the Trash again"}
    title = f"Undo {card.id}: {doing[planner.planned[0].step.kind]}"
    return prepared(UndoArgs(card=card.id), title, planner.planned, [f"Left out, {note}" for note in notes])


def _reverse(landed: Landed, planner: Planner, context: Context) -> str | None:
    """Plan the way back, or say why this item needs none or has none."""
    known_as = landed.source if landed.kind != "restore" else landed.location
    context.policy.check_change(known_as)
    can = landed.can if landed.kind == "trash" else None
    if not (can.holds(landed.location, landed.source) if can else os.path.lexists(landed.location)):
        if _matches(landed.source, landed, context):
            return "already back"
        return "no longer in the Trash" if can else "no longer where the card put it"
    if not can:
        context.policy.check_change(landed.location)
    if not _matches(landed.location, landed, context):
        raise Refusal(
            "file_changed",
            f"{landed.location} has changed since the card put it there.",
            "Restore it with your file manager." if can else "To move it as it is now, use: sayso plan move",
        )
    if landed.kind == "restore":
        planner.trash(landed.location, landed.made)
    elif os.path.lexists(landed.source):
        raise Refusal(
            "file_changed",
            f"Something else is now at {landed.source}, and Sayso never overwrites.",
            "Move that away, then undo again.",
        )
    elif can:
        planner.restore(landed.location, landed.source, can)
    else:
        planner.move(landed.location, landed.source, landed.made)
    return None


def _matches(path: str, landed: Landed, context: Context) -> bool:
    return os.path.lexists(path) and is_direct(path) and survey(path, context).mark == landed.mark
