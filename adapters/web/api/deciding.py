"""What only a reviewer may do: decide, run, choose folders and ask the agent."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field

from ....engine.core.errors import BadInput
from ...app.allowing import allow_folder, stop_allowing
from ...reports.json_views import cards_json, plan_json, run_json, trash_json
from ...tools.files.trashed import recently_trashed
from ..callers import Person, Reviewer
from ..responses import answer
from .proposing import Before, Limit, RequestBody

router = APIRouter(tags=["Decide and run"])


class Approval(RequestBody):
    note: str = ""
    confirm: str | None = Field(default=None, description="The target, where the card asks for it to be typed.")


class Reason(RequestBody):
    reason: str = ""


class Edit(RequestBody):
    args: dict[str, Any] = Field({}, description="The arguments to replace. The others stay.")
    reason: str | None = None


class Folder(RequestBody):
    path: str


class Question(RequestBody):
    request: str
    conversation: str | None = Field(default=None, description="The conversation to go on with.")


@router.post("/cards/{card}/approve")
def approve(operator: Reviewer, card: str, body: Approval | None = None) -> Response:
    """Approve exactly one card. Runs nothing."""
    body = body or Approval()
    return answer(cards_json([operator.review.approve(card, note=body.note, confirm=body.confirm)]))


@router.post("/cards/{card}/reject")
def reject(operator: Reviewer, card: str, body: Reason | None = None) -> Response:
    """Reject a card, and drop those that build on it."""
    return answer(cards_json(operator.review.reject_with_dependants(card, body.reason if body else "")))


@router.post("/cards/{card}/edit")
def edit(operator: Reviewer, card: str, body: Edit) -> Response:
    """Replace a card with a changed, undecided one."""
    if not (changes := body.args | ({} if body.reason is None else {"reason": body.reason})):
        raise BadInput("unchanged", "Nothing was changed, so the card stays as it is.", "Change an argument.")
    return answer(cards_json(operator.queries.with_dependants(operator.review.edit(card, changes))))


@router.post("/cards/{card}/refresh")
def refresh_card(operator: Reviewer, card: str) -> Response:
    """Measure a card again, as a new undecided one."""
    return answer(cards_json(operator.queries.with_dependants(operator.review.refresh(card))))


@router.post("/cards/{card}/undo")
def undo(operator: Reviewer, card: str, body: Reason | None = None) -> Response:
    """Propose taking a card back."""
    return answer(cards_json([operator.review.undo(card, body.reason if body else "")]))


@router.post("/cards/{card}/run")
def run_card(operator: Reviewer, card: str) -> Response:
    """Run one approved card."""
    return _run(operator, operator.queries.card(card).id)


@router.post("/plans/{plan}/run")
def run_plan(operator: Reviewer, plan: str) -> Response:
    """Run a plan's approved cards in order. If one is refused or fails, the answer is 409, with all the cards."""
    return _run(operator, operator.queries.plan(plan)[0].plan)


def _run(operator: Reviewer, wanted: str) -> Response:
    report = operator.executor.run(wanted)
    return answer(run_json(report), report.error, 409 if report.error else 200)


@router.post("/plans/{plan}/refresh")
def refresh_plan(operator: Reviewer, plan: str) -> Response:
    """Refresh a plan's expired and refused cards."""
    cards, refusals = operator.review.refresh_plan(plan)
    return answer(cards_json(cards), refusals[0] if refusals else None)


@router.get("/plans")
def list_plans(operator: Reviewer, limit: Limit = 50, before: Before = None) -> Response:
    """Plans, oldest first."""
    found = operator.queries.plans(limit + 1, before)
    following = found[1].row.position if len(found) > limit else None
    return answer({"plans": [*map(plan_json, found[-limit:])], "more": bool(following), "next_before": following})


@router.get("/trash")
def list_trash(operator: Reviewer, limit: Limit = 50) -> Response:
    """What the newest cards put in the Trash."""
    return answer(trash_json(*recently_trashed(operator.queries, limit)))


@router.get("/folders")
def list_folders(operator: Reviewer) -> Response:
    """The allowed folders."""
    return answer({"allowed": operator.folders.allowed()})


@router.post("/folders")
def allow(operator: Reviewer, body: Folder) -> Response:
    """Allow a folder."""
    allow_folder(operator, body.path)
    return list_folders(operator)


@router.post("/folders/remove")
def remove_folder(operator: Reviewer, body: Folder) -> Response:
    """Stop allowing a folder."""
    stop_allowing(operator, body.path)
    return list_folders(operator)


@router.post("/conversations")
def ask(operator: Reviewer, caller: Person, body: Question) -> Response:
    """Start a turn of the server's own agent. It goes on in the background, and its steps are events."""
    earlier = operator.queries.conversation_id(body.conversation) if body.conversation else None
    return answer({"conversation": caller.site.chats.start(operator.agent, body.request, earlier)})


@router.post("/conversations/{conversation}/stop")
def stop(caller: Person, conversation: str) -> Response:
    """Stop the turn that is under way, if there is one."""
    caller.site.chats.stop(found := caller.queries.conversation_id(conversation))
    return answer({"conversation": found})
