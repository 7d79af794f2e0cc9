"""Making changes to files and folders survive a power cut."""

import ctypes
import os
import sys
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress

from .sharing import patiently

MOST_SYNCED_SINGLY = 200


def sync_folder(path: str) -> None:
    # Windows and some network file systems cannot sync a folder, and offer no other way to do it.
    with suppress(OSError):
        _sync(path, sync_file)


def make_folders(path: str, mode: int = 0o777) -> None:
    """Like `os.makedirs`, but the names of the new folders are on disk when this returns."""
    if not os.path.isdir(path):
        if (parent := os.path.dirname(path := os.path.abspath(path))) != path:
            make_folders(parent)
        os.makedirs(path, mode, exist_ok=True)
        sync_folder(parent)


def sync_all(paths: Collection[str]) -> None:
    """Sync files and folders. For many, syncing their whole volumes is quicker."""
    if len(paths) > MOST_SYNCED_SINGLY and sys.platform == "linux":
        for folder in {os.stat(folder).st_dev: folder for folder in {*map(os.path.dirname, paths)}}.values():
            sync_volume(folder)
        return
    for number, path in enumerate(paths, start=1):
        with suppress(OSError) if os.path.isdir(path) else nullcontext():
            # Flushing the drive is slow, and doing it once covers all that was synced before.
            _sync(path, sync_file if number == len(paths) else os.fsync)


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        # On macOS, `fsync` leaves the data in the drive's own cache. Some volumes offer nothing better.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync(path: str, sync: Callable[[int], None]) -> None:
    # Windows syncs a file only through a descriptor that can write, and so cannot sync a read-only one.
    if sys.platform == "win32" and not os.access(path, os.W_OK):
        return
    descriptor = os.open(path, os.O_WRONLY if sys.platform == "win32" else os.O_RDONLY)
    try:
        sync(descriptor)
    finally:
        os.close(descriptor)


def sync_volume(folder: str) -> None:
    """Only Linux can do this."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), folder)
    finally:
        os.close(descriptor)


def start_syncing_volume(folder: str) -> Callable[[], None]:
    """Sync in a thread. What this returns waits for that and raises its error, which Linux reports only once."""
    from concurrent.futures import ThreadPoolExecutor

    syncing = (thread := ThreadPoolExecutor(1)).submit(sync_volume, folder)
    thread.shutdown(wait=False)
    return syncing.result


def write_privately(path: str, data: bytes) -> None:
    """Replace a file atomically with one that only this user can read. The caller holds a lock on it."""
    with open(os.open(f"{path}.new", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        sync_file(file.fileno())
    patiently(os.replace, f"{path}.new", path)
    sync_folder(os.path.dirname(path))


def sync_data(descriptor: int) -> None:
    """Flush a file's contents, and skip its times where the OS allows."""
    (os.fdatasync if sys.platform == "linux" else sync_file)(descriptor)
