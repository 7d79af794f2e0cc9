"""How Sayso writes sizes, times and untrusted text."""

import os
import unicodedata
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from .values import Figures

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_SHORT_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t"}
if os.sep != "\\":
    # A backslash is escaped too. Otherwise a name with a backslash and an n would look like a name with a newline.
    _SHORT_ESCAPES["\\"] = "\\\\"
# Unicode calls these characters printable, but they are drawn as blank space.
_BLANKS = frozenset("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def visible(text: str) -> str:
    """Escape the characters that could control a terminal, or hide or reorder part of the text."""
    if text.isascii() and text.isprintable() and "\\" not in text:
        return text
    return "".join(map(_visible_character, text))


def _visible_character(character: str) -> str:
    point = ord(character)
    if character in _SHORT_ESCAPES:
        return _SHORT_ESCAPES[character]
    if 0xDC80 <= point <= 0xDCFF:
        return f"\\x{point - 0xDC00:02x}"
    if (character.isprintable() and character not in _BLANKS) or unicodedata.category(character) == "Zs":
        return character
    if point < 0x80:
        return f"\\x{point:02x}"
    return f"\\u{point:04x}" if point <= 0xFFFF else f"\\U{point:08x}"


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
