"""What a project reaches outside its folder: the targets of its links, and the objects that its repository borrows."""

import os
from collections.abc import Iterable, Iterator, Sequence

from ....engine.core.path_policy import is_within
from ...changes.git.layout import git_folders, work_tree_of
from .places import is_system
from .tool_settings import read_small


def leading_out(roots: Sequence[str], links: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each link or pointer in the real folders that leads to something outside them, with its target."""
    for holder, target in (*_targets(links), *_borrowed_objects(roots)):
        is_inside = any(is_within(target, root) for root in roots)
        if not (is_inside or is_system(target)) and os.path.exists(target):
            yield holder, target


def _targets(links: Iterable[str]) -> Iterator[tuple[str, str]]:
    for link in filter(os.path.islink, links):
        yield link, os.path.normpath(os.path.join(os.path.dirname(link), os.readlink(link)))


def _borrowed_objects(roots: Sequence[str]) -> Iterator[tuple[str, str]]:
    trees = filter(None, map(work_tree_of, roots))
    pending = [(f"{(objects := f'{git_folders(tree)[1]}/objects')}/info/alternates", objects) for tree in trees]
    for holder, objects in pending:
        for line in os.fsdecode(read_small(f"{objects}/info/alternates") or b"").splitlines():
            found = holder, os.path.normpath(os.path.join(objects, line))
            if line and not line.startswith("#") and "\0" not in line and found not in pending:
                pending.append(found)
                yield found
