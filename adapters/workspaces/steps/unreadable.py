"""Rewinding around the places that a step has made unreadable. No checkpoint sees what changes in one."""

import stat
from collections.abc import Iterable, Sequence

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ...changes.nodes import NEEDED_TO_READ, Node, is_closed
from ..copy.workspace import Workspace
from .checkpoints import catch_up
from .store import Change, StepStore, Version
from .tree import LiveTree


def is_unreadable(version: Version) -> bool:
    return is_closed(Node(version.kind, version.mode))


def left_unreadable(changes: Iterable[Change]) -> dict[str, Version]:
    latest = {each.path: each.after for each in changes}
    return {path: version for path, version in latest.items() if is_unreadable(version)}


def check_is_whole(workspace: Workspace, store: StepStore, step: int, since: Sequence[Change]) -> None:
    """Refuse a checkpoint that lacks a folder's contents. All that was found there later would seem to be newer."""
    earliest = {change.path: change for change in reversed(since)}
    lacking = (each for each in earliest.values() if each.before.kind == "folder" and is_unreadable(each.before))
    if (change := next(lacking, None)) is None:
        return
    earlier = (each for each in store.changes(0, change.path) if each.id < change.id)
    while_readable = [each.step for each in earlier if not is_unreadable(each.before)]
    advice = "Go back to a step after it was made readable."
    if while_readable and (last := while_readable[-1]):
        advice = suggest("To go back to before it was", "workspace rewind", str(last), "--workspace", workspace.id)
    message = f"{change.path} was unreadable just before step {step}, so that checkpoint lacks what it held."
    raise Refusal("unreadable", message, advice)


def make_readable(workspace: Workspace, store: StepStore, places: dict[str, Version], first_change: int) -> None:
    """Open and measure these places, and any that turn up in them. What is found there goes to the open step."""
    tree, tried = LiveTree(workspace.tree, workspace.roots), set[str]()
    while places:
        for path, version in sorted(places.items()):
            tree.grant(path, NEEDED_TO_READ[version.kind] | stat.S_IWUSR)
        tried.update(places)
        catch_up(workspace, store)
        places = left_unreadable(each for each in store.changes(first_change) if each.path not in tried)
