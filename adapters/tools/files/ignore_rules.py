"""Refusing a move that would leave a denied file, such as `.env`, where git no longer ignores it."""

import os
from collections.abc import Collection, Sequence

from ....engine.core.errors import Refusal
from ....engine.core.path_policy import Policy, ancestors
from ....engine.core.wording import some
from ...changes.hidden_files import RULES, hidden_under, no_longer_ignored
from ...changes.trees import DISK, read
from ...system.survey import Survey
from .relocations import Relocation


def check_stay_ignored(surveyed: Sequence[tuple[Relocation, Survey]], policy: Policy) -> None:
    destinations = {step.source: step.destination for step, _ in surveyed}
    sources = {new: old for old, new in destinations.items() if new}
    ends = (path for pair in destinations.items() for path in pair if path and os.path.basename(path) == RULES)
    places = {
        path: path for path in hidden_under({*map(os.path.dirname, ends)}, policy) if not _moved(path, destinations)
    }
    for step, found in surveyed:
        if step.kind == "move" and step.destination:
            places |= {path: step.destination + path[len(step.source) :] for path in found.protected}

    def rules(path: str) -> bytes:
        if new := _moved(path, sources):
            return read(DISK, sources[new] + path[len(new) :])
        return b"" if _moved(path, destinations) else read(DISK, path)

    if exposed := no_longer_ignored(places, rules, lambda path: bool(_moved(path, destinations))):
        message = f"After that, git would no longer ignore {some(exposed, most=5)}, which is on the denylist."
        raise Refusal("denied", message, "Add a rule that will still cover it to a .gitignore, then try again.")


def _moved(path: str, items: Collection[str]) -> str | None:
    """The item that a path is, or is in."""
    return next((place for place in (path, *ancestors(path)) if place in items), None)
