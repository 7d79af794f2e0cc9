"""What a card does to one repository."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from pydantic import model_validator

from ....engine.core.card_contents import RefChange
from ....engine.core.values import Frozen
from ..nodes import Edit
from .layout import OPERATION_REFS, part_of, tree_of

STASH = "refs/stash"
# No ref has this name. Its value is a work tree's unfinished operation, such as `merge`, which is checked as a ref is.
OPERATION = "OPERATION"
IN_THE_INDEX = "in the index"
_ID = re.compile(r"\b(?!0+\b)[0-9a-f]{40}(?:[0-9a-f]{24})?\b")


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

    @property
    def is_unmerged(self) -> bool:
        return any(entry.split()[2] != "0" for entry in self.new)


class Setting(NamedTuple):
    name: str
    old: tuple[str, ...]
    new: tuple[str, ...]


class ListChange(NamedTuple):
    """A list before and after, to which both sides can add without a conflict."""

    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()

    @property
    def added(self) -> list[str]:
        return [each for each in self.new if each not in self.old]

    @property
    def removed(self) -> list[str]:
        return [each for each in self.old if each not in self.new]

    def onto(self, now: tuple[str, ...]) -> "ListChange":
        """The same additions and removals, made to the list as it is now."""
        if now == self.old:
            return self
        removed = {*self.removed}
        return ListChange(now, tuple(dict.fromkeys([*(each for each in now if each not in removed), *self.added])))


class Stored(NamedTuple):
    """A change that a commit or the index holds, and that the diff of the files does not show."""

    where: str
    edit: Edit
    is_intermediate: bool  # Later commits replace this version with the one that the diff of the files does show.


class NewCommit(NamedTuple):
    id: str
    message: str
    edits: tuple[Edit, ...]


class RepositoryChange(Frozen):
    folder: str  # This is the git folder that all the repository's work trees share.
    moves: tuple[Move, ...] = ()
    staging: tuple[Staging, ...] = ()
    stash: ListChange = ListChange()  # Each entry is `ID SUBJECT`, and the oldest comes first.
    shallow: ListChange = ListChange()  # The history of a shallow clone ends at these commits.
    settings: tuple[Setting, ...] = ()
    lfs: tuple[Edit, ...] = ()  # Git LFS names these files after their contents, so Sayso only ever adds them.
    packs: tuple[str, ...] = ()  # These are the digests, in the snapshots, of the packs that the new state needs.
    # The card's ordinary edits make or remove these whole: `worktrees/NAME/`, or the repository itself if it is empty.
    whole: tuple[str, ...] = ()
    is_replayed: bool = False  # Its commits were made again, on top of the person's.
    # `describing` fills in the rest.
    signs: tuple[str, ...] = ()  # These commits are signed as they are applied, oldest first.
    old_packs: tuple[str, ...] = ()  # These hold what only the old state needs, so an undo outlasts `git gc`.
    refs: tuple[RefChange, ...] = ()
    stored: tuple[Stored, ...] = ()
    commits: tuple[NewCommit, ...] = ()  # These are for showing, and a long history has only its newest here.

    @model_validator(mode="before")
    @classmethod
    def _from_format_4(cls, stored: dict[str, Any]) -> dict[str, Any]:
        """Until format 5, a change held all the files of its git folder, and the stash as the text of its reflog."""
        if not stored.keys() & {"files", "trees_as_files"}:
            return stored
        fields, start = dict(stored), len(stored["folder"]) + 1
        fields["lfs"] = [edit for edit in fields.pop("files", ()) if part_of(edit[0][start:]) == "lfs" and edit[2]]
        fields["whole"] = fields.pop("trees_as_files", ())
        moves = {name: values for name, *values in fields.get("moves", ())}
        logs = moves.pop(f"logs/{STASH}", (None, None))
        entries = (re.findall(r"(?m)^\w+ (\w+) [^\t\n]*\t?(.*)$", log or "") for log in logs)
        fields["stash"] = [[" ".join(entry) for entry in side] for side in entries]
        return fields | {"moves": [(name, *values) for name, values in moves.items() if name != STASH]}

    @property
    def has_effect(self) -> bool:
        lists = (self.stash, self.shallow, *self.settings)
        return bool(self.staging) or any(each.old != each.new for each in (*self.moves, *lists))

    @property
    def tips(self) -> set[str]:
        """The objects that the new state points to, and the old one did not."""
        moved = (move.new for move in self.moves if move.old != move.new)
        return ids_in([*moved, *(entry.split()[0] for entry in self.stash.added)])

    @property
    def unfinished(self) -> str | None:
        """The operation that this change starts or goes on with, and does not finish."""
        operations = (move.new for move in self.moves if own_name(move.name) == OPERATION and move.new)
        return next(operations, "merge" if any(entry.is_unmerged for entry in self.staging) else None)

    def is_whole(self, name: str) -> bool:
        """Whether a ref or an index belongs to something that the card makes or removes whole."""
        return "" in self.whole or tree_of(name) in self.whole

    def but(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def with_ids(self, ids: Mapping[str, str]) -> Self:
        """The same change, with other objects in the place of some."""
        moves = (Move(name, old and ids.get(old, old), new and ids.get(new, new)) for name, old, new in self.moves)
        return self.but(moves=tuple(moves)) if ids else self

    def without_tree(self, tree: str) -> Self:
        return self.but(
            moves=tuple(move for move in self.moves if tree_of(move.name) != tree),
            staging=tuple(entry for entry in self.staging if tree_of(entry.file) != tree),
            whole=tuple(each for each in self.whole if each != tree),
        )

    def reverse(self) -> Self:
        return type(self)(
            folder=self.folder,
            moves=tuple(Move(name, new, old) for name, old, new in self.moves),
            staging=tuple(Staging(file, path, new, old) for file, path, old, new in self.staging),
            stash=ListChange(self.stash.new, self.stash.old),
            # A boundary that the card added stays, because a reflog can still lead to the commit that needs it.
            shallow=ListChange(self.shallow.new, tuple(sorted({*self.shallow.old, *self.shallow.new}))),
            settings=tuple(Setting(name, new, old) for name, old, new in self.settings),
            packs=self.old_packs,
            whole=self.whole,
        )


def ids_in(values: Iterable[str | None]) -> set[str]:
    """The objects that some refs' values, or some other texts of git's, point to."""
    return {found for value in values if value and not value.startswith("ref: ") for found in _ID.findall(value)}


def joined(changes: Sequence[RepositoryChange]) -> tuple[RepositoryChange, bool]:
    """The net of several changes to one repository, and whether each one starts as the last ended."""
    moves, staging, settings = dict[str, Move](), dict[tuple[str, str], Staging](), dict[str, Setting]()
    stash, shallow, is_unbroken = ListChange(), ListChange(), True
    for change in changes:
        for move in change.moves:
            first = moves.get(move.name, move._replace(new=move.old))
            moves[move.name] = first._replace(new=move.new)
            is_unbroken &= first.new == move.old
        for entry in change.staging:
            earlier = staging.get(entry[:2], entry._replace(new=entry.old))
            staging[entry[:2]] = earlier._replace(new=entry.new)
            is_unbroken &= earlier.new == entry.old
        for setting in change.settings:
            settings[setting.name] = settings.get(setting.name, setting)._replace(new=setting.new)
        stash, shallow = _followed_by(stash, change.stash), _followed_by(shallow, change.shallow)
    whole = tuple(dict.fromkeys(tree for change in changes for tree in change.whole))
    net = RepositoryChange(
        folder=changes[0].folder,
        moves=tuple(moves.values()),
        staging=tuple(entry for entry in staging.values() if entry.old != entry.new),
        stash=stash,
        shallow=shallow,
        settings=tuple(setting for setting in settings.values() if setting.old != setting.new),
        lfs=tuple(edit for change in changes for edit in change.lfs),
        packs=tuple(pack for change in changes for pack in change.packs),
        whole=whole,
    )
    return net, is_unbroken


def _followed_by(first: ListChange, second: ListChange) -> ListChange:
    return second if first == ListChange() else first._replace(new=second.onto(first.new).new)


def own_name(name: str) -> str:
    """A ref's name in the work tree that it belongs to."""
    return name[len(tree_of(name)) :]


def is_head(name: str) -> bool:
    """Whether a ref is the HEAD of one of the repository's work trees."""
    return own_name(name) == "HEAD"


def is_of_an_operation(name: str) -> bool:
    own = own_name(name)
    return own in (OPERATION, *OPERATION_REFS) or own.startswith(("refs/bisect/", "refs/rewritten/"))
