"""Accepting connections, and copying bytes between two of them."""

import math
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

from ....engine.core.errors import SaysoError
from ...system.sockets import HALF_CLOSED_SECONDS, abort, mover, send_unpaced

# This is the limit for each port, and further connections wait. A tunnel takes six of the usual 1,024 descriptors.
MOST_CONNECTIONS = 96


@contextmanager
def serving(listener: socket.socket, handle: Callable[[socket.socket], None]) -> Generator[None]:
    slots, stopping = threading.Semaphore(MOST_CONNECTIONS), threading.Event()
    clients, is_tcp = set[socket.socket](), listener.type == socket.SOCK_STREAM

    def serve(client: socket.socket) -> None:
        try:
            with client, suppress(OSError, SaysoError):
                if is_tcp:
                    client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                handle(client)
        finally:
            clients.discard(client)
            slots.release()

    def accept() -> None:
        while slots.acquire() and not stopping.is_set():
            try:
                clients.add(client := listener.accept()[0])
            except OSError:
                # This process may be out of descriptors for the moment.
                stopping.wait(0.1)
                slots.release()
            else:
                threading.Thread(target=serve, args=[client], daemon=True).start()

    if is_tcp:
        send_unpaced(listener)
    (acceptor := threading.Thread(target=accept, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        slots.release()
        _shut(listener)
        acceptor.join()
        for client in clients.copy():
            _shut(client)


def tunnel(client: socket.socket, server: socket.socket, idle_seconds: float | None) -> None:
    """Copy both ways until both have ended, or until neither has carried anything for so long. A reset is passed on."""
    last, patience, is_broken = time.monotonic(), idle_seconds or math.inf, False

    def copy(source: socket.socket, destination: socket.socket) -> None:
        nonlocal last, patience, is_broken
        with suppress(OSError), mover(source, destination, HALF_CLOSED_SECONDS / 2) as move:
            while time.monotonic() - last < patience:
                if (count := move(sys.maxsize)) is None:
                    continue
                last = time.monotonic()
                if not count and not is_broken:
                    destination.shutdown(socket.SHUT_WR)
                    # A client that has gone looks like one that has only finished asking, and a silent server never
                    # ends.
                    patience = (HALF_CLOSED_SECONDS if idle_seconds else 60) if source is client else patience
                if not count:
                    return
        is_broken = True
        abort(source)
        abort(destination)

    for each in (client, server):
        each.settimeout(idle_seconds)
    (back := threading.Thread(target=copy, args=(server, client), daemon=True)).start()
    copy(client, server)
    back.join()


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
