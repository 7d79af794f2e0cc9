"""The conflicts that a sync has left in a copy for someone to settle. No card is made while one is there."""

import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.next_step import suggest
from ....engine.views.workspaces import Conflict
from ...changes.contents import Source, Unreadable, contents_of
from ...changes.git.change import IN_THE_INDEX, RepositoryChange, ids_in
from ...changes.git.layout import is_git_folder
from ...changes.git.packs import add_packs
from ...changes.git.program import split_at_nuls
from ...changes.git.scratch import copy_of
from ...changes.merging import CONFLICT_MARKER
from ...changes.nodes import Node
from ...changes.trees import DISK, read
from ...system.files import is_direct
from ..steps.tree import LiveTree
from .base import Base
from .notes import BaseNote
from .work import CopyWork
from .workspace import Workspace

_MARKER_LINE = re.compile(rb"(?m)^%b\r?$" % CONFLICT_MARKER)


def has_markers(text: bytes) -> bool:
    return _MARKER_LINE.search(text) is not None


def free_name_beside(path: str, tree: str) -> str:
    """Where the person's version of a file can be put in the copy."""
    names = (f"{path}.yours{number if number > 1 else ''}" for number in range(1, 1_000))
    return next(name for name in names if not (os.path.lexists(name) or os.path.lexists(tree + name)))


def versions_beside(work: CopyWork) -> dict[str, str]:
    """Each of the person's versions that is still in the copy, with the file that it is a version of."""
    names: list[str] = work.base.note(BaseNote.BESIDE) or []
    return {name: _of_which(name) for name in names if work.copy_tree.status(name)}


def still_marked(work: CopyWork) -> Iterator[str]:
    """The files that have a sync's markers in them. Any changed file counts, as they may have been moved or copied."""
    marked: list[str] | None = work.base.note(BaseNote.MARKED)
    if marked is None:
        return
    for path in (path for path, _, stamp in work.differences if stamp and "/.git/" not in path):
        has_some = has_markers(read(work.copy_tree, path, MAX_EDITED_BYTES))
        if has_some and (path in marked or not _quotes_them(work, path)):
            yield path


def _quotes_them(work: CopyWork, path: str) -> bool:
    """Whether the person's own file has such a line, which then is no sign of a conflict."""
    # A commit can name any path, so this may be one that Sayso must not read.
    with suppress(OSError, Refusal):
        work.context.policy.check_read(path)
        return is_direct(path) and has_markers(read(DISK, path, MAX_EDITED_BYTES))
    return False


def unsettled(work: CopyWork) -> list[str]:
    return sorted({*still_marked(work), *versions_beside(work).values()})


def unsettled_in_git(work: CopyWork, changes: Sequence[RepositoryChange], source: Source) -> list[str]:
    """The files that have a sync's markers in the index or on a branch, or are versions that it put beside one."""
    marked, beside = work.base.note(BaseNote.MARKED) is not None, work.base.note(BaseNote.BESIDE) or ()
    stored = (each for change in changes for each in change.stored if not each.is_intermediate)
    latest = {(each.edit.path, each.where == IN_THE_INDEX): each.edit.after for each in stored}

    def is_unsettled(path: str, node: Node) -> bool:
        with suppress(Unreadable):
            return path in beside or bool(marked and has_markers(contents_of(node, source)))
        return False

    found = {path for (path, _), node in latest.items() if node and is_unsettled(path, node)}
    on_branches = [each for change in changes if marked for each in _marked_on_branches(work, change, source)]
    on_branches = [(path, branch) for path, branch in on_branches if not _quotes_them(work, path)]
    return [*sorted(found - dict(on_branches).keys()), *(f"{path} on {branch}" for path, branch in on_branches)]


def _marked_on_branches(work: CopyWork, change: RepositoryChange, source: Source) -> list[tuple[str, str]]:
    moves = (move for move in change.moves if move.name.startswith("refs/heads/") and move.old != move.new)
    tips = {tip: move.name.removeprefix("refs/heads/") for move in moves for tip in ids_in([move.new])}
    if not (tips and is_git_folder(work.copy_tree, change.folder)):
        return []
    with copy_of(change.folder, work.copy_tree) as scratch:
        add_packs(scratch, change.packs, source)
        # A partial clone lacks some of the files, which git complains of and then passes over.
        found = scratch.call("grep", "-lzE", f"^{CONFLICT_MARKER.decode()}\r?$", *sorted(tips)).stdout
        places = (each.split(":", 1) for each in split_at_nuls(found))
        return [(f"{scratch.work_tree('')}/{name}", tips[tip]) for tip, name in places]


def still_waiting(workspace: Workspace, base: Base) -> Iterator[Conflict]:
    said: dict[str, str] = base.note(BaseNote.CONFLICTS) or {}
    marked, tree = base.note(BaseNote.MARKED) or (), LiveTree(workspace.tree, workspace.roots)
    beside = {_of_which(name): name for name in base.note(BaseNote.BESIDE) or ()}
    for path, message in said.items():
        data = tree.read(path, MAX_EDITED_BYTES) or b"" if path in marked else b""
        if has_markers(data):
            yield Conflict(path=path, message=message, text=os.fsdecode(data))
        elif path not in marked and (path not in beside or tree.stamp(beside[path])):
            yield Conflict(path=path, message=message)


def write_settled(work: CopyWork, texts: Mapping[str, str]) -> None:
    waiting = {each.path for each in still_waiting(work.workspace, work.base) if each.text}
    for path, text in texts.items():
        if path not in waiting:
            step = suggest("To see the conflicts", "workspace sync", work.workspace.id)
            raise BadInput("bad_argument", f"{path} has no conflict markers to edit.", step)
        if has_markers(os.fsencode(text)):
            raise BadInput(
                "bad_argument", f"The markers are still in {path}.", "Take them out, and keep what you want."
            )
    tree = LiveTree(work.workspace.tree, work.workspace.roots)
    for path, text in texts.items():
        tree.write(path, os.fsencode(text), stat.S_IMODE((tree.stamp(path) or (0o644,))[0]))
        work.workspace.written.add(work.workspace.tree + path)


def _of_which(beside: str) -> str:
    return re.sub(r"\.yours\d*$", "", beside)
