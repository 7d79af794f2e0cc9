"""The way to a host that has a token. Sayso ends TLS itself, and adds the token to reads and git fetches only."""

import os
import re
import socket
import ssl
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from http import HTTPStatus
from urllib.parse import unquote

import h11

from ....engine.core.errors import BadInput
from ....engine.core.hosts import NetworkHost, parse_host
from .dialling import Dialler
from .exchange import Peer, answer_one, without
from .scrubbing import pass_on_with

# Git fetches with a POST.
_A_FETCH = re.compile(r"[^?#;]*/git-upload-pack")
_A_WRITE = re.compile(r"(?i)git-receive-pack|[?&;]_?(?:http_?)?method=")


class Tokens:
    def __init__(self, variables: Mapping[NetworkHost, str]) -> None:
        """`variables` has the name of each host's variable."""
        values = {host: os.environ.get(name, "").strip() for host, name in variables.items()}
        self.variables = {host: variables[host] for host, value in values.items() if value}
        self.unset = {host: variables[host] for host, value in values.items() if not value}
        self._values = {host: values[host] for host in self.variables}
        for host, value in self._values.items():
            if not (value.isascii() and value.isprintable()):
                raise BadInput(
                    "bad_setting", f"{variables[host]} holds a character that no token has.", "Set it again."
                )
        self.authorities: list[bytes] = []  # A workspace must trust these.
        self._contexts: dict[NetworkHost, ssl.SSLContext] = {}
        if self._values:
            # Importing cryptography is slow, and most runs have no token.
            from .authority import Authority

            self.authorities.append((authority := Authority()).certificate)
            self._contexts = {host: authority.server_context(host) for host in self._values}
        for host, context in self._contexts.items():
            context.sni_callback = partial(_refuse_another_name, host)

    @property
    def secrets(self) -> list[str]:
        return [value.rpartition(":")[2] or value for value in self._values.values()]

    def holder(self, host: NetworkHost) -> NetworkHost | None:
        """The entry whose token goes to a host, if any. One with no port stands for port 443 alone."""
        return next((each for each in (host, host.as_asked) if each in self._values and host.port != 80), None)

    def serve(self, dialler: Dialler, host: NetworkHost, connection: socket.socket, upstream: socket.socket) -> None:
        holder = self.holder(host) or host
        with self._contexts[holder].wrap_socket(connection.dup(), server_side=True) as secured:
            answer_one(secured, partial(_handle, dialler, host, self._values[holder], upstream))


def _refuse_another_name(host: NetworkHost, connection: object, name: str | None, context: object) -> int | None:
    return None if name is None or name.lower() == host.name else ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME


def _handle(
    dialler: Dialler, host: NetworkHost, token: str, upstream: socket.socket, client: Peer, request: h11.Request
) -> None:
    target, named = unquote(request.target.decode("latin-1")), dict(request.headers).get(b"host", b"")
    if not (target.startswith("/") and _is_same(named, host)):
        return client.answer(HTTPStatus.MISDIRECTED_REQUEST, f"This connection is for {host.as_asked} alone.")
    is_read = request.method in (b"GET", b"HEAD") or (request.method == b"POST" and _A_FETCH.fullmatch(target))
    if not is_read or _A_WRITE.search(target):
        return client.answer(
            HTTPStatus.FORBIDDEN, f"A workspace can only read from {host.as_asked}, as it has a token."
        )
    user, is_basic, password = (secret := token.encode()).partition(b":")
    login = b"Basic " + b64encode(secret) if is_basic else b"Bearer " + secret
    headers = [(b"Host", named), *without(request.headers.raw_items(), b"authorization"), (b"Authorization", login)]
    with dialler.secured(upstream, host) as secured:
        secrets = (login, secret, password or user, b64encode(secret).rstrip(b"="))
        return pass_on_with(secrets, client, request, secured, request.target, headers)


def _is_same(written: bytes, host: NetworkHost) -> bool:
    with suppress(BadInput):
        name, port = parse_host(written.decode("latin-1"))
        return (name, port or 443) == host
    return False
