"""The branch on which some work was done, so that it never lands on another."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

from ....engine.core.errors import Refusal
from ....engine.core.next_step import NextStep
from ..file_view import FileView
from ..trees import Tree, read
from .change import RepositoryChange
from .layout import repository_of, work_tree_of
from .scratch import copy_of

_DETACHED = "HEAD"


def branches_around(paths: Iterable[str], files: Tree, planned: Sequence[RepositoryChange] = ()) -> dict[str, str]:
    """The branch of each work tree that holds one of these paths, once some `planned` changes have been made."""
    tree_around = cache(work_tree_of)
    trees = {tree_around(os.path.dirname(path)) for path in paths}
    found = {tree: _branch_of(tree, files, planned) for tree in sorted(filter(None, trees))}
    return {tree: branch for tree, branch in found.items() if branch}


def check_same_branches(
    branches: Mapping[str, str], view: FileView, git: Sequence[RepositoryChange], code: str, step: str | NextStep
) -> None:
    """Refuse if a work tree has left its branch, unless for the one that these changes switch to."""
    for tree, then in branches.items():
        now = _branch_of(tree, view, view.planned_repositories)
        if now and now != then and now != _switched_to(tree, git):
            message = f"The work was done on {_named(then)}, and {tree} is now on {_named(now)}."
            raise Refusal(code, message, step)


def _branch_of(work_tree: str, files: Tree, planned: Sequence[RepositoryChange]) -> str | None:
    if branch := _switched_to(work_tree, planned):
        return branch
    folder, tree = repository_of(work_tree)
    head = os.fsdecode(read(files, f"{folder}/{tree}HEAD")).strip()
    # With reftable, that file is only a placeholder.
    if head.endswith("/.invalid"):
        with copy_of(folder, files) as scratch:
            head = scratch.head(tree)
    return _branch_in(head)


def _switched_to(work_tree: str, changes: Sequence[RepositoryChange]) -> str | None:
    if not changes:
        return None
    folder, tree = repository_of(work_tree)
    moves = (move for change in reversed(changes) if change.folder == folder for move in change.moves)
    return _branch_in(next((new for name, old, new in moves if name == f"{tree}HEAD" and old != new), None))


def _branch_in(head: str | None) -> str | None:
    if not head:
        return None
    return head.removeprefix("ref: ") if head.startswith("ref: ") else _DETACHED


def _named(branch: str) -> str:
    return "a detached HEAD" if branch == _DETACHED else f"branch {branch.removeprefix('refs/heads/')}"
