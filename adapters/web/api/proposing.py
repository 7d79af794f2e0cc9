"""What an agent or a service may do: read, propose, and see its cards."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Header, Query, Response
from pydantic import Field

from ....engine.api.operator import Operator
from ....engine.core.arguments import tool_name
from ....engine.core.card import OPEN
from ....engine.core.errors import BadInput, unknown_name
from ....engine.core.transitions import STATUSES, Status
from ....engine.views.base import View
from ....engine.views.cards import CardPage, Cards, PlanCards, QueuePage
from ....engine.views.history import CardFilter
from ....engine.views.tools import OfferedTool
from ...app.access_tokens import Role
from ...config.plan_file import PlannedCard, request_of
from ..callers import Anyone, CardReader, Proposer
from ..responses import answer
from .inputs import Before, Limit, RequestBody

router = APIRouter(tags=["Read and propose"])

_STATUSES: dict[str, tuple[Status, ...]] = {**{each: (each,) for each in STATUSES}, "open": OPEN}


class NewPlan(RequestBody):
    title: str | None = None
    plan: str | None = Field(None, description="A plan to add these cards to.")
    cards: list[PlannedCard] = Field(min_length=1)


class ToolsForRole(View):
    tools: list[OfferedTool]
    allowed: tuple[str, ...]
    role: Role


@router.get("/tools", response_model=ToolsForRole)
def list_tools(who: Proposer, caller: Anyone) -> Response:
    """Every read and action, with a JSON Schema of its arguments, and the allowed folders."""
    tools = (who.agent("") if isinstance(who, Operator) else who).tools()
    own = [OfferedTool(**tool.as_json(), service="") for tool in tools.tools]
    return answer(ToolsForRole(tools=[*own, *who.offered_tools()], allowed=tools.allowed, role=caller.credential.role))


@router.post("/reads/{tool}", response_model=Cards)
def read(
    who: Proposer, tool: str, args: Annotated[dict[str, Any] | None, Body()] = None, plan: str | None = None
) -> Response:
    """Run a read. The body is its arguments. With `plan`, file reads see that plan's unapplied changes."""
    return answer({"cards": [], "result": who.read(tool, args or {}, plan=plan).result})


@router.post("/plans", response_model=Cards)
def propose(
    who: Proposer, body: NewPlan, idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None
) -> Response:
    """Propose cards, all or none. A retry with the same `Idempotency-Key` gives the same cards."""
    requests = [request_of(card, "The body") for card in body.cards]
    return answer(Cards.of(who.propose(requests, plan=body.plan, title=body.title or "", key=idempotency_key)))


@router.get("/cards", response_model=CardPage | QueuePage)
def list_cards(
    who: CardReader,
    status: Annotated[str | None, Query(description="A status, or `open` for the queue.")] = None,
    plan: str | None = None,
    action: str | None = None,
    limit: Limit = 50,
    before: Before = None,
) -> Response:
    """Cards, oldest first. An agent or a service sees those of its own plans. The queue also has `attention`."""
    if status is not None and status not in _STATUSES:
        raise BadInput("bad_argument", f"There is no status {status[:100]!r}.", f"Use one of: {', '.join(_STATUSES)}.")
    wanted = CardFilter(
        limit, _STATUSES[status] if status else (), plan or None, before=before, action=action and tool_name(action)
    )
    if isinstance(who, Operator):
        who.check_action(wanted.action)
    elif action and wanted.action not in (known := {tool.name for tool in (*who.tools().tools, *who.offered_tools())}):
        raise unknown_name("action", action, known, "unknown_action")
    page = who.page(wanted)
    return answer(QueuePage(**vars(page), attention=who.attention()) if status == "open" else page)


@router.get("/cards/{card}", response_model=Cards)
def show_card(who: CardReader, card: str) -> Response:
    """One card. An agent must give its whole id."""
    return answer(Cards.of([who.card_with_evidence(card) if isinstance(who, Operator) else who.card(card)]))


@router.get("/plans/{plan}", response_model=PlanCards)
def show_plan(who: CardReader, plan: str) -> Response:
    """A plan's cards in running order, and its status."""
    return answer(who.plan(plan))
