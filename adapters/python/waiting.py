"""Waiting for a card, through any edits and refreshes of it."""

import asyncio
import time
from collections.abc import Callable, Iterator

from ...engine.views.cards import WAITING, CardView, Until
from .cards import Card

_POLL_SECONDS = 0.1


class Wait:
    def __init__(self, look: Callable[[str], CardView], card: str, until: Until, timeout: float | None) -> None:
        if until not in WAITING:
            raise ValueError(f"until is {until!r}, and should be 'decided' or 'finished'")
        self._look, self._id, self._waiting, self._timeout = look, card, WAITING[until], timeout

    def _poll(self) -> Card | None:
        while (card := self._look(self._id)).superseded_by:
            self._id = card.superseded_by
        return None if card.status in self._waiting else Card(card)

    def _rounds(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        while self._timeout is None or time.monotonic() - began < self._timeout:
            yield
        raise TimeoutError(f"Card {self._id} is still waiting after {self._timeout:g} seconds.")

    def result(self) -> Card:
        rounds = self._rounds()
        while not (card := next(rounds) or self._poll()):
            time.sleep(_POLL_SECONDS)
        return card

    async def result_async(self) -> Card:
        rounds = self._rounds()
        while not (card := next(rounds) or await asyncio.to_thread(self._poll)):
            await asyncio.sleep(_POLL_SECONDS)
        return card
