"""The JSON that programs receive. Keys may be added, never renamed or dropped."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from ...engine.api.observer import PlanSummary
from ...engine.core.card import Card
from ...engine.core.errors import SaysoError
from ...engine.core.wording import timestamp
from ...engine.log.projections.activity import figures_of
from ...engine.ports.rows import ActivityRow
from ...engine.ports.tools import Reading

if TYPE_CHECKING:
    from ...engine.audit.verify import Verified
    from ...engine.propose.turns import Tool
    from ...engine.run.executor import RunReport
    from ..tools.files.trashed import Trashed

Json = dict[str, Any]


def card_json(card: Card) -> Json:
    proposal, preview = card.proposal, card.preview
    view: Json = {
        "id": card.id,
        "plan": card.plan,
        "action": proposal.action,
        "args": proposal.args,
        "status": card.status,
        **preview.model_dump(exclude={"subjects"} if preview.changes else {"subjects", "changes"}),
        "proposed_by": proposal.proposed_by,
        "reason": proposal.reason,
        "reason_by": proposal.reason_by or None,
        "prepared_at": timestamp(proposal.token.issued_at),
        "expires_at": timestamp(proposal.token.expires_at),
        "decided_by": card.decided_by,
        "note": card.note,
        "supersedes": proposal.supersedes,
        "superseded_by": card.successor,
        "dropped": card.dropped or None,
        "differences": [difference.model_dump() for difference in proposal.differences],
        "host": proposal.origin.host,
        "undone_by": card.undone_by,
        "unverified": card.is_unverified,
        "host_is_silent": card.host_is_silent,
        "requires": proposal.requires.model_dump(),
        "approved_by": [each.by for each in card.approvals],
        "owner": proposal.owner or None,
        "requested": card.request and card.request.kind,
        "outcome": None,
    }
    if card.outcome:
        items = [
            {"path": item.path, "status": item.status, "message": item.message, "location": item.detail.get("location")}
            for item in card.outcome.items
        ]
        view["outcome"] = card.outcome.model_dump() | {"items": items}
    return view


def cards_json(cards: Sequence[Card]) -> Json:
    plans = {card.plan for card in cards}
    return {"cards": [card_json(card) for card in cards], "plan": plans.pop() if len(plans) == 1 else None}


def error_json(error: SaysoError) -> Json:
    return {"code": error.code, "message": error.message, "hint": error.hint}


def plan_json(plan: PlanSummary) -> Json:
    return {
        "id": plan.row.id,
        "title": plan.row.title,
        "status": plan.status,
        "proposed_by": plan.row.proposed_by,
        "created_at": timestamp(plan.row.time),
        "counts": dict(plan.counts),
    }


def activity_json(row: ActivityRow) -> Json:
    before, after = figures_of(row)
    fields = {name: value for name, value in row._asdict().items() if name != "figures"}
    return fields | {"time": timestamp(row.time), "before": before, "after": after}


def proposed_json(results: Sequence[Card | Reading]) -> Json:
    """A command that changed nothing gives a result and no card."""
    view = cards_json([each for each in results if isinstance(each, Card)])
    readings = [each.result for each in results if isinstance(each, Reading)]
    return view | ({"result": readings[-1], "results": readings} if readings else {})


def verified_json(result: "Verified") -> Json:
    return asdict(result) | {"ok": True, "events": result.head.position}


def run_json(report: "RunReport") -> Json:
    return cards_json(report.cards) | {"requested": report.requested}


def tool_json(tool: "Tool") -> Json:
    kind = "action" if tool.is_action else "read"
    return {"name": tool.name, "kind": kind, "summary": tool.summary, "arguments": tool.arguments.model_json_schema()}


def trash_json(items: Sequence["Trashed"], more: bool) -> Json:
    return {"items": [*map(_trashed_json, items)], "more": more}


def _trashed_json(item: "Trashed") -> Json:
    return {
        "path": item.landed.source,
        "location": item.landed.location,
        "size_bytes": item.landed.size_bytes,
        "state": item.state,
        "in_trash": item.state == "in_trash",
        "card": item.card.id,
        "proposed_by": item.card.proposal.proposed_by,
        "approved_by": item.card.decided_by,
        "time": timestamp(item.card.changed_at),
    }
