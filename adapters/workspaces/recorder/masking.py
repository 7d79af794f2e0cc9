"""Putting placeholders for secrets on the way to the model, and the secrets back in its tool calls.

A placeholder stands only for a run of characters that need no escaping, and a secret with spaces, quotes, a shell's
operators or several lines becomes several. So one can be put back in JSON, in a script or in a string within either,
just as it is.
"""

import hmac
import os
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any, cast

from ....engine.core.redaction import secret_spans
from ..steps.placeholders import PLACEHOLDER, PREFIX

_RUN = re.compile(
    r"""-----(?:BEGIN|END)[A-Z ]*-----|\\u[0-9a-fA-F]{4}|\\.|([^\s"'`\\$;&|<>()\x00-\x1f\ud800-\udfff]+)"""
)
_LEAST_BARE = 8
_LEAST_RESTORED = 4
_MOST_CACHED_CHARACTERS = 64_000_000
# A provider has signed or encoded these, or matches them between requests, so a change would have it refuse them.
_LEFT_ALONE = {
    *("signature", "encrypted_content", "thoughtSignature", "inlineData", "inline_data", "file_data", "input_audio"),
    *("model", "type", "role", "id", "call_id", "tool_use_id", "tool_call_id", "name", "cache_control"),
}
_SIGNED_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "base64", "reasoning.text", "reasoning.encrypted")
_OF_A_TOOL = ("input", "args", "response")  # In these, any name is the tool's own.
_A_SETTING = re.compile(
    r"""(?m)^[ \t]*(?:export[ \t]+)?["']?([\w.-]+)["']?[ \t]*[=:][ \t]*["']?(.*?)["']?,?[ \t]*\r?$"""
)


class Masks:
    def __init__(
        self,
        key: bytes,
        known: Mapping[str, str],
        never_restored: Collection[str] = (),
        exposed: Iterable[str] = (),
    ) -> None:
        """`known` maps the placeholders that this workspace has sent to their secrets.

        `exposed` are files' contents.
        """
        self._key, self._secrets, self._never = key, dict(known), never_restored
        self.unsaved: dict[str, str] = {}  # These must be stored before the model sees them.
        self._bare = {*never_restored, *(each for each in known.values() if _is_distinctive(each))}
        self._settings: list[re.Pattern[str]] = []
        self._cache: dict[str, str] = {}
        self._cached_characters = 0
        for text in exposed:
            self._learn(text)

    def _learn(self, text: str) -> None:
        """Every value of an exposed file is masked beside its name. One that is no plain word is masked anywhere."""
        found = [(name, value) for name, value in _A_SETTING.findall(text) if value]
        either = "|".join(
            f"{re.escape(name)}\\\\?[\"']?[ \\t]*[=:][ \\t]*\\\\?[\"']?({re.escape(value)})" for name, value in found
        )
        self._settings += [re.compile(f"\\b(?:{either})")] if found else []
        words = [*(value for _, value in found), *re.findall(r"(?m)^[\w+/=.-]{16,}", _A_SETTING.sub("", text))]
        self._bare.update(filter(_is_distinctive, words))

    def mask(self, value: Any, *, is_a_tools: bool = False) -> Any:
        """A request, masked. What has no secret in it is the same object."""
        if isinstance(value, str):
            return value if len(value) < _LEAST_RESTORED or value.startswith("data:image/") else self.mask_text(value)
        if isinstance(value, list):
            items = cast("list[Any]", value)
            masked = [self.mask(each, is_a_tools=is_a_tools) for each in items]
            return items if all(new is old for new, old in zip(masked, items, strict=True)) else masked
        if not isinstance(value, dict):
            return value
        table, changed = cast("dict[str, Any]", value), dict[str, Any]()
        if not is_a_tools and (table.get("type") in _SIGNED_BLOCKS or table.get("thought") is True):
            return table
        for name, old in table.items():
            if is_a_tools or name not in _LEFT_ALONE:
                is_inside = is_a_tools or (name in _OF_A_TOOL and isinstance(old, dict))
                if (new := self.mask(old, is_a_tools=is_inside)) is not old:
                    changed[name] = new
        return table | changed if changed else table

    def mask_text(self, text: str) -> str:
        """Each request repeats the whole history, so a text is searched once.

        That also keeps the prompt's cache valid.
        """
        if (masked := self._cache.get(text)) is None:
            if self._cached_characters > _MOST_CACHED_CHARACTERS:
                self._cache, self._cached_characters = {}, 0
            masked = self._cache[text] = self._masked(text)
            self._cached_characters += len(text)
        return text if masked == text else masked

    def _masked(self, text: str) -> str:
        spans = [*secret_spans(text)]
        spans += (found.span(found.lastindex or 0) for each in self._settings for found in each.finditer(text))
        self._bare.update(
            run for span in spans for run in (text[slice(*each)] for each in _runs(text, *span)) if _is_distinctive(run)
        )
        spans += (found.span() for each in self._bare if each in text for found in _finder(each).finditer(text))
        pieces, at = list[str](), 0
        for start, end in _joined(spans):
            for first, last in _runs(text, start, end):
                pieces += text[at:first], self._placeholder(text[first:last])
                at = last
        return "".join(pieces) + text[at:] if pieces else text

    def _placeholder(self, secret: str) -> str:
        placeholder = PREFIX + hmac.new(self._key, secret.encode(), "sha256").hexdigest()[:16]
        if placeholder not in self._secrets and not any(each in secret for each in self._never):
            self._secrets[placeholder] = self.unsaved[placeholder] = secret
        return placeholder

    def restore(self, value: Any) -> Any:
        """Put back the secrets that this workspace has sent."""
        return _each_text(value, lambda text: PLACEHOLDER.sub(self._restored, text) if PREFIX in text else text)

    def _restored(self, found: re.Match[str]) -> str:
        # The call comes back in the next request, where nothing beside the secret may show it to be one.
        if len(secret := self._secrets.get(found[0], "")) >= _LEAST_RESTORED:
            self._bare.add(secret)
        return secret or found[0]

    def mask_bytes(self, data: bytes) -> bytes:
        return os.fsencode(self._masked(os.fsdecode(data)))


def _is_distinctive(secret: str) -> bool:
    """A password such as "postgres" is masked only where it is recognised, or the model could not read the word."""
    return len(secret) >= _LEAST_BARE and not re.fullmatch(r"[A-Za-z][a-z]{0,11}|[\d.]+", secret)


def _finder(secret: str) -> re.Pattern[str]:
    return re.compile(re.escape(secret) if _is_distinctive(secret) else rf"(?<!\w){re.escape(secret)}(?!\w)")


def _joined(spans: Iterable[tuple[int, int]]) -> list[list[int]]:
    found: list[list[int]] = []
    for start, end in sorted(spans):
        if found and start <= found[-1][1]:
            found[-1][1] = max(end, found[-1][1])
        else:
            found.append([start, end])
    return found


def _runs(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A secret that starts just after a backslash starts with part of an escape, which must stay whole."""
    for found in _RUN.finditer(text, start - (text[start - 1 : start] == "\\"), end):
        is_a_line_number = bool(found[1]) and found[1].isdigit() and text.startswith("\t", found.end())
        if found[1] and PREFIX not in found[1] and any(map(str.isalnum, found[1])) and not is_a_line_number:
            yield found.span(1)


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {change(name): _each_text(each, change) for name, each in cast("dict[str, Any]", value).items()}
    if isinstance(value, list):
        return [_each_text(each, change) for each in cast("list[Any]", value)]
    return change(value) if isinstance(value, str) else value
