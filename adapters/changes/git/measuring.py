"""How a repository differs before and after a program's work, as a change of refs, index entries and objects."""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from ....engine.core.errors import Refusal
from ..file_view import FileView
from ..snapshots.repository import Batch
from ..trees import Tree, read
from .change import OPERATION, ListChange, Move, RepositoryChange, Staging, ids_in, is_head, own_name
from .layout import files_of, is_git_folder, tree_of
from .packs import is_connected, parents_of, revisions, with_pack
from .repository import ASSUMED_UNCHANGED, SKIPPED, Index, is_skipped
from .scratch import Scratch, copy_of

_MARKS = SKIPPED | ASSUMED_UNCHANGED


@dataclass(frozen=True)
class Sides:
    """The files as a program found them, as it left them, and as its card will find them."""

    before: Tree
    after: Tree
    now: FileView
    batch: Batch
    is_hidden: Callable[[str], bool]  # This says whether a real path was withheld from the program.


def measure(folder: str, sides: Sides) -> tuple[RepositoryChange, list[str]]:
    """The change, and the refs that are left out of it because their history is not all there."""
    with ExitStack() as stack:
        after = stack.enter_context(copy_of(folder, sides.after))
        before, now = (
            stack.enter_context(copy_of(folder, files)) if is_git_folder(files, folder) else None
            for files in (sides.before, sides.now)
        )
        if before:
            before.borrow_from(after.path)
        change = _difference(before, after, now, sides)
        if not change.has_effect:
            return change, []
        held = ids_in(now.refs().values()) if now else set[str]()
        change = change.but(shallow=_boundary(change.shallow, after, now, held))
        after.set_shallow(change.shallow.new)
        incomplete = [] if is_connected(after, change.tips, held) else _incomplete(change, after, held)
        if incomplete:
            change = _without_refs(change, incomplete, after.refs())
        texts = (read(sides.after, f"{folder}/{name}") for name in files_of(sides.after, folder, "operation"))
        pending = after.sizes(ids_in(map(os.fsdecode, texts))) if change.unfinished else {}
        return with_pack(change, after, held, sides.batch, pending), incomplete


def measure_back(folder: str, sides: Sides) -> RepositoryChange:
    """A change that has been made already, with the pack that its undo needs."""
    with copy_of(folder, sides.before) as before, copy_of(folder, sides.after) as after:
        change, held = _difference(before, after, None, sides), ids_in(after.refs().values())
        return change.but(old_packs=with_pack(change.reverse(), before, held, sides.batch).packs)


def removal_of(folder: str, before: Tree) -> RepositoryChange:
    """A repository may be removed only while it has just the refs that the program saw."""
    with copy_of(folder, before) as old:
        moves = tuple(Move(name, value, value) for name, value in old.refs().items())
        return RepositoryChange(folder=folder, moves=moves, stash=ListChange(*[old.stash()] * 2), whole=("",))


def _difference(before: Scratch | None, after: Scratch, now: Scratch | None, sides: Sides) -> RepositoryChange:
    old, new = before.refs() if before else {}, after.refs()
    if complaints := after.complaints - (before.complaints if before else set()):
        message = f"That leaves a ref of {after.real} damaged ({min(complaints)})."
        raise Refusal("unsupported", message, "Change refs with git's commands.")
    old_trees, new_trees = before.trees() if before else [], after.trees()
    gone = [tree for tree in old_trees if tree not in new_trees]
    new |= {name: value for name, value in old.items() if tree_of(name) in gone}
    staging = [entry for tree in new_trees for entry in _staging(tree, before, after, now, sides)]
    depended_on = {*_depended_on(old, new, staging, after), *(f"{tree}HEAD" for tree in gone)}
    names = {name for name in {*old, *new} if old.get(name) != new.get(name)} | depended_on
    stash = ListChange(before.stash() if before else (), after.stash())
    return RepositoryChange(
        folder=after.real,
        moves=tuple(Move(name, old.get(name), new.get(name)) for name in sorted(names)),
        staging=tuple(staging),
        stash=stash if stash.old != stash.new else ListChange(),
        shallow=ListChange(before.shallow() if before else (), after.shallow()),
        whole=(*gone, *(tree for tree in new_trees if tree not in old_trees)),
    )


def _staging(tree: str, before: Scratch | None, after: Scratch, now: Scratch | None, sides: Sides) -> Iterator[Staging]:
    name = f"{tree}index"
    if before and read(sides.before, f"{after.real}/{name}") == read(sides.after, f"{after.real}/{name}"):
        return
    old, new, top = before.index(tree) if before else {}, after.index(tree), after.work_tree(tree)
    paths = sorted(path for path in {*old, *new} if old.get(path) != new.get(path))
    hidden = {path for path in paths if sides.is_hidden(f"{top}/{path}")}
    # An entry keeps its marks when git moves it, so the person's must go along, and Sayso's must not.
    gone = defaultdict[str, list[str]](list)
    for path in sorted(hidden - new.keys()):
        gone[_with_marks(old[path][0], 0)].append(path)
    marked = (path for path in paths if is_skipped(new.get(path, ())))
    alike = {path: gone[key] for path in marked if (key := _with_marks(new[path][0], 0)) in gone}
    origins = {path: max(others, key=partial(_shared_ending, path)) for path, others in alike.items()}
    real: Index = now.index(tree) if now and hidden else {}
    for path in paths:
        was, wanted = old.get(path, ()), new.get(path, ())
        if path in hidden or path in origins:
            was = _marked_like(was, real.get(path, ()))
            wanted = _marked_like(wanted, real.get(origins.get(path, path), ()))
        if was != wanted:
            yield Staging(name, path, was, wanted)


def _shared_ending(one: str, other: str) -> int:
    return max(length for length in range(len(one) + 1) if other.endswith(one[len(one) - length :]))


def _marked_like(entries: tuple[str, ...], real: tuple[str, ...]) -> tuple[str, ...]:
    """Sayso itself changes the marks of a hidden file for a program, so only the person's own count."""
    return tuple(_with_marks(entry, int(real[0].split()[3]) if real else 0) for entry in entries)


def _with_marks(entry: str, marks: int) -> str:
    fields, _, flags = entry.rpartition(" ")
    return f"{fields} {int(flags) & ~_MARKS | marks & _MARKS}"


def _depended_on(
    old: Mapping[str, str], new: Mapping[str, str], staging: Sequence[Staging], after: Scratch
) -> Iterator[str]:
    """The refs that must stay as they were, although the change may not move them."""
    moved = {name for name in {*old, *new} if old.get(name) != new.get(name)}
    staged = {tree_of(entry.file) for entry in staging}
    unmerged = {tree_of(entry.file) for entry in staging if entry.is_unmerged}
    for head in filter(is_head, old.keys() & new.keys()):
        tree = tree_of(head)
        branches = {refs[head].removeprefix("ref: ") for refs in (old, new) if refs[head].startswith("ref: ")}
        if tree not in staged and moved.isdisjoint({head, tree + OPERATION, *branches}):
            continue
        # A commit or a staging depends on what is checked out, and on no merge or rebase having begun since.
        yield from (head, tree + OPERATION)
        # A switch depends on where both branches are, and an unfinished operation on the branch that it is about.
        if head in moved or tree in unmerged or tree + OPERATION in new:
            yield from branches
            for name in ("rebase-merge", "rebase-apply"):
                if os.path.isfile(place := f"{after.path}/{tree}{name}/head-name"):
                    with open(place, "rb") as file:
                        yield from {os.fsdecode(file.read()).strip()} & old.keys()


def _boundary(shallow: ListChange, after: Scratch, now: Scratch | None, held: Collection[str]) -> ListChange:
    """Where a shallow clone's history will end. No boundary is added that would shorten what the person has."""
    if not now:
        return shallow
    present = now.shallow()
    # A program that fetched nothing deeper can still lose a boundary, when git prunes one that it no longer needs.
    lifted = {each for each in after.sizes(shallow.removed) if _has_parents(after, each)}
    added = [*after.sizes(shallow.added)] if present else []
    if added:
        history = {*now.lines("rev-list", "--stdin", given=revisions(now, now.sizes(held), ()))}
        added = [each for each in added if each not in history and not history.issuperset(parents_of(after, each))]
    return ListChange(present, tuple(sorted({*present, *added} - lifted)))


def _has_parents(scratch: Scratch, commit: str) -> bool:
    parents = parents_of(scratch, commit)
    return scratch.sizes(parents).keys() == {*parents}


def _incomplete(change: RepositoryChange, after: Scratch, held: Collection[str]) -> list[str]:
    broken = {tip for tip in change.tips if not is_connected(after, [tip], held)}
    stashes = [entry for entry in change.stash.added if entry.split()[0] in broken]
    return [*(move.name for move in change.moves if move.old != move.new and move.new in broken), *stashes]


def _without_refs(change: RepositoryChange, names: Collection[str], refs: Mapping[str, str]) -> RepositoryChange:
    """Leave some refs and stashes as they were, and with them each work tree that is on one of those refs."""
    stay = {*names, *(name for name, value in refs.items() if value.removeprefix("ref: ") in names)}
    trees = {tree_of(name) for name in stay if is_head(name)}
    stay |= {move.name for move in change.moves if tree_of(move.name) in trees and "/" not in own_name(move.name)}
    return change.but(
        moves=tuple(move for move in change.moves if move.name not in stay),
        staging=tuple(entry for entry in change.staging if tree_of(entry.file) not in trees),
        stash=change.stash._replace(new=tuple(entry for entry in change.stash.new if entry not in names)),
    )
