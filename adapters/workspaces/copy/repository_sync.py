"""Bringing the person's refs and index into a copy of a repository in which the program has changed them too."""

from collections.abc import Iterator
from glob import escape, glob

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import is_within
from ....engine.views.workspaces import Conflict
from ...changes.git.change import RepositoryChange
from ...changes.git.checking import remaining
from ...changes.git.layers import state_files
from ...changes.git.layout import GitFolders, is_git_folder, part_of
from ...changes.git.on_top import on_top
from ...changes.git.packs import add_packs
from ...changes.git.parking import park
from ...changes.git.scratch import Scratch, copy_of
from ...changes.git.settings import with_settings
from ...changes.git.writing import write_change
from ...changes.snapshots.repository import Batch
from ...changes.source import Changes
from ...changes.trees import DISK, read
from ...system.files import Stamp
from .sync import Sync
from .trees import CopyTree


class RepositorySync:
    """The person's state becomes the base, and the copy gets that state with the program's change made to it again."""

    def __init__(self, sync: Sync, changes: Changes, batch: Batch) -> None:
        self._work, self._filler, self._batch = sync.work, sync.filler, batch
        self._changes = {change.folder: change for change in changes.git}
        self._withheld = {edit.path for edit in changes.withheld}
        self._folders = GitFolders(
            lambda folder: folder in self._changes or is_git_folder(self._work.copy_tree, folder)
        )
        for change in changes.git:
            if change.unfinished and (clashes := remaining(change, DISK)[1]):
                workspace = self._work.workspace.id
                message = (
                    f"Workspace {workspace} has an unfinished {change.unfinished}, and you changed {clashes.words()}."
                )
                step = suggest("Have that finished or aborted first", "wrap", "--workspace", workspace, "--", "PROGRAM")
                raise Refusal("conflict", message, step)

    def _change_at(self, path: str) -> tuple[RepositoryChange, str] | None:
        change = self._changes.get(self._folders.at_or_above(path) or "") if self._changes else None
        return change and (change, path[len(change.folder) + 1 :])

    def keeps(self, path: str) -> bool:
        """Whether a path is in a git folder whose files this class sees to."""
        found = self._change_at(path)
        return found is not None and (found[0].is_whole(found[1]) or part_of(found[1]) != "operation")

    def take_from(self, wanted: dict[str, Stamp]) -> None:
        """Take out of what is to be copied all that would undo the program's change."""
        for path, stamp in [*wanted.items()]:
            if path in self._withheld:
                self._filler.take_out(path, f"{self._work.workspace.discarded}/left", only_files=True)
            if not (found := self._change_at(path)):
                continue
            change, name = found
            if change.is_whole(name):
                del wanted[path]
            elif part_of(name) == "state" or (not stamp and name.startswith(("objects", "lfs"))):
                self._filler.adopt(path, wanted.pop(path))

    def write(self) -> Iterator[Conflict]:
        for folder, change in self._changes.items():
            if "" in change.whole or not is_git_folder(self._work.base_tree, folder):
                continue
            with copy_of(folder, self._work.base_tree) as scratch:
                add_packs(scratch, change.packs, self._batch)
                parking = park(on_top(change, scratch) or change, scratch)
                write_change(scratch, parking.change, "sayso: sync")
                self._write_objects(scratch, change.folder, parking.change)
                self._write_state(scratch, change)
            if settings := parking.change.settings:
                text = read(self._copy(), path := f"{folder}/config")
                self._filler.write(path, with_settings(text, settings))
            if words := parking.words():
                yield Conflict(path=folder, message=f"{words}.", needs_settling=False)
        if self._changes:
            self._filler.mark_hidden_in_git()

    def _copy(self) -> CopyTree:
        return CopyTree(self._work.workspace, self._work.contents)

    def _write_objects(self, scratch: Scratch, folder: str, change: RepositoryChange) -> None:
        """Replayed commits, and versions that were merged in the index, are only in the scratch repository."""
        copy = self._copy()
        for place in glob(f"{escape(scratch.path)}/objects/??/*") if change.has_effect else ():
            if not copy.status(path := folder + place.removeprefix(scratch.path)):
                self._filler.write(path, read(DISK, place), 0o444)

    def _write_state(self, scratch: Scratch, change: RepositoryChange) -> None:
        copy = self._copy()
        places = {name: place for name, place in state_files(scratch, copy).items() if not change.is_whole(name)}
        paths = {f"{change.folder}/{name}": place for name, place in places.items()}
        gone = [path for path, place in paths.items() if place is None]
        written = {path: place for path, place in paths.items() if place}
        # The branch `a` is in the way of the branch `a/b`, and the other way round.
        for path in [old for old in gone if any(is_within(new, old) or is_within(old, new) for new in written)]:
            self._filler.remove(path)
        # New refs are written first and old ones removed last, so that a sync that is cut off loses no commit.
        for path in sorted(written, key=lambda path: copy.status(path) is not None):
            if not copy.status(path) or read(copy, path) != read(DISK, written[path]):
                self._filler.write_like(path, written[path])
        for path in gone:
            self._filler.remove(path)
