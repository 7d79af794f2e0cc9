"""What an agent may do: read, propose, and see its cards."""

from typing import Annotated, Any, get_args

from fastapi import APIRouter, Body, Header, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from ....engine.api.agent import Session
from ....engine.core.card import OPEN, Status, plan_status
from ....engine.core.errors import BadInput
from ....engine.ports.rows import CardFilter
from ...config.filters import LAST_POSITION
from ...config.plan_file import PlannedCard, request_of
from ...reports.json_views import cards_json, proposed_json, tool_json
from ..callers import Proposer
from ..responses import answer

router = APIRouter(tags=["Read and propose"])

Limit = Annotated[int, Query(ge=1, le=500, description="The most to return, counting back from the newest.")]
Before = Annotated[int | None, Query(ge=1, le=LAST_POSITION, description="The `next_before` of the last page.")]
_STATUSES: dict[str, tuple[Status, ...]] = {each: (each,) for kind in get_args(Status) for each in get_args(kind)}
_STATUSES["open"] = OPEN


class RequestBody(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewPlan(RequestBody):
    title: str | None = None
    plan: str | None = Field(None, description="A plan to add these cards to.")
    cards: list[PlannedCard] = Field(min_length=1)


@router.get("/tools")
def list_tools(who: Proposer) -> Response:
    """Every read and action, with a JSON Schema of its arguments, and the allowed folders."""
    handle, role = (who, "agent") if isinstance(who, Session) else (who.agent(""), "reviewer")
    return answer({"tools": [*map(tool_json, handle.tools())], "allowed": handle.allowed_folders(), "role": role})


@router.post("/reads/{tool}")
def read(
    who: Proposer, tool: str, args: Annotated[dict[str, Any] | None, Body()] = None, plan: str | None = None
) -> Response:
    """Run a read. The body is its arguments. With `plan`, file reads see that plan's unapplied changes."""
    reader = who if isinstance(who, Session) else who.reads
    return answer({"cards": [], "result": reader.read(tool, args or {}, plan=plan).result})


@router.post("/plans")
def propose(
    who: Proposer, body: NewPlan, idempotency_key: Annotated[str | None, Header(min_length=1, max_length=255)] = None
) -> Response:
    """Propose cards, all or none. A retry with the same `Idempotency-Key` gives the same cards."""
    requests = [request_of(card, "The body") for card in body.cards]
    proposer = who if isinstance(who, Session) else who.proposals
    return answer(
        proposed_json(proposer.propose(requests, plan=body.plan, title=body.title or "", key=idempotency_key))
    )


@router.get("/cards")
def list_cards(
    who: Proposer,
    status: Annotated[str | None, Query(description="A status, or `open` for the queue.")] = None,
    plan: str | None = None,
    limit: Limit = 50,
    before: Before = None,
) -> Response:
    """Cards, oldest first. An agent sees those of its own plans."""
    if status is not None and status not in _STATUSES:
        raise BadInput("bad_argument", f"There is no status {status[:100]!r}.", f"Use one of: {', '.join(_STATUSES)}.")
    wanted = CardFilter(limit, _STATUSES[status] if status else (), plan or None, before=before)
    page = who.cards(wanted) if isinstance(who, Session) else who.queries.page(wanted)
    return answer(cards_json(page.cards) | {"more": page.before is not None, "next_before": page.before})


@router.get("/cards/{card}")
def show_card(who: Proposer, card: str) -> Response:
    """One card. An agent must give its whole id."""
    return answer(cards_json([who.card(card) if isinstance(who, Session) else who.queries.card(card)]))


@router.get("/plans/{plan}")
def show_plan(who: Proposer, plan: str) -> Response:
    """A plan's cards in running order, and its status."""
    cards = who.plan(plan) if isinstance(who, Session) else who.queries.plan(plan)
    return answer(cards_json(cards) | {"status": plan_status(card.status for card in cards)})
