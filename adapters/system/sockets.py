"""Moving bytes from one socket to another without bringing them into this process. This needs Linux."""

import os
import select
import socket
import struct
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

_PIPE_BYTES = 1 << 20
HALF_CLOSED_SECONDS = 2  # A client that has closed its side waits only through this much silence.


@contextmanager
def mover(source: socket.socket, destination: socket.socket, seconds: float) -> Generator[Callable[[int], int | None]]:
    """Yield a function that moves up to so many bytes, and returns how many, or None if none came in time."""
    # This is imported here, so that `wrap` gets as far as saying why it refuses on a system that lacks it.
    import fcntl

    out_of_pipe, into_pipe = os.pipe()

    def move(most: int) -> int | None:
        if not _is_ready(source, select.POLLIN, seconds):
            return None
        left = count = os.splice(source.fileno(), into_pipe, min(most, _PIPE_BYTES))
        # Each user has only so much room for pipes, so only a connection that carries a lot gets a large one.
        if count >= 1 << 16:
            with suppress(OSError):
                fcntl.fcntl(into_pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        while left:
            if not _is_ready(destination, select.POLLOUT, destination.gettimeout()):
                raise ConnectionAbortedError
            with suppress(BlockingIOError):
                left -= os.splice(out_of_pipe, destination.fileno(), left)
        return count

    try:
        yield move
    finally:
        os.close(out_of_pipe)
        os.close(into_pipe)


def send_unpaced(listener: socket.socket) -> None:
    """Have a loopback listener's connections send as fast as they are read.

    Where the system's congestion control is BBR, it spaces packets out with timers, which halves the rate on loopback.
    Reno is a congestion control that does not, and every Linux has it.
    """
    # An administrator can forbid Reno, and then the connections are only slower.
    with suppress(OSError):
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")


def _is_ready(connection: socket.socket, event: int, seconds: float | None) -> bool:
    (waiting := select.poll()).register(connection, event)
    return bool(waiting.poll(None if seconds is None else seconds * 1000))


def wait_unless_hung_up(source: socket.socket, asker: socket.socket) -> None:
    """Wait until a socket can be read. Raise an error if the one that its data is for hangs up first."""
    (waiting := select.poll()).register(source, select.POLLIN)
    waiting.register(asker, select.POLLRDHUP)
    if not (ready := dict(waiting.poll(None if (seconds := source.gettimeout()) is None else seconds * 1000))):
        raise TimeoutError
    # A few clients close their own side once they have asked, so a prompt answer still reaches them.
    if source.fileno() not in ready:
        waiting.unregister(asker)
        if not waiting.poll(HALF_CLOSED_SECONDS * 1000):
            raise ConnectionAbortedError


def first_bytes(client: socket.socket, server: socket.socket) -> bytes:
    """What the client says first, which is left to be read again. It is empty if the server speaks first."""
    waiting = select.poll()
    for each in (client, server):
        waiting.register(each, select.POLLIN)
    return client.recv(1_024, socket.MSG_PEEK) if client.fileno() in dict(waiting.poll()) else b""


def abort(connection: socket.socket) -> None:
    """Have a connection reset when it is closed, and wake whoever is reading it."""
    with suppress(OSError):
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.socket.shutdown(connection, socket.SHUT_RD)


def is_aborted(connection: socket.socket) -> bool:
    return bool(connection.getsockopt(socket.SOL_SOCKET, socket.SO_LINGER))
