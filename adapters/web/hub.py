"""One reader of the log for all subscribers. It reads the store itself, so it sees what any process writes."""

import asyncio
from bisect import bisect_right
from contextlib import suppress

from ...engine.api.observer import Queries
from ...engine.core.errors import SaysoError
from ...engine.core.record import Record
from ...engine.log.journal import Journal

_KEPT = 2_000
_PAGE = 500
_POLL_SECONDS = 0.5


class Hub:
    def __init__(self, journal: Journal) -> None:
        self.is_closed = False
        self._store = journal.store
        self._queries = Queries(journal)
        with journal.read() as log:
            self.position = log.reader.head().position
        self._recent: list[Record] = []
        self._is_stuck = False
        self._loop: asyncio.AbstractEventLoop | None = None
        self._news = asyncio.Event()

    async def follow(self) -> None:
        self._loop = asyncio.get_running_loop()
        while not self.is_closed:
            try:
                page, self._is_stuck = await asyncio.to_thread(self._queries.events, self.position, _PAGE), False
            except SaysoError:
                # Each subscriber then asks the store itself, and is told what is wrong.
                page, self._is_stuck = [], True
            if page:
                self._recent, self.position = (self._recent + page)[-_KEPT:], page[-1].position
                self._announce()
            if len(page) < _PAGE:
                await asyncio.to_thread(self._store.wait, self.position, _POLL_SECONDS)

    async def after(self, position: int) -> list[Record]:
        """The next events, which may be none yet."""
        oldest = self._recent[0].position if self._recent else self.position + 1
        if position + 1 < oldest or self._is_stuck:
            return await asyncio.to_thread(self._queries.events, position, _PAGE)
        return self._recent[bisect_right(self._recent, position, key=lambda record: record.position) :]

    def bell(self) -> asyncio.Event:
        """Take it before looking, and wait on it after, so that nothing slips in between."""
        return self._news

    def wake(self) -> None:
        """From any thread."""
        with suppress(RuntimeError):
            if self._loop:
                self._loop.call_soon_threadsafe(self._announce)

    def close(self) -> None:
        self.is_closed = True
        self.wake()

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()
