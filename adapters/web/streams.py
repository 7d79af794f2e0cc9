"""Server-sent events. A stream ends when its token is revoked or the server stops."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from fastapi.sse import ServerSentEvent

from ...engine.core import lossless
from ...engine.core.errors import SaysoError
from ...engine.views.base import error_json
from ..app.access_tokens import Credential
from .site import Site


async def event_stream(
    site: Site, credential: Credential, news: Callable[[], Awaitable[list[ServerSentEvent]]]
) -> AsyncIterator[ServerSentEvent]:
    """Ask for `news` whenever something may have happened. FastAPI frames the events, and pings a quiet stream."""
    yield ServerSentEvent(retry=1_000)
    try:
        while not site.hub.is_closed:
            change, found = site.hub.next_change(), await news()
            if not site.credentials.is_valid(credential):
                return
            for event in found:
                yield event
            if not found:
                with suppress(TimeoutError):
                    await asyncio.wait_for(change.wait(), 1)
    except SaysoError as error:
        yield ServerSentEvent(event="failure", raw_data=lossless.printable(error_json(error.redacted())))
