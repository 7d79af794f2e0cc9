"""This machine: its name, which of its processes are alive, and the locks that they share."""

import os
from collections.abc import Generator
from contextlib import contextmanager
from functools import lru_cache

from ..engine.core.contents import Runner
from ..engine.ports import Progress
from .inspect.processes.identity import started
from .locks import Lock


class LocalHost:
    def __init__(self, lock_folder: str, name: str) -> None:
        self.name = name
        self._lock_folder = lock_folder

    def runner(self) -> Runner:
        return _runner(os.getpid())

    def is_alive(self, runner: Runner) -> bool:
        return started(runner.pid) == runner.started

    @contextmanager
    def lock(self, name: str, progress: Progress) -> Generator[None]:
        lock = Lock(f"{self._lock_folder}{os.sep}{name}")
        while not lock.acquire(0.5):
            progress("Waiting for another run to finish")
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def try_lock(self, name: str) -> Generator[bool]:
        lock = Lock(f"{self._lock_folder}{os.sep}{name}")
        held = lock.acquire(0)
        try:
            yield held
        finally:
            if held:
                lock.release()


@lru_cache(maxsize=1)
def _runner(pid: int) -> Runner:
    return Runner(pid=pid, started=started(pid) or "")
