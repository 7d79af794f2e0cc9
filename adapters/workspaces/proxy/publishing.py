"""Showing a workspace's web server in the person's browser."""

import os
import socket
from collections.abc import Callable

from ....engine.core.errors import BadInput
from ....engine.core.next_step import suggest
from ...config.settings import Settings
from ...store.served_ports import was_ever_served
from .connecting import connect
from .dialling import LOOPBACK
from .exchange import IDLE_SECONDS
from .serving import tunnel


def listen_for(settings: Settings, port: int) -> socket.socket:
    # A browser keeps Sayso's token for that port's pages, and would hand it to any other page on the same port.
    if was_ever_served(settings, port):
        raise BadInput("bad_argument", f"Port {port} is one that Sayso's own server uses.", "Publish another port.")
    try:
        return socket.create_server(("127.0.0.1", port))
    except OSError as error:
        step = suggest("Choose another. To see what holds it", "read port-owner", str(port))
        raise BadInput(
            "bad_argument", f"Port {port} cannot be published ({os.strerror(error.errno or 0)}).", step
        ) from error


def publish(new_socket: Callable[[int], socket.socket], port: int, connection: socket.socket) -> None:
    with connect(LOOPBACK, port, new_socket) as upstream:
        tunnel(connection, upstream, IDLE_SECONDS)
