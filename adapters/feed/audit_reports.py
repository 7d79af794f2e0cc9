"""The log as a CSV file or a self-contained HTML page. Both have a row for every event."""

import csv
import io
from collections.abc import Generator, Iterable
from html import escape

from ...engine.audit.export import Export
from ...engine.core.lossless import to_ascii
from ...engine.core.wording import before_and_after, timestamp, visible
from ..reports.pages import page_start

_COLUMNS = ("position", "time", "type", "actor", "action", "outcome", "code", "card", "plan", "target", "message")


def csv_lines(export: Export) -> Generator[str]:
    yield _csv_line((*_COLUMNS, "before", "after", "hash"))
    for record, row in export.activity():
        fields = row.as_json() | {"type": record.type}
        sides = ("; ".join(f"{name}={value}" for name, value in figures.items()) for figures in (row.before, row.after))
        yield _csv_line((*(fields[name] for name in _COLUMNS), *sides, record.hash))


def _csv_line(cells: Iterable[object]) -> str:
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
    head = export.verification.head
    yield page_start("Sayso audit report", _STYLE)
    yield (
        f"<p>{head.position:,} events, verified at {timestamp(export.time)[:19]} UTC.<br>"
        f"Head: <code>{_text(head.hash)}</code></p>\n"
        "<p><small>This page is for reading. To check a log independently, use its JSONL export.</small></p>\n"
        "<table><thead><tr><th>#<th>Time (UTC)<th>Who<th>Action<th>Outcome<th>Card<th>Details</thead><tbody>\n"
    )
    for record, row in export.activity():
        figures = before_and_after(row.before, row.after)
        lines = (f"<div><bdi>{_text(line)}</bdi></div>" for line in (row.target, row.message, figures) if line)
        yield (
            f"<tr><td>{row.position}<td>{timestamp(row.time)[:19].replace('T', ' ')}<td>{_text(row.actor)}"
            f'<td>{_text(row.action)}<td class="{_text(row.outcome)}">{_text(row.outcome)}'
            f"<td>{_text(row.card)}<td>{''.join(lines)}"
            f"<details><summary>{_text(record.type)}</summary><code>{escape(to_ascii(record.data))}</code></details></tr>\n"
        )
    yield "</tbody></table>\n</html>\n"
