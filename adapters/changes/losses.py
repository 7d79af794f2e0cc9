"""Naming the contents that a command overwrote and kept nowhere, which a list of changed paths does not make plain."""

from collections.abc import Iterator
from contextlib import suppress

from ...engine.core.wording import some
from .diffs import NoDiff, contents_of
from .listing import is_git_bookkeeping
from .net_change import NetChange
from .nodes import Edit, is_a
from .snapshots.repository import SnapshotRepository


def lost_contents(net: NetChange, repository: SnapshotRepository) -> Iterator[str]:
    kept = {edit.after.content for edit in net.edits if edit.after}
    gone = [
        step
        for step in net.steps
        if step.before and step.before.size and step.before.content not in kept and _is_listed(step, net)
    ]
    overwritten = [step.path for step in gone if is_a(step.after, "file") and _is_replaced(step, net, repository)]
    if overwritten:
        yield f"Overwritten, and the card keeps the old contents only in its snapshot: {some(overwritten)}"
    # A file that was renamed and then overwritten by another rename looks just like one that was deleted.
    has_renames = any(_is_listed(net.by_path[path], net) for path in net.renames)
    if has_renames and (missing := [step.path for step in gone if step.removes]):
        yield f"Overwritten or deleted, and not among the renames. The old contents go to the Trash: {some(missing)}"


def _is_listed(step: Edit, net: NetChange) -> bool:
    return step.path not in net.ignored and not is_git_bookkeeping(step, net)


def _is_replaced(step: Edit, net: NetChange, repository: SnapshotRepository) -> bool:
    """Whether a file is replaced and not edited: under a quarter of its lines are left, or it has no lines."""
    if step.path not in net.renames:
        with suppress(NoDiff):
            old, new = (contents_of(node, repository, (step.path,)) if node else b"" for node in step[1:])
            if b"\0" not in old:
                lines = {*filter(None, map(bytes.strip, old.splitlines()))}
                return 4 * len(lines.intersection(map(bytes.strip, new.splitlines()))) < len(lines)
            return not new.startswith(old)
    return True
