"""The ledger: a CSV file with one row for each card."""

import json
from collections.abc import Generator

from ...engine.audit.export import Export
from ...engine.audit.ledger import LedgerEntry
from ...engine.core.card_contents import Change
from ...engine.core.shrinking import shortened
from ...engine.core.wording import folder_around, relative, timestamp
from .audit_reports import csv_line

_COLUMNS = (
    *("card", "plan", "action", "title", "arguments", "host", "proposed_by", "proposed_at", "reason", "rule"),
    *("approved_by", "approved_at", "rejected_by", "note", "run_by", "status", "finished_at", "outcome", "result"),
    *("resolved_by", "reported_later", "replaces", "replaced_by", "undone_by", "folder", "changes"),
)
_LONGEST_ARGUMENTS = 30_000  # A spreadsheet's cell holds about 32,000 characters.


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
    moved = {each.moved_from for each in changes}
    changes = [each for each in changes if each.kind != "deleted" or each.path not in moved]
    folder = folder_around([path for each in changes for path in (each.path, each.moved_from) if path])
    return {
        "card": card.id,
        "plan": card.plan,
        "action": card.action,
        "title": card.title,
        "arguments": shortened(json.dumps(card.args, ensure_ascii=False), _LONGEST_ARGUMENTS),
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
        "reported_later": resolution and resolution.reported,
        "replaces": card.supersedes,
        "replaced_by": card.superseded_by,
        "undone_by": card.undone_by,
        "folder": folder,
        "changes": "; ".join(_change(each, folder) for each in changes),
    }


def _change(change: Change, folder: str) -> str:
    path = relative(change.path, folder)
    return f"{relative(change.moved_from, folder)} → {path}" if change.moved_from else f"{change.kind} {path}"


def _json(value: object) -> object:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
