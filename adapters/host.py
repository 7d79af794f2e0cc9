"""This machine: its name, which of its processes are alive, and the locks that they share."""

import os
import socket
from collections.abc import Generator
from contextlib import contextmanager

from filelock import BaseFileLock, FileLock, Timeout

from ..engine.core.contents import Runner
from ..engine.ports import Progress
from .inspect.processes.identity import started


class LocalHost:
    def __init__(self, lock_folder: str, name: str | None = None) -> None:
        self.name = name or socket.gethostname()
        self._lock_folder = lock_folder

    def runner(self) -> Runner:
        return Runner(pid=os.getpid(), started=started(os.getpid()) or "")

    def is_alive(self, runner: Runner) -> bool:
        return started(runner.pid) == runner.started

    @contextmanager
    def lock(self, name: str, progress: Progress) -> Generator[None]:
        lock = self._lock(name)
        while not _acquire(lock, seconds=0.5):
            progress("Waiting for another run to finish")
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def try_lock(self, name: str) -> Generator[bool]:
        lock = self._lock(name)
        held = _acquire(lock, seconds=0)
        try:
            yield held
        finally:
            if held:
                lock.release()

    def _lock(self, name: str) -> BaseFileLock:
        return FileLock(os.path.join(self._lock_folder, name), mode=0o600, poll_interval=0.01)


def _acquire(lock: BaseFileLock, seconds: float) -> bool:
    try:
        lock.acquire(timeout=seconds)
    except Timeout:
        return False
    return True
