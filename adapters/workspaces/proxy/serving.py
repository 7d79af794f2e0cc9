"""Accepting connections, and copying bytes between two of them."""

import math
import socket
import sys
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

from ....engine.core.errors import SaysoError
from ...system.sockets import mover, send_unpaced

# This is the limit for each port, and further connections wait. A tunnel takes six of the usual 1,024 descriptors.
MOST_CONNECTIONS = 96


@contextmanager
def serving(listener: socket.socket, handle: Callable[[socket.socket], None]) -> Generator[None]:
    slots, stopping = threading.Semaphore(MOST_CONNECTIONS), threading.Event()
    clients: set[socket.socket] = set()

    def serve(client: socket.socket) -> None:
        try:
            with client, suppress(OSError, SaysoError):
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


def tunnel(one: socket.socket, other: socket.socket, idle_seconds: float | None) -> None:
    """Copy both ways until both have ended, or until neither has carried anything for so long."""
    last = time.monotonic()

    def copy(source: socket.socket, destination: socket.socket) -> None:
        nonlocal last
        with suppress(OSError), mover(source, destination) as move:
            while time.monotonic() - last < (idle_seconds or math.inf):
                try:
                    count = move(sys.maxsize)
                except TimeoutError as error:
                    # A time-out with an error number is the kernel's, and means that the connection is dead.
                    if error.errno:
                        raise
                    continue
                if not count:
                    destination.shutdown(socket.SHUT_WR)
                    return
                last = time.monotonic()
        _shut(source)
        _shut(destination)

    for each in (one, other):
        each.settimeout(idle_seconds)
    (back := threading.Thread(target=copy, args=(other, one), daemon=True)).start()
    copy(one, other)
    back.join()


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
