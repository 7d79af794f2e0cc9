"""A change set in words: a line for each path or, where there are too many, for each folder."""

import os
from collections import Counter
from collections.abc import Sequence

from ...engine.core.card_contents import Change, ChangeKind
from ...engine.core.wording import counted, size
from .change_set import bytes_of
from .hazards import runs_later
from .nodes import Edit, Node, is_a

_MOST_LINES = 30
_GIT = "/.git/"
KINDS = ("added", "modified", "deleted")


def change_kind(edit: Edit) -> ChangeKind:
    return "added" if edit.before is None else "deleted" if edit.after is None else "modified"


def changes_of(edits: Sequence[Edit]) -> tuple[Change, ...]:
    return tuple(Change(path=edit.path, kind=change_kind(edit)) for edit in edits)


def tally(edits: Sequence[Edit]) -> str:
    counts = Counter(map(change_kind, edits))
    old, new = bytes_of(edit.before for edit in edits), bytes_of(edit.after for edit in edits)
    sizes = f"{size(old)} → {size(new)}" if old and new else size(old or new)
    return ", ".join(f"{counts[kind]:,} {kind}" for kind in KINDS if counts[kind]) + f" ({sizes})"


def line_for(edit: Edit) -> str:
    before, after = edit.before, edit.after
    if before and after and before.kind == after.kind:
        parts = [f"{_state(before)} → {_state(after)}"] if before.content != after.content else []
        parts += [f"mode {before.mode:o} → {after.mode:o}"] if before.mode != after.mode else []
        detail = ", ".join(parts)
    else:
        usual = after is None or after.mode in (0, 0o644, 0o664) or (is_a(after, "folder") and after.mode == 0o755)
        detail = " → ".join(_state(node) for node in (before, after) if node)
        detail += "" if usual or not after else f", mode {after.mode:o}"
    return f"{Change(path=edit.path, kind=change_kind(edit)).label} · {detail}"


def _state(node: Node) -> str:
    return {"file": size(node.size), "link": f"a link to {node.content}"}.get(node.kind, f"a {node.kind}")


def summary(edits: Sequence[Edit], full_list: str) -> tuple[str, ...]:
    stores: dict[str, list[Edit]] = {}
    for edit in filter(is_git_bookkeeping, edits):
        stores.setdefault(edit.path.partition(_GIT)[0] + _GIT, []).append(edit)
    others = [edit for edit in edits if not is_git_bookkeeping(edit)]
    lines = [*map(line_for, others)] if len(others) <= _MOST_LINES else _by_folder(others)
    lines += [f"in       {store} · {tally(group)}" for store, group in list(stores.items())[:_MOST_LINES]]
    return (
        (*lines, f"For all {counted(len(edits), 'path')}: {full_list}")
        if stores or len(others) > _MOST_LINES
        else (*lines,)
    )


def is_git_bookkeeping(edit: Edit) -> bool:
    return _GIT in edit.path and not runs_later(edit)


def _by_folder(edits: Sequence[Edit]) -> list[str]:
    top = os.path.commonpath([edit.path for edit in edits])
    groups = _by_entry(edits, top)
    # If there are still too many lines, the files directly in the top folder are summed up in one.
    if len(groups) > _MOST_LINES:
        loose = [group[0] for group in groups.values() if len(group) == 1]
        groups = {name: group for name, group in groups.items() if len(group) > 1} | ({top: loose} if loose else {})
    largest = sorted(groups, key=lambda name: -len(groups[name]))
    lines = [
        line_for(groups[name][0]) if len(groups[name]) == 1 else f"in       {name}{os.sep} · {tally(groups[name])}"
        for name in sorted(largest[:_MOST_LINES])
    ]
    if rest := largest[_MOST_LINES:]:
        lines.append(f"in       {counted(len(rest), 'more place')} · {tally([e for n in rest for e in groups[n]])}")
    return lines


def _by_entry(edits: Sequence[Edit], top: str) -> dict[str, list[Edit]]:
    groups: dict[str, list[Edit]] = {}
    for edit in edits:
        name = edit.path[len(top) :].lstrip(os.sep).partition(os.sep)[0]
        groups.setdefault(os.path.join(top, name) if name else top, []).append(edit)
    return groups
