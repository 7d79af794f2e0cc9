"""Preparing the reverse of a change set, or of what an unrehearsed command was seen to change."""

import os
from collections.abc import Iterator, Sequence

from ...engine.core.arguments import Arguments
from ...engine.core.card import Card
from ...engine.core.card_contents import ItemStatus
from ...engine.core.errors import Refusal
from ...engine.core.next_step import suggest
from ...engine.core.path_policy import ancestors
from ...engine.core.wording import some
from ...engine.ports.tools import Context, Prepared
from ..config.settings import Settings
from ..system.files import is_direct
from .change_set import ChangeSet, partial_name
from .file_view import FileView
from .moved_items import MovedItem
from .nodes import Edit, Node, is_a, same
from .preview import preview_of, stage
from .snapshots.repository import SnapshotRepository


def prepare_change_back(
    settings: Settings, args: Arguments, card: Card, work: ChangeSet, context: Context
) -> Prepared[ChangeSet]:
    statuses: dict[str, ItemStatus] = {item.path: item.status for item in (card.outcome.items if card.outcome else ())}
    return prepare_reversal(settings, args, card, work.edits, statuses, context)


def prepare_reversal(
    settings: Settings,
    args: Arguments,
    card: Card,
    edits: Sequence[Edit],
    statuses: dict[str, ItemStatus],
    context: Context,
) -> Prepared[ChangeSet]:
    """`statuses` says, for the paths where that is known, whether the card got as far as changing them."""
    view, notes = FileView(context.earlier), dict[str, list[str]]()
    reversal = {edit.path: edit for edit in _reverse(card, edits, statuses, view, context, notes)}
    _spare_what_others_added(reversal, view, notes)
    for edit in list(reversal.values()):
        if edit.after and os.path.dirname(edit.path) not in reversal:
            reversal |= {made.path: made for made in view.missing_folders(edit.path) if made.path not in reversal}
    left_out = [f"{why}: {some(paths, most=5)}" for why, paths in notes.items()]
    if not reversal:
        message = f"Nothing of card {card.id} can be taken back ({'; '.join(left_out) or 'it changed no file'})."
        raise Refusal("nothing_to_undo", message, suggest("See what it did", "show", card.id))
    items = card.outcome.items if card.outcome else ()
    moved = (MovedItem.model_validate(item.detail) for item in items if item.detail.get("kind") == "trash")
    from_trash = tuple(each for each in moved if each.source in reversal)
    with SnapshotRepository(settings.snapshots).writing() as batch:
        for _, _, after in reversal.values():
            if after and after.kind == "file" and not batch.has(after.content):
                message = f"The snapshot of card {card.id} is not in {settings.snapshots}."
                raise Refusal("not_undoable", message, suggest("What it removed may still be in the Trash", "trash"))
        changes = stage(list(reversal.values()), batch, context, settings, from_trash=from_trash)
    preview = preview_of(f"Undo {card.id}: put the files back", changes, view, context, settings)
    warnings = (*preview.warnings, *(f"Left out, {note}" for note in left_out))
    return Prepared(args, preview.model_copy(update={"warnings": warnings}), changes)


def _reverse(
    card: Card,
    edits: Sequence[Edit],
    statuses: dict[str, ItemStatus],
    view: FileView,
    context: Context,
    notes: dict[str, list[str]],
) -> Iterator[Edit]:
    broke_off = card.status != "done"
    for edit in edits:
        context.policy.check_change(edit.path)
        now = view.node(edit.path)
        has_changed = not same(now, edit.after) and not (broke_off and _is_halfway(edit, now))
        if same(now, edit.before):
            notes.setdefault("already as it was", []).append(edit.path)
        elif has_changed and _was_left_alone(edit.path, statuses):
            notes.setdefault("as the card never changed it", []).append(edit.path)
        elif has_changed and (now or not is_direct(edit.path)):
            message = f"{edit.path} has changed since card {card.id} ran, and undoing would overwrite that."
            step = suggest("Undo the later change first, or move that away. To see what the card did", "diff", card.id)
            raise Refusal("file_changed", message, step)
        elif edit.before and edit.before.kind in ("socket", "device"):
            notes.setdefault("as a socket or device cannot be made again", []).append(edit.path)
        else:
            yield Edit(edit.path, now, edit.before)
    for folder in {os.path.dirname(edit.path) for edit in edits} if broke_off else ():
        if leftover := view.node(path := partial_name(folder, card.id)):
            yield Edit(path, leftover, None)


def _was_left_alone(path: str, statuses: dict[str, ItemStatus]) -> bool:
    """Whether the card stopped before changing this path.

    A path inside a removed folder goes by that folder's status.
    """
    nearest = next((statuses[place] for place in (path, *ancestors(path)) if place in statuses), None)
    return nearest in ("not_done", "failed")


def _is_halfway(edit: Edit, now: Node | None) -> bool:
    """Whether a card was interrupted at this path: after trashing it but before replacing it, or with a folder left
    writable.
    """
    if now is None:
        return edit.removes
    modes = [node.mode | 0o700 for node in (edit.before, edit.after) if node and node.kind == "folder"]
    return now.kind == "folder" and now.mode in modes


def _spare_what_others_added(reversal: dict[str, Edit], view: FileView, notes: dict[str, list[str]]) -> None:
    for path, edit in sorted(reversal.items(), reverse=True):
        if edit.removes and is_a(edit.before, "folder"):
            others = [name for name in view.names(path) if os.path.join(path, name) not in reversal]
            if others and edit.after:
                message = f"The folder {path} has gained {some(others, most=3)}, and undoing would replace it."
                raise Refusal("file_changed", message, "Move that away, then undo again.")
            if others:
                del reversal[path]
                notes.setdefault("as it holds other things too", []).append(path)
