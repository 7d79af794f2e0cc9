"""Comparing a change with its repository as that is now."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from ....engine.core.errors import Refusal, file_changed
from ....engine.core.wording import some
from ..trees import DISK, Tree
from .change import OPERATION, STASH, ListChange, RepositoryChange, ids_in, is_head, own_name
from .layout import is_git_folder, tree_of
from .repository import Repository
from .scratch import copy_of


class Clashes(NamedTuple):
    """The refs and the staged paths that have been changed in another way than a change expects."""

    refs: tuple[str, ...] = ()
    staged: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.refs or self.staged)

    def words(self) -> str:
        refs = (_named(name) for name in self.refs)
        return some([*refs, *(f"{path} (staged)" for path in self.staged)], most=5)


def _named(ref: str) -> str:
    return "an unfinished merge or rebase" if own_name(ref) == OPERATION else ref.removeprefix("refs/heads/")


def remaining(change: RepositoryChange, files: Tree) -> tuple[RepositoryChange, Clashes]:
    """What is left to do of a change, and what stands in its way."""
    if not is_git_folder(files, change.folder):
        return change, Clashes(() if "" in change.whole else (change.folder,))
    with copy_of(change.folder, files) as scratch:
        return compared(change, scratch)


def compared(change: RepositoryChange, now: Repository) -> tuple[RepositoryChange, Clashes]:
    refs, trees, names = now.refs(), now.trees(), {move.name for move in change.moves}

    def is_to_be_made(name: str) -> bool:
        return change.is_whole(name) and tree_of(name) not in trees

    clashing = [name for name, old, new in change.moves if refs.get(name) not in (old, new) and not is_to_be_made(name)]
    # A branch must not move under a work tree that has checked it out since.
    moving = {f"ref: {name}" for name, old, new in change.moves if old != new}
    heads = (name for name in refs.keys() - names if is_head(name) and not change.is_whole(name))
    clashing += (name for name in heads if refs[name] in moving)
    stash = change.stash.onto(now.stash()) if any(change.stash) or "" in change.whole else change.stash
    if "" in change.whole:
        clashing += sorted(refs.keys() - names)
        clashing += [STASH] if stash.old not in change.stash else []
    indexes = {tree: now.index(tree) for tree in {tree_of(entry.file) for entry in change.staging}}
    entries = [(entry, indexes[tree_of(entry.file)].get(entry.path, ())) for entry in change.staging]
    staged = [entry.path for entry, found in entries if found not in entry[2:] and not is_to_be_made(entry.file)]
    left = change.but(
        moves=tuple(
            move if is_to_be_made(move.name) else move._replace(old=refs.get(move.name)) for move in change.moves
        ),
        staging=tuple(entry for entry, found in entries if found != entry.new),
        stash=stash,
        shallow=_shallow_onto(change.shallow, now, ids_in(refs.values())),
        # A setting that the person has changed meanwhile stays theirs.
        settings=tuple(each for each in change.settings if now.settings.get(each.name, ()) == each.old),
    )
    return left, Clashes(tuple(clashing), tuple(staged))


def _shallow_onto(shallow: ListChange, now: Repository, held: set[str]) -> ListChange:
    if shallow.old == shallow.new:
        return ListChange()
    if (present := now.shallow()) == shallow.old:
        return shallow
    # The person has fetched more or less since, and no boundary may shorten the history that they now have.
    history = {*now.lines("rev-list", "--ignore-missing", "--stdin", given=held)} - {*present}
    return ListChange(present, tuple(sorted({*shallow.onto(present).new} - history)))


def check_repositories(changes: Iterable[RepositoryChange]) -> None:
    for change in changes:
        if clashes := remaining(change, DISK)[1]:
            raise file_changed(f"In {change.folder}, {clashes.words()} changed since the card was prepared.")
        names = {*(move.name for move in change.moves), *(entry.file for entry in change.staging)}
        names |= {"packed-refs", "reftable/tables.list", "shallow", "config", STASH}
        if lock := next((path for name in names if os.path.lexists(path := f"{change.folder}/{name}.lock")), None):
            hint = "Wait for git to finish or, if it is not running, remove that file. Then try again."
            raise Refusal("file_in_use", f"Git holds the lock {lock}.", hint)
