"""The feed, its schema, its consumers' cursors, and how its deliveries are doing."""

from typing import Annotated

from fastapi import APIRouter, Depends, Header, Path, Query, Response
from fastapi.responses import PlainTextResponse, StreamingResponse
from fastapi.sse import format_sse_event
from pydantic import Field

from ....engine.api.feed import MOST_PATTERNS
from ....engine.core import lossless
from ....engine.core.event_filter import EventFilter
from ....engine.core.record import Head
from ....engine.views.base import Removed, View
from ....engine.views.feed import CursorList, Deliveries
from ...config.filters import LAST_POSITION
from ...feed.cursors import NAME, Cursors
from ...feed.event_schema import CloudEvent, EventLine, Hash, event_schema
from ...feed.lines import Envelope, line_in
from ...feed.metrics import MEDIA_TYPE
from ..callers import Caller, LogReader
from ..openapi import Responses, json_document
from ..responses import answer, document
from ..streams import event_stream
from .inputs import RequestBody

router = APIRouter(tags=["The feed"])

# A filtered stream tells its client where it has got to, once it has passed over this many events.
MOST_SKIPPED_SILENTLY = 1_000
_EVENT_STREAM: Responses = {
    200: {
        "description": "Server-sent events. Each one's `data` is a line of the feed, as `/events/schema` describes it.",
        "content": {"text/event-stream": {"schema": {"type": "string"}}},
    }
}

Position = Annotated[int, Field(ge=0, le=LAST_POSITION, strict=True)]
Format = Annotated[Envelope, Query(alias="format")]
CursorName = Annotated[str, Path(pattern=f"^{NAME}$")]


class EventPage(View):
    """A filtered page can be short, or empty, although there is more."""

    events: list[EventLine] | list[CloudEvent]
    more: bool
    next_after: int = Field(description="The position of the last event that was looked at.")
    next_hash: Hash = Field(description="That event's hash, for acknowledging the page.")


class Acknowledgement(RequestBody):
    position: Position
    hash: Hash = Field(description="That event's hash, which shows that the log has not been restored since.")


class Move(RequestBody):
    after: Position | None = Field(description="The position to go on from, or null for the end of the log.")


def _cursors(caller: Caller) -> Cursors:
    # An auditor must not be able to make another consumer skip events.
    return Cursors(caller.site.settings, caller.observer, only_own=caller.credential.role != "reviewer")


def _wanted(
    caller: LogReader,
    types: Annotated[
        tuple[str, ...], Query(alias="type", max_length=MOST_PATTERNS, description="A glob, such as `card.*`.")
    ] = (),
    actor: Annotated[str, Query(description="A whole name, a bare one, or a kind such as `agent`.")] = "",
    plan: Annotated[str, Query(description="Only the events of this plan's cards.")] = "",
) -> EventFilter:
    return caller.observer.event_filter(types, actor, plan)


def _start(
    caller: LogReader,
    after: Annotated[int, Query(ge=0, le=LAST_POSITION, description="Start after this position.")] = 0,
    cursor: Annotated[
        str | None, Query(pattern=f"^{NAME}$", description="Start at this cursor instead, if it exists.")
    ] = None,
) -> int:
    return _cursors(caller).position(cursor, after)


Wanted = Annotated[EventFilter, Depends(_wanted)]
Start = Annotated[int, Depends(_start)]


@router.get("/events", response_model=EventPage)
def list_events(
    caller: LogReader,
    start: Start,
    wanted: Wanted,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 500,
    envelope: Format = "jsonl",
) -> Response:
    """A page of the feed. Reading moves no cursor."""
    records, reached, more = caller.observer.scan(start, limit, wanted)
    # The lines are joined as text, so that each event's data stays exactly as it is stored.
    lines = ",".join(line_in(envelope, record, caller.site.operator.store_id) for record in records)
    paging = {"more": more, "next_after": reached.position, "next_hash": reached.hash}
    rest = lossless.printable(paging)
    return Response(f'{{"events":[{lines}],{rest[1:]}', media_type="application/json")


@router.get("/events/stream", response_class=StreamingResponse, responses=_EVENT_STREAM)
def stream_events(
    caller: LogReader,
    start: Start,
    wanted: Wanted,
    envelope: Format = "jsonl",
    last_event_id: Annotated[int | None, Header(ge=0, le=LAST_POSITION)] = None,
) -> Response:
    """The feed as server-sent events. Each `id` is a position, and `Last-Event-ID` outranks `cursor` and `after`."""
    # This refuses a position beyond the log before the response has begun.
    position = last_id = caller.observer.head(start if last_event_id is None else last_event_id).position
    store = caller.site.operator.store_id

    async def news() -> bytes:
        nonlocal position, last_id
        records, position = await caller.site.hub.after(position, wanted)
        if records:
            last_id = records[-1].position
            return b"".join(
                format_sse_event(id=str(each.position), data_str=line_in(envelope, each, store)) for each in records
            )
        if position - last_id < MOST_SKIPPED_SILENTLY:
            return b""
        # An id with no data is no event to a client, but it does become the `Last-Event-ID` of its next connection.
        last_id = position
        return format_sse_event(id=str(position))

    return event_stream(caller.site, caller.credential, news)


@router.get("/events/schema", responses=json_document("A JSON Schema, of draft 2020-12", "$schema", "$defs"))
def show_event_schema(caller: LogReader, envelope: Format = "jsonl") -> Response:
    """The JSON Schema of a line of the feed. Its `$defs` has each type's `data`, under that type's name."""
    return document(event_schema(envelope))


@router.get("/cursors", response_model=CursorList)
def list_cursors(caller: LogReader) -> Response:
    """How far each consumer of the feed has got."""
    return answer(_cursors(caller).listed())


@router.post("/cursors/{name}/ack", response_model=CursorList)
def acknowledge(caller: LogReader, name: CursorName, body: Acknowledgement) -> Response:
    """Say that every event up to this one has been handled. That makes the cursor, and never moves it back."""
    return answer(CursorList(cursors=[_cursors(caller).acknowledge(name, Head(body.position, body.hash))]))


@router.post("/cursors/{name}/move", response_model=CursorList)
def move_cursor(caller: LogReader, name: CursorName, body: Move) -> Response:
    """Move a cursor back or forwards, or make one."""
    return answer(CursorList(cursors=[_cursors(caller).move(name, body.after)]))


@router.post("/cursors/{name}/remove", response_model=Removed)
def remove_cursor(caller: LogReader, name: CursorName) -> Response:
    """Forget a cursor."""
    _cursors(caller).remove(name)
    return answer(Removed(removed=name))


@router.get("/deliveries", response_model=Deliveries)
def list_deliveries(caller: LogReader) -> Response:
    """How each webhook and notification service is doing."""
    site = caller.site
    return answer({"webhooks": site.webhooks.states(), "notifications": [each.state() for each in site.notifiers]})


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(caller: LogReader) -> Response:
    """Prometheus metrics. They are at `/metrics` too."""
    return Response(caller.site.metrics.text(), media_type=MEDIA_TYPE)
