"""Opening a connection for a workspace. Every one is checked, and is on record before it carries anything."""

import socket
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Protocol

from ....engine.core.errors import Refusal, SaysoError
from ....engine.core.hosts import Address, NetworkHost, addresses_to_dial, as_address
from ...system.addresses import own_addresses, resolve
from .own_services import OwnServices

CONNECT_SECONDS = 20
LOOPBACK = [address for each in ("127.0.0.1", "::1") if (address := as_address(each))]


class Gate(Protocol):
    def admit(self, host: NetworkHost) -> list[NetworkHost]: ...
    def record_reached(self, host: NetworkHost) -> None: ...
    def record_blocked(self, host: NetworkHost, why: SaysoError) -> None: ...


@dataclass(frozen=True)
class Dialler:
    gate: Gate
    services: OwnServices
    resolve: Callable[[str], Sequence[Address]] = resolve

    def for_the_program(self, host: NetworkHost) -> socket.socket:
        """A name is looked up only once it is allowed, because the look-up itself could carry data out."""
        with self._recording_refusals(host):
            self.services.check(host, [host.address] if host.address else [])
            allowed = self.gate.admit(host)
            return self._dial(host, addresses_to_dial(host, self.resolve(host.name), allowed, own_addresses()))

    def for_the_person(self, host: NetworkHost) -> socket.socket:
        """The person named this host, as a port or as the model's address, so it may be a private one."""
        with self._recording_refusals(host):
            return self._dial(host, LOOPBACK if host.address == LOOPBACK[0] else self.resolve(host.name))

    def _dial(self, host: NetworkHost, addresses: Sequence[Address]) -> socket.socket:
        self.services.check(host, addresses)
        connection = connect(addresses, host.port or 0)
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
        except Refusal as refusal:
            with suppress(SaysoError):
                self.gate.record_blocked(host, refusal)
            raise


def connect(
    addresses: Iterable[Address], port: int, new_socket: Callable[[int], socket.socket] = socket.socket
) -> socket.socket:
    """Connect to the first of these addresses that answers. If none does, raise the first one's error."""
    errors: list[OSError] = []
    for address in addresses:
        connection = None
        try:
            connection = new_socket(socket.AF_INET if address.version == 4 else socket.AF_INET6)
            connection.settimeout(CONNECT_SECONDS)
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.connect((str(address), port))
        except OSError as error:
            errors.append(error)
            if connection:
                connection.close()
        else:
            return connection
    raise errors[0]
