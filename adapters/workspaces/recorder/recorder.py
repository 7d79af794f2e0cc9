"""Recording one run: each request that goes to a model, and each reply."""

import json
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ....engine.api.recording import Recording
from ....engine.core.errors import Refusal
from ....engine.core.events import Cost
from ....engine.views import turns
from ..steps.checkpoints import Checkpoints
from ..steps.reporting import measured
from .budget import Budget, price_of
from .masking import Masks
from .passing import Passing
from .prompts import Habits, News, digest_of, news_in
from .wire.choice import format_of, has_a_reply, model_in
from .wire.terms import MALFORMED, Call, Format, Json, Reply

_CLOSING_SECONDS = 2
_LEAST_SUMMARY = 200  # A prompt that holds this much of the model's last reply is its summary of a long conversation.


@dataclass
class Asked:
    """One request, as it goes to the model."""

    body: bytes
    wire: Format | None = None
    has_a_reply: bool = False
    is_billed: bool = True
    model: str = ""
    thread: str = ""
    is_aside: bool = False  # It is a subagent's, or the agent's own housekeeping, such as finding a title.
    hides_usage: bool = False  # Sayso asked for the usage, and the agent does not expect it.
    acts_on_words: bool = False  # The agent offers no tool, so any reply may hold a command.
    reply: int = 0
    step: int | None = None
    said: int = 0  # This many pieces of the reply's text are on record.
    reading: ExitStack = field(default_factory=ExitStack)


class Recorder:
    """It is safe to share between the proxy's threads."""

    def __init__(
        self,
        recording: Recording,
        checkpoints: Checkpoints,
        masks: Masks,
        budget: Budget,
        habits: Habits = Habits(),  # noqa: B008
    ) -> None:
        self._recording, self._checkpoints, self._masks, self._budget = recording, checkpoints, masks, budget
        self._habits, self._has_tools = habits, habits.has_tools
        self._lock = threading.Condition()
        self._open, self._shells, self._is_closed = 0, 0, False
        self._subagents: set[str] = set()
        self._last_prompt: tuple[int, str] | None = None
        self._last_text = ""

    @contextmanager
    def asking(self, method: bytes, path: str, body: bytes, *, is_billed: bool) -> Generator[Asked]:
        """Record what is new in a request, and mask it. This waits if the budget is spent. The block gets the reply."""
        asked = self._asked(method, path, body, is_billed=is_billed)
        with self._lock:
            self._open += 1
        try:
            with asked.reading:
                yield asked
        finally:
            with self._lock:
                self._open -= 1
                self._lock.notify_all()

    def close(self, exit_code: int | None) -> None:
        """Replies that the agent's end has cut short are given a moment to go on record."""
        with self._lock:
            self._lock.wait_for(lambda: not self._open, _CLOSING_SECONDS)
            self._is_closed = True
            self._checkpoints.end_step()
            self._recording.close(exit_code, measured(self._checkpoints.store))

    @contextmanager
    def by_the_person(self) -> Generator[None]:
        """What changes during the block belongs to no step, unless the agent is at work too."""
        with self._lock:
            self._shells += 1
            self._checkpoints.share_step() if self._recording.has_calls_running else self._checkpoints.end_step()
        try:
            yield
        finally:
            with self._lock:
                self._shells -= 1

    def _check_open(self) -> None:
        if self._is_closed:
            raise Refusal("stopped", "The program has ended.", "")

    def _asked(self, method: bytes, path: str, body: bytes, *, is_billed: bool) -> Asked:
        asked = Asked(body, has_a_reply=has_a_reply(method, path), is_billed=is_billed, model=model_in(path))
        asked.wire = format_of(path) if asked.has_a_reply else None
        with self._lock:
            self._check_open()
            try:
                asked.body = self._as_sent(asked, json.loads(body))
            except MALFORMED:
                asked.body = self._masks.mask_bytes(body)
            self._checkpoints.store.save_secrets(self._masks.unsaved)
            self._masks.unsaved.clear()
            self._recording.flush()
        if asked.has_a_reply:
            self._checkpoints.measure_meanwhile()
            if is_billed:
                self._budget.wait_for_room()
        return asked

    def _as_sent(self, asked: Asked, request: Any) -> bytes:
        masked, is_added_to = self._masks.mask(request), False
        with suppress(*MALFORMED):
            if asked.wire:
                is_added_to = self._note_news(asked, asked.wire, masked)
                # A server that has no price list may not know the option either.
                if asked.is_billed and asked.wire.lacks_usage(masked) and price_of((asked.model,), {}) is not None:
                    masked["stream_options"] = {"include_usage": True}
                    is_added_to = asked.hides_usage = True
        return (
            json.dumps(masked, separators=(",", ":")).encode() if is_added_to or masked is not request else asked.body
        )

    def _note_news(self, asked: Asked, wire: Format, request: Json) -> bool:
        """Return whether a message was added to the request."""
        news = news_in(wire, request, self._habits)
        asked.model, asked.thread = str(request.get("model") or asked.model), news.thread
        for result in news.results:
            self._recording.answered(result.call, result.name, result.text, has_failed=result.failed)
        self._has_tools |= news.has_tools
        if news.words and not news.results and self._recording.is_waiting_on(news.words):
            self._subagents.add(news.thread)
        asked.is_aside = (
            news.is_housekeeping or news.thread in self._subagents or (self._has_tools and not news.has_tools)
        )
        asked.acts_on_words = not self._has_tools
        if asked.is_aside:
            return False
        is_a_summary = len(self._last_text) >= _LEAST_SUMMARY and self._last_text[-_LEAST_SUMMARY:-20] in news.words
        # A request that is tried again has its prompt in the same place.
        if news.words and not is_a_summary and (news.place[0], news.words) != self._last_prompt:
            self._last_prompt = news.place[0], news.words
            self._recording.prompted(news.words)
        return self._tell_of_rewinds(wire, request, news)

    def _tell_of_rewinds(self, wire: Format, request: Json, news: News) -> bool:
        """The agent does not keep what is added here, so each later request is given it again, in the same place."""
        messages = wire.messages(request)
        notices = self._checkpoints.store.notices(news.place if any(map(wire.is_the_models, messages)) else None)
        due = [
            (at, text)
            for at, digest, text in notices
            if 0 <= at < len(messages) and digest_of(wire, messages[at]) == digest
        ]
        for at, text in due[::-1]:
            messages.insert(at + 1, wire.user_message(self._masks.mask_text(text)))
        return bool(due)

    def reply_filter(
        self, asked: Asked, status: int, content_type: bytes
    ) -> Callable[[Iterator[bytes]], Iterator[bytes]]:
        if not asked.has_a_reply:
            return iter
        if not 200 <= status < 300:
            self._record(asked, Reply(), [], is_unparsed=False, problem=f"status_{status}", is_last=True)
            return iter
        passing = Passing(asked.wire, partial(self._record, asked), self._restore, hides_usage=asked.hides_usage)
        return lambda chunks: asked.reading.enter_context(closing(passing.through(chunks, content_type)))

    def _restore(self, value: object) -> object:
        with self._lock:
            return self._masks.restore(value)

    def _record(
        self, asked: Asked, reply: Reply, calls: list[Call], *, is_unparsed: bool, problem: str | None, is_last: bool
    ) -> None:
        cost = self._cost_of(asked, reply) if is_last and reply.usage else None
        with self._lock:
            self._check_open()
            self._budget.spent += (cost and cost.dollars) or 0
            text, asked.said = "".join(reply.text[asked.said :]), len(reply.text)
            if (calls or is_unparsed or (asked.acts_on_words and is_last and not problem)) and asked.step is None:
                asked.step = self._checkpoints.begin_step(
                    overlaps=bool(self._shells) or self._recording.has_others_running(asked.thread)
                )
            asked.reply = asked.reply or self._recording.next_reply()
            said = turns.Said(
                text=self._masks.mask_text(text),
                calls=tuple(
                    self._call(each, asked.reply, at) for at, each in enumerate(calls, len(reply.calls) - len(calls))
                ),
                usage=turns.Usage(input=cost.input, output=cost.output) if cost else turns.Usage(),
                is_aside=asked.is_aside,
            )
            self._last_text = text.strip() or self._last_text
            self._recording.replied(
                asked.reply, asked.step, asked.thread, said, cost, "unparsed" if is_unparsed else problem
            )
            self._recording.flush()

    def _call(self, call: Call, reply: int, at: int) -> turns.Call:
        arguments = self._masks.mask(call.arguments(), is_a_tools=True)
        named = call.id or f"call-{reply}-{at}"
        return turns.Call(
            id=named, name=call.name, arguments=arguments, thought="", thought_by_model=False, recovered=False
        )

    def _cost_of(self, asked: Asked, reply: Reply) -> Cost:
        dollars = price_of((reply.model, asked.model), reply.usage) if asked.is_billed else None
        counts = {name: reply.usage.get(name, 0) for name in ("input", "output")}
        return Cost(
            model=(reply.model or asked.model)[:200], cached=reply.usage.get("cache_read", 0), dollars=dollars, **counts
        )
