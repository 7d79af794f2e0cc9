"""The commits that each ref gains and drops. Git is asked a few times in all, however many refs there are."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from ....engine.core.card_contents import Commit, RefChange
from ....engine.core.shrinking import shortened
from .change import Move, ids_in, is_head
from .packs import revisions
from .scratch import Scratch

_Span = tuple[str | None, str | None]  # This stands for what the first of two refs' values has, and the second lacks.


def commits_between(scratch: Scratch, tips: Collection[str], without: Collection[str]) -> tuple[Commit, ...]:
    return tuple(commit for commit, _ in _log(scratch, tips, without))


def ref_changes(
    scratch: Scratch, moves: Sequence[Move], old: Mapping[str, str], new: Mapping[str, str | None]
) -> Iterator[RefChange]:
    """A branch that moves is compared with itself. Any other ref is compared with all the refs there are."""
    moved = {move for move in moves if move.old and move.new and not is_head(move.name)}
    others = [move for move in moves if move not in moved]
    gained = _spans(scratch, [(move.new, None) for move in others], ids_in(old.values()))
    lost = _spans(scratch, [(move.old, None) for move in others], ids_in(new.values()))
    both_ways = [span for move in moved for span in ((move.new, move.old), (move.old, move.new))]
    between = _spans(scratch, both_ways, _common_ancestors(scratch, ids_in(first for first, _ in both_ways)))
    for move in moves:
        name, before, after = move
        commits = between[after, before] if move in moved else gained[after, None]
        dropped = between[before, after] if move in moved else lost[before, None]
        yield RefChange(repository=scratch.real, ref=name, old=before, new=after, commits=commits, dropped=dropped)


def _log(scratch: Scratch, tips: Collection[str], without: Collection[str]) -> Iterator[tuple[Commit, list[str]]]:
    """Each commit with its parents, and before any of them."""
    asked = ("log", "--topo-order", "--format=%H %P/%s", "--stdin")
    for line in scratch.lines(*asked, given=revisions(scratch, tips, without)) if tips else ():
        ids, _, subject = line.partition("/")
        commit, *parents = ids.split()
        yield Commit(id=commit, subject=shortened(subject, 200)), parents


def _peeled(scratch: Scratch, ids: Iterable[str]) -> dict[str, str]:
    """The commit that each of these objects is, or is a tag of. Any other object is left out."""
    asked = [f"{each}^{{commit}}" for each in ids]
    answers = scratch.lines("cat-file", "--batch-check=%(objectname)", given=asked) if asked else []
    return {each.partition("^")[0]: answer for each, answer in zip(asked, answers, strict=True) if " " not in answer}


def _common_ancestors(scratch: Scratch, ids: Collection[str]) -> list[str]:
    """No ref gains or drops what lies behind these, so a long history need not be read."""
    commits, found = sorted({*_peeled(scratch, ids).values()}), list[str]()
    # A command line holds only so many ids.
    for start in range(0, len(commits), 500):
        found = (
            scratch.run("merge-base", "--octopus", *found, *commits[start : start + 500], accepts=(0, 1))
            .decode()
            .split()
        )
        if not found:
            break
    return found


def _spans(scratch: Scratch, spans: Iterable[_Span], without: Collection[str]) -> dict[_Span, tuple[Commit, ...]]:
    """One walk marks each commit with the spans whose first ends lead to it, and with those whose second ends do."""
    found: dict[_Span, list[Commit]] = {span: [] for span in spans}
    peeled, in_order = _peeled(scratch, ids_in(end for span in found for end in span)), [*found.values()]
    having, lacking = defaultdict[str, int](int), defaultdict[str, int](int)
    for number, span in enumerate(found):
        for end, marks in zip(span, (having, lacking), strict=True):
            for each in ids_in([end]) & peeled.keys():
                marks[peeled[each]] |= 1 << number
    for commit, parents in _log(scratch, {*peeled.values()}, without):
        has, lacks = having.pop(commit.id, 0), lacking.pop(commit.id, 0)
        for parent in parents:
            having[parent] |= has
            lacking[parent] |= lacks
        left = has & ~lacks
        while left:
            in_order[number := left.bit_length() - 1].append(commit)
            left ^= 1 << number
    return {span: tuple(commits) for span, commits in found.items()}
