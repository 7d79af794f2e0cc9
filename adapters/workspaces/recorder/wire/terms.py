"""What the formats have in common. A reader may raise any of `MALFORMED` on what it does not expect."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, cast

Json = dict[str, Any]
Kind = Literal["text", "call", "ping", "other", "unknown"]
MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, OverflowError)


class Result(NamedTuple):
    call: str | None  # Gemini may name only the tool.
    name: str | None
    text: str
    failed: bool = False


class Slot(NamedTuple):
    """A place in a frame that holds a call's arguments, or a piece of them."""

    holder: Json
    name: str

    @property
    def value(self) -> Any:
        return self.holder[self.name]


@dataclass
class Call:
    id: str = ""
    name: str = ""
    pieces: list[Slot] = field(default_factory=list[Slot])
    wholes: list[Slot] = field(default_factory=list[Slot])  # A format can repeat the arguments once they are complete.
    is_closed: bool = False

    @property
    def written(self) -> Any:
        return self.wholes[-1].value if self.wholes and self.wholes[-1].value else self.joined

    @property
    def joined(self) -> str:
        return "".join(each.value for each in self.pieces)

    def add_piece(self, holder: Json, name: str) -> None:
        if not isinstance(holder[name], str):
            raise TypeError
        self.pieces.append(Slot(holder, name))

    def arguments(self) -> Json:
        """Arguments that are no JSON object, such as a script, are given as `input`."""
        written = self.written
        try:
            found: Any = (
                json.loads(written, parse_constant=str) if isinstance(written, str) and written else written or {}
            )
        except (ValueError, RecursionError):
            found = None
        return cast("Json", found) if isinstance(found, dict) else {"input": written}


@dataclass
class Reply:
    text: list[str] = field(default_factory=list[str])
    calls: dict[object, Call] = field(default_factory=dict[object, Call])
    model: str = ""
    # The input counts all of the prompt, with what was read from the cache and written to it.
    usage: dict[str, int] = field(default_factory=dict[str, int])
    is_whole: bool = False
    error: str | None = None

    def say(self, text: object) -> Kind:
        if not (isinstance(text, str) and text):
            return "other"
        self.text.append(text)
        return "text"

    def call(self, key: object, named: object = None, name: object = None) -> Call:
        found = self.calls.setdefault(key, Call())
        found.id, found.name = found.id or str(named or ""), found.name or str(name or "")
        return found

    def count(self, model: object, **counts: object) -> None:
        self.model = model if isinstance(model, str) and model else self.model
        self.usage |= {name: each for name, each in counts.items() if isinstance(each, int) and 0 < each < 2**40}


class Format(ABC):
    refusing_status = 400  # Its clients give up soonest on this.

    def inner(self, request: Json) -> Json:
        return request

    @abstractmethod
    def messages(self, request: Json) -> list[Json]:
        """The list itself, so that a message can be added to it."""

    @abstractmethod
    def is_the_models(self, message: Json) -> bool: ...

    @abstractmethod
    def items(self, message: Json) -> Iterator[str | Result]:
        """The words and the results in a message that is not the model's."""

    def user_message(self, text: str) -> Json:
        return {"role": "user", "content": text}

    def has_tools(self, request: Json) -> bool:
        return bool(self.inner(request).get("tools"))

    def lacks_usage(self, request: Json) -> bool:
        """Whether the reply will not say what it cost, unless `stream_options` asks for that."""
        return False

    @abstractmethod
    def read(self, data: Json, reply: Reply) -> Kind:
        """Take in one frame of a stream, or a whole reply."""


def strongest(kinds: list[Kind]) -> Kind:
    for kind in ("unknown", "call", "text"):
        if kind in kinds:
            return kind
    return "other"


def texts_of(content: Any) -> list[str]:
    """The words of a message's content, which is a string or a list of parts. Any other part is named by its type."""
    if not isinstance(content, list):
        return [] if content is None else [content if isinstance(content, str) else json.dumps(content)]
    parts = cast("list[Json]", content)
    return [str(part["text"]) if "text" in part else f"[{part.get('type', 'data')}]" for part in parts]
