"""Refusing a workspace's change that is too large for one card, and naming the folders to leave out."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence

from ....engine.core.errors import Refusal
from ....engine.core.limits import MAX_CHANGES_PER_CARD, MAX_EDITED_BYTES
from ....engine.core.next_step import suggest
from ....engine.core.wording import counted, size, some
from ...changes.left_out import LeftOut, Reason
from ...system.files import Stamp
from .stamps import moved_files
from .work import CopyWork

_FEW_PATHS = 1_000


def check_fits(work: CopyWork, exclude: Sequence[str]) -> None:
    """This goes by sizes alone, so that the refusal comes before any file is read. Nor is a bulky exclusion read."""
    workspace, moved = work.workspace, moved_files(work.differences)
    most_bytes, left = workspace.settings.snapshot_max_bytes, LeftOut(dict.fromkeys(exclude, Reason.EXCLUDED))
    sizes = {
        path: 0 if path in moved else _size(stamp) + _size(entry.copy if entry else ())
        for path, entry, stamp in work.differences
    }
    excluded = {path: sizes.pop(path) for path in [*filter(left.covers, sizes)]}
    if len(excluded) > _FEW_PATHS or sum(excluded.values()) > min(most_bytes, MAX_EDITED_BYTES):
        work.leave_unread([*exclude, *(moved[path] for path in excluded.keys() & moved.keys())])
    total, places = f"{counted(len(sizes), 'path')} and {size(sum(sizes.values()))}", list[str]()
    while (too_many := len(sizes) > MAX_CHANGES_PER_CARD) or sum(sizes.values()) > most_bytes:
        places.append(place := _heaviest(dict.fromkeys(sizes, 1) if too_many else sizes, workspace.roots))
        sizes = {path: each for path, each in sizes.items() if not f"{path}/".startswith(f"{place}/")}
        if len(places) == 20:
            break
    if places:
        limits = f"{MAX_CHANGES_PER_CARD:,} paths or {size(most_bytes)} (snapshot_max_mb)"
        message = f"The change is {total}, and a card holds at most {limits}. Most is in {some(places)}."
        options = (word for place in (*exclude, *places) for word in ("--exclude", place))
        step = suggest("The workspace keeps it all. To leave that out", "workspace propose", workspace.id, *options)
        raise Refusal("too_large", message, step)


def _size(stamp: Stamp) -> int:
    return stamp[1] if len(stamp) > 1 else 0


def _heaviest(weights: Mapping[str, int], roots: list[str]) -> str:
    """The heaviest entry of a root or, if nearly all of its weight is in one folder further down, that folder."""
    totals, inside = Counter[str](), dict[str, set[str]]()
    for path, weight in weights.items():
        while path not in roots:
            totals[path] += weight
            inside.setdefault(folder := os.path.dirname(path), set()).add(path)
            path = folder
    place = max((path for root in roots for path in inside.get(root, ())), key=totals.__getitem__)
    while folders := [path for path in inside.get(place, ()) if path in inside]:
        if totals[largest := max(folders, key=totals.__getitem__)] < 0.9 * totals[place]:
            break
        place = largest
    return place
