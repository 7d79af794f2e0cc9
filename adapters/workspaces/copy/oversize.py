"""Refusing a workspace's change that is too large for one card, and naming the folders to leave out."""

import os
from collections import Counter
from collections.abc import Mapping

from ....engine.core.errors import Refusal
from ....engine.core.limits import MAX_CHANGES_PER_CARD
from ....engine.core.next_step import suggest
from ....engine.core.wording import counted, size, some
from ...system.files import Stamp
from .survey import Survey


def check_fits(survey: Survey, exclude: list[str]) -> None:
    """This goes by sizes alone, so that the refusal comes before any file is read."""
    workspace = survey.workspace
    most_bytes = workspace.settings.snapshot_max_bytes
    sizes = {
        path: 0 if path in survey.moved else _size(stamp) + _size(entry.copy if entry else ())
        for path, entry, stamp in survey.differences
    }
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
