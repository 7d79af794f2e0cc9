"""Waiting for a card, through any edits and refreshes of it."""

import asyncio
import time
from collections.abc import Callable

from ...engine.api.operator import Operator
from ...engine.core.errors import Refusal
from ...engine.core.needs import never_runs
from ...engine.views.cards import WAITING, CardView, Until
from .asynchrony import in_thread
from .cards import Card
from .errors import explaining_os_errors

_POLL_SECONDS = 0.1
Look = Callable[[str], CardView]


def answering(operator: Operator, look: Look, until: Until) -> Look:
    """Make each look at a card also answer what other processes have asked for in its plan."""

    def look_and_answer(card: str) -> CardView:
        found = look(card)
        # While waiting only for a decision, requests to run are left alone, because the caller will run it.
        handled = list(operator.answer_requests(found.plan, runs=until == "finished"))
        return look(card) if handled else found

    return look_and_answer


class Wait:
    def __init__(self, look: Look, card: str, until: Until, timeout: float | None, through_expiry: bool) -> None:
        if until not in WAITING:
            raise ValueError(f"until is {until!r}, and should be 'decided' or 'finished'")
        self._look, self._id, self._timeout, self._began = look, card, timeout, time.monotonic()
        self._waiting = (*WAITING[until], *(["expired"] if through_expiry else []))

    def _poll(self) -> Card | None:
        # This covers only the looking, because the `TimeoutError` below is an `OSError` too.
        with explaining_os_errors():
            while (card := self._look(self._id)).superseded_by:
                self._id = card.superseded_by
        if card.status not in self._waiting:
            return Card(card)
        if need := card.lost_need:
            message = f"Card {card.id} needs card {need.id}, which is {need.state}."
            raise Refusal("base_not_run", message, never_runs(card.id))
        if self._timeout is not None and time.monotonic() - self._began >= self._timeout:
            raise TimeoutError(f"Card {self._id} is still waiting after {self._timeout:g} seconds.")
        return None

    def result(self) -> Card:
        while not (card := self._poll()):
            time.sleep(_POLL_SECONDS)
        return card

    async def result_async(self) -> Card:
        while not (card := await in_thread(self._poll)):
            await asyncio.sleep(_POLL_SECONDS)
        return card
