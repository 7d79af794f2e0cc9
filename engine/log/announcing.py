"""Each event that this process commits, as a line for `logging`. A line holds ids and codes, and no user's text."""

import logging

from ..core import events
from ..core.errors import Failure
from ..core.record import Record

_LOGGER = logging.getLogger("sayso.events")
# With no handler at all, Python would print the warnings of a program that never asked for a log.
_LOGGER.addHandler(logging.NullHandler())


def announce(record: Record, event: events.Event) -> None:
    code: str | None = event.outcome.code if isinstance(event, events.CardFinished) else vars(event).get("code")
    status: str | None = vars(event).get("status")
    if isinstance(event, events.CardFinished) and status in ("failed", "unknown"):
        level = logging.ERROR
    else:
        level = logging.WARNING if code and status != "done" else logging.INFO
    if _LOGGER.isEnabledFor(level):
        fields = {"position": record.position, "stream": record.stream, "actor": record.actor}
        fields |= {name: value for name, value in (("status", status), ("code", code)) if value}
        words = " ".join(f"{name}={value}" for name, value in fields.items())
        _LOGGER.log(level, "%s %s", record.type, words, extra={"sayso": {"type": record.type, **fields}})


def survived(error: Exception) -> Failure:
    """A request that crashed one worker would stay open, and go on to crash every other."""
    logging.getLogger("sayso").error("A request failed", exc_info=error)
    return Failure("internal_error", f"Its worker hit an internal error ({type(error).__name__}).", "See its output.")
