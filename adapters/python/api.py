"""`Sayso`: everything that a person can do, for a program."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Iterator
from contextlib import ExitStack, closing
from typing import Any, Literal, Self, TypeVar, overload

from ...engine.core import card as core
from ...engine.core.errors import BadInput
from ...engine.propose.drafting import Request
from ..app import following as feed
from ..app.allowing import allow_folder
from ..app.jobs import Jobs
from ..app.wiring import Operator, add_function, open_operator
from ..app.worker import keep_working, schedule_upkeep
from ..config.settings import load_settings
from ..tools.functions.calling import callers_loop
from ..tools.functions.defining import Definition
from .cards import Card, Event, event_of, proposed
from .decorators import Decorators
from .proposer import Proposer
from .waiting import Until, Wait

T = TypeVar("T")


class Sayso(Decorators):
    """It acts as the OS user, and can approve and run. Give agent code `agent(name)` instead. Safe across threads."""

    def __init__(self, operator: Operator, resources: ExitStack) -> None:
        self._operator = operator
        self._resources = resources
        self._closed = threading.Event()

    @classmethod
    def open(cls, home: str | os.PathLike[str] | None = None) -> Self:
        """The store and settings that the CLI uses, or those in `home`."""
        settings, resources = (
            load_settings({**os.environ, **({"SAYSO_HOME": os.fspath(home)} if home else {})}),
            ExitStack(),
        )
        return cls(resources.enter_context(open_operator(settings)), resources)

    def close(self) -> None:
        self._closed.set()
        self._resources.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _defined(self, definition: Definition) -> None:
        add_function(self._operator, definition)

    def allow(self, folder: str | os.PathLike[str]) -> None:
        allow_folder(self._operator, os.fspath(folder))

    def agent(self, name: str) -> Proposer:
        """A handle that can only read and propose, as `agent:NAME`."""
        if not (name.isprintable() and 0 < len(name) <= 100):
            raise BadInput("bad_argument", f"{name[:100]!r} cannot name an agent.", "Use a short, printable name.")
        session = self._operator.session(f"agent:{name}")
        self._resources.callback(session.end_turn)
        return Proposer(session, self._resources)

    def look(self, tool: str, /, *, plan: str | None = None, **args: Any) -> dict[str, Any]:
        """Run a read."""
        return self._operator.reads.read(tool, args, plan=plan).result

    @overload
    def propose(  # pyright: ignore[reportOverlappingOverload]
        self, action: Literal["command"], /, *, key: str | None = None, plan: str | None = None, **args: Any
    ) -> Card | dict[str, Any]: ...
    @overload
    def propose(self, action: str, /, *, key: str | None = None, plan: str | None = None, **args: Any) -> Card: ...
    def propose(self, action: str, /, *, key: str | None = None, plan: str | None = None, **args: Any) -> Any:
        """The same `key` gives the same card, in any state. A command that changes nothing gives its result."""
        return proposed(self._operator.proposals.propose([Request(action, args, key)], plan=plan)[0])

    def card(self, card: str) -> Card:
        return Card(self._operator.queries.card(card))

    def queue(self) -> list[Card]:
        return [Card(card) for card in self._operator.queries.queue()]

    def approve(self, card: str, *, note: str = "", confirm: str | None = None) -> Card:
        return Card(self._operator.review.approve(card, note=note, confirm=confirm))

    def reject(self, card: str, *, reason: str = "") -> Card:
        return Card(self._operator.review.reject(card, reason=reason))

    def edit(self, card: str, /, **changes: Any) -> Card:
        return Card(self._operator.review.edit(card, changes))

    def refresh(self, card: str) -> Card:
        return Card(self._operator.review.refresh(card))

    def undo(self, card: str, *, reason: str = "") -> Card:
        """Propose taking a card back."""
        return Card(self._operator.review.undo(card, reason))

    def run(self, plan_or_card: str) -> list[Card]:
        """Run what is approved. Where `sayso run` would exit 1 or 3, this raises, once every card has been tried."""
        report = self._operator.executor.run(plan_or_card)
        if report.error:
            raise report.error
        return [Card(card) for card in report.cards]

    async def run_async(self, plan_or_card: str) -> list[Card]:
        """Async actions run on this event loop."""
        return await _on_this_loop(asyncio.to_thread(self.run, plan_or_card))

    def wait(self, card: str, timeout: float | None = None, *, until: Until = "decided") -> Card:
        """Returns the card, or what an edit made of it. `until="finished"` also runs it when a person asks for that."""
        return self._wait(card, timeout, until).result()

    async def wait_async(self, card: str, timeout: float | None = None, *, until: Until = "decided") -> Card:
        return await _on_this_loop(self._wait(card, timeout, until).result_async())

    def _wait(self, card: str, timeout: float | None, until: Until) -> Wait:
        def look(card: str) -> core.Card:
            found = self._operator.queries.card(card)
            # A caller that waits for a decision goes on to run the card itself.
            handled = self._operator.worker.step(plan=found.plan, runs=until == "finished")
            return self._operator.queries.card(card) if handled else found

        return Wait(look, card, until, timeout)

    def work(self, stop: threading.Event | None = None) -> None:
        """Answer requests to run, edit, refresh or undo this program's cards, until `stop` is set or it is closed."""
        with Jobs(lambda job, error: None).running() as jobs:
            schedule_upkeep(jobs, self._operator)
            keep_working(self._operator, lambda: self._closed.is_set() or bool(stop and stop.is_set()))

    def events(self, after: int = 0, *, follow: bool = False) -> Iterator[Event]:
        """The feed, from after a position. With `follow` it never ends."""
        if not follow:
            yield from map(event_of, feed.recorded(self._operator.queries, after))
            return
        with closing(feed.follow(self._operator.bench, after)) as records:
            yield from map(event_of, records)


async def _on_this_loop(work: Awaitable[T]) -> T:
    token = callers_loop.set(asyncio.get_running_loop())
    try:
        return await work
    finally:
        callers_loop.reset(token)
