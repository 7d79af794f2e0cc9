"""Changing a folder of Sayso's that a sandboxed program has had. No link that the program left in it is followed.

The program must not be running.
"""

import os
import secrets
import stat
from contextlib import suppress
from typing import Literal

Kind = Literal["folder", "file", "link"]
_IS_KIND = {"folder": stat.S_ISDIR, "file": stat.S_ISREG, "link": stat.S_ISLNK}


def way_to(top: str, name: str) -> str:
    """Make real folders all the way to a path, and return that path."""
    os.makedirs(top, 0o700, exist_ok=True)
    _reopen(top, stat.S_IRWXU)
    for part in name.split("/")[:-1]:
        _make(top := f"{top}/{part}", "folder")
    return f"{top}/{name.rpartition('/')[2]}"


def make_way(top: str, name: str, kind: Kind) -> str:
    """See that a path is a real file or folder, so that something can be mounted on it."""
    _make(path := way_to(top, name), kind)
    return path


def put_file(top: str, name: str, data: bytes, mode: int = 0o600) -> str:
    if _keep_only(path := way_to(top, name), "file"):
        os.unlink(path)
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        file.write(data)
    return path


def put_link(top: str, name: str, target: str) -> None:
    if _keep_only(path := way_to(top, name), "link"):
        os.unlink(path)
    os.symlink(target, path)


def plain_file(top: str, name: str) -> str | None:
    """The path of a regular file that no link leads to, if there is one by that name."""
    path = os.path.realpath(top)
    with suppress(OSError):
        for part in name.split("/"):
            if part == os.pardir or not stat.S_ISDIR(os.lstat(path).st_mode):
                return None
            _reopen(path, stat.S_IRWXU)
            path = f"{path}/{part}"
        if stat.S_ISREG(os.lstat(path).st_mode):
            _reopen(path, stat.S_IRUSR)
            return path
    return None


def _reopen(path: str, rights: int) -> None:
    """Take back the rights that the program may have removed. The path must be no link of its making."""
    if (mode := os.stat(path).st_mode) & rights != rights:
        os.chmod(path, stat.S_IMODE(mode) | rights)


def _make(path: str, kind: Kind) -> None:
    if not _keep_only(path, kind):
        os.mkdir(path, 0o700) if kind == "folder" else os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
    elif kind == "folder":
        _reopen(path, stat.S_IRWXU)


def _keep_only(path: str, kind: Kind) -> bool:
    """Whether a path is of this kind. If it is of another, it is moved aside, as it may hold the program's work."""
    with suppress(FileNotFoundError):
        if _IS_KIND[kind]((status := os.lstat(path)).st_mode):
            return True
        is_empty = stat.S_ISLNK(status.st_mode) or (stat.S_ISREG(status.st_mode) and not status.st_size)
        os.unlink(path) if is_empty else os.rename(path, f"{path}.moved-{secrets.token_hex(3)}")
    return False
