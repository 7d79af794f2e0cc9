"""Server-sent events. A stream ends when its token is revoked or the server stops."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event

from ...engine.core import lossless
from ...engine.core.errors import SaysoError
from ...engine.views.base import error_json
from ..app.access_tokens import Credential
from .site import Site

_PING_SECONDS = 15
News = Callable[[], Awaitable[bytes]]


def event_stream(site: Site, credential: Credential, news: News) -> EventSourceResponse:
    """Ask for `news`, as framed events, whenever something may have happened."""
    # A route could yield its events to FastAPI instead, but that writes each one by itself, which halves the rate at
    # which a server with many subscribers can work.
    headers = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}
    return EventSourceResponse(_batches(site, credential, news), headers=headers)


async def _batches(site: Site, credential: Credential, news: News) -> AsyncIterator[bytes]:
    yield format_sse_event(retry=1_000)
    last_sent = time.monotonic()
    try:
        while not site.hub.is_closed:
            change, found = site.hub.next_change(), await news()
            if not site.credentials.is_valid(credential):
                return
            if found or time.monotonic() - last_sent > _PING_SECONDS:
                last_sent = time.monotonic()
                yield found or KEEPALIVE_COMMENT
            if not found:
                with suppress(TimeoutError):
                    await asyncio.wait_for(change.wait(), 1)
    except SaysoError as error:
        yield format_sse_event(event="failure", data_str=lossless.printable(error_json(error.redacted())))
