"""A cache of what one connection has read and written, valid until any other connection writes."""

from dataclasses import dataclass, field
from typing import Any

from ...engine.core.events import POLICY_STREAM
from ...engine.core.record import Head, Record
from ...engine.ports.rows import CardRow, Row

MOST_ENTRIES = 500


@dataclass
class QueryCache:
    """The writer updates this as it writes.

    The store replaces it after a rollback, or after another connection's write.
    """

    head: Head | None = None
    head_time: tuple[int, int] = (0, 0)  # This is a position, and the time of the event there.
    # These are the newest events, if this connection wrote them.
    tail: list[Record] = field(default_factory=list[Record])
    hashes: dict[int, str | None] = field(default_factory=dict[int, "str | None"])
    streams: dict[str, list[tuple[Record, str | None]]] = field(default_factory=dict[str, Any])
    rows: dict[tuple[type, str], Row | None] = field(default_factory=dict[Any, Any])
    # Only the tables that stay small are cached whole.
    tables: dict[type, dict[str, Any]] = field(default_factory=dict[Any, Any])
    # The keys are a column's name and the value that was looked up in it.
    card_lists: dict[tuple[str, str], list[CardRow]] = field(default_factory=dict[Any, Any])
    is_dirty: bool = False  # A dirty cache holds writes that have not been committed yet.

    def trim(self) -> None:
        if len(self.tail) > MOST_ENTRIES:
            del self.tail[: MOST_ENTRIES // 2]
        for part in (self.hashes, self.rows, self.card_lists):
            if len(part) > MOST_ENTRIES:
                part.clear()
        if len(self.streams) > MOST_ENTRIES:
            self.streams = {name: found for name, found in self.streams.items() if name == POLICY_STREAM}
