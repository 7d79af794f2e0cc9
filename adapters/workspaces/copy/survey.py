"""What a program has done in a workspace: its edits, and what is left out of them."""

import os
import stat
from collections.abc import Iterator, Sequence
from functools import cached_property

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import ancestors, is_within
from ....engine.core.wording import some
from ....engine.ports.tools import Context
from ...changes.file_view import FileView
from ...changes.git.change import RepositoryChange
from ...changes.git.checking import remaining
from ...changes.git.measuring import Rehearsed, files_and_repositories
from ...changes.net_change import NetChange
from ...changes.nodes import Edit, Node, identical, is_a, same
from ...changes.selecting import without
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...system.files import kind_of
from .base import HIDDEN, Base, has_kind, is_folder
from .contents import BaseView, Contents
from .repositories import has_logins, is_in_git_folder, is_unfinished
from .walking import ChangedStamp
from .workspace import Workspace

_DENIED = "Left out, being denied or hidden from the workspace"
_SPECIAL = "Left out, being sockets, pipes or devices"
_UNREADABLE = "Left out, being unreadable"
_HAS_LOGINS = "Left out, because yours has logins that the workspace's copy lacks"
_QUIETLY = ""  # No warning lists a path that is left out for this reason.


class Survey:
    def __init__(
        self,
        workspace: Workspace,
        base: Base,
        differences: Sequence[ChangedStamp],
        context: Context,
        exclude: Sequence[str] = (),
    ) -> None:
        self.workspace, self.base, self.context = workspace, base, context
        self.contents = Contents(workspace, base)
        self.cleared: list[str] = []  # The program made these files, which are named like secrets.
        self.left_out: dict[str, str] = {}  # This maps each path to the heading that a warning lists it under, if any.
        self.differences: list[ChangedStamp] = []  # These paths may have changed, and are not left out.
        self.moved = _moved(differences)
        excluded = self._excluded(differences, exclude)
        for each in sorted(differences):
            why = _QUIETLY if each.path in excluded else self._why_left_out(each)
            if why is None:
                self.differences.append(each)
            else:
                self.left_out[each.path] = why

    def warnings(self) -> Iterator[str]:
        for heading in (_DENIED, _SPECIAL, _UNREADABLE, _HAS_LOGINS):
            if paths := [path for path, why in self.left_out.items() if why == heading]:
                yield f"{heading}: {some(paths, most=5)}"

    def _excluded(self, differences: Sequence[ChangedStamp], exclude: Sequence[str]) -> set[str]:
        found: set[str] = set()
        removed = {path for path, _, stamp in differences if not is_folder(stamp)} if exclude else set[str]()
        for place in exclude:
            found |= (named := {each.path for each in differences if is_within(each.path, place)})
            # A person's new file in a folder that the program removed can be named too, and then the folder stays.
            if not named and os.path.lexists(place) and os.path.dirname(place) in removed:
                self.left_out[place] = _QUIETLY
            elif not named:
                message = f"Workspace {self.workspace.id} does not change {place}, so that cannot be left out."
                step = suggest("For its paths", "workspace diff", self.workspace.id, "--names")
                raise BadInput("bad_argument", message, step)
        return found | {self.moved[path] for path in found if path in self.moved}

    def _why_left_out(self, difference: ChangedStamp) -> str | None:
        path, entry, stamp = difference
        denylist = self.context.policy.denylist
        if (stamp and os.path.dirname(path) in self.left_out) or is_unfinished(path):
            return _QUIETLY
        if entry and entry.source == HIDDEN:
            return _DENIED if stamp else _QUIETLY
        if stamp and has_logins(path):
            return _HAS_LOGINS
        if stamp and kind_of(stamp[0]) not in ("file", "folder", "link"):
            return _SPECIAL
        if stamp and not stat.S_ISLNK(stamp[0]):
            needed = os.R_OK | (os.X_OK if is_folder(stamp) else 0)
            if not os.access(self.workspace.tree + path, needed):
                return _UNREADABLE
        # A file that exists only in the workspace holds nothing that the program did not already know.
        if denylist.name_rule(path) and has_kind(stamp, stat.S_ISREG) and not os.path.lexists(path):
            self.cleared.append(path)
            denylist = denylist.exposing([path])
        return _DENIED if denylist.why(path) else None

    def _each_edit(self) -> Iterator[Edit]:
        for number, (path, entry, stamp) in enumerate(self.differences):
            self.context.progress(f"Comparing: {number:,} of {len(self.differences):,} paths")
            edit = Edit(path, self.contents.at_base(path, entry), self._in_copy(path) if stamp else None)
            if not identical(edit.before, edit.after):
                yield edit

    def _in_copy(self, path: str) -> Node | None:
        try:
            return self.contents.in_copy(path)
        except (Refusal, OSError):
            if not self.workspace.is_running():
                raise
            return Node("file", 0o644, f"changing:{path}") if os.path.lexists(self.workspace.tree + path) else None

    @cached_property
    def edits(self) -> list[Edit]:
        """The edits from the base to the copy, with git's bookkeeping as files."""
        edits = [*self._each_edit()]
        # A hidden file keeps its folder from being removed. If the program put something else in that folder's place,
        # the edit stays, to be refused as a conflict and not lost.
        replaced = {
            path for path, before, after in edits if is_a(before, "folder") and after and after.kind != "folder"
        }
        hidden = (path for path in self.left_out if (entry := self.base.get(path)) and entry.source == HIDDEN)
        in_the_way = {path for path in hidden if not replaced.isdisjoint(ancestors(path))}
        return without(NetChange(edits), self.left_out.keys() - in_the_way)

    def files_and_repositories(self, batch: Batch) -> tuple[list[Edit], list[RepositoryChange]]:
        view = BaseView(self.workspace, self.base)
        return files_and_repositories(self.edits, Rehearsed(view, lambda path: self.workspace.tree + path, batch))

    def holds_work(self) -> bool:
        """Whether the copy has a change that the person's folder lacks."""
        disk = FileView()

        def is_lacking(edit: Edit) -> bool:
            return not same(disk.node(edit.path), edit.after)

        # One changed file usually settles it, so the rest are not read.
        plain = (edit for edit in self._each_edit() if not (is_in_git_folder(edit.path) or is_a(edit.before, "folder")))
        if any(is_lacking(edit) for edit in plain if not is_a(edit.after, "folder")):
            return True
        if not self.edits:
            return False
        with SnapshotRepository(self.workspace.settings.snapshots).writing() as batch:
            edits, git = self.files_and_repositories(batch)
        left = (remaining(change, disk) for change in git)
        return any(map(is_lacking, edits)) or any(conflicts or change.has_effect for change, conflicts in left)


def _moved(differences: Sequence[ChangedStamp]) -> dict[str, str]:
    """For each end of a file's rename, the other end. Such a file keeps its size, its time and its inode."""

    def likeness(stamp: Sequence[int]) -> tuple[int, ...] | None:
        return (*stamp[1:3], stamp[4]) if len(stamp) > 4 else None

    gone = {likeness(entry.copy): path for path, entry, stamp in differences if entry and not stamp}
    pairs = [(path, gone[key]) for path, _, stamp in differences if (key := likeness(stamp)) and key in gone]
    return {end: other for pair in pairs for end, other in (pair, pair[::-1])}
