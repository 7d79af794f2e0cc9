"""A diff as rows of HTML, with syntax colour and with changed words marked.

A lexer only says which style each character has. The characters come from the diff itself, so no lexer can alter them.
"""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from typing import NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename  # pyright: ignore[reportUnknownVariableType]
from pygments.token import Comment, Keyword, Name, Number, String
from pygments.util import ClassNotFound
from rapidfuzz.distance import Indel

from ....engine.core.wording import visible

_ROWS_PER_PAGE = 1_500
_CHARACTERS_PER_PAGE = 200_000  # A browser freezes on many more at once.
_LONGEST_ROW = 5_000
_LONGEST_STYLED = 500  # A lexer can take very long over a long line.
_STYLES = (
    *((Comment, "comment"), (String, "string"), (Number, "number"), (Keyword, "keyword")),
    *((kind, "name") for kind in (Name.Function, Name.Class, Name.Tag, Name.Decorator)),
)
_KINDS = {"+": "added", "-": "deleted", " ": "same"}


class Row(NamedTuple):
    sign: str  # The sign is empty for a hunk's heading or a note.
    number: int | None  # The rest of a very long line has none.
    text: str

    @property
    def kind(self) -> str:
        return _KINDS.get(self.sign, "hunk")


class DiffPage(NamedTuple):
    rows: list[tuple[Row, Markup]]
    next_start: int | None


def diff_page(path: str, diff: str, start: int = 0) -> DiffPage:
    rows, room, following = list[Row](), _CHARACTERS_PER_PAGE, None
    for row in islice(_rows(diff), start, None):
        if len(rows) == _ROWS_PER_PAGE or (room := room - len(row.text)) < 0:
            following = start + len(rows)
            break
        rows.append(row)
    lexer = _lexer_for(path)
    hunks = ([*hunk] for _, hunk in groupby(rows, key=lambda row: row.text.startswith("@@") and not row.sign))
    return DiffPage([pair for hunk in hunks for pair in zip(hunk, _as_html(hunk, lexer), strict=True)], following)


def _rows(diff: str) -> Iterator[Row]:
    old = new = 0
    for line in diff.split("\n"):
        if heading := re.match(r"@@ -(\d+),\d+ \+(\d+)", line):
            old, new = int(heading[1]), int(heading[2])
        if (sign := line[:1]) not in _KINDS:
            yield Row("", None, line)
            continue
        for at in range(1, max(2, len(line)), _LONGEST_ROW):
            yield Row(sign, None if at > 1 else old if sign == "-" else new, line[at : at + _LONGEST_ROW])
        old, new = old + (sign != "+"), new + (sign != "-")


def _lexer_for(path: str) -> Lexer | None:
    with suppress(ClassNotFound):
        return get_lexer_for_filename(os.path.basename(path))
    return None


def _as_html(hunk: Sequence[Row], lexer: Lexer | None) -> Iterator[Markup]:
    styles, marks = dict[int, list[str]](), dict[int, set[int]]()
    short = [index for index, row in enumerate(hunk) if row.sign and len(row.text) <= _LONGEST_STYLED]
    if lexer:
        for other in "+-":
            side = [index for index in short if hunk[index].sign != other]
            styles.update(zip(side, _styles_of([hunk[index].text for index in side], lexer), strict=True))
    for _, run in groupby(short, key=lambda index: hunk[index].sign == " "):
        changed = [*run]
        old, new = ([index for index in changed if hunk[index].sign == sign] for sign in "-+")
        for one, other in zip(old, new, strict=False):
            marks[one], marks[other] = _changed_words(hunk[one].text, hunk[other].text)
    for index, row in enumerate(hunk):
        if index not in styles and not marks.get(index):
            yield escape(visible(row.text))
        else:
            yield Markup().join(_spans(row.text, styles.get(index) or [""] * len(row.text), marks.get(index, set())))


def _styles_of(lines: Sequence[str], lexer: Lexer) -> Iterator[list[str]]:
    text, found = "".join(f"{line}\n" for line in lines), list[str]()
    for _, token, value in lexer.get_tokens_unprocessed(text):
        found += [next((style for kind, style in _STYLES if token in kind), "")] * len(value)
    # A lexer that drops or adds characters would colour the wrong ones.
    found, at = found if len(found) == len(text) else [""] * len(text), 0
    for line in lines:
        yield found[at : at + len(line)]
        at += len(line) + 1


def _changed_words(old: str, new: str) -> tuple[set[int], set[int]]:
    """The places of the characters that differ, unless the lines have too little in common for that to help."""
    sides = [[*re.finditer(r"\w+|\s+|.", text)] for text in (old, new)]
    changed = set[int](), set[int]()
    for edit in Indel.editops(*([word[0] for word in side] for side in sides)):
        side, place = (0, edit.src_pos) if edit.tag == "delete" else (1, edit.dest_pos)
        changed[side].update(range(*sides[side][place].span()))
    return changed if 3 * sum(map(len, changed)) < 2 * (len(old.strip()) + len(new.strip())) else (set(), set())


def _spans(text: str, styles: Sequence[str], marked: set[int]) -> Iterator[Markup]:
    at = 0
    for (style, is_marked), run in groupby((style, place in marked) for place, style in enumerate(styles)):
        piece = escape(visible(text[at : (at := at + len([*run]))]))
        piece = Markup('<span class="{}">{}</span>').format(style, piece) if style else piece
        yield Markup("<mark>{}</mark>").format(piece) if is_marked else piece
