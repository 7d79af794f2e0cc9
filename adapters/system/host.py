"""This machine: its name, which of its processes are alive, and the locks that they share."""

import os
import secrets
import sys
from collections.abc import Collection, Generator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cached_property, lru_cache
from itertools import count
from pathlib import Path

from ...engine.core.card_contents import Runner
from ...engine.core.record import digest_of
from ...engine.ports.host import Progress
from .locks import locked_then_removed
from .path_locks import locked_paths
from .processes import started
from .syncing import write_privately

IS_LINUX = sys.platform == "linux"


class LocalHost:
    def __init__(self, lock_folder: str, name: str) -> None:
        self.name = name
        self._lock_folder = lock_folder

    def runner(self) -> Runner:
        return _runner(os.getpid())

    @property
    def replica(self) -> str:
        return self._name_of_the_folder

    @cached_property
    def _name_of_the_folder(self) -> str:
        path = Path(self._lock_folder, "replica")
        with self.lock("naming", lambda _: None):
            if not path.exists():
                write_privately(str(path), secrets.token_hex(8).encode())
        return path.read_text()

    def is_alive(self, runner: Runner) -> bool:
        return started(runner.pid) == runner.started

    @contextmanager
    def lock(self, name: str, progress: Progress) -> Generator[bool]:
        for attempt in count():
            with locked_then_removed(f"{self._lock_folder}{os.sep}{name}", 0.5 if attempt else 0) as is_held:
                if is_held:
                    yield attempt > 0
                    return
            progress("Waiting for another run to finish")

    def lock_paths(self, paths: Collection[str], progress: Progress) -> AbstractContextManager[None]:
        return locked_paths(self._lock_folder, paths, progress)

    def try_lock(self, name: str) -> AbstractContextManager[bool]:
        return locked_then_removed(f"{self._lock_folder}{os.sep}{name}", 0)

    def keep_outcome(self, card: str, text: str) -> None:
        write_privately(self._outcome_file(card), text.encode())

    def kept_outcome(self, card: str) -> str | None:
        with suppress(FileNotFoundError):
            return Path(self._outcome_file(card)).read_bytes().decode()
        return None

    def drop_outcome(self, card: str) -> None:
        Path(self._outcome_file(card)).unlink(missing_ok=True)

    def _outcome_file(self, card: str) -> str:
        # On a shared store anyone can choose a card's id, so it is not used as a name.
        return os.path.join(self._lock_folder, f"outcome-{digest_of(card)}")


@lru_cache(maxsize=1)
def _runner(pid: int) -> Runner:
    return Runner(pid=pid, started=started(pid) or "")
