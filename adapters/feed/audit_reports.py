"""The log as a CSV file or a self-contained HTML page. Both have a row for every event."""

import csv
import io
from collections.abc import Generator, Iterable
from html import escape
from typing import NamedTuple

from ...engine.audit.export import Export
from ...engine.core import events
from ...engine.core.lossless import to_ascii
from ...engine.core.values import Figures
from ...engine.core.wording import before_and_after, figure, figure_label, timestamp, visible
from ...engine.views.history import ActivityEntry
from ..reports.pages import page_start

_COLUMNS = (
    *("position", "time", "type", "actor", "action", "outcome", "code", "card", "plan", "target", "message", "before"),
    *("after", "hash", "proposed_by", "approved_by", "run_by", "reason", "note", "destinations", "figures", "scope"),
)
_MOST_DESTINATIONS = 100  # A spreadsheet's cell holds about 32,000 characters.


class _Details(NamedTuple):
    reason: str
    note: str
    destinations: list[str]
    figures: Figures


def _details(event: events.Event, entry: ActivityEntry) -> _Details:
    """A proposal says where things will go, and an outcome says where they went, which includes the Trash."""
    reason, moves, figures, is_cut = "", list[str](), Figures(), False
    if isinstance(event, events.CardProposed):
        reason, figures = event.reason, event.preview.figures
        moves = [f"{each.moved_from} → {each.path}" for each in event.preview.changes if each.moved_from]
        is_cut = len(event.preview.changes) == events.CHANGES_IN_EVENT and event.preview.stacks
    elif isinstance(event, events.CardFinished):
        places = ((item.path, item.detail.get("location")) for item in event.outcome.items)
        moves = [f"{path} → {location}" for path, location in places if location and location != path]
        moves += [f"{each.moved_from} → {each.path}" for each in event.outcome.changes if each.moved_from]
        is_cut = len(event.outcome.changes) == events.CHANGES_IN_EVENT
    if is_cut or len(moves) > _MOST_DESTINATIONS:
        moves[_MOST_DESTINATIONS:] = ["perhaps more, which the ledger lists"]
    return _Details(reason, entry.message if entry.quotes_a_person else "", moves, figures)


def csv_lines(export: Export) -> Generator[str]:
    yield csv_line(_COLUMNS)
    scope = f"partial: {export.scope}" if export.scope.is_partial else "the whole log"
    for record, event, row in export.activity():
        details = _details(event, row)
        fields = row.as_json() | {
            "type": record.type,
            "before": _pairs(row.before),
            "after": _pairs(row.after),
            "hash": record.hash,
            "proposed_by": "; ".join(filter(None, (row.proposed_by, *row.earlier_proposers))),
            "approved_by": "; ".join(row.approved_by),
            "run_by": row.run_by,
            "reason": details.reason,
            "note": details.note,
            "destinations": "; ".join(details.destinations),
            "figures": _pairs(details.figures),
            "scope": scope,
        }
        yield csv_line([fields[name] for name in _COLUMNS])


def _pairs(figures: Figures) -> str:
    return "; ".join(f"{name}={value}" for name, value in figures.items())


def csv_line(cells: Iterable[object]) -> str:
    texts = (visible("" if cell is None else str(cell)) for cell in cells)
    line = io.StringIO()
    # A cell that starts like a formula gets an apostrophe, or a spreadsheet would run it. Every cell is quoted, so that
    # a `;` cannot start a new one.
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(
        f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text for text in texts
    )
    return line.getvalue()


_STYLE = """:root { color-scheme: light dark; font: 14px/1.45 system-ui, sans-serif }
body { max-width: 80rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; width: 100% }
th, td { padding: .45rem .6rem; text-align: left; vertical-align: top; border-bottom: 1px solid #8884 }
td { white-space: nowrap }
td:last-child, code { white-space: pre-wrap; overflow-wrap: anywhere }
td:last-child { min-width: 20rem }
small, summary { opacity: .75 }
summary { cursor: pointer; font-size: .85em }
.done { color: light-dark(#176b2c, #6fdd8b); font-weight: 600 }
.failed, .refused, .unknown { color: light-dark(#b3261e, #ff9c94); font-weight: 600 }
"""


def _text(value: object) -> str:
    return escape(visible("" if value is None else str(value)))


def html_lines(export: Export) -> Generator[str]:
    head, when = export.head, f"{timestamp(export.time)[:19]} UTC"
    if export.scope.is_partial:
        title = "Sayso audit report (partial)"
        extent = (
            f"<strong>This report is partial.</strong> It holds {_text(export.scope)}: {export.events:,} of the log's"
            f" {head.position:,}. Each matched its hash at {when}. The rest of the log was not checked."
        )
    else:
        title, extent = "Sayso audit report", f"{head.position:,} events, verified at {when}."
    yield page_start(title, _STYLE)
    yield (
        f"<p>{extent}<br>Head: <code>{_text(head.hash)}</code></p>\n"
        "<p><small>This page is for reading. To check a log independently, use its JSONL export.</small></p>\n"
        "<table><thead><tr><th>#<th>Time (UTC)<th>Who<th>Action<th>Outcome<th>Card<th>Details</thead><tbody>\n"
    )
    for record, event, row in export.activity():
        details = _details(event, row)
        message = f'Note: "{details.note}"' if details.note else row.message
        reason = details.reason and f'Reason given: "{details.reason}"'
        measured = " · ".join(f"{figure_label(name)} {figure(name, value)}" for name, value in details.figures.items())
        shown = (
            row.target,
            message,
            reason,
            *details.destinations,
            measured,
            before_and_after(row.before, row.after),
            row.people,
        )
        lines = (f"<div><bdi>{_text(line)}</bdi></div>" for line in shown if line)
        yield (
            f"<tr><td>{row.position}<td>{timestamp(row.time)[:19].replace('T', ' ')}<td>{_text(row.actor)}"
            f'<td>{_text(row.action)}<td class="{_text(row.outcome)}">{_text(row.outcome)}'
            f"<td>{_text(row.card)}<td>{''.join(lines)}"
            f"<details><summary>{_text(record.type)}</summary><code>{escape(to_ascii(record.data))}</code></details></tr>\n"
        )
    yield "</tbody></table>\n</html>\n"
