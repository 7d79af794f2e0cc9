"""The log, for reviewers and auditors."""

import tempfile
from collections.abc import Iterator
from datetime import tzinfo
from typing import IO, Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import StreamingResponse

from ....engine.core import lossless
from ....engine.core.cron import zone_named
from ....engine.core.errors import Refusal
from ....engine.views.audit import Replay
from ....engine.views.history import Activity, ActivityFilter, PastState, Point, Scope
from ...app.journal import open_observer
from ...config.filters import activity_filter, export_scope, parse_point
from ...feed.exporting import Form, exported
from ..callers import LogReader
from ..responses import answer
from .inputs import Before, Limit

router = APIRouter(tags=["The log"])

_MEDIA = {"jsonl": "application/jsonl", "csv": "text/csv", "html": "text/html", "ledger": "text/csv"}


Zone = Annotated[str, Query(description="The zone of any time that is given, if not the server's.")]
_PointText = Annotated[str, Query(description="A position, a date, a time or an age.", examples=["42", "2h"])]


def _zone(name: str) -> tzinfo | None:
    return zone_named(name) if name else None


def wanted_activity(
    action: str = "",
    actor: str = "",
    outcome: str = "",
    card: str = "",
    plan: str = "",
    path: str = "",
    proposed_by: str = "",
    reads_for: str = "",
    since: str = "",
    until: str = "",
    timezone: Zone = "",
    limit: Limit = 50,
    before: Before = None,
) -> ActivityFilter:
    words = {"action": action, "actor": actor, "outcome": outcome, "proposed_by": proposed_by}
    words |= {"card": card, "plan": plan, "reads_for": reads_for, "since": since, "until": until}
    # An empty value means no filter, because an HTML form sends its empty fields too.
    given = {name: text.strip() or None for name, text in words.items()}
    return activity_filter(
        limit, path=lossless.unescape(path) or None, before=before, zone=_zone(timezone), in_any_folder=True, **given
    )


def wanted_scope(plan: str = "", since: str = "", until: str = "", timezone: Zone = "") -> Scope:
    return export_scope(plan.strip() or None, since.strip() or None, until.strip() or None, _zone(timezone))


def wanted_point(at: _PointText, timezone: Zone = "") -> Point:
    return parse_point("at", at, _zone(timezone))


WantedActivity = Annotated[ActivityFilter, Depends(wanted_activity)]


@router.get("/activity", response_model=Activity)
def list_activity(caller: LogReader, wanted: WantedActivity) -> Response:
    """Activity, oldest first, with the filters of `sayso activity`."""
    return answer(caller.observer.activity(wanted))


@router.get("/audit/state", response_model=PastState)
def state(
    caller: LogReader, point: Annotated[Point, Depends(wanted_point)], limit: Limit = 50, before: Before = None
) -> Response:
    """The allowed folders and the latest cards, as they stood at a time."""
    return answer(caller.observer.state_at(point, limit, before))


@router.post("/audit/replay", response_model=Replay)
def replay(caller: LogReader, to: _PointText = "", timezone: Zone = "") -> Response:
    """Rebuild all state from the events and compare it with what is stored, or show the cards as they stood at `to`."""
    point = parse_point("to", to, _zone(timezone)) if to else None
    with open_observer(caller.site.settings) as observer:
        result = observer.replay(point)
    return answer(result, result.error)


@router.get(
    "/audit/export",
    response_class=StreamingResponse,
    responses={200: {"content": {media: {"schema": {"type": "string"}} for media in _MEDIA.values()}}},
)
def export(
    caller: LogReader,
    scope: Annotated[Scope, Depends(wanted_scope)],
    form: Annotated[Form, Query(alias="format")] = "jsonl",
) -> Response:
    """The verified log without its attachments, or the part of it that is about one plan or one range of time."""
    # The export is written to a file first, so that a fault gives an error and not a download that just stops.
    file = tempfile.TemporaryFile(dir=caller.site.settings.home)  # noqa: SIM115
    try:
        with open_observer(caller.site.settings) as observer, exported(observer, form, scope) as (_, lines):
            file.writelines(line.encode() for line in lines)
    except BaseException as error:
        file.close()
        if isinstance(error, Refusal) and error.code == "log_tampered":
            caller.site.note_damage(error)
        raise
    name = f"sayso-{'partial' if scope.is_partial else 'log'}.{form}".replace(".ledger", "-ledger.csv")
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Content-Length": str(file.tell())}
    return StreamingResponse(_chunks(file), media_type=_MEDIA[form], headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(lambda: file.read(65_536), b"")
