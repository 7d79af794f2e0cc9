"""What a card does to one repository."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from ....engine.core.card_contents import RefChange
from ....engine.core.values import Frozen
from ..net_change import folded
from ..nodes import Edit

_ID = re.compile(r"(?m)(?:^|(?<=^[0-9a-f]{40} )|(?<=^[0-9a-f]{64} ))(?!0+\b)[0-9a-f]{40}(?:[0-9a-f]{24})?\b")


class Move(NamedTuple):
    """A ref's value before and after: an object's id, `ref: NAME`, or None if there is no such ref.

    If the two are equal, the ref does not move, but the card depends on its having that value.
    """

    name: str
    old: str | None
    new: str | None


class Staging(NamedTuple):
    """A path's index entries before and after, each as `MODE ID STAGE FLAGS`. Only a conflicted path has several."""

    file: str  # This is the index's name in the git folder. Each linked work tree has its own.
    path: str
    old: tuple[str, ...]
    new: tuple[str, ...]


class Stored(NamedTuple):
    """A change that a commit or the index holds, and that the diff of the files does not show."""

    where: str
    edit: Edit
    is_intermediate: bool  # Later commits replace this version with the one that the diff of the files does show.


class RepositoryChange(Frozen):
    folder: str  # This is the git folder that all the repository's work trees share.
    moves: tuple[Move, ...] = ()
    staging: tuple[Staging, ...] = ()
    packs: tuple[str, ...] = ()  # These are the digests, in the snapshots, of the packs that the new state needs.
    old_packs: tuple[str, ...] = ()  # These hold what only the old state needs, so an undo outlasts `git gc`.
    # These are the files of the git folder as the rehearsal changed them. Later rehearsals see them, and the reflogs
    # and notes among them are applied.
    files: tuple[Edit, ...] = ()
    # The card adds or removes these linked work trees whole, so all that is theirs is among its ordinary files.
    trees_as_files: tuple[str, ...] = ()
    # The last two fields are what the card shows. `describing` fills them in.
    refs: tuple[RefChange, ...] = ()
    stored: tuple[Stored, ...] = ()

    @property
    def has_effect(self) -> bool:
        return bool(self.staging) or any(move.old != move.new for move in self.moves)

    def name_of(self, edit: Edit) -> str:
        return edit.path[len(self.folder) + 1 :]

    def is_content(self, edit: Edit) -> bool:
        """Whether a file is named after its contents. Such a file is never changed, and Sayso never removes one."""
        return self.name_of(edit).startswith(("objects", "lfs"))

    def without_trees(self, trees: tuple[str, ...]) -> Self:
        """The same change, less all that belongs to these linked work trees, each given as `worktrees/NAME/`."""
        update = {
            "moves": tuple(move for move in self.moves if not move.name.startswith(trees)),
            "staging": tuple(entry for entry in self.staging if not entry.file.startswith(trees)),
            "files": tuple(edit for edit in self.files if not self.name_of(edit).startswith(trees)),
            "trees_as_files": trees,
        }
        return self.model_copy(update=update)

    def reverse(self) -> Self:
        return type(self)(
            folder=self.folder,
            moves=tuple(Move(name, new, old) for name, old, new in self.moves),
            staging=tuple(Staging(file, path, new, old) for file, path, old, new in self.staging),
            packs=self.old_packs,
            old_packs=self.packs,
            trees_as_files=self.trees_as_files,
            files=tuple(Edit(edit.path, edit.after, edit.before) for edit in self.files if not self.is_content(edit)),
        )


def ids_in(values: Iterable[str | None]) -> set[str]:
    """The objects that refs' values, or the lines of a reflog, point to."""
    return {found for value in values if value for found in _ID.findall(value)}


def joined(changes: Sequence[RepositoryChange]) -> tuple[RepositoryChange, list[str]]:
    """The net of several changes to one repository, and the names where one does not start as the last ended."""
    moves, staging, breaks = dict[str, Move](), dict[tuple[str, str], Staging](), list[str]()
    for change in changes:
        for move in change.moves:
            first = moves.get(move.name, move._replace(new=move.old))
            moves[move.name] = first._replace(new=move.new)
            breaks += [move.name] if first.new != move.old else []
        for entry in change.staging:
            earlier = staging.get(entry[:2], entry._replace(new=entry.old))
            staging[entry[:2]] = earlier._replace(new=entry.new)
            breaks += [entry.path] if earlier.new != entry.old else []
    net = RepositoryChange(
        folder=changes[0].folder,
        moves=tuple(move for move in moves.values() if move.old != move.new or is_head_or_branch(move.name)),
        staging=tuple(entry for entry in staging.values() if entry.old != entry.new),
        packs=tuple(pack for change in changes for pack in change.packs),
        old_packs=tuple(pack for change in changes for pack in change.old_packs),
        trees_as_files=changes[0].trees_as_files,
        files=tuple(folded(change.files for change in changes)[0]),
    )
    return net, breaks


def trees_as_files(folder: str, edits: Iterable[Edit]) -> tuple[str, ...]:
    """The linked work trees of a repository that these ordinary edits add or remove."""
    names = (edit.path[len(folder) + 1 :] for edit in edits if edit.path.startswith(f"{folder}/worktrees/"))
    return tuple(sorted({name.removesuffix("HEAD") for name in names if is_head(name)}))


def is_head(name: str) -> bool:
    """Whether a ref is the HEAD of one of the repository's work trees."""
    return name == "HEAD" or (name.startswith("worktrees/") and name.split("/")[2:] == ["HEAD"])


def is_head_or_branch(name: str) -> bool:
    return is_head(name) or name.startswith("refs/heads/")
