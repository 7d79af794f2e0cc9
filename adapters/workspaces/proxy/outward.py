"""The HTTP proxy, and the relay to a port of this machine."""

import socket
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from ....engine.core.errors import BadInput
from ....engine.core.hosts import NetworkHost, parse_host
from .dialling import Dialler
from .exchange import Peer, answer_one, pass_on, switch_to_tunnel, without
from .serving import tunnel


def proxy(dialler: Dialler, connection: socket.socket) -> None:
    def handle(client: Peer, request: h11.Request) -> None:
        is_tunnel, written = request.method == b"CONNECT", request.target.decode("latin-1")
        try:
            url = urlsplit(f"//{written}" if is_tunnel else written)
            host = parse_host(url.netloc)
        except (ValueError, BadInput):
            return client.answer(HTTPStatus.BAD_REQUEST, "That names no host.")
        if not (host.port if is_tunnel else url.scheme == "http"):
            return client.answer(HTTPStatus.BAD_REQUEST, "Use an http:// address, or CONNECT with a port.")
        with dialler.for_the_program(NetworkHost(host.name, host.port or 80)) as upstream:
            if is_tunnel:
                client.send(h11.Response(status_code=200, reason="Connected", headers=[]))
                return switch_to_tunnel(client, upstream)
            path = written[len("http://") + len(url.netloc) :]
            # The Host header must name the host that was allowed, as one address can serve many sites.
            headers = [(b"Host", url.netloc.encode()), *without(request.headers.raw_items(), b"host")]
            return pass_on(client, request, upstream, f"/{path.removeprefix('/')}".encode("latin-1"), headers)

    answer_one(connection, handle)


def relay_port(dialler: Dialler, port: int, connection: socket.socket) -> None:
    with dialler.for_the_person(NetworkHost("127.0.0.1", port)) as upstream:
        # A database's connection may rightly be idle for hours.
        tunnel(connection, upstream, None)
