"""The code that a user's action had when a card was prepared. It is recorded once for each digest."""

from ..core import events
from ..core.card_contents import CODE, Preview
from ..core.code_changes import change_in_code
from ..core.record import digest_of
from .journal import LogWriter
from .view import LogView


def record_code(log: LogWriter, code: str, on_record: set[str]) -> None:
    """`on_record` has the code that this process has found in the log before, which saves looking again."""
    if code in on_record:
        return
    if log.reader.last_sequence(stream := _stream(digest_of(code))):
        on_record.add(code)
    else:
        log.append(stream, events.CodeRecorded(), {"body": code})


def code_in(log: LogView, digest: str) -> str | None:
    bodies = (log.attachment(event, "body") for _, event in log.stream(_stream(digest)))
    return next((body for body in bodies if isinstance(body, str) and digest_of(body) == digest), None)


def _stream(digest: str) -> str:
    return f"code-{digest}"


def change_between_cards(log: LogView, old: Preview, new: Preview) -> str:
    was, now = (next((each.state for each in one.subjects if each.name == CODE), "") for one in (old, new))
    return "" if was == now else change_in_code(code_in(log, was), code_in(log, now))
