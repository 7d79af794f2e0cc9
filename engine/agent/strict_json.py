"""The one parser for JSON that a model wrote. It rejects repeated keys, infinite numbers and deep nesting."""

import json
import math
from collections.abc import Iterable
from typing import Any, cast

from ..core.lossless import without_repeats

_MOST_DEPTH = 10


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats, parse_constant=_finite, parse_float=_finite)


def parse_at(text: str, start: int) -> tuple[Any, int] | None:
    """The JSON value that begins at `start` and the index where it ends, or None if no complete value begins there."""
    try:
        value, end = _DECODER.raw_decode(text, start)
    except (ValueError, RecursionError):
        return None
    return (value, end) if _is_shallow(value, _MOST_DEPTH) else None


def parse(text: str) -> Any:
    """The JSON value in the text, or None unless the text is exactly one complete value."""
    found = parse_at(text := text.strip(), 0)
    return found[0] if found and found[1] == len(text) else None


def _is_shallow(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = cast("Iterable[object]", value.values() if isinstance(value, dict) else value)
    return depth > 0 and all(_is_shallow(each, depth - 1) for each in inner)
