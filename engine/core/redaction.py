"""Recognising secrets by their shape. Nothing in the scanned text can switch this off."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

MARKER = "[redacted]"

_SECRET_NAME = r"(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|private|secret)[_-]?key)"
_QUOTED = r"""(?:"[^"\n]+"|'[^'\n]+')"""
_VALUE = rf"""(?:{_QUOTED}|[^\s"']|["'](?=\w))+"""

# Text that matches one of these patterns is a secret wherever it appears.
_UNMISTAKABLE = [
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z ]{0,40}-----|\Z)",
        r"(?<![A-Za-z0-9])(?:"
        r"(?:AKIA|ASIA)[A-Z0-9]{16}"
        r"|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_\w{22,}|glpat-[\w-]{20,}"
        r"|sk-(?=[\w-]{0,80}\w{16})[\w-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[\w+/=]{24,}"
        r"|xox[abeoprs]-[\w-]{10,}|AIza[\w-]{35}|ya29\.[\w-]{20,}"
        r"|sayso_[0-9a-f]{64}|hf_[A-Za-z0-9]{30,}|npm_[A-Za-z0-9]{36}|pypi-AgE[\w-]{50,}|AGE-SECRET-KEY-1[A-Z0-9]{58}"
        r")",
    )
]
# These patterns recognise a secret by its context. The group named `keep` is that context, and is not redacted.
_LIKELY = [
    re.compile(r"(?<![\w-])eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}"),
    re.compile(r"(?P<keep>://[^\s:/@]{0,200}:)[^\s/]{1,500}(?=@)"),
]
_GAP = r"[ \t]{0,40}"
_NAMED = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        r"(?P<keep>\bauthorization: ?(?:bearer|basic|token) )[\w.~+/=-]+",
        rf"(?P<keep>{_SECRET_NAME}{_GAP}={_GAP})(?!=){_VALUE}",
        rf"(?P<keep>(?<!\S)--?[\w-]{{0,40}}{_SECRET_NAME} )(?!-){_VALUE}",
        rf"""(?P<keep>{_SECRET_NAME}["']{_GAP}:{_GAP}){_QUOTED}""",
        rf"(?P<keep>{_SECRET_NAME}: ){_QUOTED}",
        # In a config file the value is the rest of the line.
        rf"(?P<keep>^[ \t#-]{{0,40}}[\w.-]{{0,40}}{_SECRET_NAME}(?:{_GAP}:[ \t]|[ \t]{_GAP}=(?!=)){_GAP})\S[^\r\n]*",
    )
]
# The `_NAMED` patterns are slow, so they are tried only on text that contains one of these words.
_NAME_PARTS = ("pass", "secret", "token", "credential", "key", "authorization")
_SECRET_FIELD = re.compile(rf"(?i){_SECRET_NAME}$")
_SECRET_FLAG = re.compile(rf"(?i)--?[\w.-]{{0,60}}{_SECRET_NAME}")
_SECRET_ASSIGNMENT = re.compile(rf"(?i)[\w.-]{{0,60}}{_SECRET_NAME}=")


def redact(text: str, start: int = 0, end: int | None = None) -> str:
    """Redact `text[start:end]`. Secrets are looked for in all of `text`, so that one cut in two is still hidden."""
    end = len(text) if end is None else end
    folded = text.casefold()
    named = _NAMED if any(part in folded for part in _NAME_PARTS) else []
    spans = sorted(
        (match.end("keep") if match.lastgroup else match.start(), match.end())
        for pattern in (*_UNMISTAKABLE, *_LIKELY, *named)
        for match in pattern.finditer(text)
    )
    pieces: list[str] = []
    for first, last in spans:
        if last > start and first < end:
            if first >= start or not pieces:
                pieces += (text[start:first], MARKER)
            start = last
    return "".join(pieces) + text[start:end]


def find_unmistakable_secret(text: str) -> int | None:
    """The index at which the first private key or service token starts, if there is one."""
    return min((match.start() for pattern in _UNMISTAKABLE if (match := pattern.search(text))), default=None)


def redact_arguments(arguments: Sequence[str]) -> list[str]:
    """Redact a command line. A secret runs to the end of its argument, whatever spaces or quotes it holds."""
    redacted: list[str] = []
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if _SECRET_FLAG.fullmatch(previous) and not argument.startswith("--"):
            redacted.append(MARKER)
        elif name := _SECRET_ASSIGNMENT.match(argument):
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
