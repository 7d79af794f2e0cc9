"""The log, for reviewers and auditors."""

import json
import tempfile
from collections.abc import Iterator
from typing import IO, Annotated, Literal

from fastapi import APIRouter, Depends, Header, Query, Response
from fastapi.responses import StreamingResponse

from ....engine.core.record import Record
from ....engine.ports.rows import ActivityFilter
from ...app.wiring import silent
from ...config.filters import LAST_POSITION, activity_filter
from ...feed.exporting import Form, exported
from ...feed.lines import line_in
from ...reports.json_views import activity_json, verified_json
from ..callers import Caller, Onlooker
from ..responses import answer
from ..streams import event_stream
from .proposing import Before, Limit

router = APIRouter(tags=["The log"])

After = Annotated[int, Query(ge=0, le=LAST_POSITION, description="Start after this position.")]
Envelope = Annotated[Literal["jsonl", "cloudevents"], Query(alias="format")]
_MEDIA = {"jsonl": "application/jsonl", "csv": "text/csv", "html": "text/html"}


def _line(caller: Caller, record: Record, envelope: str) -> str:
    return line_in(envelope, record, caller.site.operator.bench.journal.store.id)


@router.get("/events")
def list_events(
    caller: Onlooker, after: After = 0, limit: Annotated[int, Query(ge=1, le=1_000)] = 500, envelope: Envelope = "jsonl"
) -> Response:
    """A page of the feed."""
    found = caller.queries.events(after, limit + 1)
    lines = ",".join(_line(caller, record, envelope) for record in found[:limit])
    paging = json.dumps({"more": len(found) > limit, "next_after": after + len(found[:limit])})
    return Response(f'{{"events":[{lines}],{paging[1:]}', media_type="application/json")


@router.get("/events/stream")
def stream_events(
    caller: Onlooker,
    after: After = 0,
    last_event_id: Annotated[int | None, Header(ge=0, le=LAST_POSITION)] = None,
    envelope: Envelope = "jsonl",
) -> Response:
    """The feed as server-sent events. Each `id` is a position, and `Last-Event-ID` outranks `after`."""
    position = after if last_event_id is None else last_event_id
    caller.queries.events(position, 0)

    async def news() -> str:
        nonlocal position
        records = await caller.site.hub.after(position)
        position += len(records)
        return "".join(f"id: {each.position}\ndata: {_line(caller, each, envelope)}\n\n" for each in records)

    return event_stream(caller.site, caller.credential, news)


def _wanted_activity(
    action: str = "",
    actor: str = "",
    outcome: str = "",
    card: str = "",
    plan: str = "",
    since: str = "",
    until: str = "",
    limit: Limit = 50,
    before: Before = None,
) -> ActivityFilter:
    # A form sends its empty fields too.
    given = [text.strip() or None for text in (action, actor, outcome, card, plan, since, until)]
    return activity_filter(limit + 1, given[0], given[1], given[2], given[3], given[4], given[5], given[6], before)


WantedActivity = Annotated[ActivityFilter, Depends(_wanted_activity)]


@router.get("/activity")
def list_activity(caller: Onlooker, wanted: WantedActivity) -> Response:
    """Activity, oldest first, with the filters of `sayso activity`."""
    rows = caller.queries.activity(wanted)
    more, rows = len(rows) == wanted.newest, rows[1 - wanted.newest :]
    paging = {"more": more, "next_before": rows[0].position if more else None}
    return answer({"activity": [*map(activity_json, rows)], **paging})


@router.post("/audit/verify")
def verify(caller: Onlooker) -> Response:
    """Verify the whole log."""
    return answer(verified_json(caller.site.verify()))


@router.get("/audit/export")
def export(caller: Onlooker, form: Annotated[Form, Query(alias="format")] = "jsonl") -> Response:
    """The verified log, without its attachments."""
    # To a file first, so that a fault is an error and not a download that merely stops.
    file = tempfile.TemporaryFile(dir=caller.site.operator.settings.home)  # noqa: SIM115
    try:
        with caller.site.whole_log() as log, exported(log, form, silent) as (_, lines):
            file.writelines(line.encode() for line in lines)
    except BaseException:
        file.close()
        raise
    headers = {"Content-Disposition": f'attachment; filename="sayso-log.{form}"', "Content-Length": str(file.tell())}
    return StreamingResponse(_chunks(file), media_type=_MEDIA[form], headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(65_536), b"")


@router.get("/deliveries")
def list_deliveries(caller: Onlooker) -> Response:
    """How each webhook and notification service is doing."""
    site = caller.site
    return answer({"webhooks": site.webhooks.states(), "notifications": [each.state() for each in site.notifiers]})
