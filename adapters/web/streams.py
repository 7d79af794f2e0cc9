"""Server-sent events. A stream ends when its token is revoked or the server stops."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

from fastapi.responses import StreamingResponse

from ...engine.core import lossless
from ...engine.core.errors import SaysoError
from ..app.access_tokens import Credential
from ..reports.json_views import error_json
from .site import Site

_QUIET_SECONDS = 15  # proxies drop a connection that stays silent


def event_stream(site: Site, credential: Credential, news: Callable[[], Awaitable[str]]) -> StreamingResponse:
    async def frames() -> AsyncIterator[str]:
        yield "retry: 1000\n\n"
        spoke = time.monotonic()
        try:
            while not site.hub.is_closed:
                bell, text = site.hub.bell(), await news()
                if not site.credentials.is_valid(credential):
                    return
                if text or time.monotonic() - spoke > _QUIET_SECONDS:
                    spoke = time.monotonic()
                    yield text or ": still here\n\n"
                if not text:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(bell.wait(), 1)
        except SaysoError as error:
            yield f"event: failure\ndata: {lossless.printable(error_json(error.redacted()))}\n\n"

    return StreamingResponse(frames(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
