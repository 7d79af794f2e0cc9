"""Finding and hiding secrets, by `token_formats` and `secret_rules`. Nothing in the text can switch this off."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import Any, cast

from .secret_rules import NAME, OF_PROGRAMS, PRIVATE_KEY, RULES, SecretRule
from .token_formats import TOKEN_FORMATS

MARKER = "[redacted]"

_REACH = 250  # The context of a secret lies within this many characters of a clue.
_Span = tuple[int, int]
_PREFIXES = [(prefix, each.rest) for each in TOKEN_FORMATS for prefix in each.prefixes.split()]
# Every token has a run of characters like this, and most short texts have none.
_SHORTEST_TOKEN = 15
_MAY_HOLD_A_TOKEN = re.compile(rf"[\w.+/=~-]{{{_SHORTEST_TOKEN}}}")
_SECRET_FIELD = re.compile(rf"{NAME}$")
_SECRET_FLAG = rf"--?[\w.-]{{0,60}}{NAME}"
_SECRET_ASSIGNMENT = rf"[\w.-]{{0,60}}{NAME}="


def redact(text: str, start: int = 0, end: int | None = None) -> str:
    """Redact `text[start:end]`. Secrets are looked for in all of `text`, so that one cut in two is still hidden."""
    end = len(text) if end is None else end
    pieces: list[str] = []
    for first, last in sorted(secret_spans(text)):
        if last > start and first < end:
            if first >= start or not pieces:
                pieces += (text[start:first], MARKER)
            start = last
    return "".join(pieces) + text[start:end]


def secret_spans(text: str) -> list[_Span]:
    # A short word holds no secret. A field's name, such as "authors", would otherwise have the rules compiled.
    if len(text) < _SHORTEST_TOKEN and text.isidentifier():
        return []
    return [*_tokens(text), *secrets_found_by(RULES, text)]


def find_unmistakable_secret(text: str) -> int | None:
    """The index at which the first private key or service token starts, if there is one."""
    return min((start for start, _ in (*_tokens(text), *secrets_found_by([PRIVATE_KEY], text))), default=None)


def secrets_found_by(rules: Iterable[SecretRule], text: str) -> Iterator[_Span]:
    # Lower-casing only ASCII keeps every character at its index.
    lowered = text.lower() if text.isascii() else text.encode("ascii", "replace").lower().decode()
    around: dict[tuple[str, ...], list[list[int]]] = {}
    for rule in rules:
        if rule.clues not in around:
            around[rule.clues] = _around(rule.clues, lowered)
        end = 0
        for window in around[rule.clues]:
            for context in _compiled(rule.before).finditer(text, *window):
                if context.end() >= end and (
                    value := _compiled(f"(?!{rule.unless}){rule.value}").match(text, context.end())
                ):
                    yield value.start(), (end := value.end())


def _around(clues: Iterable[str], text: str) -> list[list[int]]:
    """The stretches of a text that are near one of the clues."""
    windows: list[list[int]] = []
    for at in sorted(
        match.start() for clue in clues if clue in text for match in _compiled(re.escape(clue)).finditer(text)
    ):
        if not windows or at - _REACH > windows[-1][1]:
            windows.append([max(0, at - _REACH), 0])
        windows[-1][1] = at + _REACH
    return windows


def _tokens(text: str) -> Iterator[_Span]:
    for prefix, rest in _PREFIXES if _MAY_HOLD_A_TOKEN.search(text) else ():
        if prefix in text:
            # The prefix comes first in the pattern, which makes the search fast. It must not be the end of a word.
            start = re.escape(prefix) + (f"(?<![A-Za-z0-9]{re.escape(prefix)})" if prefix[0].isalnum() else "")
            yield from (match.span() for match in _compiled(start + rest).finditer(text))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Each pattern is compiled when it is first needed, because compiling them all would slow every command's start."""
    return re.compile(pattern, re.MULTILINE | re.ASCII)


def redact_arguments(arguments: Sequence[str]) -> list[str]:
    """Redact a command line. A secret runs to the end of its argument, whatever spaces or quotes it holds."""
    redacted: list[str] = []
    starts, at = sorted(start for start, _ in secrets_found_by(OF_PROGRAMS, " ".join(arguments))), 0
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        inside = [start - at for start in starts if 0 <= start - at < len(argument)]
        at += len(argument) + 1
        if inside:
            redacted.append(redact(argument[: inside[0]]) + MARKER)
        elif _compiled(_SECRET_FLAG).fullmatch(previous) and not argument.startswith("--"):
            redacted.append(MARKER)
        elif name := _compiled(_SECRET_ASSIGNMENT).match(argument):
            redacted.append(name[0] + MARKER)
        else:
            redacted.append(redact(argument))
    return redacted


# Short strings are cached, because the same names and values come up in event after event.
_redact_short = lru_cache(maxsize=2_048)(redact)
_is_secret_field = lru_cache(maxsize=2_048)(_SECRET_FIELD.search)


def redact_all(value: Any) -> Any:
    """A copy of JSON-like data with every string redacted, and every field that is named like a secret."""
    if isinstance(value, str):
        return _redact_short(value) if len(value) <= 200 else redact(value)
    if not value:
        return value
    if isinstance(value, dict):
        return {
            _redact_short(name): MARKER if isinstance(item, str) and _is_secret_field(name) else redact_all(item)
            for name, item in cast("dict[str, Any]", value).items()
        }
    if isinstance(value, list):
        return [redact_all(item) for item in cast("list[Any]", value)]
    if isinstance(value, tuple):
        return tuple(map(redact_all, cast("tuple[Any, ...]", value)))
    return value
