"""Finding the whole tool calls in a reply. Nothing is ever repaired: a mended path is another path."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, cast

from ..core.lossless import without_repeats
from .model import RawCall, Reply
from .toolbox import tool_name

_MOST_ATTEMPTS = 500
_MOST_DEPTH = 8
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_THINKING = re.compile(r"(?s)<think>.*?(?:</think>|\Z)")
_FUNCTION_TAG = re.compile(r"(?s)<function=([\w-]{1,100})>((?:(?!<function=).)*?)</function>")
_PARAMETER_TAG = re.compile(r"(?s)\s*<parameter=(\w{1,100})>\n?(.*?)\n?</parameter>\s*")
_WRAPPING = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|```\w*")


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=without_repeats, parse_constant=_finite, parse_float=_finite)


@dataclass(frozen=True)
class Found:
    name: str
    arguments: dict[str, Any]
    in_text: bool


@dataclass(frozen=True)
class Recovered:
    prose: str
    calls: list[Found]
    problem: str | None  # cut_off, malformed or empty


def recover(reply: Reply, known: Collection[str]) -> Recovered:
    if reply.cut_off:
        return Recovered("", [], "cut_off")
    prose, raw = _THINKING.sub("", reply.text), list(reply.calls)
    is_broken = False
    if not raw:
        prose, raw = _take_from_text(prose, known)
        names = "|".join(map(re.escape, known))
        is_broken = bool(
            re.search(rf"""<function=|["']name["']\s*:\s*["'](?:{names})["']|^\s*(?:{names})\(""", prose, re.M)
        )
        is_broken |= not raw and "<tool_call>" in prose
        prose = _WRAPPING.sub("", prose).strip(" \n[],;") if raw else prose
    calls = [
        Found(tool_name(call.name), arguments, in_text=not reply.calls)
        for call in raw
        if (arguments := _as_object(call.arguments)) is not None
    ]
    if is_broken or len(calls) < len(raw):
        return Recovered("", calls, "malformed")
    return Recovered(prose.strip(), calls, None if calls or prose.strip() else "empty")


def _as_object(arguments: object) -> dict[str, Any] | None:
    try:
        # Also for an object, so that every provider's arguments meet the same strict parser.
        value = _DECODER.decode((arguments if isinstance(arguments, str) else json.dumps(arguments)).strip() or "{}")
    except (ValueError, RecursionError):
        return None
    value = cast("Any", {} if value is None else value)
    return cast("dict[str, Any]", value) if isinstance(value, dict) and _is_shallow(value, _MOST_DEPTH) else None


def _is_shallow(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = cast("Iterable[object]", value.values() if isinstance(value, dict) else value)
    return depth > 0 and all(_is_shallow(each, depth - 1) for each in inner)


def _take_from_text(text: str, known: Collection[str]) -> tuple[str, list[RawCall]]:
    calls = [RawCall(match[1], _tagged_arguments(match[2])) for match in _FUNCTION_TAG.finditer(text)]
    text = _FUNCTION_TAG.sub("", text)
    prose, position = "", 0
    for start, end, value in _objects(text):
        if call := _as_call(value, known):
            calls.append(call)
            prose, position = prose + text[position:start], end
    return prose + text[position:], calls


def _tagged_arguments(body: str) -> object:
    pairs = _PARAMETER_TAG.findall(body)
    is_whole = pairs and not _PARAMETER_TAG.sub("", body) and len(dict(pairs)) == len(pairs)
    return dict(pairs) if is_whole else body


def _objects(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    start = text.find("{")
    for _ in range(_MOST_ATTEMPTS):
        if start < 0:
            return
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            end = start + 1
        else:
            yield start, end, value
        start = text.find("{", end)


def _as_call(value: dict[str, Any], known: Collection[str]) -> RawCall | None:
    if isinstance(inner := value.get("function"), dict):
        value = cast("dict[str, Any]", inner)
    name = value.get("name")
    given = [key for key in _ARGUMENT_KEYS if key in value]
    if isinstance(name, str) and len(given) == 1:
        return RawCall(name, value[given[0]])
    return RawCall(name, {}) if isinstance(name, str) and len(value) == 1 and name in known else None
