"""The Activity page: the state of the log, the Trash and the history."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from fastapi import APIRouter, Request, Response

from .....engine.api.operator import Operator
from .....engine.core.errors import BadInput, Refusal
from .....engine.views.history import OUTCOMES, ActivityEntry, PastState
from ...api.auditing import export, wanted_activity, wanted_point
from ...api.feed import metrics
from ...api.inputs import Before
from ...callers import Caller, LogReader, Person
from ...responses import answer
from ..rendering import page

router = APIRouter()
router.get("/activity/export")(export)
router.get("/metrics")(metrics)
_FILTERS = (
    "action",
    "actor",
    "outcome",
    "card",
    "plan",
    "path",
    "proposed_by",
    "reads_for",
    "since",
    "until",
    "timezone",
)
_TRASH_CARDS = 4
_STATE_CARDS = _MOST_READS = 20
_MOST_EXPIRED = 20
_NO_HISTORY: dict[str, Any] = {"rows": [], "earlier": None, "newer": None, "bad_filter": None, "warnings": ()}


@router.get("/activity")
def activity(
    request: Request,
    caller: LogReader,
    before: Before = None,
    after: Before = None,
    trash_before: Before = None,
    trashed_by: str = "",
    at: str = "",
    state_before: Before = None,
) -> Response:
    site, fault = caller.site, None
    try:
        site.operator.check_head()
    except Refusal as refusal:
        fault = refusal
    filters = {name: request.query_params.get(name, "") for name in _FILTERS}
    values = {
        "filters": filters,
        "outcomes": OUTCOMES,
        "is_shared": site.settings.is_shared,
        "hosts": caller.observer.hosts(),
        "verification": site.verification,
        "webhooks": site.webhooks.states(),
        "notifiers": [each.state() for each in site.notifiers],
        "at": at,
    }
    try:
        from_the_log: dict[str, Any] = _history(caller, filters, before, after) | {
            "reads": _reads_of_the_path(caller, filters),
            "state": _state(caller, at, filters["timezone"], state_before) if at else None,
            "trash": _trash(site.operator, trash_before, trashed_by) if caller.credential.role == "reviewer" else None,
        }
    except Refusal as refusal:
        if refusal.code != "log_tampered":
            raise
        # This is the page that must say so. An error in its place would leave an open tab saying "verified".
        site.note_damage(fault := refusal)
        from_the_log = _NO_HISTORY | {"reads": (), "state": None, "trash": None}
    return page(request, "activity", values | from_the_log | {"fault": fault})


def _history(caller: Caller, filters: Mapping[str, Any], before: int | None, after: int | None) -> dict[str, Any]:
    try:
        wanted = wanted_activity(**filters)
        found = caller.observer.activity(replace(wanted, before=before, after=after, earliest=after is not None))
    except BadInput as error:
        return _NO_HISTORY | {"bad_filter": error}
    last = found.activity[-1].position if found.activity else before
    has_newer = (before or after) and last and caller.observer.activity(replace(wanted, newest=1, after=last)).activity
    # Paging forwards to the end gives the newest page, which is the one that follows new events.
    if after and not has_newer:
        return _history(caller, filters, None, None)
    paging = {"earlier": found.next_before, "newer": has_newer and last}
    return {"rows": found.activity[::-1], "bad_filter": None, "warnings": found.warnings, **paging}


def _state(caller: Caller, at: str, timezone: str, before: int | None) -> PastState | BadInput:
    try:
        return caller.observer.state_at(wanted_point(at, timezone), _STATE_CARDS, before)
    except BadInput as error:
        return error


def _reads_of_the_path(caller: Caller, filters: Mapping[str, Any]) -> list[ActivityEntry]:
    """A path's history is that of its cards, so its reads are listed apart."""
    with suppress(BadInput):
        if filters["path"].strip() and not filters["outcome"]:
            wanted = replace(wanted_activity(**filters), outcome="read", newest=_MOST_READS)
            return caller.observer.activity(wanted).activity[::-1]
    return []


def _trash(operator: Operator, before: int | None, proposed_by: str) -> dict[str, Any]:
    found = operator.trash(_TRASH_CARDS, before, proposed_by.strip() or None)
    undos = (
        [card for card in operator.queue(_MOST_EXPIRED) if card.undoes or card.action == "undo"] if found.items else ()
    )
    restoring = {
        item.location: card.id
        for card in undos
        for item in found.items
        if (item.card in card.undoes or card.args.get("card") in (item.card, item.plan))
        and any(change.kind == "added" and change.path == item.path for change in card.changes)
    }
    return {
        "cards": [[*items] for _, items in groupby(found.items, key=lambda item: item.card)][::-1],
        "restoring": restoring,
        "by": proposed_by,
        "earlier": found.next_before,
        "is_paged": before is not None,
    }


@router.post("/activity/webhooks/{webhook}/resume")
def resume_webhook(caller: Person, webhook: str) -> Response:
    return answer(caller.site.webhooks.resume(webhook))
