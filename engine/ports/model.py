"""The port that every model provider stands behind."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from ..core.errors import Failure

Purpose = Literal["plan", "act", "sum_up"]

# Failures that may not happen the next time.
TRANSIENT = frozenset({"model_timeout", "model_rate_limited", "model_overloaded", "model_broken_stream"})


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]  # JSON Schema


@dataclass(frozen=True)
class RawCall:
    name: str
    arguments: object  # an object, or text that may or may not be JSON
    id: str = ""  # set by Sayso in history. A provider's own ids are never used: they can repeat.


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant", "tool"]
    text: str
    calls: Sequence[RawCall] = ()  # an assistant's calls, or the one call that a tool message answers


@dataclass(frozen=True)
class Prompt:
    purpose: Purpose
    messages: Sequence[Message]
    tools: Sequence[ToolSpec]
    reply_tokens: int
    seconds: float


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[RawCall] = ()
    cut_off: bool = False  # it ran out of room, so even what parses may be half a path


class ModelError(Failure):
    retry_after: float | None = None


class Model(Protocol):
    @property
    def name(self) -> str:
        """PROVIDER:NAME."""
        ...

    @property
    def context_tokens(self) -> int: ...

    def reply(self, prompt: Prompt, on_text: Callable[[str], None]) -> Reply:
        """A whole reply, or a `ModelError`. `on_text` gets the text as it streams."""
        ...
