"""Showing a workspace's web server in the person's browser."""

import socket
from collections.abc import Callable

import h11

from ....engine.core.errors import BadInput
from ....engine.core.next_step import suggest
from ...config.settings import COOKIE_PREFIX, Settings
from ...store.served_ports import was_ever_served
from .dialling import LOOPBACK, connect
from .exchange import Peer, answer_one, pass_on, without

_PREFIX = COOKIE_PREFIX.encode()


def listen_for(settings: Settings, port: int) -> socket.socket:
    # A browser keeps Sayso's token for that port's pages, and would hand it to any other page on the same port.
    if was_ever_served(settings, port):
        raise BadInput("bad_argument", f"Port {port} is one that Sayso's own server uses.", "Publish another port.")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        step = suggest("Choose another. To see what holds it", "read port-owner", str(port))
        raise BadInput("bad_argument", f"Port {port} cannot be published ({error.strerror}).", step) from error


def publish(new_socket: Callable[[int], socket.socket], port: int, connection: socket.socket) -> None:
    """A browser sends a host's cookies to all its ports, so only HTTP is passed on, and without Sayso's cookie."""

    def handle(client: Peer, request: h11.Request) -> None:
        cookies = (each.strip() for name, value in request.headers if name == b"cookie" for each in value.split(b";"))
        others = b"; ".join(each for each in cookies if not each.startswith(_PREFIX))
        headers = [*without(request.headers.raw_items(), b"cookie"), *([(b"Cookie", others)] if others else [])]
        with connect(LOOPBACK, port, new_socket) as upstream:
            pass_on(client, request, upstream, request.target, headers, _without_our_cookie)

    answer_one(connection, handle)


def _without_our_cookie(response: h11.Response) -> h11.Response:
    headers = response.headers.raw_items()
    headers = [(name, value) for name, value in headers if name.lower() != b"set-cookie" or _PREFIX not in value]
    return h11.Response(status_code=response.status_code, reason=response.reason, headers=headers)
