"""Workspaces, and the hosts that all of them may reach."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Field

from ....engine.views.cards import Cards
from ....engine.views.files import Diff
from ....engine.views.policy import AllowedHosts
from ....engine.views.steps import Blamed, Rewound, StepLog
from ....engine.views.workspaces import Discarded, HandedOver, Published, Synced, WorkspaceList
from ..callers import Reviewer
from ..responses import answer
from .deciding import Combining
from .inputs import OneOrMore, RequestBody

router = APIRouter(tags=["Workspaces"])
Number = Annotated[int, Field(ge=1, le=2**31)]


class NamedHost(RequestBody):
    host: str


class HostToAllow(NamedHost):
    token_from: str | None = None


class StepToRewindTo(RequestBody):
    step: Number


class Sides(RequestBody):
    mine: OneOrMore = Field(default=[], description="Settle the conflicts at these paths with your versions.")
    theirs: OneOrMore = Field(default=[], description="Settle the conflicts at these paths with the agent's.")
    edited: dict[str, str] = Field(default={}, description="Settle the conflicts in these files with these texts.")


class PortToPublish(RequestBody):
    port: Annotated[int, Field(ge=1, le=65_535)]


@router.get("/workspaces", response_model=WorkspaceList)
def list_workspaces(operator: Reviewer) -> Response:
    """The workspaces, with their disk use."""
    return answer(operator.workspaces.listed())


@router.get("/workspaces/{workspace}/diff", response_model=Diff)
def show_workspace_diff(operator: Reviewer, workspace: str, path: str | None = None, names: bool = False) -> Response:
    """What has changed in a workspace's files, even while its program runs."""
    return answer(operator.workspaces.changed_paths(workspace, path).whole(names_only=names))


@router.get("/workspaces/{workspace}/log", response_model=StepLog)
def show_steps(
    operator: Reviewer, workspace: str, step: Number | None = None, format: Literal["json", "atif"] = "json"
) -> Response:
    """A wrapped agent's steps.

    The id can also be a card's or a conversation's. With `atif`, the answer is in that format.
    """
    from ...reports.atif import trajectory

    found = operator.workspaces.steps.log(workspace, step)
    return answer(trajectory(found) if format == "atif" else found)


@router.get("/workspaces/{workspace}/steps/{step}/diff", response_model=Diff)
def show_step_diff(operator: Reviewer, workspace: str, step: Number) -> Response:
    """What one step changed."""
    return answer(operator.workspaces.steps.changed_paths(workspace, step).whole())


@router.get("/workspaces/{workspace}/blame", response_model=Blamed)
def show_blame(operator: Reviewer, workspace: str, path: str) -> Response:
    """Which step wrote each line of a file."""
    return answer(operator.workspaces.steps.blame(workspace, path))


@router.post("/workspaces/{workspace}/rewind", response_model=Rewound)
def rewind_workspace(operator: Reviewer, workspace: str, body: StepToRewindTo) -> Response:
    """Put a workspace's files, commits and staging back as they were just before a step."""
    return answer(operator.workspaces.steps.rewind(workspace, body.step))


@router.post("/workspaces/{workspace}/sync", response_model=Synced)
def sync_workspace(operator: Reviewer, workspace: str, body: Sides | None = None) -> Response:
    """Bring the folder's own changes into a workspace."""
    body = body or Sides()
    return answer(operator.workspaces.sync(workspace, body.mine, body.theirs, body.edited))


@router.post("/workspaces/{workspace}/propose", response_model=Cards)
def propose_workspace(operator: Reviewer, workspace: str, body: Combining | None = None) -> Response:
    """Make the card of a workspace's net change."""
    body = body or Combining()
    return answer(Cards.of([operator.workspaces.propose(workspace, body.exclude, body.include, **body.more)]))


@router.post("/workspaces/{workspace}/hand-over", response_model=HandedOver)
def hand_over_conflicts(operator: Reviewer, workspace: str) -> Response:
    """Leave a workspace's conflicts to its agent."""
    return answer(operator.workspaces.hand_over(workspace))


@router.post("/workspaces/{workspace}/publish", response_model=Published)
def publish_port(operator: Reviewer, workspace: str, body: PortToPublish) -> Response:
    """Show a running workspace's web server on the loopback of its machine, until its program ends."""
    return answer(operator.workspaces.publish(workspace, body.port))


@router.post("/workspaces/{workspace}/discard", response_model=Discarded)
def discard_workspace(operator: Reviewer, workspace: str) -> Response:
    """Remove a workspace. The files that it changed are kept for as long as snapshots are."""
    return answer(operator.workspaces.discard(workspace))


@router.post("/allowed-hosts", response_model=AllowedHosts)
def allow_host(operator: Reviewer, body: HostToAllow) -> Response:
    """Let every workspace reach a host.

    With `token_from`, all that that variable's token can read there is readable.
    """
    return answer(AllowedHosts.of(operator.allow_host(body.host, body.token_from)))


@router.post("/allowed-hosts/remove", response_model=AllowedHosts)
def remove_host(operator: Reviewer, body: NamedHost) -> Response:
    """Stop allowing a host."""
    return answer(AllowedHosts.of(operator.disallow_host(body.host)))
