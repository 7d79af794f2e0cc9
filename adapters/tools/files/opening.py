"""The one way to open a file for a read: allowlist, denylist, and regular files only."""

import io
import os
import stat
from collections.abc import Generator
from contextlib import contextmanager
from typing import IO

from ....engine.core.errors import Refusal
from ....engine.ports.tools import Context
from ...changes.file_view import View
from ...system.files import kind_of, open_plain, path_of_open_file


@contextmanager
def open_regular(path: str, context: Context, view: View | None = None) -> Generator[IO[bytes]]:
    """`path` is resolved already."""
    context.policy.check_read(path)
    # Before opening: opening a device can act on it, and opening a pipe can wait for ever.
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
