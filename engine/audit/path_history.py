"""The cards that touched a path, under any of the names that it has had."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from heapq import merge
from itertools import groupby, islice
from typing import NamedTuple

from ..core.card import ACTED
from ..core.path_policy import ancestors, is_within
from ..core.wording import counted
from ..log.projections.paths import UNLISTED, key_of, key_of_contents
from ..log.times import overlap
from ..log.view import LogView
from ..ports.rows import MoveRow
from .entries import indexed_record

_MOST_NAMES = 5_000
_ALWAYS = range(1, 2**62)


class _Name(NamedTuple):
    path: str
    span: range  # The cards at these positions knew the file or folder by this name.


class PathHistory:
    def __init__(self, log: LogView, paths: Iterable[str]) -> None:
        self._log, self._indexes = log, log.projections
        self._has_acted = cache(self._acted)
        given = [_Name(path, _ALWAYS) for path in paths]
        followed = (name for is_earlier in (True, False) for name in self._other_names(given, is_earlier))
        self._names = [*given, *islice(followed, _MOST_NAMES)]
        self.warnings = [*self._gaps(is_cut=next(followed, None) is not None)]

    def cards(self, span: range, step: int) -> Iterator[int]:
        """The cards' positions, in either direction."""
        wanted = {(key, overlap(span, name.span)) for name in self._names for key in _keys(name.path)}
        found = merge(*(self._indexes.touches(key, within[::step]) for key, within in wanted), reverse=step < 0)
        return (position for position, _ in groupby(found))

    def _other_names(self, given: list[_Name], is_earlier: bool) -> Iterator[_Name]:
        """Follow renames back to where things came from, or on to where they went."""
        waiting, seen = deque((name, self._moves(name.path)) for name in given), set[tuple[str, int]]()
        while waiting:
            name, moves = waiting.popleft()
            for move in moves:
                near, far = (move.destination, move.source) if is_earlier else (move.source, move.destination)
                path = _carried(name.path, near, far)
                if path and move.position in name.span and (path, move.position) not in seen:
                    seen.add((path, move.position))
                    its_moves = self._moves(path)
                    yield (other := _Name(path, _span_of(path, its_moves, move.position, is_earlier)))
                    waiting.append((other, its_moves))

    def _moves(self, path: str) -> list[MoveRow]:
        return [move for move in self._indexes.moves(path) if self._has_acted(move.position)]

    def _acted(self, position: int) -> bool:
        """A step counts once the card that combined it has acted, since a net change can hide the step's rename."""
        card = self._log.card_as_stored(indexed_record(self._log, position).stream)
        step, is_combined = card.id, False
        while card.successor and (new := self._log.card_as_stored(card.successor)).position > card.position:
            card, is_combined = new, is_combined or step in new.proposal.combines
        return card.status in ACTED and (is_combined or card.id == step)

    def _gaps(self, *, is_cut: bool) -> Iterator[str]:
        if is_cut:
            yield f"Only {_MOST_NAMES:,} renames into and out of that path were followed. Ask about a smaller folder."
        if unlisted := sum(1 for _ in self._indexes.touches(UNLISTED, _ALWAYS)):
            cards = counted(unlisted, "large card")
            yield f"Only the first paths of {cards} are known. The rest were erased, or left out of an import."


def _keys(path: str) -> list[str]:
    """Moving or removing a folder touches all that it holds, so the folders above a path count, except the root."""
    return [key_of_contents(path), *map(key_of, [path, *ancestors(path)][:-1])]


def _carried(path: str, near: str, far: str) -> str | None:
    """What a move between `near` and `far` makes of a path, or of the part of it that moved, if either did."""
    if is_within(path, near):
        return far + path.removeprefix(near.rstrip(os.sep))
    return far if is_within(near, path) else None


def _span_of(path: str, moves: list[MoveRow], moved_at: int, is_earlier: bool) -> range:
    """Once something is moved away from a name, whatever has that name next is another file."""
    departures = [move.position for move in moves if is_within(path, move.source)]
    if is_earlier:
        return range(max((each for each in departures if each < moved_at), default=0) + 1, moved_at)
    return range(moved_at + 1, min((each + 1 for each in departures if each > moved_at), default=_ALWAYS.stop))
