"""JSON that keeps any file name and is still valid Unicode.

Python holds an undecodable byte of a name as a lone surrogate, which databases and many JSON parsers
reject. Outside the process it is written as U+FFFD and the byte's two hex digits. A real U+FFFD that
would be mistaken for that is written as U+FFFD `00`.
"""

import json
import re
from typing import Any

MARK = "\ufffd"  # For text without this character, `loads` and an ordinary JSON parser give the same result.
_DIGITS = "00|[89A-F][0-9A-F]"
_NEEDS_ESCAPE = re.compile(f"[\ud800-\udfff]|{MARK}(?={_DIGITS})")
_ESCAPED = re.compile(f"{MARK}({_DIGITS})")
_CANONICAL = json.JSONEncoder(ensure_ascii=False, allow_nan=False, sort_keys=True, separators=(",", ":"))
_BEYOND_ASCII = re.compile("[^\x00-\x7e][^\x00-\x7e]*")  # Written with a plus sign, it would search more slowly.


def escape(text: str) -> str:
    # The two encodings differ only at a surrogate, and find one many times faster than the pattern does.
    is_plain = text.isascii() or (MARK not in text and text.encode(errors="ignore") == text.encode(errors="replace"))
    return text if is_plain else _NEEDS_ESCAPE.sub(_escape_one, text)


def _escape_one(match: re.Match[str]) -> str:
    byte = ord(match[0]) - 0xDC00
    return f"{MARK}{byte:02X}" if 0x80 <= byte <= 0xFF else f"{MARK}00"


def unescape(text: str) -> str:
    if MARK not in text:
        return text
    return _ESCAPED.sub(lambda match: MARK if match[1] == "00" else chr(0xDC00 + int(match[1], 16)), text)


def canonical(value: object) -> str:
    """JSON with sorted keys and no spaces, so that equal values give equal text and equal hashes."""
    return _CANONICAL.encode(value)


def dumps(value: object) -> str:
    return escape(canonical(value))


def loads(text: str) -> Any:
    return json.loads(unescape(text))


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object, but refuse a repeated key. Parsers disagree on whether the first or the last value wins."""
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} is given twice in one object")
        found[key] = value
    return found


def to_ascii(json_text: str) -> str:
    """The same JSON with non-ASCII characters escaped, so that none can act as a terminal's control code."""
    return _BEYOND_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], json_text)


def printable(value: object, indent: int | None = None) -> str:
    """JSON for standard output, with its keys in the order given."""
    return to_ascii(escape(json.dumps(value, ensure_ascii=False, indent=indent)))
