"""Comparing a change with its repository as that is now."""

import os
from collections.abc import Iterable

from ....engine.core.errors import Refusal, file_changed
from ....engine.core.wording import some
from ..file_view import FileView
from .change import RepositoryChange, is_head
from .layout import PACKED_REFS, is_understood
from .scratch import scratch_for
from .state import read_index, read_refs


def remaining(change: RepositoryChange, view: FileView) -> tuple[RepositoryChange, list[str]]:
    """What is left to do of a change, and the refs and staged paths that have changed in some other way."""
    if not is_understood(change.folder):
        return change, [change.folder]
    refs, names = read_refs(change.folder, view), {move.name for move in change.moves}
    conflicts = [name for name, old, new in change.moves if refs.get(name) not in (old, new)]
    # A branch must not move under a work tree that has checked it out since.
    moving = {f"ref: {name}" for name, old, new in change.moves if old != new}
    heads = (name for name in filter(is_head, refs.keys() - names) if not name.startswith(change.trees_as_files))
    conflicts += (name for name in heads if refs[name] in moving)
    left = {"moves": tuple(move._replace(old=refs.get(move.name)) for move in change.moves)}
    if not change.staging:
        return change.model_copy(update=left), conflicts
    with scratch_for(change.folder) as scratch:
        indexes = {name: read_index(scratch, name, view) for name in {entry.file for entry in change.staging}}
    staging = [entry for entry in change.staging if indexes[entry.file].get(entry.path, ()) != entry.new]
    conflicts += (f"{each.path} (staged)" for each in staging if indexes[each.file].get(each.path, ()) != each.old)
    return change.model_copy(update=left | {"staging": tuple(staging)}), conflicts


def check_repositories(changes: Iterable[RepositoryChange]) -> None:
    for change in changes:
        if conflicts := remaining(change, FileView())[1]:
            raise file_changed(f"In {change.folder}, {some(conflicts, most=5)} changed since the card was prepared.")
        names = {PACKED_REFS, *(move.name for move in change.moves), *(entry.file for entry in change.staging)}
        if lock := next((path for name in names if os.path.lexists(path := f"{change.folder}/{name}.lock")), None):
            hint = "Wait for git to finish or, if it is not running, remove that file. Then try again."
            raise Refusal("file_in_use", f"Git holds the lock {lock}.", hint)
