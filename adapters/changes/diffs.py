"""Unified diffs of a change set's files."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from operator import eq

from ...engine.core.errors import Refusal
from ...engine.core.limits import MAX_READ_BYTES
from ..system.files import open_plain
from .nodes import Edit, Node, is_a
from .snapshots.repository import SnapshotRepository, blob_digest

_CONTEXT = 3
# A larger diff is shown as one replaced block, because difflib's time grows with the pairs of lines to compare.
_MOST_PAIRS = 25_000_000


class NoDiff(Exception):
    """A file has no diff. The exception's message gives the reason, such as "binary"."""


def has_contents(edit: Edit) -> bool:
    old, new = (node.content if node and node.kind == "file" and node.size else "" for node in edit[1:])
    return old != new


def diff_of(edit: Edit, repository: SnapshotRepository, most_bytes: int = MAX_READ_BYTES) -> str:
    old, new = (_lines(edit.path, node, repository, most_bytes) for node in (edit.before, edit.after))
    return "\n".join(_hunks(old, new))


def _lines(path: str, node: Node | None, repository: SnapshotRepository, most_bytes: int) -> list[str]:
    if node is None or not is_a(node, "file"):
        return []
    if node.size > most_bytes:
        raise NoDiff("too large")
    if b"\0" in (data := _contents(path, node, repository)):
        raise NoDiff("binary")
    return re.findall(r"[^\n]*\n|[^\n]+", data.decode(errors="surrogateescape"))


def _contents(path: str, node: Node, repository: SnapshotRepository) -> bytes:
    with suppress(Refusal):
        return repository.read(node.content)
    # Until the card has run, the old contents are not in a snapshot, so read them from the file itself.
    with suppress(OSError), open_plain(path) as file:
        if blob_digest(data := file.read(node.size + 1) or b"") == node.content:
            return data
    raise NoDiff("no longer held")


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    start = max(0, _shared(old, new) - _CONTEXT)
    end = max(0, _shared(old[start:][::-1], new[start:][::-1]) - 2 * _CONTEXT)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    is_quick = len(old) * len(new) <= _MOST_PAIRS
    matcher = difflib.SequenceMatcher(None, old, new)
    for group in matcher.get_grouped_opcodes(_CONTEXT) if is_quick else [[("replace", 0, len(old), 0, len(new))]]:
        first, last = group[0], group[-1]
        yield f"@@ -{_span(start + first[1], start + last[2])} +{_span(start + first[3], start + last[4])} @@"
        for kind, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if kind == "equal" else "-", old[old_start:old_end])
            yield from _marked("+", [] if kind == "equal" else new[new_start:new_end])


def _shared(old: list[str], new: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, old, new)))


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "(no newline at the end)"
