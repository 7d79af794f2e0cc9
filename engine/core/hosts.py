"""The hosts that a workspace may reach, and the rule on private addresses."""

import re
from collections.abc import Collection
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple

from .errors import BadInput

Address = IPv4Address | IPv6Address
_WEB_PORTS = (80, 443)
_WRITTEN = re.compile(r"(?:\[(?P<bracketed>[0-9a-f:.]+)\]|(?P<name>[^:]+?)\.?)(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_][a-z0-9_-]{0,62}(?:\.[a-z0-9_][a-z0-9_-]{0,62})*")
_LOCAL_NAME = re.compile(r".*\.(?:localhost|local|localdomain|google\.internal|\d+|0x[0-9a-f]*)")
_NAT64 = ip_network("64:ff9b::/96")


class NetworkHost(NamedTuple):
    name: str  # This is a DNS name in lower case, or an IP address.
    port: int | None = None  # A host with no port stands for ports 80 and 443.

    def __str__(self) -> str:
        return (f"[{self.name}]" if ":" in self.name else self.name) + (f":{self.port}" if self.port else "")

    @property
    def address(self) -> Address | None:
        """The IP address, if the host is written as one."""
        return as_address(self.name)

    @property
    def as_asked(self) -> "NetworkHost":
        """The host that a card asks for. One card serves both HTTP and HTTPS."""
        return NetworkHost(self.name) if self.port in _WEB_PORTS else self

    def is_among(self, hosts: Collection["NetworkHost"]) -> bool:
        return self in hosts or self.as_asked in hosts


def as_address(text: str) -> Address | None:
    with suppress(ValueError):
        address = ip_address(text)
        return (isinstance(address, IPv6Address) and address.ipv4_mapped) or address
    return None


def parse_host(written: str) -> NetworkHost:
    if match := _WRITTEN.fullmatch(written.strip().lower()):
        name, port = match["bracketed"] or match["name"], int(match["port"]) if match["port"] else None
        address = as_address("127.0.0.1" if name == "localhost" else name)
        if (address or _NAME.fullmatch(name)) and (port is None or 0 < port <= 65_535):
            return NetworkHost(str(address or name), port)
    hint = "Write it like example.org or example.org:8443, in ASCII and with no scheme, path or wildcard."
    raise BadInput("bad_argument", f"{written[:100]!r} is not a host.", hint)


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        # These forms carry an IPv4 address, to which a router passes the connection on.
        inner = IPv4Address(int(address) & 0xFFFF_FFFF) if address in _NAT64 else address.sixtofour
        if inner or address.is_site_local or address.is_reserved:
            return bool(inner and is_public(inner))
    return address.is_global and not address.is_multicast


def addresses_to_dial(
    host: NetworkHost, resolved: Collection[Address], allowed: Collection[NetworkHost], own: Collection[Address]
) -> list[Address]:
    """Those of an allowed host's addresses that may be dialled. `own` holds this machine's addresses.

    Whoever controls a name can point it anywhere, so an address that is not public must be allowed as itself.
    """
    public = {each for each in resolved if is_public(each) and each not in own}
    return [each for each in resolved if each in public or NetworkHost(str(each), host.port).is_among(allowed)]


def is_local_name(name: str) -> bool:
    """Whether a name can only mean something on this machine or beside it, or is an address in disguise."""
    return "." not in name or bool(_LOCAL_NAME.fullmatch(name))
