"""What every service works with. It can look and record, and holds nothing that can act."""

import secrets
from collections.abc import Callable, Generator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from .core import events
from .core.card import ACTED, Card
from .core.contents import Origin
from .core.errors import Failure, Refusal, SaysoError
from .core.policy import Denylist, Policy
from .journal import Journal
from .ports import Catalogue, Context, Host, Progress
from .signing import Signer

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
        return Context(Policy(allowed, self.denylist()), self.progress, self._find_card, self._undo_of)

    def acting_as(self, actor: str, signer: Signer | None = None) -> "Workbench":
        trust = self.journal.trust
        trust = replace(trust, reviewer=signer) if trust and signer else trust
        return replace(self, journal=replace(self.journal, actor=actor, trust=trust))

    def handler_of(self, card: Card) -> str | None:
        """Who must run it or prepare it again, if this process cannot."""
        proposal, trust = card.proposal, self.journal.trust
        if trust and card.host_key not in (None, trust.host.key) and proposal.origin.store == self.journal.store.id:
            return f"{proposal.owner or 'the worker'} on {proposal.origin.host}"
        return None if self.catalogue.can_perform(proposal.action, proposal.owner) else proposal.owner

    def _undo_of(self, card: str) -> str | None:
        with self.journal.read() as log:
            undos = log.projections.cards(statuses=ACTED, actions=["undo"])
        return next((row.id for row in undos if row.target == card), None)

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
        candidate = letter + "".join(secrets.choice(_ID_ALPHABET) for _ in range(7))
        if not is_taken(candidate):
            return candidate


def is_plan(identifier: str) -> bool:
    return identifier.startswith("p")


def plan_lock(plan: str) -> str:
    # Plans share 31 locks, so that lock files do not pile up.
    return f"plan-{_ID_ALPHABET[sum(plan.encode()) % len(_ID_ALPHABET)]}"
