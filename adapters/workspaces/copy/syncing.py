"""Bringing the person's changes into a workspace."""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress

from ....engine.core.limits import MAX_EDITED_BYTES
from ....engine.core.wording import some
from ....engine.views.workspaces import Conflict
from ...changes.diffs import NoDiff, contents_of
from ...changes.file_view import FileView
from ...changes.git.change import Move, RepositoryChange, is_head
from ...changes.git.checking import remaining
from ...changes.git.ignoring import with_ignored
from ...changes.git.layout import PACKED_REFS, part_of
from ...changes.git.parking import parked
from ...changes.git.state import read_refs, resolved
from ...changes.merging import CONFLICT_MARKER, marked_text, merged_text
from ...changes.net_change import NetChange
from ...changes.nodes import Edit, Node, is_a, same
from ...changes.renames import find_renames
from ...changes.snapshots.repository import SnapshotRepository
from ...system.files import Stamp
from .base import HIDDEN, UNKNOWN, has_kind, is_folder, is_hidden
from .contents import BaseView
from .filling import Filler
from .offering import BESIDE, MARKED
from .repositories import by_work_tree, index_of, is_unfinished
from .survey import Survey
from .walking import real_differences

_KEPT = "The workspace's version stays, and its card will replace yours."


class Sync:
    def __init__(self, survey: Survey) -> None:
        self.conflicts: list[Conflict] = []
        self._survey, self._base = survey, survey.base
        differences, hidden = real_differences(survey.workspace, survey.base, survey.context)
        self._filler = Filler(survey.workspace, survey.base, survey.context, hidden)
        # Git's index says which tracked files are hidden, so it is out of date once a file is denied or exposed.
        flipped = [path for path, old, now in differences if old and now and is_hidden(old.real) != is_hidden(now)]
        self._stale_indexes = [index for tree in by_work_tree(flipped) if self._base.get(index := index_of(tree))]
        self._theirs = {path: stamp for path, _, stamp in differences}
        self._newly_hidden = [path for path, stamp in self._theirs.items() if is_hidden(stamp)]
        self._unsettled: dict[str, list[str]] = {MARKED: [], BESIDE: []}
        self.paths = len(self._theirs)

    def mirror(self) -> None:
        """Make the copy the same as the folder. It must hold no work, though what was left out of its cards stays."""
        survey = self._survey
        stale = [*(each.path for each in survey.differences), *filter(is_unfinished, survey.left_out)]
        stale += self._stale_indexes
        self._bring(self._real_stamps(stale) | self._theirs)
        self._base.save(dict.fromkeys(self._unsettled))

    def hide_denied(self) -> None:
        """Remove only the files that have been denied since they were copied."""
        newly = {*self._newly_hidden}
        inside = tuple(f"{path}/" for path in newly)
        self._bring({path: stamp for path, stamp in self._theirs.items() if path in newly or path.startswith(inside)})
        self._tell_git_of_newly_hidden()
        self._base.save()

    def merge(self) -> None:
        """Bring in the person's changes, and keep the program's."""
        with SnapshotRepository(self._survey.workspace.settings.snapshots).writing() as batch:
            edits, git = self._survey.files_and_repositories(batch)
        mine, ignored = {edit.path: edit for edit in edits}, with_ignored(NetChange(edits), git).ignored
        housekeeping = self._real_stamps(edit.path for edit in self._survey.edits if edit.path not in mine)
        wanted = housekeeping | {path: stamp for path, stamp in self._theirs.items() if path not in mine}
        moves = {change.folder: self._settle_repository(change, wanted) for change in git}
        renamed_to = {old: mine[new] for new, old in find_renames(edits).origins.items() if new not in self._theirs}
        for path in sorted(mine.keys() & self._theirs.keys()):
            if self._follows_rename(mine[path], renamed_to.get(path)):
                self._filler.adopt(path, self._theirs[path])
            elif self._settle(mine[path], self._theirs[path], is_ignored=path in ignored):
                wanted[path] = self._theirs[path]
        # The program's refs are written first and never replaced, so that a sync that is cut off loses no commit.
        for folder, its_moves in moves.items():
            self._keep_refs(folder, its_moves, wanted)
        self._bring(wanted)
        for folder, its_moves in moves.items():
            self._unpack_deleted_refs(folder, its_moves)
        self._tell_git_of_newly_hidden()
        self._base.save({name: [*{*(self._base.note(name) or ()), *new}] for name, new in self._unsettled.items()})

    def _tell_git_of_newly_hidden(self) -> None:
        for tree, paths in by_work_tree(self._newly_hidden).items():
            self._filler.skip_in_own_index(tree, paths)

    def _real_stamps(self, paths: Iterable[str]) -> dict[str, Stamp]:
        def real_stamp(path: str) -> Stamp:
            entry = self._base.get(path)
            return self._theirs.get(path, entry.real if entry and entry.real != UNKNOWN else ())

        return {path: real_stamp(path) for path in paths}

    def _bring(self, wanted: dict[str, Stamp]) -> None:
        left_out, tree = self._survey.left_out, self._survey.workspace.tree
        for path in [path for path in wanted if path in left_out and not is_unfinished(path)]:
            if self._was_copied_and_is_denied(path):
                self._filler.take_out(path, f"{self._survey.workspace.discarded}/denied")
            # What the program made here is on no card, so the copy is the only place that has it.
            if os.path.lexists(tree + path):
                self._filler.adopt(path, wanted.pop(path))
        for path in self._filler.bring(wanted):
            if (entry := self._base.get(path)) and entry.source != HIDDEN:
                self._conflict(path, f"One side has a folder here or above, and the other has not. {_KEPT}")

    def _was_copied_and_is_denied(self, path: str) -> bool:
        entry = self._base.get(path)
        was_copied = entry is not None and entry.source != HIDDEN and not is_folder(entry.copy)
        return was_copied and bool(self._survey.context.policy.denylist.why(path))

    def _follows_rename(self, old: Edit, new: Edit | None) -> bool:
        """Merge the person's edit of a file into the one that the program renamed it to, if that can be done."""
        if not (new and new.after and not old.after and has_kind(self._theirs[old.path], stat.S_ISREG)):
            return False
        theirs = FileView().node(old.path)
        return bool(theirs and self._merge_files(old, new.after, theirs, into=new.path))

    def _conflict(self, path: str, message: str) -> None:
        self.conflicts.append(Conflict(path=path, message=message))

    def _settle(self, edit: Edit, stamp: Stamp, *, is_ignored: bool) -> bool:
        """Deal with a path that both sides have touched. Return whether the person's version is to be copied in."""
        path, base, mine = edit
        theirs = FileView().node(path) if stamp and not is_hidden(stamp) else None
        if same(theirs, base) or same(theirs, mine) or (is_folder(stamp) and is_a(mine, "folder")):
            pass
        elif mine is None:
            self._conflict(path, "The workspace had deleted it, and you changed it. Your version is back.")
            return True
        elif theirs is None:
            self._conflict(path, "You deleted it, and the workspace changed it. Its card will add it again.")
        elif is_ignored or not is_a(theirs, "file"):
            self._conflict(path, _KEPT)
        elif not self._merge_files(edit, mine, theirs, into=path):
            beside = next(
                each for n in range(1, 1_000) if not self._is_taken(each := f"{path}.yours{n if n > 1 else ''}")
            )
            self._filler.write(beside, self._filler.visible_contents(path), theirs.mode)
            self._unsettled[BESIDE].append(beside)
            self._conflict(
                path, f"It cannot be merged. The workspace's version stays, and yours is beside it: {beside}"
            )
        self._filler.adopt(path, stamp, keeps=not is_ignored)
        return False

    def _is_taken(self, path: str) -> bool:
        return os.path.lexists(path) or os.path.lexists(self._survey.workspace.tree + path)

    def _merge_files(self, edit: Edit, mine: Node, theirs: Node, *, into: str) -> bool:
        path, base = edit.path, edit.before if is_a(edit.before, "file") else None
        if mine.kind != "file" or theirs.size > MAX_EDITED_BYTES:
            return False
        with suppress(NoDiff):
            old, own = (contents_of(node, self._survey.contents, ()) if node else b"" for node in (base, mine))
            texts = old, own, self._filler.visible_contents(path)
            if (text := merged_text(*texts)) is None and b"\0" not in b"".join(texts):
                text = marked_text(*texts)
                self._unsettled[MARKED].append(into)
                self._conflict(into, f"Both versions are in it, after {CONFLICT_MARKER.decode().strip()}")
            if text is not None:
                self._filler.write(into, text, theirs.mode if base and mine.mode == base.mode else mine.mode)
                return True
        return False

    def _settle_repository(self, change: RepositoryChange, wanted: dict[str, Stamp]) -> Sequence[Move]:
        """Take out of `wanted` what the program's commits need, and return the refs to move once it is copied."""
        folder, disk = change.folder, FileView()
        left, conflicts = remaining(change, disk)
        old, now = read_refs(folder, BaseView(self._survey.workspace, self._base)), read_refs(folder, disk)
        # The program's index describes the commit that it started from, so it is no use once the person has left that.
        conflicts += (name for name in filter(is_head, old) if resolved(old, name) != resolved(now, name))
        if conflicts:
            left, names = parked(change, conflicts)
            commits = f"The workspace's commits are now on {some(names)}, and its" if names else "The workspace's"
            self._conflict(folder, f"You have committed or staged too. {commits} changes are unstaged and uncommitted.")
        own = {*map(change.name_of, change.files)}
        for path in [path for path in wanted if path.startswith(f"{folder}/")]:
            name, stamp = path[len(folder) + 1 :], wanted[path]
            if name.startswith(("objects/", "lfs/")) and not stamp:
                self._filler.adopt(path, wanted.pop(path))
            elif not conflicts and name in own and part_of(name, "file") in ("index", "log", "note"):
                del wanted[path]
        return [move for move in left.moves if move.old != move.new]

    def _keep_refs(self, folder: str, moves: Sequence[Move], wanted: dict[str, Stamp]) -> None:
        for name, _, new in moves:
            if (path := f"{folder}/{name}") in wanted:
                self._filler.adopt(path, wanted.pop(path))
            if new is not None:
                self._filler.write(path, os.fsencode(f"{new}\n"))

    def _unpack_deleted_refs(self, folder: str, moves: Sequence[Move]) -> None:
        deleted = b"|".join(re.escape(os.fsencode(move.name)) for move in moves if move.new is None)
        if deleted and os.path.isfile(packed := f"{folder}/{PACKED_REFS}"):
            text = self._filler.visible_contents(packed)
            self._filler.write(packed, re.sub(rb"(?m)^\w+ (?:%b)\n(?:\^\w+\n)?" % deleted, b"", text))
