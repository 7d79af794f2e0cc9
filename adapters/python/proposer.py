"""The handle for agent code. It can neither approve nor run."""

from typing import Any, Literal, overload

from ...engine.api.agent import Session
from ...engine.core.arguments import Request
from ...engine.views.cards import Until
from .asynchrony import async_form
from .cards import Card, proposed
from .errors import explaining_os_errors
from .open_turns import OpenTurns
from .values import Needs, need_list
from .waiting import Waits


class Proposer:
    """A handle that can only read and propose. Recognised secrets are redacted from all that it returns."""

    def __init__(self, session: Session, resources: object, turns: OpenTurns, waits: Waits) -> None:
        self._session, self._turns, self._start_waiting = session, turns, waits.start
        self._resources = resources  # Holding this reference keeps the store open for as long as the handle is in use.

    @explaining_os_errors()
    def tools(self) -> list[dict[str, Any]]:
        """Each tool's `name`, `kind`, `summary`, and a JSON Schema of its `arguments`."""
        return [tool.as_json() for tool in self._session.tools().tools]

    @explaining_os_errors()
    def look(self, tool: str, /, *, plan: str | None = None, **args: Any) -> dict[str, Any]:
        """Run a read. What it returns grounds later proposals."""
        self._turns.add(self._session, self)
        return self._session.read(tool, args, plan).result

    @overload
    def propose(  # pyright: ignore[reportOverlappingOverload]
        self,
        action: Literal["command"],
        /,
        *,
        key: str | None = None,
        plan: str | None = None,
        needs: Needs = (),
        **args: Any,
    ) -> Card | dict[str, Any]: ...
    @overload
    def propose(
        self, action: str, /, *, key: str | None = None, plan: str | None = None, needs: Needs = (), **args: Any
    ) -> Card: ...
    @explaining_os_errors()
    def propose(
        self, action: str, /, *, key: str | None = None, plan: str | None = None, needs: Needs = (), **args: Any
    ) -> Any:
        """Propose what has been read. The same `key` gives the same card, in any state."""
        self._turns.add(self._session, self)
        return proposed(self._session.propose([Request(action, args, key, need_list(needs))], plan=plan)[0])

    @explaining_os_errors()
    def card(self, card: str) -> Card:
        return Card(self._session.card(card))

    def wait(
        self, card: str, timeout: float | None = None, *, until: Until = "decided", through_expiry: bool = False
    ) -> Card:
        return self._start_waiting(self._session.card, card, until, timeout, through_expiry).result()

    async def wait_async(
        self, card: str, timeout: float | None = None, *, until: Until = "decided", through_expiry: bool = False
    ) -> Card:
        return await self._start_waiting(self._session.card, card, until, timeout, through_expiry).result_async()

    @explaining_os_errors()
    def end_turn(self) -> None:
        """Call this between a person's requests, so that reads made for one request ground no proposal for the next."""
        self._session.end_turn()

    tools_async = async_form(tools)
    look_async = async_form(look)
    propose_async = async_form(propose)
    card_async = async_form(card)
    end_turn_async = async_form(end_turn)
