"""What a reviewer may do: decide, run, choose folders and files, and ask the agent. A service may run and refresh."""

from typing import Any, Literal

from fastapi import APIRouter, Response
from fastapi.responses import PlainTextResponse
from pydantic import Field

from ....engine.core.card_contents import Comment
from ....engine.core.errors import BadInput
from ....engine.views.base import View
from ....engine.views.cards import Cards, Plans, RunReport
from ....engine.views.files import CommitDiffs, Diff, Trash
from ....engine.views.policy import AllowedFolders, ExposedFiles, PolicyView
from ...system.places import warning_about
from ..callers import Person, Reviewer, Runner, Viewer
from ..responses import answer
from .inputs import Before, Limit, OneOrMore, RequestBody

_TEXT: dict[int | str, dict[str, Any]] = {200: {"content": {"text/plain": {"schema": {"type": "string"}}}}}
router = APIRouter(tags=["Decide and run"])


class Approval(RequestBody):
    note: str = ""
    confirm: str | None = Field(default=None, description="The target, where the card asks for it to be typed.")
    refresh: bool = Field(default=False, description="Prepare the card again, and approve that if nothing differs.")


class Resolution(RequestBody):
    status: Literal["done", "failed"] = Field(alias="as")
    note: str


class Reason(RequestBody):
    reason: str = ""


class Rejection(Reason):
    comments: list[Comment] = Field(default=[], description="Comments on lines, for a wrapped agent.")
    send_back: bool = Field(
        default=False, description="Have a `wrap` that is there pass the review to its agent at once."
    )


class Undo(Reason):
    paths: list[str] = Field(default=[], description="Take back only these files or folders.")
    exclude: list[str] = Field(default=[], description="Leave these files or folders as they are.")


class Combining(RequestBody):
    exclude: OneOrMore = Field(default=[], description="Paths to leave out.")
    include: OneOrMore = Field(
        default=[], description="Paths to apply too, such as a git hook or one that was left out."
    )
    exclude_hunk: OneOrMore = Field(default=[], description="Hunks to leave out, by their ids in the diff.")
    branch: str | None = Field(
        default=None, description="Put the work on this new branch, and leave the checkout alone."
    )
    message: str = Field(default="", description="On a branch, the message for what was not committed.")

    @property
    def more(self) -> dict[str, Any]:
        return self.model_dump(exclude={"exclude", "include"}, exclude_defaults=True)


class Running(RequestBody):
    keep_going: bool = Field(default=False, description="Go on past a card that does not end done.")


class Edit(RequestBody):
    args: dict[str, Any] = Field({}, description="The arguments to replace. The others stay.")
    reason: str | None = None


class Folder(RequestBody):
    path: str


class File(RequestBody):
    path: str


class Question(RequestBody):
    request: str
    conversation: str | None = Field(default=None, description="The conversation to go on with.")


class InConversation(View):
    conversation: str


@router.post("/cards/{card}/approve", response_model=Cards)
def approve(operator: Reviewer, card: str, body: Approval | None = None) -> Response:
    """Approve exactly one card. Runs nothing."""
    body = body or Approval()
    if body.refresh:
        attempted = operator.approve_refreshed(card, note=body.note, confirm=body.confirm)
        return answer(attempted, attempted.error)
    return answer(Cards.of([operator.approve(card, note=body.note, confirm=body.confirm)]))


@router.post("/cards/{card}/reject", response_model=Cards)
def reject(operator: Reviewer, card: str, body: Rejection | None = None) -> Response:
    """Reject a card, and drop those that build on it."""
    body = body or Rejection()
    return answer(
        Cards.of(operator.reject(card, reason=body.reason, comments=body.comments, sends_back=body.send_back))
    )


@router.post("/cards/{card}/resolve", response_model=Cards)
def resolve(operator: Reviewer, card: str, body: Resolution) -> Response:
    """Record what happened to a card whose outcome is unknown."""
    return answer(Cards.of([operator.resolve(card, body.status, body.note)]))


@router.post("/cards/{card}/edit", response_model=Cards)
def edit(operator: Reviewer, card: str, body: Edit) -> Response:
    """Replace a card with a changed, undecided one."""
    if not (changes := body.args | ({} if body.reason is None else {"reason": body.reason})):
        raise BadInput("unchanged", "Nothing was changed, so the card stays as it is.", "Change an argument.")
    return answer(Cards.of(operator.edit(card, changes)))


@router.post("/cards/{card}/refresh", response_model=Cards)
def refresh_card(operator: Runner, card: str) -> Response:
    """Measure a card again, as a new undecided one. A card that failed is proposed again in this way."""
    return answer(Cards.of(operator.refresh(card)))


@router.post("/cards/{card}/undo", response_model=Cards)
def undo(operator: Reviewer, card: str, body: Undo | None = None) -> Response:
    """Propose taking a card back. If the same undo is waiting already, that card is the answer."""
    body = body or Undo()
    return answer(Cards.of([operator.undo(card, body.reason, body.paths, body.exclude, reuses=True)]))


@router.post("/plans/{plan}/combine", response_model=Cards)
def combine(operator: Reviewer, plan: str, body: Combining | None = None) -> Response:
    """Fold a plan's waiting change sets into one undecided card."""
    body = body or Combining()
    return answer(Cards.of(operator.combine(plan, body.exclude, body.include, **body.more)))


@router.post("/plans/{plan}/undo", response_model=Cards)
def undo_plan(operator: Reviewer, plan: str, body: Reason | None = None) -> Response:
    """Propose taking back all that a plan did."""
    undos = operator.undo_plan(plan, body.reason if body else "")
    return answer(undos, undos.error)


@router.post("/cards/{card}/run", response_model=RunReport)
def run_card(operator: Runner, card: str) -> Response:
    """Run one approved card."""
    return _run(operator, operator.card(card).id)


@router.post("/plans/{plan}/run", response_model=RunReport)
def run_plan(operator: Runner, plan: str, body: Running | None = None) -> Response:
    """Run a plan's approved cards in order. If one is refused or fails, it stops with 409 and all the cards."""
    return _run(operator, operator.plan(plan).cards[0].plan, keep_going=bool(body and body.keep_going))


def _run(operator: Runner, wanted: str, *, keep_going: bool = False) -> Response:
    report = operator.run(wanted, keep_going=keep_going)
    return answer(report, report.error, 409 if report.error else 200)


@router.post("/plans/{plan}/refresh", response_model=Cards)
def refresh_plan(operator: Reviewer, plan: str) -> Response:
    """Refresh a plan's expired and refused cards."""
    refreshed = operator.refresh_plan(plan)
    return answer(refreshed, refreshed.error)


@router.get("/plans", response_model=Plans)
def list_plans(operator: Viewer, limit: Limit = 50, before: Before = None) -> Response:
    """Plans, oldest first."""
    return answer(operator.plans(limit, before))


@router.get("/cards/{card}/diff", response_model=Diff)
def show_diff(
    operator: Viewer, card: str, path: str | None = None, names: bool = False, since: str | None = None
) -> Response:
    """Every path that a command or an edit changes, with whole diffs. `since` names an earlier card to compare with."""
    return answer(operator.changed_paths(card, path, since).whole(names_only=names))


@router.get("/cards/{card}/patch", response_class=PlainTextResponse, responses=_TEXT)
def show_patch(operator: Reviewer, card: str, path: str | None = None, since: str | None = None) -> Response:
    """The same, as `git apply` takes it."""
    return PlainTextResponse(operator.changed_paths(card, path, since).patch())


@router.get("/cards/{card}/commits", response_model=CommitDiffs)
def show_commits(operator: Viewer, card: str) -> Response:
    """Each commit that a card adds, with its message and its own diff."""
    return answer(CommitDiffs(commits=[each.whole() for each in operator.commits(card)]))


@router.get("/plans/{plan}/diff", response_model=Diff)
def show_net_diff(operator: Viewer, plan: str, path: str | None = None, names: bool = False) -> Response:
    """The net change of a plan's cards, with whole diffs."""
    return show_diff(operator, plan, path, names)


@router.get("/policy", response_model=PolicyView)
def show_policy(operator: Viewer) -> Response:
    """The allowed folders, exposed files, approval rules and pinned keys. No token can change the last two."""
    return answer(operator.policy())


@router.get("/trash", response_model=Trash)
def list_trash(operator: Viewer, limit: Limit = 50, before: Before = None, proposed_by: str = "") -> Response:
    """What the newest cards put in the Trash."""
    return answer(operator.trash(limit, before, proposed_by or None))


@router.get("/folders", response_model=AllowedFolders)
def list_folders(operator: Reviewer) -> Response:
    """The allowed folders."""
    folders = operator.allowed_folders()
    return answer(AllowedFolders(allowed=folders, warnings=tuple(filter(None, map(warning_about, folders)))))


@router.post("/folders", response_model=AllowedFolders)
def allow(operator: Reviewer, body: Folder) -> Response:
    """Allow a folder."""
    operator.allow(body.path)
    return list_folders(operator)


@router.post("/folders/remove", response_model=AllowedFolders)
def remove_folder(operator: Reviewer, body: Folder) -> Response:
    """Stop allowing a folder."""
    operator.disallow(body.path)
    return list_folders(operator)


@router.get("/exposed", response_model=ExposedFiles)
def list_exposed(operator: Reviewer) -> Response:
    """The files that commands and agents may use although they are named like secrets."""
    return answer(ExposedFiles(exposed=operator.policy().exposed))


@router.post("/exposed", response_model=ExposedFiles)
def expose(operator: Reviewer, body: File) -> Response:
    """Let commands and agents use one file that is denied for its name."""
    operator.expose(body.path)
    return list_exposed(operator)


@router.post("/exposed/remove", response_model=ExposedFiles)
def hide(operator: Reviewer, body: File) -> Response:
    """Deny an exposed file again."""
    operator.hide(body.path)
    return list_exposed(operator)


@router.post("/conversations", response_model=InConversation)
def ask(operator: Reviewer, caller: Person, body: Question) -> Response:
    """Start a turn of the server's own agent. It goes on in the background, and its steps are events."""
    earlier = operator.conversation_id(body.conversation) if body.conversation else None
    return answer(InConversation(conversation=caller.site.chats.start(operator.agent, body.request, earlier)))


@router.post("/conversations/{conversation}/stop", response_model=InConversation)
def stop(caller: Person, conversation: str) -> Response:
    """Stop the turn that is under way, if there is one."""
    caller.site.chats.stop(found := caller.observer.conversation_id(conversation))
    return answer(InConversation(conversation=found))
