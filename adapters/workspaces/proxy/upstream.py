"""The person's own way to the network: their company's proxy, and the certificates that they trust."""

import os
import socket
import ssl
from base64 import b64encode
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import ip_network
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import h11

from ....engine.core.errors import BadInput, Failure
from ....engine.core.hosts import NetworkHost
from ...sandbox.showing.certificates import Certificates
from ...system.addresses import resolve
from .connecting import connect
from .exchange import Headers


class Proxy(NamedTuple):
    variable: str
    host: NetworkHost
    headers: Headers  # These give its login, if it has one.


@dataclass(frozen=True)
class Upstream:
    proxies: Mapping[str, Proxy] = field(default_factory=dict[str, Proxy], repr=False)  # The keys are schemes.
    direct: tuple[str, ...] = ()
    certificates: Certificates = field(default_factory=Certificates)

    @classmethod
    def of_the_person(cls, certificates: Certificates) -> "Upstream":
        named = {scheme: _variable(scheme) or _variable("all") for scheme in ("http", "https")}
        direct = os.environ.get(_variable("no") or "", "").lower().replace(",", " ").split()
        return cls({scheme: _proxy(name) for scheme, name in named.items() if name}, (*direct,), certificates)

    def proxy_for(self, host: NetworkHost, scheme: str) -> Proxy | None:
        return None if any(_covers(each, host) for each in self.direct) else self.proxies.get(scheme)

    def open(self, host: NetworkHost, scheme: str) -> socket.socket:
        """A tunnel to a host, or for plain HTTP, a connection to the proxy itself."""
        proxy = self.proxies[scheme]
        with ExitStack() as stack:
            try:
                connection = stack.enter_context(connect(resolve(proxy.host.name), proxy.host.port or 0))
                status = _ask_for_tunnel(connection, host, proxy) if scheme == "https" else 200
            except (OSError, h11.ProtocolError) as error:
                why = getattr(error, "strerror", None) or "no valid answer"
                raise _failed(proxy, f"cannot be used ({why})") from error
            if status != 200:
                raise _failed(proxy, "wants a login" if status == 407 else f"refused {host}, with status {status}")
            stack.pop_all()
            return connection

    def secured(self, connection: socket.socket, name: str) -> ssl.SSLSocket:
        try:
            return self._context.wrap_socket(connection, server_hostname=name)
        except ssl.SSLCertVerificationError as error:
            message = f"The certificate of {name} is not trusted ({error.verify_message})."
            raise Failure("failed", message, "If your company has its own, name it in SSL_CERT_FILE.") from error

    @cached_property
    def _context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self.certificates.system_file:
            context.load_verify_locations(self.certificates.system_file)
        for each in self.certificates.extra:
            with suppress(ssl.SSLError, UnicodeError):
                context.load_verify_locations(cadata=each.decode("ascii"))
        return context


def _variable(scheme: str) -> str | None:
    return next((name for name in (f"{scheme}_proxy", f"{scheme.upper()}_PROXY") if os.environ.get(name)), None)


def _proxy(variable: str) -> Proxy:
    written = os.environ[variable].strip()
    with suppress(ValueError):
        if (url := urlsplit(written if "://" in written else f"http://{written}")).scheme == "http" and url.hostname:
            login = b64encode(os.fsencode(f"{unquote(url.username or '')}:{unquote(url.password or '')}"))
            headers = [(b"Proxy-Authorization", b"Basic " + login)] if url.username else []
            return Proxy(variable, NetworkHost(url.hostname, url.port or 80), headers)
    hint = "Give a plain HTTP proxy, like http://proxy.example.org:3128. Neither SOCKS nor an https:// one can be used."
    raise BadInput("bad_setting", f"{variable} names no proxy that Sayso can go through.", hint)


def _covers(entry: str, host: NetworkHost) -> bool:
    """Whether an entry of `NO_PROXY` stands for a host."""
    with suppress(ValueError):
        if host.address:
            return host.address in ip_network(entry, strict=False)
    name = entry.removesuffix(f":{host.port}").lstrip("*").strip(".")
    return entry == "*" or host.name == name or host.name.endswith(f".{name}")


def _ask_for_tunnel(connection: socket.socket, host: NetworkHost, proxy: Proxy) -> int:
    http, target = h11.Connection(h11.CLIENT), str(host).encode()
    request = h11.Request(method="CONNECT", target=target, headers=[(b"Host", target), *proxy.headers])
    connection.sendall((http.send(request) or b"") + (http.send(h11.EndOfMessage()) or b""))
    while not isinstance(response := http.next_event(), h11.Response):
        # One byte is read at a time, because what follows the answer is the host's own.
        if response is h11.NEED_DATA:
            http.receive_data(connection.recv(1))
    return response.status_code


def _failed(proxy: Proxy, what: str) -> Failure:
    return Failure("failed", f"Your proxy, {proxy.host}, {what}.", f"Check {proxy.variable}.")
