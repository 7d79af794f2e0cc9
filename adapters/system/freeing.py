"""Removing or replacing many files without waiting for the disk after each.

A file's blocks are freed when its last name and its last descriptor have gone, and a volume that tells its drive so can
take half a millisecond each time. So a descriptor is held over each removal, and a few threads close them.
"""

import os
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_FEW, _BATCH, _THREADS = 100, 25, 6


class Freeing(ExitStack):
    """Every file that was held has been let go once this is closed."""

    def __init__(self) -> None:
        super().__init__()
        self._seen = 0
        self._held: list[int] = []
        self._closing: deque[Future[None]] = deque()
        self._threads: ThreadPoolExecutor | None = None
        self.callback(lambda: _close_all(self._held))

    def hold(self, path: str, folder: int | None = None) -> None:
        """Call this just before a file is removed or replaced. `folder` is a descriptor that the path starts from."""
        self._seen += 1
        if sys.platform != "linux" or self._seen <= _FEW:
            return
        if len(self._held) == _BATCH:
            self._let_go()
        with suppress(OSError):
            # A network volume has no drive of its own, and would keep a held file under another name.
            if os.major(os.lstat(path, dir_fd=folder).st_dev):
                self._held.append(os.open(path, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder))

    def _let_go(self) -> None:
        from concurrent.futures import ThreadPoolExecutor

        self._threads = self._threads or self.enter_context(ThreadPoolExecutor(_THREADS))
        if len(self._closing) == _THREADS:
            self._closing.popleft().result()
        held, self._held = self._held, []
        self._closing.append(self._threads.submit(_close_all, held))


def _close_all(descriptors: Sequence[int]) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
