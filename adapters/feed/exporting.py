"""An export in any format, of a log that has just verified."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Literal, get_args

from ...engine.api.observer import Observer
from ...engine.audit.export import Export
from ...engine.core.errors import BadInput, Refusal
from ...engine.views.history import Scope
from .audit_reports import csv_lines, html_lines
from .export_file import export_lines, partial_lines
from .ledger import ledger_lines

Form = Literal["jsonl", "csv", "html", "ledger"]


@contextmanager
def exported(
    observer: Observer, form: Form, scope: Scope, *, attachments: bool = False
) -> Generator[tuple[Export, Iterator[str]]]:
    if form not in get_args(Form):
        raise BadInput("bad_argument", f"There is no format {form!r}.", f"Use one of: {', '.join(get_args(Form))}.")
    if attachments and (form != "jsonl" or scope.is_partial):
        message = "Only JSONL of the whole log can carry attachments."
        raise BadInput("bad_usage", message, "Leave them out, or export it all to FILE.jsonl.")
    with observer.export(scope) as export:
        if scope.is_partial and not export.events:
            message = f"The log has nothing to export, taking {export.scope}."
            raise Refusal("nothing_to_export", message, "Widen the range. A date alone means the start of that day.")
        jsonl = partial_lines if scope.is_partial else partial(export_lines, attachments=attachments)
        with closing(
            {"jsonl": jsonl, "csv": csv_lines, "html": html_lines, "ledger": ledger_lines}[form](export)
        ) as text:
            yield export, text
