"""The conflicts that a sync has left in a copy for someone to settle. No card is made while one is there."""

import os
import re
from collections.abc import Iterator

from ....engine.core.limits import MAX_EDITED_BYTES
from ...changes.merging import CONFLICT_MARKER
from ...changes.trees import read
from .notes import BaseNote
from .work import CopyWork

_MARKER_LINE = re.compile(rb"(?m)^%b\r?$" % CONFLICT_MARKER)


def free_name_beside(path: str, tree: str) -> str:
    """Where the person's version of a file can be put in the copy."""
    names = (f"{path}.yours{number if number > 1 else ''}" for number in range(1, 1_000))
    return next(name for name in names if not (os.path.lexists(name) or os.path.lexists(tree + name)))


def versions_beside(work: CopyWork) -> dict[str, str]:
    """Each of the person's versions that is still in the copy, with the file that it is a version of."""
    names: list[str] = work.base.note(BaseNote.BESIDE) or []
    return {name: re.sub(r"\.yours\d*$", "", name) for name in names if work.copy_tree.status(name)}


def still_marked(work: CopyWork) -> Iterator[str]:
    """The files that have a sync's markers in them. A new file is looked at too, as one may have been renamed."""
    marked: list[str] = work.base.note(BaseNote.MARKED) or []
    for path, entry, stamp in work.differences if marked else ():
        could_be = stamp and (path in marked or not entry) and "/.git/" not in path
        if could_be and _MARKER_LINE.search(read(work.copy_tree, path, MAX_EDITED_BYTES)):
            yield path


def unsettled(work: CopyWork) -> list[str]:
    return sorted({*still_marked(work), *versions_beside(work).values()})
