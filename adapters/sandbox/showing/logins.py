"""Taking the secrets out of settings, and keeping the rest."""

import json
import os
import re
import tomllib
from collections.abc import Callable, Iterator
from typing import Any, cast

from ....engine.core.redaction import redact, redact_arguments

LOGIN_IN_URL = re.compile(
    r"(?i)(?<=://)[^/\s:@]*:[^/\s]*@|(?<=http://)[^/\s]*@|(?<=https://)[^/\s]*@|/t/[\w-]{8,}(?=/)"
)
_MARKUP_OF_LOGINS = re.compile(r"(?is)<(servers|proxies|apikeys|packageSourceCredentials)>.*?</\1>")
_GIVES_A_LOGIN = re.compile(
    r"""(?ix)^\s*(?:extraheader|helper)\s*=
    # A value that only names a variable is no login, and the tool needs it.
    |(?:^|[\s:."'])_?(?:\w*(?:pass|token|secret)\w*|\w*(?:pwd|login)|\w+(?-i:PAT|Pat|[_.]pat)|(?<=\w\.)key|\w+key|(?:npm)?auth(?:ident)?)["']?\s*[=:\s]\s*+(?!["']?\$)(?!true|false)(?:[^\s=:]|(?<=\n)\Z)
    |^BUNDLE_\w+__(?:COM|ORG|NET|IO|DEV)\w*:"""
)
_SECRET_NAME = re.compile(
    r"(?i)token|secret|passw|passphrase|credential|cookie|authoriz|api.?key|_(?:key|pat|pw|pass|auth|headers)$"
)
_GIVES_A_PASSWORD = re.compile(r"(?i)(?:\b|[._])(?:pass|pwd)=[^\s$]|[?&](?:key|auth|sig|code)=[^\s$]")
_NO_SECRET = re.compile(r"(?i)\d{0,7}|true|false|(?:\w+ )?(?:\$\{?\w+\}?|\{env:\w+\})")
_NAMES_A_VARIABLE = re.compile(r"(?i)env_?(?:key|var)$")
# A long run of both letters and digits is no word, number or version. Nor is a shorter one that keeps changing case.
_RANDOM = re.compile(
    r"(?<![a-zA-Z\d])(?=[a-zA-Z]*\d)(?:(?=\d*[a-zA-Z])[a-zA-Z\d]{20,}"
    r"|(?=[a-z\d]*[A-Z])(?=[A-Z\d]*[a-z])(?![a-zA-Z\d]*[a-z]{5})[a-zA-Z\d]{12,})"
)
_AN_ADDRESS = re.compile(r"(https?://[^/\s]+)(/\S*)")
_TABLES_OF_ANYTHING = ("env", "environment", "args", "command", "url", "httpUrl", "query_params")


def addresses_without_logins(text: str) -> str:
    """Some services put a token in the path, where it is known only by looking random. The host is always kept."""

    def cleaned(found: re.Match[str]) -> str:
        return found[1] + _RANDOM.sub(lambda word: word[0] if word[0].islower() else "redacted", found[2])

    return _AN_ADDRESS.sub(cleaned, LOGIN_IN_URL.sub("", text))


def without_logins(data: bytes, is_unwanted: Callable[[str], object] = lambda line: False) -> bytes:
    """A tool's settings, without those that give a login or are unwanted. If there are none, the bytes are the same."""
    text = data.decode(codec := json.detect_encoding(data), "replace" if b"\0" in data else "surrogateescape")
    kept, dropped_at, goes_on = list[str](), None, False
    for line in _MARKUP_OF_LOGINS.sub("", addresses_without_logins(text)).splitlines(keepends=True):
        indent = len(line) - len(line.lstrip(" \t"))
        # A setting's value can go on after a backslash, or in the lines that are indented under it.
        if not (goes_on or (dropped_at is not None and indent > dropped_at)):
            dropped_at = indent if _GIVES_A_LOGIN.search(line) or redact(line) != line or is_unwanted(line) else None
        goes_on = dropped_at is not None and line.rstrip().endswith("\\")
        kept += [line] if dropped_at is None else []
    return data if (shown := "".join(kept)) == text else shown.encode(codec, "surrogateescape")


def looks_secret(name: str, value: str, *, or_random: bool = True) -> bool:
    """Whether a variable or a setting seems to hold a secret, by its name or by its value."""
    if _NO_SECRET.fullmatch(value) or (_NAMES_A_VARIABLE.search(name) and value.isupper()):
        return False
    if (
        _SECRET_NAME.search(name)
        or LOGIN_IN_URL.search(value)
        or _GIVES_A_PASSWORD.search(value)
        or redact(value) != value
    ):
        return True
    return or_random and any(_RANDOM.search(word) for word in value.split() if not word.startswith(("/", "~")))


def text_without_secrets(data: bytes) -> bytes:
    return data if b"\0" in data else os.fsencode(redact(LOGIN_IN_URL.sub("", os.fsdecode(data))))


def parsed(name: str, data: bytes) -> dict[str, Any] | None:
    """The settings in a JSON or TOML file, or None if it is neither or is broken."""
    try:
        if name.endswith(".toml"):
            return tomllib.loads(data.decode("utf-8-sig"))
        if name.endswith((".json", ".jsonc")):
            return _table(_json_with_comments(data.decode("utf-8-sig")))
    except (ValueError, RecursionError):
        pass
    return None


def _json_with_comments(text: str) -> object:
    import pyjson5

    try:
        return pyjson5.decode(text)
    except pyjson5.Json5Exception as error:
        raise ValueError from error


def _table(value: object) -> dict[str, Any] | None:
    return cast("dict[str, Any]", value) if isinstance(value, dict) else None


def written(name: str, settings: dict[str, Any]) -> bytes:
    if name.endswith(".toml"):
        import tomli_w

        return tomli_w.dumps(settings).encode()
    return json.dumps(settings, indent=2).encode()


def table_without_secrets(name: str, data: bytes) -> bytes:
    """A JSON or TOML file without its secrets. If it has none, the bytes are the same."""
    if (settings := parsed(name, data)) is None:
        return text_without_secrets(data)
    return written(name, settings) if drop_secrets(settings) else data


def drop_secrets(settings: dict[str, Any], path: tuple[str, ...] = ()) -> list[str]:
    """Take the secrets out of some settings, and return the names of those that had one."""
    return [*_drop_secrets(settings, path)]


def _drop_secrets(table: dict[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    for name, value in [*table.items()]:
        is_free_form = not {*_TABLES_OF_ANYTHING}.isdisjoint((*path[-1:], name))
        if isinstance(value, str):
            is_a_header = bool(path) and path[-1] in ("headers", "http_headers") and not _NO_SECRET.fullmatch(value)
            if is_a_header or looks_secret(name, value, or_random=is_free_form):
                del table[name]
                yield ".".join((*path, name))
        elif (inner := _table(value)) is not None:
            yield from _drop_secrets(inner, (*path, name))
        elif isinstance(value, list):
            items = cast("list[Any]", value)
            yield from (
                each for item in filter(None, map(_table, items)) for each in _drop_secrets(item, (*path, name))
            )
            if (kept := _list_without_secrets(name, items, or_random=is_free_form)) != items:
                table[name] = kept
                yield ".".join((*path, name))


def _list_without_secrets(name: str, items: list[Any], *, or_random: bool) -> list[Any]:
    """A secret among a command's arguments is blanked and not dropped, so that the others keep their places."""
    words = [each if isinstance(each, str) else "" for each in items]
    marked = zip(["", *words], words, redact_arguments(words), strict=False)
    found = [
        word != seen or last == "--key" or looks_secret(name, word, or_random=or_random) for last, word, seen in marked
    ]
    return [
        "" if is_secret else item for item, is_secret in zip(items, found, strict=True) if or_random or not is_secret
    ]
