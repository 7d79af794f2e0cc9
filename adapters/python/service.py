"""The handle for a service's own code. It proposes and runs, and can decide nothing."""

from collections.abc import Callable
from typing import Any

from ...engine.api import service
from ...engine.core.arguments import Request
from ...engine.views.cards import Until
from .asynchrony import async_form
from .cards import Card, cards_or_error, proposed
from .errors import explaining_os_errors
from .values import Needs, need_list
from .waiting import Wait, Waits


class Service:
    """It sees only the cards of its own plans, with secrets redacted. Its token is checked at each call."""

    def __init__(self, acting: Callable[[], service.Service], waits: Waits) -> None:
        self._acting, self._waits = acting, waits

    @explaining_os_errors()
    def look(self, tool: str, /, *, plan: str | None = None, **args: Any) -> dict[str, Any]:
        return self._acting().read(tool, args, plan).result

    @explaining_os_errors()
    def propose(
        self, action: str, /, *, key: str | None = None, plan: str | None = None, needs: Needs = (), **args: Any
    ) -> Any:
        return proposed(self._acting().propose([Request(action, args, key, need_list(needs))], plan=plan)[0])

    @explaining_os_errors()
    def card(self, card: str) -> Card:
        return Card(self._acting().card(card))

    @explaining_os_errors()
    def cards(self, plan_or_card: str) -> list[Card]:
        return [Card(card) for card in self._acting().cards(plan_or_card)]

    @explaining_os_errors()
    def refresh(self, card: str) -> Card:
        return Card(self._acting().refresh(card)[0])

    @explaining_os_errors()
    def run(self, plan_or_card: str, *, keep_going: bool = False) -> list[Card]:
        return cards_or_error(self._acting().run(plan_or_card, keep_going=keep_going))

    def wait(
        self, card: str, timeout: float | None = None, *, until: Until = "decided", through_expiry: bool = False
    ) -> Card:
        return self._wait(card, timeout, until, through_expiry).result()

    async def wait_async(
        self, card: str, timeout: float | None = None, *, until: Until = "decided", through_expiry: bool = False
    ) -> Card:
        return await self._wait(card, timeout, until, through_expiry).result_async()

    def _wait(self, card: str, timeout: float | None, until: Until, through_expiry: bool) -> Wait:
        return self._waits.start_answering(lambda card: self._acting().card(card), card, until, timeout, through_expiry)

    look_async = async_form(look)
    propose_async = async_form(propose)
    card_async = async_form(card)
    cards_async = async_form(cards)
    refresh_async = async_form(refresh)
    run_async = async_form(run)
