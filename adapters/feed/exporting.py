"""An export in any format, of a log that has just verified."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Literal

from ...engine.audit.verify import StoredLog, Verified, verify
from ...engine.log.view import LogView
from ...engine.ports.host import Progress
from ..store.sqlite import scratch_projections
from .audit_reports import csv_lines, html_lines
from .export_file import export_lines

Form = Literal["jsonl", "csv", "html"]


@contextmanager
def exported(
    log: LogView, form: Form, progress: Progress, *, attachments: bool = False
) -> Generator[tuple[Verified, Iterator[str]]]:
    result = verify(StoredLog(log.reader), progress)
    if form == "jsonl":
        yield result, export_lines(log.reader, attachments=attachments)
        return
    with scratch_projections() as scratch:
        yield result, csv_lines(log.reader, scratch) if form == "csv" else html_lines(log.reader, scratch, log.now.wall)
