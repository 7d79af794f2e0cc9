"""Schedules, which only a reviewer may see and change."""

from fastapi import APIRouter, Response
from pydantic import Field

from ....engine.ports.watcher import Watcher
from ....engine.views.base import Removed
from ....engine.views.schedules import Fired, ScheduleList
from ...app.scheduling import add_schedule
from ...config.plan_file import Plan, contents_of
from ..callers import Person, Reviewer
from ..responses import answer
from .inputs import RequestBody

router = APIRouter(tags=["Schedules"])


class NewSchedule(RequestBody):
    name: str
    cron: str
    timezone: str | None = Field(None, description="The server's own, unless this or the cron line names one.")
    goal: str | None = None
    plan: Plan | None = Field(None, description="What a plan file holds. Give this or a goal.")


@router.get("/schedules", response_model=ScheduleList)
def list_schedules(operator: Reviewer) -> Response:
    """The schedules, with each one's next time and last firing."""
    return answer(operator.schedules.listed())


@router.post("/schedules", response_model=ScheduleList)
def create_schedule(operator: Reviewer, body: NewSchedule) -> Response:
    """Add a schedule that starts a goal or proposes a plan."""
    plan = body.plan and contents_of(body.plan, "The plan")
    return answer(
        ScheduleList(schedules=[add_schedule(operator, body.name, body.cron, body.timezone, body.goal, plan)])
    )


@router.post("/schedules/{name}/run", response_model=Fired)
def run_schedule(operator: Reviewer, caller: Person, name: str) -> Response:
    """Fire a schedule now. It only proposes."""
    fired = operator.schedules.run(name, caller.site.agent_options, Watcher())
    return answer(fired, fired.error)


@router.post("/schedules/{name}/remove", response_model=Removed)
def remove_schedule(operator: Reviewer, name: str) -> Response:
    """Remove a schedule. Its cards stay."""
    operator.schedules.remove(name)
    return answer(Removed(removed=name))
