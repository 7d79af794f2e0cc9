"""Allowing a folder, or no longer allowing it, by its path as a person wrote it."""

import os

from ...engine.core.errors import BadInput
from ..tools.files.listing import FolderArgs
from .wiring import Operator


def allow_folder(operator: Operator, path: str) -> None:
    folder = FolderArgs.parse("allow", {"path": path}).path
    if not os.path.isdir(folder) and not operator.bench.denylist().why(folder):
        raise BadInput("bad_argument", f"{folder} is not a folder.", "Give a folder that exists.")
    operator.folders.allow(folder)


def stop_allowing(operator: Operator, path: str) -> None:
    folder = FolderArgs.parse("allow", {"path": path}).path
    # As written first: the folder that was allowed may since have become a link.
    written = os.path.abspath(os.path.expanduser(path))
    operator.folders.remove(written if written in operator.folders.allowed() else folder)
