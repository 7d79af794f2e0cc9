"""The ledger: a CSV file with one row for each card."""

import json
from collections.abc import Generator

from ...engine.audit.export import Export
from ...engine.audit.ledger import LedgerEntry
from ...engine.core.wording import timestamp
from .audit_reports import csv_line

_COLUMNS = (
    *("card", "plan", "action", "title", "arguments", "host", "proposed_by", "proposed_at", "reason", "rule"),
    *("approved_by", "approved_at", "rejected_by", "note", "run_by", "status", "finished_at", "outcome", "result"),
    *("resolved_by", "replaces", "replaced_by", "undone_by", "changes"),
)


def ledger_lines(export: Export) -> Generator[str]:
    yield csv_line(_COLUMNS)
    for entry in export.ledger():
        row = _row(entry)
        yield csv_line(row[name] for name in _COLUMNS)


def _row(entry: LedgerEntry) -> dict[str, object]:
    card, approvals = entry.card, entry.approvals
    outcome, resolution, is_rejected = card.outcome, card.resolution, card.status == "rejected"
    notes = [*(each.note for _, each in approvals), card.note if is_rejected else "", resolution and resolution.note]
    changes = (*card.changes, *(outcome.changes if outcome else ()))
    return {
        "card": card.id,
        "plan": card.plan,
        "action": card.action,
        "title": card.title,
        "arguments": _json(card.args),
        "host": card.host,
        "proposed_by": card.proposed_by,
        "proposed_at": timestamp(card.prepared_at),
        "reason": card.reason,
        "rule": card.requires,
        "approved_by": "; ".join(name for name, _ in approvals),
        "approved_at": "; ".join(timestamp(each.time) for _, each in approvals),
        "rejected_by": card.decided_by if is_rejected else None,
        "note": "; ".join(filter(None, notes)),
        "run_by": card.run_by,
        "status": card.status,
        "finished_at": entry.finished_at and timestamp(entry.finished_at),
        "outcome": outcome and outcome.message,
        "result": outcome and _json(outcome.result),
        "resolved_by": resolution and resolution.by,
        "replaces": card.supersedes,
        "replaced_by": card.superseded_by,
        "undone_by": card.undone_by,
        "changes": "; ".join(
            f"{each.moved_from} → {each.path}" if each.moved_from else f"{each.kind} {each.path}" for each in changes
        ),
    }


def _json(value: object) -> object:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
