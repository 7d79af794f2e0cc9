"""A change set's steps: one for each path or, where there are too many, for each folder."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import Literal

from ...engine.core.card_contents import Change
from ...engine.core.card_lines import ChangeKind, FileStep, FolderStep, Step, Tally
from ...engine.core.wording import size, some
from ..system.attributes import ACL, DEFAULT_ACL
from ..system.users import group_name
from .change_set import bytes_of
from .diffs import old_side
from .hazards import runs_later
from .net_change import NetChange
from .nodes import Edit, Node, changed_attributes, is_a
from .parcels import Parcel

_MOST_LINES = 30
_MOST_IGNORED_LINES = 10
_GIT = f"{os.sep}.git{os.sep}"
_KINDS = ("added", "modified", "renamed", "deleted")
_ATTRIBUTE_WORDS = {ACL: "ACL", DEFAULT_ACL: "default ACL"}


def change_kind(edit: Edit) -> ChangeKind:
    return "added" if edit.before is None else "deleted" if edit.after is None else "modified"


def changes_of(net: NetChange) -> tuple[Change, ...]:
    """Every path, with those that git ignores last, because some readers are given only the first few."""
    origins, ignored = net.origins, {*net.ignored, *net.unlisted.values()}
    return tuple(
        Change(path=edit.path, kind=change_kind(edit), moved_from=origins.get(edit.path), ignored=edit.path in ignored)
        for edit in sorted(net.listed, key=lambda edit: edit.path in ignored)
    )


def counts(steps: Sequence[Edit], net: NetChange) -> dict[str, int]:
    found = Counter("renamed" if step.path in net.renames else change_kind(step) for step in steps)
    for step, parcel in _parcels_among(steps, net):
        found[change_kind(step)] += len(parcel.stamps)
    return {kind: found[kind] for kind in _KINDS}


def _parcels_among(steps: Sequence[Edit], net: NetChange) -> list[tuple[Edit, Parcel]]:
    return [(step, net.parcels[step.path]) for step in steps if step.path in net.parcels]


def tally(net: NetChange, steps: Sequence[Edit] | None = None) -> Tally:
    steps = net.steps if steps is None else steps
    old = bytes_of(old_side(step, net) for step in steps)
    new = bytes_of(step.after for step in steps if step.path in net.written)
    for step, parcel in _parcels_among(steps, net):
        held = sum(stamp[1] for stamp in parcel.files())
        old, new = (old, new + held) if step.after else (old + held, new)
    return Tally(**counts(steps, net), old_bytes=old, new_bytes=new)


def line_for(step: Edit, net: NetChange) -> FileStep:
    moved_from = net.origins[step.path] if step.after and net.before_rename(step.path) else None
    return FileStep(kind=change_kind(step), path=step.path, moved_from=moved_from, details=details_of(step, net))


def details_of(step: Edit, net: NetChange) -> str:
    path, before, after = step
    if after and (was := net.before_rename(path)):
        details = [*([] if net.is_edited(path) else [_state(after)]), *_differences(was, after)]
        details += [f"replacing {_state(before)}"] if before else []
    elif before and after and before.kind == after.kind:
        details = _differences(before, after)
    else:
        details = [" → ".join(_state(node) for node in (before, after) if node)]
        if after and after.mode not in (0, 0o644, 0o664) and not (is_a(after, "folder") and after.mode == 0o755):
            details.append(f"mode {after.mode:o}")
    return ", ".join(details)


def _state(node: Node) -> str:
    words = {"file": size(node.size) + ", sparse" * node.sparse, "link": f"a link to {node.content}"}
    return words.get(node.kind, f"a {node.kind}")


def _differences(before: Node, after: Node) -> list[str]:
    found = [f"{_state(before)} → {_state(after)}"] if before.content != after.content else []
    found += [f"mode {before.mode:o} → {after.mode:o}"] if before.mode != after.mode else []
    if before.group is not None and after.group not in (None, before.group):
        found.append(f"group {group_name(before.group)} → {group_name(after.group)}")
    changed = changed_attributes(before, after)
    for verb, names in (("loses", changed - after.attributes.keys()), ("sets", changed & after.attributes.keys())):
        if names:
            found.append(f"{verb} {some([_ATTRIBUTE_WORDS.get(name, name) for name in sorted(names)], most=3)}")
    return found


def summary(net: NetChange) -> tuple[list[Step], bool]:
    """The steps, and whether they name every path."""
    stores: dict[str, list[Edit]] = {}
    ignored: dict[str, list[Edit]] = {}
    others: list[Edit] = []
    for step in net.steps:
        if step.path in net.ignored:
            ignored.setdefault(net.ignored[step.path], []).append(step)
        elif is_git_bookkeeping(step, net):
            stores.setdefault(step.path.partition(_GIT)[0] + _GIT, []).append(step)
        else:
            others.append(step)
    lines: list[Step] = (
        [line_for(step, net) for step in others] if len(others) <= _MOST_LINES else _by_folder(others, net)
    )
    lines += (
        FolderStep(kind="in", path=store, tally=tally(net, group)) for store, group in [*stores.items()][:_MOST_LINES]
    )
    rebuildable = {folder: group for folder, group in ignored.items() if folder in net.rebuildable}
    lines += _folded_lines("rebuildable", rebuildable, net)
    lines += _folded_lines("ignored", {folder: ignored[folder] for folder in ignored.keys() - rebuildable.keys()}, net)
    return lines, not stores and not ignored and len(others) <= _MOST_LINES


def _folded_lines(kind: Literal["ignored", "rebuildable"], groups: dict[str, list[Edit]], net: NetChange) -> list[Step]:
    def line(place: str | int, steps: Sequence[Edit]) -> Step:
        executables = sum(bool(step.after and step.after.kind == "file" and step.after.mode & 0o111) for step in steps)
        packed = (stamp for step, parcel in _parcels_among(steps, net) if step.after for stamp in parcel.files())
        executables += sum(bool(stamp[0] & 0o111) for stamp in packed)
        return FolderStep(kind=kind, path=place, tally=tally(net, steps), executables=executables)

    largest = sorted(sorted(groups), key=lambda folder: -len(groups[folder]))
    lines = [line(folder, groups[folder]) for folder in sorted(largest[:_MOST_IGNORED_LINES])]
    rest = [step for folder in largest[_MOST_IGNORED_LINES:] for step in groups[folder]]
    return [*lines, line(len(largest) - len(lines), rest)] if rest else lines


def is_git_bookkeeping(step: Edit, net: NetChange) -> bool:
    return _GIT in step.path and _GIT in net.origins.get(step.path, _GIT) and not runs_later(step, net)


def _by_folder(steps: Sequence[Edit], net: NetChange) -> list[Step]:
    top = os.path.commonpath([step.path for step in steps])
    groups = _by_entry(steps, top)
    # If there are still too many lines, the files directly in the top folder are summed up in one.
    if len(groups) > _MOST_LINES:
        loose = [group[0] for group in groups.values() if len(group) == 1]
        groups = {name: group for name, group in groups.items() if len(group) > 1} | ({top: loose} if loose else {})
    largest = sorted(groups, key=lambda name: -len(groups[name]))
    lines: list[Step] = [
        line_for(group[0], net)
        if len(group := groups[name]) == 1
        else FolderStep(kind="in", path=name, tally=tally(net, group))
        for name in sorted(largest[:_MOST_LINES])
    ]
    if rest := largest[_MOST_LINES:]:
        left = [step for name in rest for step in groups[name]]
        lines.append(FolderStep(kind="in", path=len(rest), tally=tally(net, left)))
    return lines


def _by_entry(edits: Sequence[Edit], top: str) -> dict[str, list[Edit]]:
    groups: dict[str, list[Edit]] = {}
    for edit in edits:
        name = edit.path[len(top) :].lstrip(os.sep).partition(os.sep)[0]
        groups.setdefault(os.path.join(top, name) if name else top, []).append(edit)
    return groups
