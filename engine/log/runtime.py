"""What every service works with. It can look and record, and holds nothing that can act."""

import secrets
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from ..core import events
from ..core.card import ACTED, Card
from ..core.card_contents import Origin
from ..core.errors import Failure, Refusal, SaysoError
from ..core.path_policy import Denylist, Policy
from ..ports.host import Host, Progress
from ..ports.tools import Catalogue, Context, Layer
from .journal import Journal
from .signing import Signer
from .view import ID_LENGTH, LogView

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

    @cached_property
    def origin(self) -> Origin:
        return Origin(host=self.host.name, store=self.journal.store.id)

    def context(self) -> Context:
        with self.journal.read() as log:
            return self.context_in(log)

    def context_in(self, log: LogView, earlier: Sequence[Layer] = ()) -> Context:
        return Context(
            Policy(log.allowed_folders(), self.denylist), self.progress, self._find_card, self._undo_of, "", earlier
        )

    def acting_as(self, actor: str, signer: Signer | None = None) -> "Workbench":
        trust = self.journal.trust
        trust = replace(trust, reviewer=signer) if trust and signer else trust
        return replace(self, journal=replace(self.journal, actor=actor, trust=trust))

    def handler_of(self, card: Card, after: str | None = None) -> str | None:
        """Who must run it or prepare it again, if this process cannot. `after` took an earlier card of the run."""
        proposal, trust = card.proposal, self.journal.trust
        if trust and card.host_key not in (None, trust.host.key) and proposal.origin.store == self.journal.store.id:
            return f"{proposal.owner or 'the worker'} on {proposal.origin.host}"
        if not self.catalogue.can_perform(proposal.action, proposal.owner):
            return proposal.owner
        # A plan runs in order, so this card waits its turn as a request too.
        return after and (f"the worker on {self.host.name}" if trust else after)

    def _undo_of(self, card: str) -> str | None:
        with self.journal.read() as log:
            return next((undo for undo in log.card(card).undos if log.card(undo).status in ACTED), None)

    def _find_card(self, prefix: str) -> Card:
        with self.journal.read() as log:
            card = log.card(log.card_id(prefix), originals=True).at(log.now)
        if handler := self.handler_of(card) or (not log.is_own(card) and "another host, or an earlier store"):
            message = f"Card {card.id} is in the hands of {handler}."
            raise Refusal("foreign_card", message, f"To ask that to take it back: sayso undo {card.id}")
        return card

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
        number, base = secrets.randbits(64), len(_ID_ALPHABET)
        candidate = letter + "".join([_ID_ALPHABET[number // base**place % base] for place in range(ID_LENGTH - 1)])
        if not is_taken(candidate):
            return candidate


def is_plan(identifier: str) -> bool:
    return identifier.startswith("p")


def plan_lock(plan: str) -> str:
    # Plans share 31 locks, so that lock files do not pile up.
    return f"plan-{_ID_ALPHABET[sum(plan.encode()) % len(_ID_ALPHABET)]}"
