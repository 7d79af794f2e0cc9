"""Making changes to files and folders survive a power cut."""

import ctypes
import os
import sys
from collections.abc import Collection
from contextlib import suppress

MOST_SYNCED_SINGLY = 200


def sync_folder(path: str) -> None:
    # Windows and some network file systems cannot sync a folder, and offer no other way to do it.
    with suppress(OSError):
        _sync(path)


def sync_all(paths: Collection[str]) -> None:
    """Sync files and folders, which must all be on one volume."""
    if len(paths) > MOST_SYNCED_SINGLY and sys.platform == "linux":
        return _sync_volume(os.path.dirname(next(iter(paths))))
    for path in paths:
        (sync_folder if os.path.isdir(path) else _sync)(path)
    return None


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _sync_volume(folder: str) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), folder)
    finally:
        os.close(descriptor)


def write_privately(path: str, data: bytes) -> None:
    """Replace a file atomically with one that only this user can read. The caller holds a lock on it."""
    with open(os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    os.replace(f"{path}.new", path)
    sync_folder(os.path.dirname(path))


def sync_data(descriptor: int) -> None:
    """Flush a file's contents, and skip its times where the OS allows."""
    getattr(os, "fdatasync", os.fsync)(descriptor)
