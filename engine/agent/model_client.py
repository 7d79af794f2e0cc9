"""Getting one reply out of a model, through timeouts, rate limits, broken streams and a full context."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from ..ports.model import Message, Model, ModelError, Prompt, Purpose, Reply, ToolSpec
from ..ports.watcher import Watcher

_ATTEMPTS = 4
_PROSE_TOKENS = 512
_FIRST_WAIT_SECONDS = 0.5


def reserved_for_reply(context_tokens: int) -> int:
    """The tokens of a context that a prompt leaves free, for the reply and any thinking before it."""
    return min(8_192, context_tokens // 4)


class GaveUp(ModelError):
    """The turn reached its limit of time, replies or repeated calls."""


class ModelClient:
    def __init__(self, model: Model, watcher: Watcher, seconds: float) -> None:
        self._model = model
        self._watcher = watcher
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._reply_tokens = reserved_for_reply(model.context_tokens)
        self.unfinished: list[str] = []  # The model has said this much of an answer that has not ended.
        self._room = model.context_tokens - self._reply_tokens
        self._has_overflowed = False

    def seconds_left(self) -> float:
        left = self._deadline - time.monotonic()
        if left <= 0:
            raise GaveUp(
                "out_of_time",
                f"Gave up: the turn's {self._seconds:g} seconds ran out.",
                "Raise --timeout, or offer fewer --tools to a slow model.",
            )
        return left

    def ask(self, purpose: Purpose, fit: Callable[[int], Sequence[Message]], tools: Sequence[ToolSpec] = ()) -> Reply:
        """Get one reply, retrying where that can help.

        Given a budget of tokens, `fit` returns the messages that fit it.
        """
        attempt, reply_tokens = 1, self._reply_tokens if tools else min(_PROSE_TOKENS, self._reply_tokens)
        while True:
            self._watcher.waiting(f"Waiting for {self._model.name}")
            messages = self._fitted(fit)
            try:
                prompt = Prompt(purpose, messages, tools, reply_tokens, self.seconds_left())
                reply = self._model.reply(prompt, partial(self._stream, purpose))
                self.unfinished = []
                return reply
            except GaveUp:
                raise
            except ModelError as error:
                self.seconds_left()
                if attempt == _ATTEMPTS or not self._prepare_retry(
                    error, attempt, lambda sent=messages: self._fitted(fit) != sent
                ):
                    raise
                self.unfinished = []
            attempt += 1

    def _fitted(self, fit: Callable[[int], Sequence[Message]]) -> list[Message]:
        messages = list(fit(self._room))
        if self._has_overflowed:
            # Reasoning takes room that `fit` cannot count. Only the newest is kept, as a provider may require it.
            for index in [index for index, each in enumerate(messages) if each.native is not None][:-1]:
                messages[index] = replace(messages[index], native=None)
        return messages

    def _stream(self, purpose: Purpose, text: str) -> None:
        self.unfinished += [] if purpose == "plan" else [text]
        self.seconds_left()
        self._watcher.text(text)

    def _prepare_retry(self, error: ModelError, attempt: int, is_smaller: Callable[[], bool]) -> bool:
        if error.code == "context_overflow":
            self._has_overflowed = True
            # Our count of tokens is only an estimate, so halve the budget until the prompt really gets shorter.
            while self._room and not is_smaller():
                self._room //= 2
            return is_smaller()
        wait = _FIRST_WAIT_SECONDS * 2 ** (attempt - 1) if error.retry_after is None else max(0, error.retry_after)
        if not error.retry or wait >= self.seconds_left():
            return False
        self._watcher.retrying(f"{error.message} Trying again in {wait:g} s.")
        self._watcher.pause(wait)
        return True
