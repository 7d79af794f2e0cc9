"""Opening a connection for a workspace. Every one is checked, and is on record before it carries anything."""

import socket
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from ....engine.core.errors import Failure, SaysoError
from ....engine.core.hosts import Address, NetworkHost, addresses_to_dial, as_address, is_local_name, is_public
from ...system.addresses import own_addresses, resolve
from .connecting import connect
from .own_services import OwnServices
from .upstream import Upstream

LOOPBACK = [address for each in ("127.0.0.1", "::1") if (address := as_address(each))]


class Gate(Protocol):
    def admit(self, host: NetworkHost, name: str | None = None) -> list[NetworkHost]: ...
    def record_reached(self, host: NetworkHost) -> None: ...
    def record_blocked(self, host: NetworkHost, why: SaysoError) -> None: ...
    def record_unrecorded(self, host: NetworkHost) -> None: ...


@dataclass(frozen=True)
class Dialler:
    gate: Gate
    services: OwnServices
    upstream: Upstream = field(default_factory=Upstream)
    tell: Callable[[SaysoError], None] = lambda error: None
    resolve: Callable[[str], Sequence[Address]] = resolve
    model_hosts: Sequence[NetworkHost] = ()  # The program's models are at these hosts.

    def for_the_program(self, host: NetworkHost, scheme: str = "https") -> socket.socket:
        """A name is looked up only once it is allowed, because the look-up itself could carry data out."""
        with self._recording_refusals(host):
            self.services.check(host, [host.address] if host.address else [])
            allowed = self.gate.admit(host)
            if self.goes_by_proxy(host, scheme):
                return self._by_proxy(host, scheme)
            self.services.check(host, found := self.resolve(host.name))
            if not (usable := addresses_to_dial(host, found, allowed, own := own_addresses())):
                allowed = self.gate.admit(NetworkHost(str(found[0]), host.port), host.name)
                usable = addresses_to_dial(host, found, allowed, own)
            return self._recorded(host, connect(usable, host.port or 0))

    def for_the_person(self, host: NetworkHost, scheme: str = "https") -> socket.socket:
        """The person named this host, as a port or as the model's address, so it may be a private one."""
        with self._recording_refusals(host):
            if self.goes_by_proxy(host, scheme):
                return self._by_proxy(host, scheme)
            addresses = LOOPBACK if host.address == LOOPBACK[0] else self.resolve(host.name)
            self.services.check(host, addresses)
            return self._recorded(host, connect(addresses, host.port or 0))

    def secured(self, connection: socket.socket, host: NetworkHost) -> socket.socket:
        with self._recording_refusals(host):
            return self.upstream.secured(connection, host.name)

    def goes_by_proxy(self, host: NetworkHost, scheme: str) -> bool:
        """The person's proxy looks names up itself, out of Sayso's sight. So what is plainly local never goes to it."""
        is_local = not is_public(host.address) if host.address else is_local_name(host.name)
        return not is_local and self.upstream.proxy_for(host, scheme) is not None

    def _by_proxy(self, host: NetworkHost, scheme: str) -> socket.socket:
        self.services.check(host, [])
        self.gate.record_reached(host)
        return self.upstream.open(host, scheme)

    def _recorded(self, host: NetworkHost, connection: socket.socket) -> socket.socket:
        try:
            self.gate.record_reached(host)
        except BaseException:
            connection.close()
            raise
        return connection

    @contextmanager
    def _recording_refusals(self, host: NetworkHost) -> Generator[None]:
        try:
            yield
        except SaysoError as error:
            if isinstance(error, Failure):
                self.tell(error)
            with suppress(SaysoError):
                self.gate.record_blocked(host, error)
            raise
