"""Taking part of a net change, so that what is taken can still be applied by itself."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence

from ...engine.core.path_policy import Policy, ancestors
from .file_view import FileView
from .left_out import LeftOut, Reason
from .nodes import Edit, identical, is_a
from .walking import Walker


class Ties:
    """The paths that cross together or not at all: the two ends of a rename, and all that are in one unit."""

    def __init__(self, pairs: Iterable[tuple[str, str]], units: Mapping[str, str]) -> None:
        """`units` maps a path to the folder that it is part of."""
        self._partners: dict[str, list[str]] = {}
        for one, other in (*pairs, *units.items()):
            self._partners.setdefault(one, []).append(other)
            self._partners.setdefault(other, []).append(one)

    def spread(self, left: LeftOut) -> None:
        """Leave out whatever is tied to a path that is left out, for the same reason."""
        pending = [path for path in self._partners if left.covers(path)]
        seen = {*pending}
        for path in pending:
            reason = left.reason_for(path)
            for partner in self._partners[path]:
                if reason and partner not in seen:
                    seen.add(partner)
                    pending.append(partner)
                    left.add([partner], Reason.TIED if reason == Reason.EXCLUDED else reason)


def without(edits: Sequence[Edit], left: LeftOut, staying: Iterable[str] = ()) -> list[Edit]:
    """The other edits. A folder stays if something in it does, and is not made if nothing would be put in it.

    Where a folder that holds one of the `staying` paths is to become a file, that edit is kept, and so conflicts.
    """
    if not left:
        return [*edits]
    staying = {*staying}
    around = {folder for path in left.keys() - staying for folder in ancestors(path)}
    holding = {folder for path in staying for folder in ancestors(path)}

    def must_stay(edit: Edit) -> bool:
        is_needed = edit.path in around or (edit.path in holding and not edit.after)
        return is_needed and edit.removes and is_a(edit.before, "folder")

    kept, filled = list[Edit](), set[str]()
    for edit in reversed(edits):
        is_in_vain = not edit.before and edit.path in around and edit.path not in filled
        if not (left.covers(edit.path) or must_stay(edit) or is_in_vain):
            kept.append(edit)
            filled.add(os.path.dirname(edit.path))
    return kept[::-1]


def as_they_are(edits: Sequence[Edit], view: FileView, is_anybodys: Callable[[str], bool]) -> list[Edit]:
    """The edits, with some starting from whatever is there now, because nobody would miss that."""
    by_path: dict[str, Edit] = {}
    for edit in edits:
        if is_anybodys(edit.path):
            edit = edit._replace(before=view.node(edit.path))
            parent = by_path.get(folder := os.path.dirname(edit.path))
            if identical(edit.before, edit.after) or not (parent or view.is_folder(folder)):
                continue
        by_path[edit.path] = edit
    return [*by_path.values()]


def taking_along(edits: Sequence[Edit], view: FileView, policy: Policy, goes: Callable[[str], bool]) -> list[Edit]:
    """The edits, and the removal of what has appeared in a removed folder and `goes` with it. Hidden entries stay."""
    known, added = {edit.path for edit in edits}, list[Edit]()
    pending = [edit.path for edit in edits if edit.removes and is_a(edit.before, "folder")]
    walker = Walker(policy.denylist) if pending else None
    for folder in pending:
        names = [
            name for name in view.names(folder) if (path := os.path.join(folder, name)) not in known and goes(path)
        ]
        for name in {*names} - walker.hidden_among(folder, names).keys() if walker and names else ():
            added.append(edit := Edit(path := os.path.join(folder, name), view.node(path), None))
            if is_a(edit.before, "folder"):
                pending.append(path)
    return sorted([*edits, *(edit for edit in added if edit.before)])
