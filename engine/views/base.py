"""What all views share."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any, TypeVar

from pydantic import Field, PlainSerializer

from ..core.errors import SaysoError
from ..core.values import Frozen
from ..core.wording import timestamp

T = TypeVar("T")

# A time is microseconds since 1970 in Python, and ISO 8601 in JSON.
Timestamp = Annotated[int, PlainSerializer(timestamp, return_type=str)]
# Front ends can render such a field, but it is left out of JSON.
NotInJson = Annotated[T, Field(exclude=True)]


class View(Frozen):
    def as_json(self) -> dict[str, Any]:
        return self.model_dump()


class Page(View):
    """The newest entries of a list, oldest first."""

    more: bool
    next_before: int | None  # Passing this position as `before` gives the page of earlier entries.


class Removed(View):
    removed: str


def is_absent(value: object) -> bool:
    return value is None or value in ((), {})


def error_json(error: SaysoError) -> dict[str, Any]:
    return {"code": error.code, "message": error.message, "hint": error.hint}


def with_error(payload: Mapping[str, object], error: SaysoError | None) -> dict[str, Any]:
    if error is None:
        return dict(payload)
    # `next_step` stands beside `error`, because the first release's MCP client rejects new keys inside it.
    return {**payload, "error": error_json(error), "next_step": asdict(error.next_step)}
