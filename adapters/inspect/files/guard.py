"""The one way to open a file for a read: allowlist, denylist, and regular files only."""

import os
import stat
from collections.abc import Generator
from contextlib import contextmanager, suppress
from typing import IO

from ....engine.core.errors import Refusal
from ....engine.ports import Context
from ..changes.view import View
from .survey import kind_of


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
    flags = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NONBLOCK", "O_NOFOLLOW", "O_NOCTTY", "O_BINARY"))
    with open(os.open(path, flags), "rb") as file:
        _require_regular(path, os.fstat(file.fileno()))
        if _where_it_really_is(file, path) != path:
            raise Refusal("file_changed", f"{path} moved while it was being opened.", "Read it again.")
        yield file


def _require_regular(path: str, status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode):
        kind = kind_of(status.st_mode)
        hint = "Use list_folder for it." if kind == "folder" else "Only regular files can be read."
        raise Refusal("unsupported", f"{path} is a {kind}.", hint)


def _where_it_really_is(file: IO[bytes], path: str) -> str:
    with suppress(OSError):
        return os.readlink(f"/proc/self/fd/{file.fileno()}")
    return os.path.realpath(path)
