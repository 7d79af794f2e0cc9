"""Fitting a program's change to the person's repository as it is now, less whatever is left out of the card."""

import os
from collections.abc import Collection, Mapping

from ....engine.core.card_lines import Note
from ..contents import KnownContents
from ..file_view import FileView
from ..left_out import LeftOut, Reason
from ..nodes import Edit, same
from ..snapshots.repository import Batch
from ..trees import read
from .branches import branches_around
from .change import OPERATION, RepositoryChange, Staging, ids_in, is_head, own_name
from .checking import Clashes, remaining
from .layers import with_skeletons
from .layout import is_git_folder, part_of, path_in_pointer, tree_of
from .on_top import on_top, own_commits
from .packs import add_packs, with_pack
from .parking import of_checkouts, park
from .replay import without_paths
from .repository import is_skipped
from .scratch import copy_of
from .tracking import modified_in
from .trimming import Trims

# The commits may change a file that is left out for one of these reasons. It is only its copy that is not written.
_STILL_COMMITTED = (Reason.HIDDEN_IN_GIT, Reason.HOLDS_HIDDEN, Reason.SPARSE)


class Landing:
    """This can leave out more paths, so it comes before the files are merged."""

    def __init__(
        self,
        edits: Mapping[str, Edit],
        left: LeftOut,
        view: FileView,
        contents: KnownContents,
        batch: Batch,
        trims: Trims,
    ) -> None:
        self._trims = trims
        self.cautions: list[Note] = []
        self.conflicts: list[str] = []
        # In each of these repositories, the commits conflict with the person's refs or staging, which this names.
        self.diverged: dict[str, str] = {}
        self.taken_out: set[str] = set()  # These paths were in the commits or the index.
        self._edits, self._left, self._view, self._contents, self._batch = edits, left, view, contents, batch

    def land(self, change: RepositoryChange, withheld: Collection[str]) -> RepositoryChange | None:
        """`withheld` has the paths of the hooks and settings that stay behind."""
        if any(path.startswith(change.folder) and path.endswith("/info/sparse-checkout") for path in withheld):
            change = self._without_narrowing(change)
        if landed := self._landed(change):
            self._say_where_files_arrive(change, landed)
        return landed

    def _without_narrowing(self, change: RepositoryChange) -> RepositoryChange:
        """Without its settings, a narrower sparse checkout would leave files missing, and git silent about them."""
        staging: list[Staging] = []
        for entry, path in zip(change.staging, self._staged_paths(change), strict=True):
            if is_skipped(entry.new) and not is_skipped(entry.old):
                entry = entry._replace(new=tuple(f"{each.rpartition(' ')[0]} 0" for each in entry.new))
                self._left.add([path], Reason.SPARSE if entry.new == entry.old else Reason.NOT_CHECKED_OUT)
            staging += [entry] if entry.old != entry.new else []
        return change.but(staging=tuple(staging))

    def _say_where_files_arrive(self, change: RepositoryChange, landed: RepositoryChange) -> None:
        """Say so if the work was for one branch, and its files arrive while another is checked out."""
        top, moves = (
            os.path.dirname(change.folder),
            [each for each in landed.moves if each.old and each.old != each.new],
        )
        wanted = next((new for name, old, new in change.moves if name == "HEAD" and old != new), None)
        branches = [name for name, _, new in moves if new and name.startswith("refs/heads/")]
        if landed.staging or landed.whole or any(is_head(move.name) for move in moves) or not (wanted or branches):
            return
        if not any(path.startswith(f"{top}/") and "/.git/" not in path for path in self._edits):
            return
        if (branch := branches_around([f"{top}/"], self._view).get(top)) and branch not in branches:
            now, other = (
                name.removeprefix("ref: ").removeprefix("refs/heads/") for name in (branch, wanted or branches[0])
            )
            self.cautions.append(Note(text=f"You stay on {now}, so the files arrive there, and not on {other}"))

    def _landed(self, change: RepositoryChange) -> RepositoryChange | None:
        folder = change.folder
        if self._left.covers(folder):
            self._hold_back_operation(change)
            return None
        change = self._without_dead_work_trees(change)
        if not is_git_folder(self._view, folder) and f"{folder}/HEAD" not in self._edits:
            self.conflicts += [] if "" in change.whole else [folder]
            return None
        if change.unfinished and not self._can_cross_unfinished(change):
            self._hold_back_operation(change)
            self._left.add([folder], Reason.UNFINISHED)
            self.cautions.append(
                Note(text=f"Its unfinished {change.unfinished} stays behind, as it cannot cross whole")
            )
            change = change.but(moves=tuple(move for move in change.moves if not is_head(move.name)))
            return self._parked(self.without_left_out(change), keeps_checkouts=True)
        change = self.without_left_out(change)
        left, clashes = remaining(change, self._view)
        if not clashes:
            return left
        if any(map(change.is_whole, clashes.refs)):
            self.conflicts.append(folder)
            return None
        return self._fitted(change, clashes)

    def _fitted(self, change: RepositoryChange, clashes: Clashes) -> RepositoryChange:
        with copy_of(change.folder, self._view_for(change)) as scratch:
            add_packs(scratch, change.packs, self._batch)
            held = ids_in((refs := scratch.refs()).values())
            if fitted := on_top(change, scratch):
                if fitted.is_replayed:
                    self.cautions.append(Note(text="Its commits go on top of those that you have made meanwhile"))
                return with_pack(fitted, scratch, held, self._batch)
            checkouts = of_checkouts(change, refs)
            if own_commits(scratch, change, held) and (clashes.staged or checkouts & {*clashes.refs}):
                self.diverged[change.folder] = clashes.words()
        return self._parked(change, keeps_checkouts=False)

    def _view_for(self, change: RepositoryChange) -> FileView:
        return with_skeletons(change, self._edits, self._view, self._contents)

    def _names_in(self, folder: str) -> dict[str, Edit]:
        start = f"{folder}/"
        return {path[len(start) :]: edit for path, edit in self._edits.items() if path.startswith(start)}

    def _without_dead_work_trees(self, change: RepositoryChange) -> RepositoryChange:
        """A linked work tree is registered only if its files will be there, and unregistered only if they will not."""
        for name, (path, _, after) in self._names_in(change.folder).items():
            if not (tree := tree_of(name)) or name != f"{tree}gitdir" or not self._view.is_folder(change.folder):
                continue
            text = b"".join(self._contents.chunks(after.content)) if after else read(self._view, path)
            pointer = path_in_pointer(path, text)
            edit = None if self._left.covers(pointer) else self._edits.get(pointer)
            if bool(edit.after if edit else self._view.status(pointer)) != bool(after):
                self._left.add([f"{change.folder}/{tree[:-1]}" if tree in change.whole else path], Reason.WORK_TREE)
            if tree in change.whole and self._left.covers(path):
                change = change.without_tree(tree)
        return change

    def _operation_files(self, change: RepositoryChange) -> list[str]:
        return [edit.path for name, edit in self._names_in(change.folder).items() if part_of(name) == "operation"]

    def _staged_paths(self, change: RepositoryChange) -> list[str]:
        with copy_of(change.folder, self._view_for(change)) as scratch:
            tops = {tree: scratch.work_tree(tree) for tree in {tree_of(entry.file) for entry in change.staging}}
        return [f"{tops[tree_of(entry.file)]}/{entry.path}" for entry in change.staging]

    def _can_cross_unfinished(self, change: RepositoryChange) -> bool:
        if any(map(self._is_taken_out, [*self._operation_files(change), *self._staged_paths(change)])):
            return False
        if remaining(change, self._view)[1] or self._replayed(change)[0] != change:
            return False
        # Aborting a rebase resets every tracked file, so it would cost the person whatever they have not committed.
        starts = (name for name, old, new in change.moves if own_name(name) == OPERATION and old != new == "rebase")
        trees = {*map(tree_of, starts)}
        modified = (path for tree in trees for path in modified_in(change.folder, tree))
        return all(path in self._edits and same(self._view.node(path), self._edits[path].before) for path in modified)

    def _hold_back_operation(self, change: RepositoryChange) -> None:
        """The files that an unfinished operation has touched are half-way, and can hold git's conflict markers."""
        paths = self._operation_files(change)
        if change.unfinished:
            paths += (path for path in self._staged_paths(change) if path in self._edits)
        self._left.add(paths, Reason.OF_THE_UNFINISHED)

    def _is_taken_out(self, path: str) -> bool:
        return self._left.reason_for(path) not in (None, *_STILL_COMMITTED)

    def _replayed(self, change: RepositoryChange) -> tuple[RepositoryChange, set[str], bool]:
        def is_left_out(path: str) -> bool:
            return self._is_taken_out(path) and self._left.reason_for(path) != Reason.OF_THE_UNFINISHED

        leaves_out = self._trims or any(is_left_out(path) and "/.git/" not in f"{path}/" for path in self._left)
        if not (change.has_effect and leaves_out):
            return change, set(), True
        return without_paths(change, is_left_out, self._trims, self._view_for(change), self._batch)

    def without_left_out(self, change: RepositoryChange) -> RepositoryChange:
        change, paths, is_clean = self._replayed(change)
        self.taken_out |= paths
        if is_clean:
            return change
        self.cautions.append(
            Note(text="The work arrives uncommitted, because what is left out cannot be taken out of its commits")
        )
        self._left.add(self._operation_files(change), Reason.OF_THE_UNFINISHED)
        stay = self._checked_out(change)
        return change.but(moves=tuple(move for move in change.moves if move.name not in stay), staging=())

    def _checked_out(self, change: RepositoryChange) -> set[str]:
        """The refs that belong to what the person has checked out."""
        if not is_git_folder(self._view, change.folder):
            return {move.name for move in change.moves if not move.name.startswith("refs/remotes/")}
        with copy_of(change.folder, self._view) as scratch:
            return of_checkouts(change, scratch.refs())

    def _parked(self, change: RepositoryChange, *, keeps_checkouts: bool) -> RepositoryChange:
        with copy_of(change.folder, self._view_for(change)) as scratch:
            parking = park(change, scratch, keeps_checkouts=keeps_checkouts)
        if parking.keeps_checkouts:
            self._left.add(self._operation_files(change), Reason.OF_THE_UNFINISHED)
        self.cautions += [Note(text=words)] if (words := parking.words()) else []
        return parking.change
