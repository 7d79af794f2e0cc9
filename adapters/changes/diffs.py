"""Unified diffs of a change set's files."""

import re
from collections.abc import Callable, Iterator

from .contents import Source, Unreadable, contents_of
from .encodings import detect
from .hazards import runs_later
from .line_matching import Replacement, replacements
from .net_change import NetChange
from .nodes import Edit, Node, is_a

_CONTEXT = 3


def old_side(step: Edit, net: NetChange) -> Node | None:
    """What a path's new contents are compared with."""
    return net.before_rename(step.path) if net.is_edited(step.path) else step.before


def has_diff(step: Edit, net: NetChange) -> bool:
    """Whether a path's contents change. A file that is only renamed has a diff if it replaces one, or will now run."""
    sides = old_side(step, net), step.after
    old, new = (node.content if node and node.kind == "file" and node.size else "" for node in sides)
    return old != new and (step.path not in net.origins or bool(old or runs_later(step, net)))


def diff_of(step: Edit, net: NetChange, source: Source, clean: Callable[[str], str] = str) -> str:
    # Until the card has run, old and renamed contents are not in a snapshot, so they are read from the disk.
    places, sides = (step.path, net.origins.get(step.path, step.path)), (old_side(step, net), step.after)
    old, new = (contents_of(node, source, places) if node and is_a(node, "file") else b"" for node in sides)
    return diff_between(old, new, clean)


def diff_between(old: bytes, new: bytes, clean: Callable[[str], str] = str) -> str:
    if not ((old_codec := detect(old)) and (new_codec := detect(new))):
        raise Unreadable("binary")
    note = [f"(encoding: {old_codec} → {new_codec})"] if old and new and old_codec != new_codec else []
    # Two guesses could show a line as changed that is not, or hide one that is. So both sides are read in one way.
    if new and not any(each.startswith(("utf-16", "utf-32", "utf-8-sig")) for each in (old_codec, new_codec)):
        old_codec = new_codec
    return "\n".join([*note, *_hunks(_lines(old, old_codec, clean), _lines(new, new_codec, clean))])


def _lines(data: bytes, codec: str, clean: Callable[[str], str]) -> list[str]:
    if "\0" in (text := data.decode(codec, "backslashreplace")):
        raise Unreadable("binary")
    return re.findall(r"[^\n]*\n|[^\n]+", clean(text))


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    groups: list[list[Replacement]] = []
    for each in replacements(old, new):
        if not groups or each.old_start - groups[-1][-1].old_end > 2 * _CONTEXT:
            groups.append([])
        groups[-1].append(each)
    for group in groups:
        first, last = group[0], group[-1]
        lead, tail = min(_CONTEXT, first.old_start), min(_CONTEXT, len(old) - last.old_end)
        old_span = _span(at := first.old_start - lead, last.old_end + tail)
        yield f"@@ -{old_span} +{_span(first.new_start - lead, last.new_end + tail)} @@"
        for each in group:
            yield from _marked(" ", old[at : each.old_start])
            yield from _marked("-", old[each.old_start : (at := each.old_end)])
            yield from _marked("+", new[each.new_start : each.new_end])
        yield from _marked(" ", old[at : at + tail])


def _span(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line.removesuffix("\n")
        if not line.endswith("\n"):
            yield "(no newline at the end)"
