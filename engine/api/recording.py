"""Recording a wrapped agent's conversation, as the same events as one of Sayso's own agent."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..core import events
from ..core.shrinking import shortened
from ..log.new_ids import new_id
from ..log.runtime import Runtime
from ..log.steps import timed_events
from ..views.steps import Measured
from ..views.turns import Answer, Said

MOST_RESULT_CHARACTERS = 200_000
_EXCERPT_CHARACTERS = 300


class _Waiting(NamedTuple):
    """A call whose result the agent has yet to send."""

    during: events.TurnRef
    id: str
    name: str
    arguments: str
    thread: str


class Recording:
    """Events wait here until `flush` has stored them, so a store that fails loses none.

    One caller uses it at a time.
    """

    def __init__(self, runtime: Runtime, workspace: str, actor: str) -> None:
        self._runtime, self._workspace, self._actor = runtime, workspace, actor
        self._unstored: list[tuple[str, events.Event, Mapping[str, object] | None, str | None]] = []
        self._early: list[tuple[int, Said, events.Cost | None, str | None]] = []
        self._waiting: list[_Waiting] = []
        self._turn = self._reply = self._last_measured = 0
        self._is_in_turn = False
        with runtime.journal.read() as log:
            known = log.history_of(workspace).conversation
            self._conversation, self._is_named = known or new_id("t", log.reader.last_sequence), bool(known)
            for _, event in timed_events(log, known):
                self._recall(event, lambda event=event: log.attachment(event, "body"))

    def _recall(self, event: events.Event, body: Callable[[], Any]) -> None:
        if isinstance(event, events.TurnStarted | events.TurnFinished):
            self._turn, self._is_in_turn = event.turn, isinstance(event, events.TurnStarted)
        elif isinstance(event, events.ModelReplied):
            self._reply = max(self._reply, event.during.reply)
            calls = Said.model_validate(body() or {}).calls if event.calls else ()
            self._waiting += (_Waiting(event.during, each.id, each.name, "", "") for each in calls)
        elif isinstance(event, events.StepsMeasured):
            self._last_measured = max(map(int, body() or ()), default=self._last_measured)
        elif isinstance(event, events.ToolAnswered):
            self._waiting = [each for each in self._waiting if (each.during, each.id) != (event.during, event.call)]

    def _add(
        self, event: events.Event, bodies: Mapping[str, object] | None = None, *, is_the_persons: bool = False
    ) -> None:
        self._unstored.append((self._conversation, event, bodies, None if is_the_persons else self._actor))

    def prompted(self, words: str) -> None:
        if not self._is_named:
            named = events.WorkspaceRecording(workspace=self._workspace, conversation=self._conversation)
            self._unstored.append((self._workspace, named, None, None))
        self._end_turn("completed")
        self._turn, self._is_in_turn, self._is_named = self._turn + 1, True, True
        started = events.TurnStarted(
            conversation=self._conversation, turn=self._turn, outside=True, workspace=self._workspace
        )
        self._add(started, {"request": words}, is_the_persons=True)
        early, self._early = self._early, []
        for reply, said, cost, problem in early:
            self.replied(reply, None, "", said, cost, problem)

    def next_reply(self) -> int:
        self._reply += 1
        return self._reply

    def replied(
        self, reply: int, step: int | None, thread: str, said: Said, cost: events.Cost | None, problem: str | None
    ) -> None:
        # An agent may ask for a title before it sends the prompt, and such a reply belongs to that prompt's turn.
        if not self._turn and step is None and said.is_aside:
            self._early.append((reply, said, cost, problem))
            return
        if not self._turn:
            self.prompted("")
        during = events.TurnRef(conversation=self._conversation, turn=self._turn, reply=reply)
        tools = tuple(shortened(call.name, 100) for call in said.calls[:100])
        event = events.ModelReplied(
            during=during, calls=len(said.calls), problem=problem, step=step, tools=tools, cost=cost
        )
        self._add(event, {"body": said.model_dump()})
        self._waiting += (
            _Waiting(during, each.id, each.name, json.dumps(each.arguments), thread) for each in said.calls
        )

    def answered(self, call: str | None, name: str | None, text: str, *, has_failed: bool) -> None:
        """A request repeats results that are on record already, and those are passed over."""
        by_id = (each for each in reversed(self._waiting) if each.id == call)
        by_name = (each for each in self._waiting if each.name == name and each.id.startswith("call-"))
        if found := next(by_id, None) or next(by_name, None):
            self._waiting.remove(found)
            answer = Answer(
                payload=shortened(text, MOST_RESULT_CHARACTERS), excerpt=shortened(text, _EXCERPT_CHARACTERS)
            )
            event = events.ToolAnswered(during=found.during, call=found.id, code="failed" if has_failed else None)
            self._add(event, {"body": answer.model_dump()})

    @property
    def has_calls_running(self) -> bool:
        return any(each.during.turn == self._turn and each.thread for each in self._waiting)

    def is_waiting_on(self, words: str) -> bool:
        """Whether a call that is still running holds these words, as one that starts a subagent holds its prompt."""
        quoted = json.dumps(words.rpartition("\n")[2][-200:])[1:-1]
        return any(quoted in each.arguments for each in self._waiting if each.during.turn == self._turn)

    def has_others_running(self, thread: str) -> bool:
        """Whether another agent's tool is running, other than the one that started this subagent."""
        quoted = json.dumps(thread.rpartition("\n")[2][-200:])[1:-1]
        running = (each for each in self._waiting if each.during.turn == self._turn and each.thread not in ("", thread))
        return any(quoted not in each.arguments for each in running)

    def _end_turn(self, outcome: str) -> None:
        if self._is_in_turn:
            self._add(events.TurnFinished(conversation=self._conversation, turn=self._turn, outcome=outcome))

    def flush(self) -> None:
        if self._unstored:
            with self._runtime.journal.write() as log:
                for stream, event, bodies, actor in self._unstored:
                    log.append(stream, event, bodies, actor=actor)
            self._unstored.clear()

    def close(self, exit_code: int | None, measured: Mapping[int, Measured]) -> None:
        if self._early:
            self.prompted("")
        if new := {str(step): each.model_dump() for step, each in measured.items() if step > self._last_measured}:
            self._add(
                events.StepsMeasured(workspace=self._workspace, conversation=self._conversation),
                {"body": new},
                is_the_persons=True,
            )
        self._end_turn("completed" if exit_code == 0 else "cancelled")
        self._is_in_turn = False
        self.flush()
