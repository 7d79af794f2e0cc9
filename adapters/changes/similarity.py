"""Finding the files that were renamed and edited, as `git diff -M` does: at least half of the larger one is shared."""

import os
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress

from .contents import Source, Unreadable, contents_of
from .net_change import NetChange
from .nodes import Node, is_a

_MOST_FILES = 5_000  # Past this many on either side, only files that keep their name are compared.
_MOST_HOLDERS = 100  # A line that more files than this have says little about any of them.


def similar_renames(net: NetChange, source: Source, skipped: Collection[str] = ()) -> dict[str, str]:
    """For each new file that is mostly a deleted one, the path of that one."""
    steps = [step for step in net.steps if step.path not in net.renames and step.path not in skipped]
    gone = {path: before for path, before, after in steps if before and not after and is_a(before, "file")}
    come = {path: after for path, before, after in steps if after and not before and is_a(after, "file")}
    if max(len(gone), len(come)) > _MOST_FILES:
        names = {*map(os.path.basename, gone)} & {*map(os.path.basename, come)}
        gone, come = ({path: side[path] for path in side if os.path.basename(path) in names} for side in (gone, come))
    if not (gone and come):
        return {}
    old_lines = {path: _lines(node, source, path) for path, node in gone.items()}
    holders: dict[int, list[str]] = {}
    for path, lines in old_lines.items():
        for line in lines:
            holders.setdefault(line, []).append(path)
    scored: list[tuple[float, bool, str, str]] = []
    for new, node in come.items():
        lines = _lines(node, source, new)
        for old in _likeliest(lines, holders):
            share = (lines & old_lines[old]).total() / max(lines.total(), old_lines[old].total())
            if share >= 0.5:
                scored.append((-share, os.path.basename(old) != os.path.basename(new), new, old))
    pairs, taken = dict[str, str](), set[str]()
    for _, _, new, old in sorted(scored):
        if new not in pairs and old not in taken:
            pairs[new] = old
            taken.add(old)
    return pairs


def _lines(node: Node, source: Source, path: str) -> Counter[int]:
    """How many of a file's bytes each distinct line accounts for. Line ends do not count."""
    found = Counter[int]()
    with suppress(Unreadable):
        for line in contents_of(node, source, (path,)).splitlines():
            found[hash(line)] += len(line) + 1
    return found


def _likeliest(lines: Counter[int], holders: dict[int, list[str]]) -> Iterable[str]:
    shared = Counter[str]()
    for line, size in lines.items():
        if len(paths := holders.get(line, ())) <= _MOST_HOLDERS:
            shared.update(dict.fromkeys(paths, size))
    return (path for path, _ in shared.most_common(5))
