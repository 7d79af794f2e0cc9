"""The machine that the engine runs on."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from typing import Protocol

from ..core.card_contents import Runner
from ..core.token import Moment

Clock = Callable[[], Moment]


Progress = Callable[[str], None]  # A message that ends in "…" is the only word that will come of a long wait.


class Host(Protocol):
    @property
    def name(self) -> str: ...
    def runner(self) -> Runner: ...
    @property
    def replica(self) -> str:
        """A name for this state folder, which no other has."""
        ...

    def is_alive(self, runner: Runner) -> bool: ...
    def lock(self, name: str, progress: Progress) -> AbstractContextManager[bool]:
        """Wait for a lock that holds across threads and processes. Yields whether it had to wait."""
        ...

    def lock_paths(self, paths: Collection[str], progress: Progress) -> AbstractContextManager[None]:
        """Wait until nobody holds one of these paths, a path inside one or a folder above one, and then hold them."""
        ...

    def try_lock(self, name: str) -> AbstractContextManager[bool]: ...
    def keep_outcome(self, card: str, text: str) -> None:
        """Hold, on this host's own disk, an outcome that the store could not take."""
        ...

    def kept_outcome(self, card: str) -> str | None: ...
    def drop_outcome(self, card: str) -> None: ...
