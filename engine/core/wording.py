"""How Sayso writes sizes, times and untrusted text."""

import os.path
import re
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from .values import Figures

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SHORT_MARKS = {"\n": "⟦\\n⟧", "\r": "⟦\\r⟧", "\t": "⇥   "}
# Unicode calls these characters printable, but they are drawn as blank space.
_BLANKS = "\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0"
# The signs that marks are made of are marked themselves, so that no text can imitate a mark.
_ALWAYS_MARKED = frozenset(f"{_BLANKS}⟦⟧⇥")
_JOINERS = "\u200c\u200d"
# The flags of England, Scotland and Wales are spelt in invisible characters.
_FLAGS = "|".join("".join(chr(0xE0000 + ord(letter)) for letter in f"gb{part}\x7f") for part in ("eng", "sct", "wls"))
_NOT_PLAIN = re.compile(f"(?P<flag>\U0001f3f4(?:{_FLAGS}))|[^ -~]")


def visible(text: str) -> str:
    """The text itself, with a mark such as ⟦\\x1b⟧ for each character that could control a terminal, or hide or reorder
    part of it.
    """
    return text if text.isascii() and text.isprintable() else _NOT_PLAIN.sub(_shown, text)


def _shown(match: re.Match[str]) -> str:
    character = match[0]
    if match.lastgroup or _is_harmless(character) or (character in _JOINERS and _joins(match.string, match.start())):
        return character
    point = ord(character)
    if point < 0x80 or 0xDC80 <= point <= 0xDCFF:
        return _SHORT_MARKS.get(character) or f"⟦\\x{point & 0xFF:02x}⟧"
    return f"⟦\\u{point:04x}⟧" if point <= 0xFFFF else f"⟦\\U{point:08x}⟧"


def _is_harmless(character: str) -> bool:
    return (character.isprintable() and character not in _ALWAYS_MARKED) or unicodedata.category(character) == "Zs"


def _joins(text: str, index: int) -> bool:
    """Whether a joiner is doing its job: shaping a script such as Persian or Hindi, or joining two emoji."""
    before, after = text[index - 1 : index], text[index + 1 : index + 2]
    ends_a_word = before and unicodedata.combining(before) == 9  # After a virama, a joiner needs nothing to follow it.
    return all(
        each and ord(each) >= 0x600 and _is_harmless(each) for each in (before, before if ends_a_word else after)
    )


def size(count: float) -> str:
    if abs(count) < 1000:
        return f"{count:.0f} B"
    for unit in ("kB", "MB", "GB", "TB"):
        count /= 1000
        if abs(count) < 999.95:
            return f"{count:.1f} {unit}"
    return f"{count / 1000:.1f} PB"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    for length, unit in ((86_400, "day"), (3_600, "hour"), (60, "minute")):
        if seconds >= length:
            return counted(int(seconds // length), unit)
    return counted(max(0, int(seconds)), "second")


def one_line(text: str, most: int) -> str:
    line = " ".join(text.split(maxsplit=most))
    return line if len(line) <= most else f"{line[: most - 1]}…"


def some(names: Sequence[str], most: int = 10) -> str:
    """The first few names, and how many were left out."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def to_datetime(microseconds: int) -> datetime:
    return _EPOCH + timedelta(microseconds=microseconds)


def to_microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // timedelta(microseconds=1)


def timestamp(microseconds: int) -> str:
    return to_datetime(microseconds).isoformat(timespec="microseconds").replace("+00:00", "Z")


def figure(name: str, value: object) -> str:
    if value is None:
        return "unknown"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float) and name.endswith("_bytes"):
        return size(value)
    if isinstance(value, int | float) and name.endswith("_percent"):
        return f"{value:g}%"
    return str(value)


def figure_label(name: str) -> str:
    return name.removesuffix("_bytes").removesuffix("_percent").replace("_", " ")


def before_and_after(before: Figures, after: Figures) -> str:
    def compare(name: str) -> str:
        sides = [figure(name, figures[name]) for figures in (before, after) if name in figures]
        return f"{figure_label(name)} {' → '.join(sides)}"

    return " · ".join(compare(name) for name in sorted({*before, *after}))


def relative(path: str, folder: str) -> str:
    """A path as it is shown below a folder that is named once elsewhere. The folder ends in a slash."""
    return path.removeprefix(folder) or path if len(folder) > 1 else path


def folder_around(paths: Sequence[str]) -> str:
    """The deepest folder that holds all of these paths, with a final slash. For no paths, it is empty."""
    return os.path.join(os.path.commonpath([*map(os.path.dirname, paths)]), "") if paths else ""
