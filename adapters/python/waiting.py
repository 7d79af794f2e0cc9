"""Waiting for a card, through any edits and refreshes of it."""

import asyncio
import threading
import time
from collections.abc import Callable
from functools import partial
from weakref import WeakSet

from ...engine.api.operator import Operator
from ...engine.core.errors import Refusal
from ...engine.core.needs import never_runs, try_again
from ...engine.views.cards import WAITING, CardView, Until
from .asynchrony import in_thread
from .cards import Card
from .errors import explaining_os_errors

_POLL_SECONDS = 0.05
_MOST_SCANNED = 5_000
_LOOKS_PER_SECOND = 10  # Between them, the waits look this often at cards that have had no event, as time passes too.
Look = Callable[[str], CardView]


class Waits:
    """A program's waits. They share one reading of the log, so that a thousand of them cost little more than one."""

    def __init__(self, operator: Operator) -> None:
        self._operator, self._lock = operator, threading.Lock()
        self._all = WeakSet["Wait"]()
        self._position: int | None = None
        self._next_reading = 0.0

    def start(self, look: Look, card: str, until: Until, timeout: float | None, through_expiry: bool) -> "Wait":
        wait = Wait(self, look, card, until, timeout, through_expiry)
        with self._lock:
            self._all.add(wait)
        return wait

    def start_answering(
        self, look: Look, card: str, until: Until, timeout: float | None, through_expiry: bool
    ) -> "Wait":
        """Such a wait also answers what other processes ask for in its card's plan."""
        return self.start(partial(self._look_and_answer, look, until), card, until, timeout, through_expiry)

    def _look_and_answer(self, look: Look, until: Until, card: str) -> CardView:
        found = look(card)
        # While waiting only for a decision, requests to run are left alone, because the caller will run it.
        handled = list(self._operator.answer_requests(found.plan, runs=until == "finished"))
        return look(card) if handled else found

    @property
    def seconds_between_looks(self) -> float:
        return len(self._all) / _LOOKS_PER_SECOND

    @property
    def is_reading_due(self) -> bool:
        return time.monotonic() >= self._next_reading and not self._lock.locked()

    def read_the_log(self) -> None:
        """Wake each wait whose card, or a card that it needs, has a new event, or whose plan has a request."""
        with self._lock:
            if time.monotonic() < self._next_reading:
                return
            head, after = self._operator.head().position, self._position
            is_known = after is not None and 0 <= head - after <= _MOST_SCANNED
            added = (
                self._operator.events(after, head - after) if after is not None and is_known and head > after else []
            )
            news = {record.stream for record in added}
            if any(record.type.endswith(".requested") for record in added):
                news.update(errand.plan for errand in self._operator.errands())
            for wait in self._all:
                wait.has_news |= not is_known or not news.isdisjoint(wait.watched)
            self._position, self._next_reading = head, time.monotonic() + _POLL_SECONDS


class Wait:
    def __init__(
        self, waits: Waits, look: Look, card: str, until: Until, timeout: float | None, through_expiry: bool
    ) -> None:
        if until not in WAITING:
            raise ValueError(f"until is {until!r}, and should be 'decided' or 'finished'")
        self._waits, self._look, self._id, self._timeout = waits, look, card, timeout
        self._began = self._looked = time.monotonic()
        self._waiting = (*WAITING[until], *(["expired"] if through_expiry else []))
        self.watched, self.has_news = {card}, True

    def _is_out_of_time(self) -> bool:
        return self._timeout is not None and time.monotonic() - self._began >= self._timeout

    def _is_look_due(self) -> bool:
        is_stale = time.monotonic() - self._looked > self._waits.seconds_between_looks
        return self.has_news or is_stale or self._is_out_of_time()

    def _poll(self) -> Card | None:
        # This covers only the looking, because the `TimeoutError` below is an `OSError` too.
        with explaining_os_errors():
            self._waits.read_the_log()
            if not self._is_look_due():
                return None
            self.has_news = False
            while (card := self._look(self._id)).superseded_by:
                self._id = card.superseded_by
        watched = {card.id, card.plan, *card.needs}
        self.has_news |= watched != self.watched
        self.watched, self._looked = watched, time.monotonic()
        if card.status not in self._waiting:
            return Card(card)
        if need := card.lost_need or card.failed_need:
            message = f"Card {card.id} needs card {need.id}, which is {need.state}."
            raise Refusal("base_not_run", message, never_runs(card.id) if card.lost_need else try_again(need.id))
        if self._is_out_of_time():
            raise TimeoutError(f"Card {self._id} is still waiting after {self._timeout:g} seconds.")
        return None

    def result(self) -> Card:
        while not (card := self._poll()):
            time.sleep(_POLL_SECONDS)
        return card

    async def result_async(self) -> Card:
        while True:
            if (self._is_look_due() or self._waits.is_reading_due) and (card := await in_thread(self._poll)):
                return card
            await asyncio.sleep(_POLL_SECONDS * (1 + self._waits.seconds_between_looks / 20))
