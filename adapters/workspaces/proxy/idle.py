"""Connections to a model that are kept between requests, because a new one costs two round trips more."""

import select
import socket
import threading
import time

_MOST_KEPT = 8
_MOST_IDLE_SECONDS = 50  # Load balancers often drop a connection, without a word, after a minute of silence.


class IdleConnections:
    """They all lead to one address."""

    def __init__(self) -> None:
        self._kept: list[tuple[float, socket.socket]] = []
        self._lock, self._room = threading.Lock(), _MOST_KEPT

    def take(self) -> socket.socket | None:
        with self._lock:
            while self._kept:
                since, connection = self._kept.pop()
                # Between requests, a server has nothing to say but that it has hung up.
                (waiting := select.poll()).register(connection, select.POLLIN)
                if time.time() - since < _MOST_IDLE_SECONDS and not waiting.poll(0):
                    return connection
                connection.close()
        return None

    def keep(self, connection: socket.socket) -> None:
        with self._lock:
            if len(self._kept) < self._room:
                # This clock goes on while the machine sleeps.
                return self._kept.append((time.time(), connection))
        return connection.close()

    def close(self) -> None:
        with self._lock:
            self._room = 0
            while self._kept:
                self._kept.pop()[1].close()
