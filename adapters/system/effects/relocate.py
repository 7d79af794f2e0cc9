"""Moving one thing without ever overwriting another."""

import ctypes
import errno
import filecmp
import os
import secrets
import shutil
import stat
import sys
from contextlib import suppress
from typing import Protocol

from ....engine.core.errors import Refusal
from ....engine.ports.tools import Context
from ..survey import survey
from ..syncing import sync_folder


class OriginalRemains(OSError):
    """The copy is whole and in place, but part of the original could not be removed."""


class Marked(Protocol):
    """A path as it was measured before a move."""

    @property
    def identity(self) -> str: ...
    @property
    def mark(self) -> str: ...


def relocate(source: str, destination: str, context: Context) -> None:
    try:
        rename_exclusively(source, destination)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _copy_across(source, destination, context)


def mark_after_moving(path: str, was: Marked, location: str, context: Context, warnings: list[str]) -> str:
    """Return the mark of an item where it has landed. Add a warning if it was written to after the last check."""
    # The move has happened, so it must be recorded even if the item can no longer be measured.
    with suppress(OSError, Refusal):
        landed = survey(location, context)
        # Only the same inode is compared. A copy on another volume can differ just because its times were rounded.
        if landed.mark != was.mark and landed.identity == was.identity:
            warnings.append(f"{path} changed while it was being moved. The change is at {location} too.")
        return landed.mark
    return was.mark


def rename_exclusively(source: str, destination: str) -> None:
    if sys.platform == "win32":
        return os.rename(source, destination)
    if renameat2 := getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None):
        at_cwd, no_replace = -100, 1
        if renameat2(at_cwd, os.fsencode(source), at_cwd, os.fsencode(destination), no_replace) == 0:
            return None
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS):
            raise OSError(code, os.strerror(code), destination)
    return rename_over_placeholder(source, destination)


def rename_over_placeholder(source: str, destination: str) -> None:
    """Rename without overwriting, on a system with no call for that.

    A placeholder takes the name first, and only it is replaced.
    """
    is_folder = stat.S_ISDIR(os.lstat(source).st_mode)
    if is_folder:
        os.mkdir(destination, 0o700)
    else:
        os.close(os.open(destination, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    try:
        os.rename(source, destination)
    except OSError:
        (os.rmdir if is_folder else os.unlink)(destination)
        raise


def _copy_across(source: str, destination: str, context: Context) -> None:
    before = survey(source, context).fingerprint
    # The copy is made in a private folder, because each entry gets its permissions only after its contents.
    staging = os.path.join(os.path.dirname(destination), f".sayso-partial-{secrets.token_hex(4)}")
    os.mkdir(staging, 0o700)
    try:
        copied = _copy_tree(source, os.path.join(staging, "item"), context)
        if survey(source, context).fingerprint != before:
            raise OSError(errno.EBUSY, "it changed while it was being copied", source)
        rename_exclusively(os.path.join(staging, "item"), destination)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    sync_folder(os.path.dirname(destination))
    try:
        # Remove only what was copied. If a file has appeared since, its folder cannot be removed and the file is kept.
        for path, status in reversed(copied):
            _remove_if_unchanged(path, status)
    except OSError as error:
        raise OriginalRemains(error.errno, f"copied to {destination}, but {error.filename} was left behind") from error


def _remove_if_unchanged(path: str, copied: os.stat_result) -> None:
    if stat.S_ISDIR(copied.st_mode):
        return os.rmdir(path)
    now = os.lstat(path)
    if (now.st_ino, now.st_size, now.st_mtime_ns) != (copied.st_ino, copied.st_size, copied.st_mtime_ns):
        raise OSError(errno.EBUSY, "changed", path)
    return os.unlink(path)


def _copy_tree(source: str, copy: str, context: Context) -> list[tuple[str, os.stat_result]]:
    """Returns what was copied, each folder before its contents."""
    copied: list[tuple[str, os.stat_result]] = []
    first_copy: dict[int, str] = {}  # This maps each inode to its first copy, so that hard links stay linked.
    pending = [source]
    while pending:
        path = pending.pop()
        target, status = copy + path[len(source) :], os.lstat(path)
        context.progress(f"Copying {path}")
        if stat.S_ISDIR(status.st_mode):
            os.mkdir(target)
            pending += (os.path.join(path, name) for name in os.listdir(path))
        elif stat.S_ISLNK(status.st_mode):
            os.symlink(os.readlink(path), target)
        elif not stat.S_ISREG(status.st_mode):
            raise OSError(errno.ENOTSUP, "a socket, pipe or device cannot be copied", path)
        elif not _link(first_copy.get(status.st_ino), target):
            _copy_file(path, target)
            first_copy[status.st_ino] = target
        copied.append((path, status))
    for path, status in reversed(copied):
        _copy_metadata(path, copy + path[len(source) :], status)
    return copied


def _link(existing: str | None, target: str) -> bool:
    with suppress(OSError):
        if existing:
            os.link(existing, target)
            return True
    return False


def _copy_file(path: str, target: str) -> None:
    shutil.copyfile(path, target, follow_symlinks=False)
    with open(target, "rb+") as file:
        os.fsync(file.fileno())
    if not filecmp.cmp(path, target, shallow=False):
        raise OSError(errno.EIO, "the copy differs from the original", path)


def _copy_metadata(path: str, target: str, status: os.stat_result) -> None:
    # Failures are ignored, because only root can change a file's owner and some file systems have no owners or modes.
    with suppress(OSError, AttributeError):
        os.chown(target, status.st_uid, status.st_gid, follow_symlinks=False)
    with suppress(PermissionError):
        shutil.copystat(path, target, follow_symlinks=False)
    if stat.S_ISDIR(status.st_mode):
        sync_folder(target)
