"""Calling a user's function, sync or async, and turning what it returns into JSON."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from typing import Any, cast

from pydantic import BaseModel, JsonValue
from pydantic_core import to_jsonable_python

from ....engine.core.errors import Refusal, SaysoError, describe

# The async API sets this, so that a user's coroutine runs on the event loop that its connections belong to.
callers_loop: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)


def call(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    result = function(**arguments)
    return _finish(result) if inspect.isawaitable(result) else result


def call_with_some(function: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """Call a preview, a fingerprint or an undo with only the arguments that its signature names."""
    return call(function, some_of(function, arguments))


def some_of(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    takes_all = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {name: value for name, value in arguments.items() if takes_all or name in parameters}


def _finish(awaitable: Awaitable[Any]) -> Any:
    async def result() -> Any:
        return await awaitable

    if loop := callers_loop.get():
        return asyncio.run_coroutine_threadsafe(result(), loop).result()
    # The coroutine gets a new thread, because this one may be running an event loop already.
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, result()).result()


def in_order(value: Any) -> Any:
    """A copy of a value with every set sorted, because the order of a set differs from one process to the next."""
    items: Any = value.model_dump(by_alias=True) if isinstance(value, BaseModel) else value
    if isinstance(value, dict | BaseModel) and type(items) is dict:
        return {name: in_order(item) for name, item in cast("dict[Any, Any]", items).items()}
    if isinstance(value, set | frozenset):
        return sorted(map(in_order, items), key=repr)
    if isinstance(value, Iterator):
        return [*map(in_order, _drained(items))]
    if is_dataclass(items.__class__) and not hasattr(items, "__pydantic_serializer__"):
        return {each.name: in_order(getattr(items, each.name)) for each in fields(items)}
    return [*map(in_order, items)] if isinstance(value, list | tuple) else items


def _drained(iterator: Iterator[Any]) -> list[Any]:
    """An iterator runs the user's code, whose errors must not pass for a value that JSON merely cannot hold."""
    try:
        return [*iterator]
    except (ValueError, RecursionError) as error:
        raise RuntimeError(f"its iterator raised {describe(error)}") from error


def as_json(value: object, fallback: Callable[[object], str] = repr) -> JsonValue:
    """A value as JSON, with `fallback`'s text for each part that JSON cannot hold. The value's own code can raise."""
    try:
        return to_jsonable_python(in_order(value), fallback=fallback, bytes_mode="base64", inf_nan_mode="strings")
    except (ValueError, RecursionError):
        return ascii(value)


@contextmanager
def refusing_on_error(what: str) -> Generator[None]:
    try:
        yield
    except SaysoError:
        raise
    except Exception as error:
        raise Refusal("function_failed", f"{what} raised {describe(error)}", "Nothing was changed by Sayso.") from error
