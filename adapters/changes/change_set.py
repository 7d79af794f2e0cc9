"""The work of a card that changes files, and the checks that every such card passes."""

import os
from collections.abc import Iterable, Sequence

from ...engine.core.errors import BadInput, Refusal
from ...engine.core.limits import MAX_CHANGES_PER_CARD
from ...engine.core.wording import size
from ...engine.core.work import Work
from ..system.trash import TrashCan
from ..system.users import is_ours, is_root
from .moved_items import MovedItem
from .nodes import Edit, Node, is_a


class ChangeSet(Work):
    kind = "change_set"

    card: str
    shadow: str  # This is the path of the snapshot repository that holds the files' contents.
    edits: tuple[Edit, ...]  # The edits are sorted by path. A removed folder has an edit for everything in it.
    can: TrashCan | None = None  # If the change set removes anything, this is the Trash that will take it.
    from_trash: tuple[MovedItem, ...] = ()  # An undo takes these items back out of the Trash, if they are still there.
    command: str | None = None  # If the change set came from a rehearsal, this is the command.
    cwd: str | None = None
    # The command saw the results of these cards, so they must be unchanged when it is applied.
    expects: tuple[str, ...] = ()


def removed_whole(edits: Sequence[Edit]) -> list[Edit]:
    """The edits that send an item to the Trash. A removed folder is one item, whatever it holds."""
    removed = {edit.path for edit in edits if edit.removes}
    return [edit for edit in edits if edit.removes and os.path.dirname(edit.path) not in removed]


def by_folder(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    inside: dict[str, list[Edit]] = {}
    for edit in edits:
        inside.setdefault(os.path.dirname(edit.path), []).append(edit)
    return inside


def with_contents(top: Edit, inside: dict[str, list[Edit]]) -> list[Edit]:
    """An edit together with the edits for everything under it, each folder before its contents."""
    edits = [top]
    for edit in edits:
        edits += inside.get(edit.path, ())
    return edits


def bytes_of(nodes: Iterable[Node | None]) -> int:
    return sum(node.size for node in nodes if node)


def check_size(changes: int, kept_bytes: int, most_bytes: int) -> None:
    if changes > MAX_CHANGES_PER_CARD:
        raise Refusal("too_large", f"That changes over {MAX_CHANGES_PER_CARD:,} paths.", "Do it in parts.")
    if kept_bytes > most_bytes:
        message = f"Saving the files from before and after that change would take over {size(most_bytes)}."
        hint = "To remove or move large things, use trash or move. Otherwise raise snapshot_max_mb."
        raise Refusal("too_large", message, hint)


def check_can_apply(edit: Edit) -> None:
    path, before, after = edit
    parent, name = os.path.split(path)
    if len(os.fsencode(name)) > 255:
        raise BadInput("bad_argument", f"The name of {path} is over 255 bytes.", "Shorten it.")
    if is_root():
        return
    needed = 0o500 if is_a(after, "folder") else 0o400 if is_a(after, "file") else 0
    if after and after.mode & needed != needed:
        message = f"That leaves {path} unreadable to you, so Sayso could neither check it nor undo it."
        raise Refusal("unsupported", message, "Keep the owner's read permission on it.")
    changed = [parent, path] if before and (before.kind == "folder" or not edit.removes) else [parent]
    for place in filter(os.path.lexists, changed):
        if not is_ours(os.lstat(place)) and not os.access(place, os.W_OK):
            raise Refusal("permission_denied", f"You cannot change {place}.", "Check its owner and permissions.")


def partial_name(folder: str, card: str) -> str:
    """The temporary name under which a card builds a file before renaming it. An undo looks there after a crash."""
    return os.path.join(folder, f".sayso-partial-{card}")
