"""Finding the complete tool calls in a model's reply.

A broken call is never repaired, because a repaired path could name another file.
"""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, cast

from ..core.arguments import tool_name
from ..ports.model import RawCall, Reply
from . import strict_json

_MOST_ATTEMPTS = 500
_ARGUMENT_KEYS = ("arguments", "parameters", "args", "input")
_THINKING = re.compile(r"(?s)<think>.*?(?:</think>|\Z)")
_FUNCTION_TAG = re.compile(r"(?s)<function=([\w-]{1,100})>((?:(?!<function=).)*?)</function>")
_PARAMETER_TAG = re.compile(r"(?s)\s*<parameter=(\w{1,100})>\n?(.*?)\n?</parameter>\s*")
# JSON counts as a call only if its line ends there. If the sentence goes on, the model is quoting it.
_ENDS_A_CALL = re.compile(r"[ \t\],;.`]*(?:\Z|[\r\n{]|</?tool_call>|<\|)")
_WRAPPING = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|```\w*")


@dataclass(frozen=True)
class Found:
    name: str
    arguments: dict[str, Any]
    in_text: bool


@dataclass(frozen=True)
class Recovered:
    prose: str
    calls: list[Found]
    problem: str | None  # The problem is `cut_off`, `malformed` or `empty`.


def words_and_thinking(text: str) -> tuple[str, str]:
    thinking = " ".join(_THINKING.findall(text)).replace("<think>", "").replace("</think>", "")
    return _THINKING.sub("", text).strip(), thinking.strip()


def recover(reply: Reply, known: Collection[str]) -> Recovered:
    if reply.cut_off:
        return Recovered("", [], "cut_off")
    prose, raw = _THINKING.sub("", reply.text), list(reply.calls)
    is_broken = False
    if not raw:
        prose, raw = _take_from_text(prose, known)
        is_broken = _holds_broken_call(prose, known) or (not raw and "<tool_call>" in prose)
        prose = _WRAPPING.sub("", prose).strip(" \n[],;") if raw else prose
    calls = [
        Found(tool_name(call.name), arguments, in_text=not reply.calls)
        for call in raw
        if (arguments := _as_object(call.arguments)) is not None
    ]
    if is_broken or len(calls) < len(raw):
        return Recovered("", calls, "malformed")
    return Recovered(prose.strip(), calls, None if calls or prose.strip() else "empty")


def _holds_broken_call(prose: str, known: Collection[str]) -> bool:
    for start, end, _ in reversed(list(_objects(prose))):
        prose = prose[:start] + prose[end:]
    names = "|".join(map(re.escape, known))
    return bool(re.search(rf"""(?m)<function=|["']name["']\s*:\s*["'](?:{names})["']|^(?:{names})\(.*\)$""", prose))


def _as_object(arguments: object) -> dict[str, Any] | None:
    # Arguments that arrive as an object go through the strict parser too, so that all providers meet the same rules.
    try:
        text = arguments if isinstance(arguments, str) else json.dumps({} if arguments is None else arguments)
    except RecursionError:
        return None
    value = strict_json.parse(text.strip() or "{}")
    return cast("dict[str, Any]", value) if isinstance(value, dict) else None


def _take_from_text(text: str, known: Collection[str]) -> tuple[str, list[RawCall]]:
    calls = [RawCall(match[1], _tagged_arguments(match[2])) for match in _FUNCTION_TAG.finditer(text)]
    text = _FUNCTION_TAG.sub("", text)
    prose, position = "", 0
    for start, end, value in _objects(text):
        if _ENDS_A_CALL.match(text, end) and (call := _as_call(value, known)):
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
        if found := strict_json.parse_at(text, start):
            yield start, found[1], found[0]
        start = text.find("{", found[1] if found else start + 1)


def _as_call(value: dict[str, Any], known: Collection[str]) -> RawCall | None:
    if isinstance(inner := value.get("function"), dict):
        value = cast("dict[str, Any]", inner)
    name = value.get("name")
    given = [key for key in _ARGUMENT_KEYS if key in value]
    if isinstance(name, str) and len(given) == 1:
        return RawCall(name, value[given[0]])
    return RawCall(name, {}) if isinstance(name, str) and len(value) == 1 and name in known else None
