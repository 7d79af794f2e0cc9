"""The facade for an agent. Nothing here can approve or run a card.

`Session` serves an agent whose loop runs elsewhere: over HTTP or MCP, or in a user's program. `Agent` is Sayso's
own loop, which works through an `AgentHandle`.
"""

import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ..agent.loop import Agent, Bounds
from ..core import events
from ..core.arguments import Request
from ..core.errors import BadInput
from ..core.token import SECOND
from ..log.journal import LogWriter
from ..log.new_ids import new_id
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..ports.files import Files
from ..ports.model import Model
from ..propose.grounding import AgentReply, Grounds, redacting_errors
from ..propose.relay import propose_anywhere, read_anywhere
from ..propose.stacking import PlanReader
from ..propose.turns import AgentHandle
from ..views.cards import CardView
from ..views.tools import Reading
from .own_cards import OwnCards

__all__ = ["Agent", "AgentHandle", "AgentOptions", "Bounds", "Cancellation", "Session", "locked_to"]

IDLE_SECONDS = 30 * 60


def locked_to(runtime: Runtime, files: Files, written: str) -> Runtime:
    """A runtime that reads and proposes only in one folder, which must be allowed."""
    if not files.is_folder(folder := files.spellings(written)[1]):
        raise BadInput("bad_argument", f"{folder} is not a folder.", "Give a folder that exists.")
    UnitOfWork(runtime).current_context().policy.check_read(folder)
    return replace(runtime, folder=folder)


@dataclass(frozen=True)
class AgentOptions:
    model: Model
    tools: Sequence[str] = ()
    bounds: Bounds = Bounds()  # noqa: RUF009


class Cancelled(BaseException):
    """Ends a call that its caller gave up on. Like Ctrl-C, it passes through a tool's `except Exception`."""


class Cancellation(threading.Event):
    """Another thread sets this to cancel a call."""

    def check(self) -> None:
        if self.is_set():
            raise Cancelled


class _CancellableUnit(UnitOfWork):
    """Once cancelled, it stops a slow tool at its next report of progress, and commits nothing more to the log."""

    def __init__(self, runtime: Runtime, cancellation: Cancellation) -> None:
        def progress(message: str) -> None:
            cancellation.check()
            runtime.progress(message)

        super().__init__(replace(runtime, progress=progress))
        self._cancellation = cancellation

    @contextmanager
    def write(self) -> Generator[LogWriter]:
        with super().write() as log:
            yield log
            self._cancellation.check()


class Session(OwnCards):
    """The facade for an agent whose loop runs elsewhere. It is safe to share between threads.

    Sayso cannot see where such an agent's turns begin and end, so it takes a run of calls with no long pause for one
    turn.
    """

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime)
        self._lock = threading.Lock()
        self._grounds: Grounds | None = None  # There are none between turns.
        self._plans = PlanReader(runtime.catalogue)
        self._calls = self._last_call = 0
        self._unanswered: set[int] = set()

    def read(
        self, tool: str, args: Mapping[str, Any], plan: str | None = None, cancellation: Cancellation | None = None
    ) -> Reading:
        with self._call() as reply:
            reading = read_anywhere(self._unit(cancellation), tool, args, self._own_plan(plan), reply, self._plans)
            reply.grounds.take_in(self._runtime.journal)
        return reading

    def propose(
        self,
        requests: Sequence[Request],
        *,
        plan: str | None = None,
        title: str = "",
        key: str | None = None,
        cancellation: Cancellation | None = None,
    ) -> list[CardView | Reading]:
        with self._call() as reply:
            made = propose_anywhere(
                self._unit(cancellation), requests, self._own_plan(plan), title, key, reply, self._plans
            )
        self._given.update(each.id for each in made if isinstance(each, CardView) and each.during != reply.during)
        return made

    def end_turn(self) -> None:
        """End the turn, so that the reads made so far ground no later proposal."""
        with self._lock:
            self._finish()

    def _unit(self, cancellation: Cancellation | None) -> UnitOfWork:
        return _CancellableUnit(self._runtime, cancellation) if cancellation else UnitOfWork(self._runtime)

    @contextmanager
    def _call(self) -> Generator[AgentReply]:
        with self._lock:
            now = self._runtime.journal.clock().uptime
            if now - self._last_call > IDLE_SECONDS * SECOND:
                self._finish()
            self._grounds = self._grounds or Grounds(self._start())
            self._calls, self._last_call = self._calls + 1, now
            during = events.TurnRef(conversation=self._grounds.conversation, turn=1, reply=self._calls)
            reply = AgentReply(self._grounds, during, frozenset(self._unanswered))
            self._unanswered.add(during.reply)
        try:
            with redacting_errors():
                yield reply
        finally:
            with self._lock:
                self._unanswered.discard(during.reply)

    def _start(self) -> str:
        with self._runtime.journal.write() as log:
            conversation = new_id("t", log.reader.last_sequence)
            log.append(conversation, events.TurnStarted(conversation=conversation, turn=1, outside=True))
        return conversation

    def _finish(self) -> None:
        if self._grounds:
            conversation = self._grounds.conversation
            with self._runtime.journal.write() as log:
                log.append(conversation, events.TurnFinished(conversation=conversation, turn=1, outcome="completed"))
        self._grounds = None
