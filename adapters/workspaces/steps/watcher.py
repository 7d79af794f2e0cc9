"""Knowing which paths of the copy have been touched, so that a checkpoint need not walk all of it. This needs Linux."""

import select
import threading
from contextlib import suppress
from typing import Any

from inotify_simple import INotify, flags

_OF_AN_ENTRY = flags.CREATE | flags.MOVED_TO | flags.MOVED_FROM | flags.DELETE
_WATCHED = _OF_AN_ENTRY | flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE | flags.EXCL_UNLINK
_DRAIN_SECONDS = 0.01


class Watcher:
    def __init__(self) -> None:
        self._folders: dict[int, tuple[str, bool]] = {}
        self._touched: dict[str, bool] = {}
        self._is_whole = self._is_broken = False
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._inotify: Any = None
        with suppress(OSError):
            self._inotify = INotify()
        self._thread = threading.Thread(target=self._keep_draining, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        self._thread.join()
        if self._inotify:
            self._inotify.close()

    def watch(self, opened: int, path: str, is_rebuildable: bool) -> None:
        try:
            with self._lock:
                if self._inotify and not self._is_broken:
                    self._folders[self._inotify.add_watch(f"/proc/self/fd/{opened}", _WATCHED)] = path, is_rebuildable
        except OSError:
            self._is_broken = True  # A user has only so many watches.

    def take(self) -> dict[str, bool] | None:
        (
            """The paths that have been touched, each with whether it may be a new folder, or None if any """
            """could have been."""
        )
        self._drain()
        with self._lock:
            touched, self._touched = self._touched, {}
            was_whole, self._is_whole = self._is_whole, True
        return touched if was_whole and self._inotify and not self._is_broken else None

    def doubt(self) -> None:
        """Have the next checkpoint walk everything, because what was last taken has not been stored."""
        self._is_whole = False

    def _keep_draining(self) -> None:
        """The kernel's queue holds only some thousands of events."""
        if self._inotify:
            (waiting := select.poll()).register(self._inotify, select.POLLIN)
            while not self._stopping.wait(_DRAIN_SECONDS):
                if waiting.poll(50):
                    self._drain()

    def _drain(self) -> None:
        with self._lock:
            for event in self._inotify.read(0) if self._inotify else ():
                self._is_whole &= not event.mask & flags.Q_OVERFLOW
                folder, is_rebuildable = self._folders.get(event.wd, ("", False))
                if (
                    folder
                    and event.name
                    and not (is_rebuildable and event.name.startswith((".cache", ".vite", "__pycache__")))
                ):
                    path = folder if is_rebuildable else f"{folder}/{event.name}"
                    is_new = bool(event.mask & flags.ISDIR) and not is_rebuildable
                    self._touched[path] = self._touched.get(path, False) or is_new
