"""The hunks of a diff, each with an id and with the steps that made it."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from itertools import count, takewhile
from typing import NamedTuple

from ..core.wording import some
from .base import NotInJson, View

_HEADING = re.compile(r"(?m)^@@ -(\d+),(\d+) \+(\d+),(\d+) @@$")
_MOST_NAMED = 8
Runs = tuple[tuple[int | None, int], ...]  # Each is a step, and how many lines in a row it stands for.


class LineSteps(NamedTuple):
    """The step that wrote each line of a file's new contents, and the one that removed each of its old lines."""

    written: Runs
    removed: Runs


class Hunk(View):
    id: str
    steps: list[int]
    old_start: int
    old_lines: int
    new_start: int
    new_lines: int
    heading: NotInJson[str]
    text: NotInJson[str]

    def numbered_lines(self) -> Iterator[tuple[int | None, str]]:
        """Each line of the diff, with its number in the new file if it is there."""
        numbers = count(self.new_start)
        return ((next(numbers) if line.startswith(("+", " ")) else None, line) for line in self.text.split("\n"))

    @property
    def first_changed_line(self) -> int:
        return max(1, self.new_start + len([*takewhile(lambda line: line.startswith(" "), self.text.split("\n", 4))]))

    @property
    def in_words(self) -> str:
        return steps_in_words(self.steps)


def steps_in_words(steps: list[int]) -> str:
    return f"step{'s' * (len(steps) > 1)} {some([*map(str, steps)], _MOST_NAMED)}" if steps else ""


def hunks_in(diff: str, path: str, blame: LineSteps | None) -> list[Hunk]:
    """A hunk's id comes from its path and its text, so it stays the same when the hunk moves.

    Hunks with the same text are told apart by their places in the old file.
    """
    written, removed = ([step for step, lines in runs for _ in range(lines)] for runs in blame or ((), ()))
    headings, found = [*_HEADING.finditer(diff)], list[Hunk]()
    ends = [*(each.start() - 1 for each in headings[1:]), len(diff)]
    texts = [diff[heading.end() + 1 : end] for heading, end in zip(headings, ends, strict=False)]
    counts = Counter(texts)
    for heading, text in zip(headings, texts, strict=True):
        old_start, old_lines, new_start, new_lines = map(int, heading.groups())
        steps = (
            _steps_of(
                text,
                written[new_start - 1 : new_start - 1 + new_lines],
                removed[old_start - 1 : old_start - 1 + old_lines],
            )
            if blame
            else ()
        )
        hunk = Hunk(
            id="h" + sha256(ascii((path, text, old_start if counts[text] > 1 else 0)).encode()).hexdigest()[:7],
            steps=sorted({step for step in steps if step}),
            old_start=old_start,
            old_lines=old_lines,
            new_start=new_start,
            new_lines=new_lines,
            heading=heading[0],
            text=text,
        )
        found.append(hunk)
    return found


def _steps_of(text: str, written: list[int | None], removed: list[int | None]) -> Iterator[int | None]:
    new, old = iter(written), iter(removed)
    for sign in (line[:1] for line in text.split("\n")):
        if sign == "+":
            yield next(new, None)
        elif sign == "-":
            yield next(old, None)
        elif sign == " ":
            next(new, None)
            next(old, None)
