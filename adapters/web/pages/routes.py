"""Gathering what each page shows."""

import asyncio
import json
import os
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from ....engine.agent.transcript import transcript, with_successors
from ....engine.core.decisions import require_original
from ....engine.core.errors import Refusal
from ....engine.core.redaction import redact
from ....engine.core.wording import visible
from ....engine.log.projections.activity import OUTCOMES
from ....engine.ports.rows import ActivityFilter
from ...changes.diffs import full_diffs
from ...changes.listing import line_for
from ...changes.snapshots.repository import Shadow
from ...changes.undo import edits_of
from ...tools.files.trashed import recently_trashed
from ..api.auditing import WantedActivity, export
from ..callers import Onlooker, Person, Reviewer
from ..streams import event_stream
from .rendering import page

router = APIRouter()
router.get("/activity/export")(export)
_MOST_PLANS = 30
_BARS = 10
_PATHS_PER_PAGE = 200
_CHARACTERS_PER_PAGE = 500_000  # a browser freezes on much more


@router.get("/")
def queue(request: Request, caller: Onlooker, keep: Annotated[str, Query(max_length=2_000)] = "") -> Response:
    """`keep` names the plans on screen. They stay there once they finish, so nothing jumps."""
    if caller.credential.role == "auditor":
        return RedirectResponse("/activity", 303)
    queries, waiting = caller.queries, caller.queries.open_plans()
    shown = list(dict.fromkeys([*keep.split(), *waiting[:_MOST_PLANS]]))
    finished = [each for each in reversed(queries.plans(10)) if each.status == "finished"]
    values = {
        "plans": [queries.plan(plan) for plan in shown],
        "waiting": len(waiting),
        "not_shown": len({*waiting} - {*shown}),
        "finished": finished[:5],
        "has_folders": bool(caller.site.operator.folders.allowed()),
    }
    return page(request, "queue", values)


@router.get("/plans/{plan}")
def one_plan(request: Request, operator: Reviewer, plan: str) -> Response:
    return page(request, "plan", {"cards": operator.queries.plan(plan)})


@router.get("/cards/{card}")
def one_card(request: Request, operator: Reviewer, card: str) -> Response:
    found = operator.queries.card(card)
    timeline = operator.queries.activity(ActivityFilter(10_000, card=found.id))
    return page(request, "card", {"card": found, "timeline": timeline})


@router.get("/cards/{card}/diff")
def whole_diff(request: Request, operator: Reviewer, card: str, start: Annotated[int, Query(ge=0)] = 0) -> Response:
    require_original(found := operator.queries.card(card))
    edits, rows, room = edits_of(found), list[tuple[str, str | None, str | None]](), _CHARACTERS_PER_PAGE
    for edit, text, why_not in full_diffs(edits[start : start + _PATHS_PER_PAGE], Shadow(operator.settings.snapshots)):
        if len(text or "") > _CHARACTERS_PER_PAGE:
            text, why_not = None, f"too long for a page; see: sayso diff {found.id} PATH"
        if (room := room - len(text or "")) < 0:
            break
        rows.append((line_for(edit), text, why_not))
    end = start + len(rows)
    return page(request, "diff", {"card": found, "rows": rows, "start": start, "end": end, "total": len(edits)})


@router.get("/new/{action}")
def new_card(request: Request, operator: Reviewer, action: str) -> Response:
    return page(request, "new", {"action": operator.bench.catalogue.action(action)})


@router.get("/chat")
@router.get("/chat/{conversation}")
def chat(request: Request, caller: Person, operator: Reviewer, conversation: str | None = None) -> Response:
    queries, handle = operator.queries, operator.agent("")
    conversation = conversation and queries.conversation_id(conversation)
    turns = [
        (turn, [queries.card(card.id) for card in with_successors(handle, turn.card_ids)])
        for turn in (transcript(handle, conversation) if conversation else ())
    ]
    values = {
        "conversation": conversation,
        "turns": turns,
        "is_working": bool(conversation and caller.site.chats.live(conversation)),
        "past": [(row, queries.first_request(row.id)) for row in reversed(queries.conversations(30))],
        "has_folders": bool(operator.folders.allowed()),
    }
    return page(request, "chat", values)


@router.get("/activity")
def activity(request: Request, caller: Onlooker, wanted: WantedActivity) -> Response:
    site, rows = caller.site, caller.queries.activity(wanted)
    more, rows = len(rows) == wanted.newest, rows[1 - wanted.newest :]
    fault = None
    try:
        site.operator.bench.journal.check_head()
    except Refusal as refusal:
        fault = refusal
    trashed, more_trashed = (
        recently_trashed(caller.queries, 20) if caller.credential.role == "reviewer" else ([], False)
    )
    values = {
        "rows": rows[::-1],
        "earlier": request.url.include_query_params(before=rows[0].position).query if more else None,
        "filters": request.query_params,
        "outcomes": OUTCOMES,
        "fault": fault,
        "is_shared": site.operator.settings.is_shared,
        "hosts": caller.queries.hosts(),
        "verification": site.verification,
        "trashed": [item for item in reversed(trashed) if item.state == "in_trash"],
        "more_trashed": more_trashed,
        "webhooks": site.webhooks.states(),
        "notifiers": [each.state() for each in site.notifiers],
    }
    return page(request, "activity", values)


@router.get("/system")
def system(request: Request, operator: Reviewer, name: str = "") -> Response:
    read = operator.reads.read
    sockets: Any = read("list_sockets", {"limit": 1_000}).result
    values = {
        "overview": read("system_overview", {}).result,
        "processes": read("list_processes", {"name": name or None, "limit": 20}).result,
        "name": name,
        "sockets": sockets,
        "listeners": [each for each in sockets["sockets"] if "remote_address" not in each],
        "folders": operator.folders.allowed(),
    }
    return page(request, "system", values)


@router.get("/system/storage")
def storage(request: Request, operator: Reviewer, folder: str = "") -> Response:
    """Fetched by the System page once that is on screen, since a scan can be slow."""
    folders = operator.folders.allowed()
    scan = operator.reads.read("scan_storage", {"path": folder or folders[0], "limit": _BARS + 1}) if folders else None
    result: Any = scan and scan.result
    opens = {each["path"] for each in result["largest_entries"] if os.path.isdir(each["path"])} if scan else ()
    return page(request, "storage", {"scan": result, "bars": _BARS, "opens": opens, "folders": folders})


@router.get("/live")
def live(caller: Onlooker, conversation: str | None = None) -> Response:
    """Tells a page when to fetch itself again, and passes on the model's words as they come."""
    site, last = caller.site, ""

    async def news() -> str:
        nonlocal last
        # Or a fast model would have a frame sent for every token.
        await asyncio.sleep(0.05)
        turn = site.chats.live(conversation) if caller.credential.role == "reviewer" else None
        words = "\n".join(map(visible, redact(turn.words)[-2_000:].split("\n"))) if turn else ""
        state = json.dumps(
            {"mark": [site.hub.position, bool(turn)], "status": visible(turn.status) if turn else "", "words": words}
        )
        is_new, last = state != last, state
        return f"data: {state}\n\n" if is_new else ""

    return event_stream(site, caller.credential, news)
