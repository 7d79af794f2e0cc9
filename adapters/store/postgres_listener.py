"""Waking those who wait for a shared log to grow, when PostgreSQL says that its head has moved."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psycopg


class Listener:
    """It listens on a connection and a thread of its own, which it starts once someone waits."""

    def __init__(self, connect: Callable[[], psycopg.Connection[Any]]) -> None:
        self.is_closed = False
        self._connect = connect
        self._news, self._announced = threading.Condition(), 0
        self._woken: dict[int, int] = {}  # For each thread, this holds the position after which it last waited.
        self._thread: threading.Thread | None = None

    def wait(self, position: int, seconds: float) -> None:
        with self._news:
            if self._thread is None:
                self._thread = threading.Thread(target=self._listen, daemon=True)
                self._thread.start()
            is_news = self._news.wait_for(lambda: self._announced > position or self.is_closed, seconds)
            # Anyone can send a notification. If one announced events that never came, forget it, or the waiter would
            # spin.
            if is_news and self._woken.get(threading.get_ident()) == position:
                self._announced = position
            self._woken[threading.get_ident()] = position

    def close(self) -> None:
        with self._news:
            self.is_closed = True
            self._news.notify_all()

    def _listen(self) -> None:
        while not self.is_closed:
            with suppress(psycopg.Error, ValueError), self._connect() as connection:
                connection.execute("LISTEN sayso")
                while not self.is_closed:
                    for notice in connection.notifies(timeout=0.5):
                        with self._news:
                            self._announced = int(notice.payload)
                            self._news.notify_all()
            time.sleep(0.2)
