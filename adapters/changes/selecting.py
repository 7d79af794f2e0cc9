"""Taking part of a net change, so that what is taken can still be applied by itself."""

import os
from collections.abc import Callable, Mapping

from ...engine.core.path_policy import ancestors
from .net_change import NetChange
from .nodes import Edit, is_a


def with_partners(net: NetChange, origins: Mapping[str, str], is_named: Callable[[str], bool]) -> set[str]:
    """The named paths of a change, and all that are tied to them by the renames in `origins`."""
    partners: dict[str, list[str]] = {}
    for new, old in origins.items():
        partners.setdefault(new, []).append(old)
        partners.setdefault(old, []).append(new)
    found, pending = set[str](), [edit.path for edit in net.edits if is_named(edit.path)]
    while pending:
        if (path := pending.pop()) not in found:
            found.add(path)
            pending += partners.get(path, ())
    return found


def without(net: NetChange, left_out: set[str]) -> list[Edit]:
    """The other edits. A folder stays if something in it does, and is not made if nothing would be put in it."""
    around = {folder for path in left_out for folder in ancestors(path)}
    edits = [edit for edit in net.edits if edit.path not in left_out]
    edits = [edit for edit in edits if not (edit.path in around and edit.removes and is_a(edit.before, "folder"))]
    kept, filled = list[Edit](), set[str]()
    for edit in reversed(edits):
        if edit.before or edit.path in filled or edit.path not in around:
            kept.append(edit)
            filled.add(os.path.dirname(edit.path))
    return kept[::-1]
