"""Rewinding around the places that a step has made unreadable. No checkpoint sees what changes in one."""

import stat
from collections.abc import Iterable

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ...system.users import is_root
from ..copy.workspace import Workspace
from .checkpoints import catch_up
from .store import Change, StepStore, Version
from .tree import LiveTree

_NEEDED = {"folder": stat.S_IRUSR | stat.S_IXUSR, "file": stat.S_IRUSR}


def is_closed(version: Version) -> bool:
    return bool(_NEEDED.get(version.kind, 0) & ~version.mode) and not is_root()


def check_is_whole(workspace: Workspace, store: StepStore, step: int) -> None:
    """Refuse a checkpoint that lacks a folder's contents. All that was found there later would seem to be newer."""
    first = store.steps()[step].first_change
    since = {change.path: change for change in reversed(store.changes(first))}
    for path in (path for path, change in since.items() if change.before.kind == "folder" and is_closed(change.before)):
        closing = [each.step for each in store.changes(0, path) if each.id < first and not is_closed(each.before)]
        advice = "Go back to a step after it was made readable."
        if closing and closing[-1]:
            back = ("workspace rewind", str(closing[-1]), "--workspace", workspace.id)
            advice = suggest("To go back to before it was", *back)
        message = f"{path} was unreadable just before step {step}, so that checkpoint lacks what it held."
        raise Refusal("unreadable", message, advice)


def left_closed(changes: Iterable[Change]) -> dict[str, Version]:
    return {path: now for path, now in {each.path: each.after for each in changes}.items() if is_closed(now)}


def open_again(workspace: Workspace, store: StepStore, step: int) -> None:
    """Open and measure what has been closed since a step began. What is found there goes to the open step."""
    tree, opened = LiveTree(workspace.tree, workspace.roots), set[str]()
    while closed := left_closed(
        each for each in store.changes(store.steps()[step].first_change) if each.path not in opened
    ):
        for path in sorted(closed):
            tree.grant(path, _NEEDED[closed[path].kind] | stat.S_IWUSR)
        opened.update(closed)
        catch_up(workspace, store)
