"""Naming the contents that a command overwrote and kept nowhere, which a list of changed paths does not make plain."""

from collections.abc import Iterator
from contextlib import suppress

from ...engine.core.card_lines import Note, naming
from .contents import Unreadable, contents_of
from .listing import is_git_bookkeeping
from .net_change import NetChange
from .nodes import Edit, is_a
from .snapshots.repository import SnapshotRepository

_MOST_NAMED = 30


def lost_ignored_files(net: NetChange) -> list[str]:
    """The files that are overwritten or deleted, and that neither git nor a tool can bring back."""
    steps = (step for step in net.steps if step.path in net.ignored and not net.is_rebuildable(step.path))
    return [
        path
        for path, before, after in steps
        if before and before.kind == "file" and before.size and (not after or after.content != before.content)
    ]


def ignored_losses(net: NetChange) -> list[Note]:
    return naming("Overwritten or deleted, and git ignores them", lost_ignored_files(net), _MOST_NAMED)


def lost_contents(net: NetChange, repository: SnapshotRepository) -> Iterator[Note]:
    kept = {edit.after.content for edit in net.edits if edit.after}
    gone = [
        step
        for step in net.steps
        if step.before and step.before.size and step.before.content not in kept and _is_listed(step, net)
    ]
    overwritten = [step.path for step in gone if is_a(step.after, "file") and _is_replaced(step, net, repository)]
    yield from naming("Overwritten, and the card keeps the old contents only in its snapshot", overwritten, 10)
    # A file that was renamed and then overwritten by another rename looks just like one that was deleted.
    if any(_is_listed(net.by_path[path], net) for path in net.renames):
        missing = [step.path for step in gone if step.removes]
        yield from naming(
            "Overwritten or deleted, and not among the renames. The old contents go to the Trash", missing, 10
        )


def _is_listed(step: Edit, net: NetChange) -> bool:
    return step.path not in net.ignored and not is_git_bookkeeping(step, net)


def _is_replaced(step: Edit, net: NetChange, repository: SnapshotRepository) -> bool:
    """Whether a file is replaced and not edited: under a quarter of its lines are left, or it has no lines."""
    if step.path not in net.renames:
        with suppress(Unreadable):
            old, new = (contents_of(node, repository, (step.path,)) if node else b"" for node in step[1:])
            if b"\0" not in old:
                lines = {*filter(None, map(bytes.strip, old.splitlines()))}
                return 4 * len(lines.intersection(map(bytes.strip, new.splitlines()))) < len(lines)
            return not new.startswith(old)
    return True
