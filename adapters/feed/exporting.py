"""An export in any format, of a log that has just verified."""

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import Literal, get_args

from ...engine.api.observer import Observer
from ...engine.core.errors import BadInput
from ...engine.views.audit import Verification
from .audit_reports import csv_lines, html_lines
from .export_file import export_lines

Form = Literal["jsonl", "csv", "html"]


@contextmanager
def exported(
    observer: Observer, form: Form, *, attachments: bool = False
) -> Generator[tuple[Verification, Iterator[str]]]:
    if form not in get_args(Form):
        raise BadInput("bad_argument", f"There is no format {form!r}.", f"Use one of: {', '.join(get_args(Form))}.")
    if attachments and form != "jsonl":
        raise BadInput("bad_usage", "Only JSONL can carry attachments.", "Leave them out, or export to FILE.jsonl.")
    with observer.export() as export:
        lines = {"jsonl": partial(export_lines, attachments=attachments), "csv": csv_lines, "html": html_lines}[form]
        with closing(lines(export)) as text:
            yield export.verification, text
