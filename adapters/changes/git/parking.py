"""Keeping a program's commits on branches of their own, when the person has moved the same refs meanwhile."""

from collections.abc import Mapping
from typing import NamedTuple

from ....engine.core.wording import some
from .change import Move, RepositoryChange, ids_in, is_head, is_of_an_operation
from .checking import Clashes, compared
from .repository import Repository


class Parking(NamedTuple):
    change: RepositoryChange
    clashes: Clashes
    added: list[str]  # These branches and tags are made in place of the refs that stay where they are.
    keeps_checkouts: bool  # The change leaves alone the index and all that is checked out.

    def words(self) -> str:
        results = [f"its commits go on {some(self.added)}"] if self.added else []
        if not self.clashes:
            return f"The rest of {results[0]}" if results else ""
        if self.keeps_checkouts:
            results.append("its files arrive unstaged and uncommitted")
        return f"You have changed {self.clashes.words()} meanwhile, so {', and '.join(results) or 'yours stays'}"


def of_checkouts(change: RepositoryChange, refs: Mapping[str, str]) -> set[str]:
    """The refs of a change that belong to a work tree: its HEAD, its branch and its unfinished operation."""
    branches = {value.removeprefix("ref: ") for name, value in refs.items() if is_head(name)}
    return {name for name, _, _ in change.moves if name in branches or is_head(name) or is_of_an_operation(name)}


def park(change: RepositoryChange, now: Repository, *, keeps_checkouts: bool = False) -> Parking:
    """What can be done of a change without moving any ref that clashes."""
    (left, clashes), refs = compared(change, now), now.refs()
    checkouts = of_checkouts(change, refs)
    # HEAD may be switching to a branch that clashes, and a work tree may have checked out one that was to move.
    checkouts |= {(new or "").removeprefix("ref: ") for name, _, new in change.moves if is_head(name)} & {*clashes.refs}
    keeps_checkouts |= bool(clashes.staged) or any(name in checkouts or is_head(name) for name in clashes.refs)
    stay = {*clashes.refs, *(checkouts if keeps_checkouts else ())}
    added: dict[str, str] = {}
    for name, old, new in change.moves:
        if name in stay and not is_of_an_operation(name) and not name.startswith("refs/remotes/"):
            kind = "tags" if name.startswith("refs/tags/") else "heads"
            tips = ids_in([new]) - ids_in([old, refs.get(name)])
            added |= {f"refs/{kind}/sayso-{name.rpartition('/')[2]}-{tip[:7]}": tip for tip in tips}
    moves = [move for move in left.moves if move.name not in stay]
    moves += (Move(name, refs.get(name), tip) for name, tip in added.items() if refs.get(name) in (None, tip))
    parked = left.but(moves=tuple(moves), staging=() if keeps_checkouts else left.staging)
    worth_naming = Clashes(tuple(name for name in clashes.refs if not name.startswith("refs/remotes/")), clashes.staged)
    return Parking(parked, worth_naming, [name.split("/", 2)[2] for name in added], keeps_checkouts)
