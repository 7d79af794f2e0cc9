"""What lasts from one command to the next: the journal, the catalogue, the host and the settings that bind them."""

from collections.abc import Callable, Collection, Generator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

from ..core.card import Card
from ..core.card_contents import Author, Origin
from ..core.ids import on_host, service_owner
from ..core.path_policy import Denylist
from ..ports.files import Snapshots
from ..ports.host import Host, Progress
from ..ports.tools import Catalogue
from .journal import Journal
from .signing import Signer


@dataclass(frozen=True)
class Runtime:
    journal: Journal
    catalogue: Catalogue
    host: Host
    snapshots: Snapshots
    denylist: Callable[[], Denylist]  # It is built for each use, because a denied location can be a link that moves.
    token_seconds: float
    reads_per_minute: int | None  # If this is set, it limits all callers together.
    progress: Progress
    folder: str | None = None  # If this is set, every read and proposal is locked to this folder.
    # If this is set, the actor is a program, and these people are the authors of its cards in its place.
    on_behalf_of: tuple[Author, ...] | None = None

    service: str | None = None
    is_replica: bool = False  # Other machines may have the same key, and then share the service's cards.
    token_until: int | None = None  # The actor's access token expires at this time.
    tools: frozenset[str] | None = None  # If this is set, the actor may use only these tools.
    code_on_record: set[str] = field(default_factory=set[str])

    @property
    def name(self) -> str:
        """The host that this process speaks for, which for a replica is its service."""
        return self.service if self.is_replica and self.service else self.host.name

    def is_replicated(self, owner: str) -> bool:
        """Whether any replica can run that owner's cards. A card of a built-in action belongs to one machine."""
        return self.is_replica and owner == service_owner(self.name)

    def origin_for(self, owner: str) -> Origin:
        return Origin(host=self.name if self.is_replicated(owner) else self.host.name, store=self.journal.store.id)

    def origin_to_run(self, card: Card) -> Origin:
        """The origin that a card must have for this process to run it."""
        host = card.proposal.origin.host if self.is_replicated(card.proposal.owner) else self.host.name
        return Origin(host=host, store=self.journal.store.id)

    @contextmanager
    def try_lock_among_replicas(self, name: str) -> Generator[bool]:
        with self.host.try_lock(name) as is_ours:
            if not (is_ours and self.is_replica):
                yield is_ours
                return
            with self.journal.store.try_lock(f"{self.name} {name}") as is_ours:
                yield is_ours

    def limited_to(self, tools: Collection[str] | None) -> Self:
        return self if tools is None else replace(self, tools=frozenset(tools), catalogue=self.catalogue.only(tools))

    def acting_as(self, actor: str, signer: Signer | None = None) -> Self:
        trust = self.journal.trust
        trust = replace(trust, reviewer=signer) if trust and signer else trust
        return replace(self, journal=replace(self.journal, actor=actor, trust=trust))

    def acting_as_program(self, name: str) -> Self:
        return self.acting_as(on_host(name, self.name) if self.journal.trust else name)

    def delegate_for(self, card: Card, after: str | None = None) -> str | None:
        """Who must run a card or prepare it again, or None if this process can.

        `after` is the delegate of an earlier card in the same run.
        """
        proposal, trust = card.proposal, self.journal.trust
        is_on_another_replica = self.is_replica and proposal.origin != self.origin_to_run(card)
        if (
            trust
            and (card.host_key not in (None, trust.host.key) or is_on_another_replica)
            and proposal.origin.store == self.journal.store.id
        ):
            is_anywhere = proposal.owner == service_owner(proposal.origin.host)
            return proposal.owner if is_anywhere else f"{proposal.owner or 'the worker'} on {proposal.origin.host}"
        if not self.catalogue.can_perform(proposal.action, proposal.owner):
            return proposal.owner
        # A plan runs in order, so once one card has become a request, the cards after it must be requests too.
        return after and (f"the worker on {self.host.name}" if trust else after)
