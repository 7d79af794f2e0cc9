"""Deciding which hosts a running workspace may reach. A new host is a card, and its connection waits for that."""

import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from ..core import events
from ..core.card import LIVE, REPLACEABLE, Card
from ..core.errors import Refusal, SaysoError
from ..core.hosts import NetworkHost, parse_host
from ..core.next_step import suggest
from ..core.workspace import ALLOW_HOST
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..run import executor
from ..views.cards import CardView
from .workspace_cards import cards_of, propose_for, withdraw

MOST_HOSTS_ASKED = 50  # One run can ask for this many hosts, so that no program can flood the queue or the log.


def hosts_by_card(log: LogView, workspace: str) -> list[NetworkHost]:
    return [*dict.fromkeys(map(_host_of, cards_of(log, workspace, ALLOW_HOST, ["done"])))]


def _host_of(card: Card) -> NetworkHost:
    return parse_host(str(card.proposal.args["host"]))


@dataclass
class HostGate:
    """It is safe to share between threads, of which the proxy has one for each connection."""

    runtime: Runtime
    workspace: str
    proposer: str
    given: Collection[NetworkHost]  # These hosts are allowed for this run alone.
    unwanted: Collection[NetworkHost]  # These hosts are refused without a card, unless they have been allowed.
    announce: Callable[[CardView], None]

    _lock: threading.Lock = field(default_factory=threading.Lock)
    _waiting: defaultdict[NetworkHost, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))
    # This counts each host's cards that expired.
    _lapses: Counter[NetworkHost] = field(default_factory=Counter[NetworkHost])
    _recorded: set[tuple[str, str]] = field(default_factory=set[tuple[str, str]])
    _is_closed: bool = False

    def allowed(self) -> list[NetworkHost]:
        with self.runtime.journal.read() as log:
            return [*self.given, *map(parse_host, log.policy().hosts), *hosts_by_card(log, self.workspace)]

    def admit(self, host: NetworkHost, name: str | None = None) -> list[NetworkHost]:
        """Wait until a host is allowed, and return all the hosts that are. Refuse if it is rejected or undecided.

        If the host is a private address that an allowed name leads to, `name` is that name.
        """
        if host.is_among(allowed := self.allowed()):
            return allowed
        asked = host.as_asked
        # A cloud machine hands out its credentials at a link-local address, which is too much to leave to one key.
        if host.is_among(self.unwanted) or (host.address and host.address.is_link_local):
            raise _not_allowed("not_allowed", f"{asked} is refused without asking.", asked)
        with self._lock:
            if asked not in self._waiting and len(self._waiting) >= MOST_HOSTS_ASKED:
                raise _not_allowed("too_large", f"This run has asked for {MOST_HOSTS_ASKED} hosts already.", asked)
            turn, lapses = self._waiting[asked], self._lapses[asked]
        with turn:
            if self._lapses[asked] != lapses:
                raise _undecided(asked)
            return self._wait_for(host, name)

    def _wait_for(self, host: NetworkHost, name: str | None) -> list[NetworkHost]:
        asked, watched, tried = host.as_asked, False, set[str]()
        while not self._is_closed:
            with self.runtime.journal.read() as log:
                seen = log.reader.head().position
                cards = [card for card in cards_of(log, self.workspace, ALLOW_HOST) if _host_of(card) == asked]
            if host.is_among(allowed := self.allowed()):
                return allowed
            last = cards[-1] if cards else None
            if last and last.status == "rejected":
                raise _not_allowed("rejected", f"{asked} was rejected{last.note and f' ({last.note})'}.", asked)
            if last and last.status == "approved" and last.id not in tried:
                tried.add(last.id)
                executor.run(UnitOfWork(self.runtime), last.id)
            elif last and last.status in (*LIVE, "running"):
                self.runtime.journal.store.wait(seen, 0.5)
            elif watched:
                break
            else:
                self._ask(asked, name, [card for card in cards if card.status in REPLACEABLE])
            watched = True
        self._lapses[asked] += 1
        raise _undecided(asked)

    def _ask(self, host: NetworkHost, name: str | None, stale: list[Card]) -> None:
        given = {"workspace": self.workspace, "host": str(host)} | ({"name": name} if name else {})
        with self._lock:
            if not self._is_closed:
                self.announce(propose_for(UnitOfWork(self.runtime), ALLOW_HOST, given, self.proposer, stale))

    def record_reached(self, host: NetworkHost) -> None:
        """Call this before anything is sent, so that nothing is reached without an event."""
        self._record_once(events.WorkspaceReached(workspace=self.workspace, destination=str(host.as_asked)))

    def record_unrecorded(self, host: NetworkHost) -> None:
        self._record_once(events.WorkspaceUnrecorded(workspace=self.workspace, destination=str(host.as_asked)))

    def record_blocked(self, host: NetworkHost, why: SaysoError) -> None:
        event = events.WorkspaceBlocked(
            workspace=self.workspace, destination=str(host.as_asked), code=why.code, message=why.message
        )
        if sum(kind == event.type for kind, _ in self._recorded.copy()) < 2 * MOST_HOSTS_ASKED:
            self._record_once(event)

    def _record_once(
        self, event: events.WorkspaceReached | events.WorkspaceBlocked | events.WorkspaceUnrecorded
    ) -> None:
        with self._lock:
            if self._is_closed:
                raise Refusal("stopped", "The program has ended.", "")
            if (key := (event.type, event.destination)) not in self._recorded:
                with self.runtime.journal.write() as log:
                    log.append(self.workspace, event)
                self._recorded.add(key)

    def close(self) -> None:
        """Refuse all that still waits, and take its cards out of the queue."""
        with self._lock:
            self._is_closed = True
        with self.runtime.journal.write() as log:
            waiting = cards_of(log, self.workspace, ALLOW_HOST, REPLACEABLE)
            withdraw(log, waiting, "withdrawn", "The program that asked for the host has ended.")


def _not_allowed(code: str, message: str, host: NetworkHost) -> Refusal:
    return Refusal(code, message, suggest("A person can allow it for good", "allow", "--host", str(host)))


def _undecided(host: NetworkHost) -> Refusal:
    return Refusal("undecided", f"Nobody has allowed {host} yet.", "Trying again asks the person again.")
