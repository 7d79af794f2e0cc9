"""Replaying a program's commits on those that the person has made meanwhile."""

from collections.abc import Iterator, Mapping

from ..merging import merged_text
from .change import Move, RepositoryChange, Staging, ids_in, is_head
from .checking import compared
from .layout import tree_of
from .packs import revisions
from .program import split_at_nuls
from .repository import resolved
from .rewriting import commit_again, merged_tree, retag, store, tree_of_commit
from .scratch import Scratch


class _Conflict(Exception):
    pass


def own_commits(scratch: Scratch, change: RepositoryChange, held: set[str]) -> list[list[str]]:
    """The commits that the program made itself, oldest first, each followed by its parents. No stash is among them."""
    fetched = ids_in(move.new for move in change.moves if move.name.startswith("refs/remotes/"))
    tips = ids_in(move.new for move in change.moves if move.old != move.new) - fetched
    earlier = scratch.sizes(ids_in(move.old for move in change.moves))
    given = revisions(scratch, tips, {*held, *fetched, *earlier})
    return (
        [
            each.split()
            for each in scratch.lines("rev-list", "--topo-order", "--reverse", "--parents", "--stdin", given=given)
        ]
        if tips
        else []
    )


def on_top(change: RepositoryChange, scratch: Scratch) -> RepositoryChange | None:
    """The change as it would be had the program started from the repository as it is now, or None for a conflict.

    The scratch repository has the present refs and index, and the change's objects. It gets the new ones too.
    """
    if change.unfinished:
        return None
    try:
        moved = _with_commits_replayed(change, scratch)
        moved = moved.but(staging=tuple(_staging(change, moved, scratch)))
    except _Conflict:
        return None
    left, clashes = compared(moved, scratch)
    return None if clashes else left


def _with_commits_replayed(change: RepositoryChange, scratch: Scratch) -> RepositoryChange:
    refs, clashing = scratch.refs(), compared(change, scratch)[1].refs
    # What the person has fetched since is at least as new as what the program did.
    moves = [move for move in change.moves if not (move.name in clashing and move.name.startswith("refs/remotes/"))]
    branches = {move.name: move for move in moves if move.name in clashing}
    bases = {move.old: refs[name] for name, move in branches.items() if move.old and move.new and name in refs}
    if len(bases) < len(branches) or any(value.startswith("ref: ") for pair in bases.items() for value in pair):
        raise _Conflict
    if any(not (name.startswith("refs/heads/") or is_head(name)) for name in branches):
        raise _Conflict
    new_ids = {
        old: now
        for name, (_, old, new) in branches.items()
        if old and new and not _is_ancestor(scratch, now := refs[name], new)
    }
    replayed = dict[str, str]()
    for commit, *parents in own_commits(scratch, change, ids_in(refs.values())) if new_ids else ():
        if (new_parents := [replayed.get(each) or new_ids.get(each, each) for each in parents]) != parents:
            replayed[commit] = _replayed(scratch, commit, parents, new_parents)
    for tip in change.tips if replayed else ():
        retag(scratch, tip, replayed)
    after = refs | {move.name: move.new for move in moves}
    checked_out = {(value or "").removeprefix("ref: ") for name, value in after.items() if is_head(name)}

    def moved(move: Move) -> Move:
        # A new branch with no commit of its own starts where the person's now is, if their files are to be on it.
        follows = move.name in branches or (move.name in checked_out and move.old is None)
        new = replayed.get(move.new or "") or (new_ids.get(move.new or "") if follows else None) or move.new
        return Move(move.name, refs[move.name] if move.name in branches else move.old, new)

    result = change.but(moves=tuple(map(moved, moves)), is_replayed=bool(replayed))
    final = refs | {move.name: move.new for move in result.moves}
    # The program may have rewritten commits that it did not make, or switched to a branch that lacks the person's.
    heads = (name for name, value in refs.items() if is_head(name) and value.removeprefix("ref: ") in branches)
    for name in (*branches, *heads):
        if not _is_ancestor(scratch, resolved(refs, name) or "", resolved(final, name) or ""):
            raise _Conflict
    return result


def _is_ancestor(scratch: Scratch, older: str, newer: str) -> bool:
    return scratch.call("merge-base", "--is-ancestor", older, newer).returncode == 0


def _replayed(scratch: Scratch, commit: str, parents: list[str], new_parents: list[str]) -> str:
    # A merge is compared with the side that has moved.
    side = next(at for at, each in enumerate(parents) if each != new_parents[at])
    base, ours, theirs = (tree_of_commit(scratch, each) for each in (parents[side], new_parents[side], commit))
    if (tree := merged_tree(scratch, base, ours, theirs)) is None:
        raise _Conflict
    # As in a rebase, a commit whose changes the person has made too is dropped.
    is_needless = len(parents) == 1 and tree == ours and base != theirs
    return new_parents[0] if is_needless else commit_again(scratch, commit, tree, new_parents)


def _staging(change: RepositoryChange, moved: RepositoryChange, scratch: Scratch) -> Iterator[Staging]:
    """What was only the program's commit becomes the replayed one.

    What either side has staged beside that is merged.
    """
    refs = scratch.refs()
    for tree in {tree_of(entry.file) for entry in change.staging}:
        index, head = scratch.index(tree), f"{tree}HEAD"
        sides = (refs, *(refs | {move.name: move.new for move in each.moves} for each in (change, moved)))
        persons, programs, final = (_entries_in(scratch, resolved(each, head)) for each in sides)
        for entry in (each for each in change.staging if tree_of(each.file) == tree):
            now = index.get(entry.path, ())
            if change.is_whole(entry.file):
                yield entry
            elif (entry.new, now) == (programs.get(entry.path, ()), persons.get(entry.path, ())):
                yield entry._replace(old=now, new=final.get(entry.path, ()))
            else:
                yield entry._replace(old=now, new=entry.new if now in entry[2:] else _merged(scratch, entry, now))


def _entries_in(scratch: Scratch, commit: str | None) -> Mapping[str, tuple[str, ...]]:
    rows = (row.partition("\t") for row in split_at_nuls(scratch.run("ls-tree", "-r", "-z", commit) if commit else b""))
    return {name: (f"{fields[:6]} {fields.rpartition(' ')[2]} 0 0",) for fields, _, name in rows}


def _merged(scratch: Scratch, entry: Staging, now: tuple[str, ...]) -> tuple[str, ...]:
    if any(len(side) != 1 or not side[0].startswith("100") for side in (entry.old, entry.new, now)):
        raise _Conflict
    old, new, persons = (side[0].split() for side in (entry.old, entry.new, now))
    if (text := merged_text(*(scratch.run("cat-file", "blob", each[1]) for each in (old, new, persons)))) is None:
        raise _Conflict
    return (" ".join([persons[0] if old[0] == new[0] else new[0], store(scratch, "blob", text), *new[2:]]),)
