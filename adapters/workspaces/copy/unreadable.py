"""What to say of the places that a program has closed in its copy. Nobody can tell what it has changed in those."""

import stat
from collections.abc import Iterator, Sequence

from ....engine.core.errors import Refusal
from ....engine.core.next_step import NextStep, suggest
from ....engine.core.wording import some
from ...changes.change_set import ChangeSet
from ...changes.left_out import LeftOut, Reason
from ...changes.nodes import Edit, Node, is_a
from ...changes.rebuildable import is_in_a_cache
from ...changes.renames import find_renames
from ...system.files import kind_of
from .work import CopyWork


def to_open(work: CopyWork, advice: str = "To make that readable") -> NextStep:
    places = [*work.unreadable.outermost()][:10]
    return suggest(advice, "wrap", "--workspace", work.workspace.id, "--", "chmod", "-R", "u+rwX", *places)


def cannot_read(work: CopyWork) -> Refusal:
    message = (
        f"In workspace {work.workspace.id}, the program has made {some([*work.unreadable.outermost()])} unreadable."
    )
    return Refusal("unreadable", message, to_open(work))


def as_edits(work: CopyWork) -> Iterator[Edit]:
    """For a diff, which can show only that each of these places is there, and its mode."""
    for path in work.unreadable.outermost():
        if status := work.copy_tree.status(path):
            kind, mode = kind_of(status.st_mode), stat.S_IMODE(status.st_mode)
            after = Node("file", mode, f"unreadable:{path}", status.st_size) if kind == "file" else Node("folder", mode)
            yield Edit(path, work.base_tree.node(path), after)


def check_none_moved_there(work: CopyWork, edits: Sequence[Edit], card: ChangeSet, exclude: Sequence[str]) -> None:
    """A file that was moved to such a place looks deleted, and its card would leave the person with neither name."""
    excluded = LeftOut(dict.fromkeys(exclude, Reason.EXCLUDED))
    if all(map(excluded.covers, work.unreadable)):
        return
    # A card for a branch changes no file, and has the same edits in a commit.
    net = find_renames([each for each in edits if not excluded.covers(each.path)]) if card.goes_on else card.net
    holding_files = (step for step in net.steps if step.path in work.parcels or not is_a(step.before, "folder"))
    removed = (step.path for step in holding_files if step.removes)
    if gone := [path for path in removed if not is_in_a_cache(path)]:
        message = f"{cannot_read(work).message} It may have moved {some(gone)} there, and not deleted that."
        raise Refusal("unreadable", message, to_open(work, "Leave that place out with --exclude, or make it readable"))
