"""The HTTP proxy, and the relay to a port of this machine."""

import socket
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from ....engine.core.errors import BadInput
from ....engine.core.hosts import NetworkHost, parse_host
from ...system.sockets import first_bytes
from ..recorder.other_ways import asks_a_model, is_a_models_host
from ..recorder.wire.choice import format_of
from .dialling import Dialler
from .exchange import Headers, Peer, answer_one, pass_on, switch_to_tunnel, without
from .serving import tunnel
from .tokens import Tokens


def proxy(dialler: Dialler, tokens: Tokens, connection: socket.socket) -> None:
    def handle(client: Peer, request: h11.Request) -> None:
        is_tunnel, written = request.method == b"CONNECT", request.target.decode("latin-1")
        try:
            url = urlsplit(f"//{written}" if is_tunnel else written)
            host = parse_host(url.netloc)
        except (ValueError, BadInput):
            return client.answer(HTTPStatus.BAD_REQUEST, "That names no host.")
        if not (host.port if is_tunnel else url.scheme == "http"):
            return client.answer(HTTPStatus.BAD_REQUEST, "Use an http:// address, or CONNECT with a port.")
        host = NetworkHost(host.name, host.port or 80)
        with dialler.for_the_program(host, "https" if is_tunnel else "http") as upstream:
            if is_a_models_host(host, dialler.model_hosts) if is_tunnel else format_of(url.path):
                dialler.gate.record_unrecorded(host)
            if is_tunnel:
                client.send(h11.Response(status_code=200, reason="Connected", headers=[]))
                if tokens.holder(host):
                    return tokens.serve(dialler, host, client.socket, upstream)
                return switch_to_tunnel(client, upstream)
            path = f"/{written[len('http://') + len(url.netloc) :].removeprefix('/')}".encode("latin-1")
            # The Host header must name the host that was allowed, as one address can serve many sites.
            headers = [(b"Host", url.netloc.encode()), *without(request.headers.raw_items(), b"host")]
            return pass_on(client, request, upstream, *by_proxy(dialler, host, path, headers))

    answer_one(connection, handle)


def by_proxy(dialler: Dialler, host: NetworkHost, path: bytes, headers: Headers) -> tuple[bytes, Headers]:
    """The target and the headers of a plain request, which differ if it goes through the person's own proxy."""
    headers = without(headers, b"proxy-authorization")
    if not dialler.goes_by_proxy(host, "http"):
        return path, headers
    return b"http://" + headers[0][1] + path, [*headers, *dialler.upstream.proxies["http"].headers]


def relay_port(dialler: Dialler, port: int, connection: socket.socket) -> None:
    with dialler.for_the_person(host := NetworkHost("127.0.0.1", port)) as upstream:
        if asks_a_model(first_bytes(connection, upstream)):
            dialler.gate.record_unrecorded(host)
        # A database's connection may rightly be idle for hours.
        tunnel(connection, upstream, None)
