"""The queue, plans, cards, workspaces and their diffs."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from .....engine.core import lossless
from .....engine.core.card import OPEN
from .....engine.core.errors import BadInput
from .....engine.core.wording import folder_around
from .....engine.views.cards import CardView
from .....engine.views.files import ChangedPaths
from .....engine.views.history import ActivityFilter
from ....config.filters import queue_filter
from ...api.proofs import get_receipt
from ...callers import LogReader, Reviewer
from ...file_lists import FILES_PER_PAGE, diff_of, diffs_on, list_files
from ..rendering import page

router = APIRouter()
_READS = 10
Start = Annotated[int, Query(ge=0, le=2**31)]
_MOST_PLANS = 30
_MOST_FINISHED = 5
_LINES_PER_PAGE, _LINES_OF_ALL_COMMITS = 500, 10_000

router.get("/cards/{card}/receipt")(get_receipt)


@router.get("/")
def queue(
    request: Request,
    caller: LogReader,
    keep: Annotated[str, Query(max_length=2_000)] = "",
    action: str = "",
    status: str = "",
    proposed_by: str = "",
    start: Start = 0,
) -> Response:
    """`keep` names the plans already on screen, which stay in their places so that the page does not jump."""
    if caller.credential.role == "auditor":
        return RedirectResponse("/activity", 303)
    operator, wanted = caller.viewer, queue_filter(action, status, proposed_by)
    waiting = operator.queued_plans(wanted)
    shown = _with_newcomers(keep.split(), waiting[start : start + _MOST_PLANS])
    # A plan that is on screen has its own finished cards with it.
    ended = (card for card in operator.last_run(4 * _MOST_FINISHED) if card.plan not in shown)
    values = {
        "plans": [operator.plan(plan).cards for plan in shown],
        "wanted": wanted,
        "total": len(waiting),
        "start": start,
        "per_page": _MOST_PLANS,
        "finished": [*ended][:_MOST_FINISHED],
        "workspaces": (workspaces := operator.workspaces.without_cards()),
        "waiting": operator.waiting_for_a_person() + sum(bool(each.trouble) for each in workspaces),
        "schedules": operator.schedules.listed().schedules,
    }
    return page(request, "queue", values)


def _with_newcomers(on_screen: list[str], ranked: list[str]) -> list[str]:
    """Each new plan goes above the first plan on screen that ranks below it, and otherwise at the end."""
    shown, ranks = [*dict.fromkeys(on_screen)], {plan: rank for rank, plan in enumerate(ranked)}
    for plan in (each for each in ranked if each not in on_screen):
        below = (index for index, other in enumerate(shown) if ranks.get(other, -1) > ranks[plan])
        shown.insert(next(below, len(shown)), plan)
    return shown


@router.get("/plans/{plan}")
def one_plan(request: Request, caller: LogReader, plan: str) -> Response:
    return page(request, "plan", {"cards": caller.viewer.plan(plan).cards})


@router.get("/cards/{card}")
def one_card(request: Request, caller: LogReader, card: str) -> Response:
    found = caller.viewer.card(card)
    timeline = caller.viewer.activity(ActivityFilter(10_000, card=found.id)).activity
    reads = caller.viewer.activity(ActivityFilter(_READS, reads_for=found.id)) if found.conversation else None
    has_chat = found.conversation and caller.credential.role == "reviewer" and caller.viewer.is_chat(found.conversation)
    values = {"card": found, "timeline": timeline, "is_finished": found.status not in OPEN}
    return page(request, "card", values | {"reads": reads, "has_chat": has_chat})


@router.get("/cards/{card}/diff")
def card_diff(request: Request, caller: LogReader, card: str, start: Start = 0, under: str | None = None) -> Response:
    changed = caller.viewer.changed_paths(card, under and lossless.unescape(under))
    found = caller.viewer.cards(changed.card)[-1]
    can_leave_out = found.id == changed.card and found.can_combine and caller.credential.role == "reviewer"
    back = f"/cards/{changed.card}", f"card {changed.card}"
    return _diff_page(request, changed, start, *back, found if can_leave_out else None)


@router.get("/cards/{card}/file")
def card_file(request: Request, caller: LogReader, card: str, path: str, where: str = "", start: Start = 0) -> Response:
    changed, on_the_card = caller.viewer.changed_paths(card), diffs_on(caller.viewer.cards(card)[-1])
    return _file_page(request, changed, path, where, start, on_the_card)


@router.get("/cards/{card}/evidence")
def card_evidence(request: Request, caller: LogReader, card: str) -> Response:
    return page(request, "evidence", {"card": caller.viewer.card_with_evidence(card)})


@router.get("/cards/{card}/round")
def since_the_last_review(request: Request, caller: LogReader, card: str, since: str) -> Response:
    changed, earlier = caller.viewer.changed_paths(card, since=since), caller.viewer.card(since)
    files = list_files(changed, changed.paths, _LINES_PER_PAGE, {})
    return page(request, "round", {"files": files, "total": len(changed.paths), "earlier": earlier})


@router.get("/cards/{card}/commits")
def card_commits(request: Request, caller: LogReader, card: str) -> Response:
    found = caller.viewer.commits(card)
    lines = max(_LINES_PER_PAGE, _LINES_OF_ALL_COMMITS // max(1, len(found)))
    commits = [(each, list_files(each.changed, each.changed.paths, lines, {})) for each in found]
    return page(request, "commits", {"commits": commits, "folder": caller.viewer.card(card).folder})


@router.get("/workspaces/{workspace}/conflicts")
def conflicts(request: Request, operator: Reviewer, workspace: str) -> Response:
    workspace = operator.workspaces.whole_id(workspace)
    return page(request, "conflicts", {"workspace": workspace, "conflicts": operator.workspaces.conflicts(workspace)})


@router.get("/workspaces")
def workspaces(request: Request, operator: Reviewer) -> Response:
    values: dict[str, object] = {
        "workspaces": operator.workspaces.listed().workspaces,
        "hosts": operator.policy().hosts,
    }
    values |= {"troubles": {each.id: each for each in operator.workspaces.without_cards() if each.trouble}}
    return page(request, "workspaces", values)


@router.get("/workspaces/{workspace}/diff")
def workspace_diff(
    request: Request, operator: Reviewer, workspace: str, start: Start = 0, under: str | None = None
) -> Response:
    return _diff_page(
        request,
        operator.workspaces.changed_paths(workspace, under and lossless.unescape(under)),
        start,
        "/workspaces",
        "the workspaces",
    )


@router.get("/workspaces/{workspace}/file")
def workspace_file(request: Request, operator: Reviewer, workspace: str, path: str, start: Start = 0) -> Response:
    return _file_page(request, operator.workspaces.changed_paths(workspace), path, "", start, {})


@router.get("/steps/{recorded}")
def steps(request: Request, operator: Reviewer, recorded: str) -> Response:
    return page(request, "steps", {"log": operator.workspaces.steps.log(recorded), "recorded": recorded})


@router.get("/steps/{recorded}/{step}")
def one_step(request: Request, operator: Reviewer, recorded: str, step: int) -> Response:
    log = operator.workspaces.steps.log(recorded, step)
    changed = operator.workspaces.steps.changed_paths(log.workspace, step) if log.can_rewind else ChangedPaths("", [])
    values = {"log": log, "step": log.steps[0], "recorded": recorded, "total": len(changed.paths)}
    return page(request, "step", values | {"files": list_files(changed, changed.paths, _LINES_PER_PAGE, {})})


@router.get("/workspaces/{workspace}/steps/{step}/file")
def step_file(request: Request, operator: Reviewer, workspace: str, step: int, path: str, start: Start = 0) -> Response:
    return _file_page(request, operator.workspaces.steps.changed_paths(workspace, step), path, "", start, {})


def _diff_page(
    request: Request, changed: ChangedPaths, start: int, back: str, back_to: str, open_card: CardView | None = None
) -> Response:
    files = list_files(changed, changed.paths[start:], _LINES_PER_PAGE, {})
    places = [place for each in files for place in (each.change.path, each.change.moved_from) if place]
    values = {"files": files, "start": start, "total": len(changed.paths), "per_page": FILES_PER_PAGE}
    values |= {"folder": folder_around(places), "open_card": open_card}
    return page(
        request, "diff", values | {"name": changed.card, "back": back, "back_to": back_to, "unlisted": changed.unlisted}
    )


def _file_page(
    request: Request, changed: ChangedPaths, path: str, where: str, start: int, on_the_card: dict[str, str]
) -> Response:
    wanted = lossless.unescape(path), lossless.unescape(where)
    changed = replace(changed, paths=[*changed.paths, *changed.unlisted_paths])
    for each, named in zip(changed.paths, changed.diffs(names_only=True), strict=True):
        if (named.path, named.where or "") == wanted:
            return page(request, "file", {"change": diff_of(changed, each, on_the_card), "start": start})
    raise BadInput("unknown_id", "That file is no longer among the changes.", "Load the page again.")


@router.get("/new/{action}")
def new_card(request: Request, operator: Reviewer, action: str) -> Response:
    return page(request, "new", {"action": operator.action(action)})
