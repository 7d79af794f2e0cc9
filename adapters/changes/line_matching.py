"""Which lines differ between two versions of a text. rapidfuzz finds the most lines that they have in common."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

# The comparison needs memory for every pair of lines, so longer texts are compared this many lines at a time.
_WINDOW = 16_384
_Run = tuple[int, int, int]  # From these places in the old text and in the new one, so many lines are the same.


class Replacement(NamedTuple):
    """The old lines from `old_start` up to `old_end` give way to the new lines from `new_start` up to `new_end`."""

    old_start: int
    old_end: int
    new_start: int
    new_end: int


def replacements(old: Sequence[str], new: Sequence[str]) -> Iterator[Replacement]:
    # A line that is on one side only can match nothing, and leaving it out keeps the windows in step.
    numbers = {line: number for number, line in enumerate(dict.fromkeys(filter({*new}.__contains__, old)))}
    old_places, new_places = ([at for at, line in enumerate(side) if line in numbers] for side in (old, new))
    matches = _matches([numbers[old[at]] for at in old_places], [numbers[new[at]] for at in new_places])
    old_at = new_at = 0
    for old_start, new_start, length in chain(_unbroken(matches, old_places, new_places), [(len(old), len(new), 0)]):
        if (old_start, new_start) != (old_at, new_at):
            yield Replacement(old_at, old_start, new_at, new_start)
        old_at, new_at = old_start + length, new_start + length


def _unbroken(runs: Iterator[_Run], old_places: list[int], new_places: list[int]) -> Iterator[_Run]:
    """The runs by their places in the whole texts. One that a line of only one side interrupts is cut up."""
    for run in runs:
        pending = [run]
        while pending:
            old, new, length = pending.pop()
            last, half = length - 1, length // 2
            if old_places[old + last] - old_places[old] == new_places[new + last] - new_places[new] == last:
                yield old_places[old], new_places[new], length
            else:
                pending += (old + half, new + half, length - half), (old, new, half)


def _matches(old: list[int], new: list[int]) -> Iterator[_Run]:
    from rapidfuzz.distance import Indel

    old_at = new_at = 0
    while old_at < len(old) and new_at < len(new):
        blocks = Indel.editops(old[old_at : old_at + _WINDOW], new[new_at : new_at + _WINDOW]).as_matching_blocks()
        runs = [(old_at + block.a, new_at + block.b, block.size) for block in blocks if block.size]
        if max(len(old) - old_at, len(new) - new_at) <= _WINDOW:
            yield from runs
            return
        # The later matches may be wrong, because the lines after the window were not seen. They are found again.
        pairs = [(one + step, other + step, 1) for one, other, length in runs for step in range(length)]
        sure = pairs[: len(pairs) // 2] if len(pairs) > _WINDOW // 4 else pairs
        yield from sure
        old_at, new_at = (sure[-1][0] + 1, sure[-1][1] + 1) if sure else (old_at + _WINDOW, new_at + _WINDOW)
