"""Opening a file for a read. It must be a regular file, in an allowed folder, and not on the denylist."""

import io
import os
import stat
from collections.abc import Generator
from contextlib import contextmanager
from typing import IO

from ....engine.core.errors import Refusal
from ....engine.ports.tools import Context
from ...changes.file_view import FileView
from ...system.files import kind_of, open_plain, path_of_open_file


@contextmanager
def open_regular(path: str, context: Context, view: FileView | None = None) -> Generator[IO[bytes]]:
    """Open a file whose path has already been resolved."""
    context.policy.check_read(path)
    # The type is checked before opening too, because opening a device can act on it and opening a pipe can block for
    # ever.
    _require_regular(path, view.lstat(path) if view and view.planned else os.lstat(path))
    if view and path in view.planned:
        with view.open(path) as copy:
            yield copy
        return
    with open_plain(path, io.DEFAULT_BUFFER_SIZE) as file:
        _require_regular(path, os.fstat(file.fileno()))
        if path_of_open_file(file, path) != path:
            raise Refusal("file_changed", f"{path} moved while it was being opened.", "Read it again.")
        yield file


def _require_regular(path: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        kind = kind_of(status.st_mode)
        hint = "Use list_folder for it." if kind == "folder" else "Only regular files can be read."
        raise Refusal("unsupported", f"{path} is a {kind}.", hint)
