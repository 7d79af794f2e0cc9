"""Merging three versions of git's index, entry by entry."""

from contextlib import suppress

from ....engine.core.errors import Refusal
from ..trees import DISK, read
from .change import RepositoryChange, Staging
from .repository import Index
from .scratch import scratch_for
from .writing import write_change


def merged_index(folder: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' changes to an index of the repository in `folder`, or None if they change one entry in two ways."""
    with suppress(Refusal), scratch_for(folder, DISK) as scratch:
        sides: list[Index] = []
        for data in (base, theirs, ours):
            scratch.write("index", [data])
            sides.append(scratch.index(""))
        old, new, own = sides
        changed = [Staging("index", path, old.get(path, ()), new.get(path, ())) for path in {*old, *new}]
        changed = [each for each in changed if each.old != each.new]
        if all(own.get(each.path, ()) in (each.old, each.new) for each in changed):
            write_change(scratch, RepositoryChange(folder=folder, staging=tuple(changed)), "sayso")
            return read(DISK, f"{scratch.path}/index")
    return None
