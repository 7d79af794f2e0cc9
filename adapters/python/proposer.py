"""The handle for agent code. It can neither approve nor run."""

from typing import Any, Literal, overload

from ...engine.api.agent import Session
from ...engine.propose.drafting import Request
from ..reports.json_views import tool_json
from .cards import Card, proposed
from .waiting import Until, Wait


class Proposer:
    """All that it returns has had recognised secrets redacted."""

    def __init__(self, session: Session, resources: object = None) -> None:
        self._session = session
        self._resources = resources  # the store closes once nothing holds these

    def tools(self) -> list[dict[str, Any]]:
        """Each tool's `name`, `kind`, `summary`, and a JSON Schema of its `arguments`."""
        return [tool_json(tool) for tool in self._session.tools()]

    def look(self, tool: str, /, *, plan: str | None = None, **args: Any) -> dict[str, Any]:
        """Run a read. What it returns grounds later proposals."""
        return self._session.read(tool, args, plan).result

    @overload
    def propose(  # pyright: ignore[reportOverlappingOverload]
        self, action: Literal["command"], /, *, key: str | None = None, plan: str | None = None, **args: Any
    ) -> Card | dict[str, Any]: ...
    @overload
    def propose(self, action: str, /, *, key: str | None = None, plan: str | None = None, **args: Any) -> Card: ...
    def propose(self, action: str, /, *, key: str | None = None, plan: str | None = None, **args: Any) -> Any:
        """Propose what has been read. The same `key` gives the same card, in any state."""
        return proposed(self._session.propose([Request(action, args, key)], plan=plan)[0])

    def card(self, card: str) -> Card:
        return Card(self._session.card(card))

    def wait(self, card: str, timeout: float | None = None, *, until: Until = "decided") -> Card:
        return Wait(self._session.card, card, until, timeout).result()

    async def wait_async(self, card: str, timeout: float | None = None, *, until: Until = "decided") -> Card:
        return await Wait(self._session.card, card, until, timeout).result_async()

    def end_turn(self) -> None:
        """Call it between a person's requests: what was read before grounds nothing after."""
        self._session.end_turn()
