"""What every service works with. It can look and record, and holds nothing that can act."""

import secrets
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass

from .core import events
from .core.card import Card
from .core.contents import Origin
from .core.errors import Failure, SaysoError
from .core.policy import Denylist, Policy
from .journal import Journal
from .ports import Catalogue, Context, Host, Progress

_ID_ALPHABET = "23456789abcdefghjkmnpqrstuvwxyz"  # nothing that reads as something else


@dataclass(frozen=True)
class Workbench:
    journal: Journal
    catalogue: Catalogue
    host: Host
    denylist: Callable[[], Denylist]  # built afresh, as a denied location can be a link that moves
    token_seconds: float
    reads_per_minute: int
    progress: Progress

    @property
    def origin(self) -> Origin:
        return Origin(host=self.host.name, store=self.journal.store.id)

    def context(self) -> Context:
        with self.journal.read() as log:
            allowed = log.allowed_folders()
        return Context(Policy(allowed, self.denylist()), self.progress, self._find_card)

    def _find_card(self, prefix: str) -> Card:
        with self.journal.read() as log:
            return log.card(log.card_id(prefix), originals=True).at(log.now)

    @contextmanager
    def recording_refusals(self, stream: str, describe: Callable[[SaysoError], events.Refused]) -> Generator[None]:
        try:
            yield
        except Failure:
            raise
        except SaysoError as error:
            with self.journal.write() as entry:
                entry.append(stream, describe(error))
            raise


def new_id(letter: str, is_taken: Callable[[str], object]) -> str:
    while True:
        candidate = letter + "".join(secrets.choice(_ID_ALPHABET) for _ in range(7))
        if not is_taken(candidate):
            return candidate


def is_plan(identifier: str) -> bool:
    return identifier.startswith("p")


def plan_lock(plan: str) -> str:
    # Plans share 31 locks, so that lock files do not pile up.
    return f"plan-{_ID_ALPHABET[sum(plan.encode()) % len(_ID_ALPHABET)]}"
