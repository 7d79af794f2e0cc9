"""Answers that the database has given, kept for as long as it is known not to have changed by another's hand."""

from dataclasses import dataclass, field
from typing import Any

from ...engine.core.events import POLICY_STREAM
from ...engine.core.record import Head, Record
from ...engine.ports.rows import CardRow, Row

_MOST_ENTRIES = 500


@dataclass
class Memory:
    """The writer keeps it true. Whoever owns it starts a new one after a rollback, or after someone else's write."""

    head: Head | None = None
    tail: list[Record] = field(default_factory=list[Record])  # the last events, where we wrote them ourselves
    hashes: dict[int, str | None] = field(default_factory=dict[int, "str | None"])
    streams: dict[str, list[tuple[Record, str | None]]] = field(default_factory=dict[str, Any])
    rows: dict[tuple[type, str], Row | None] = field(default_factory=dict[Any, Any])
    tables: dict[type, dict[str, Any]] = field(default_factory=dict[Any, Any])  # only those that stay small
    card_lists: dict[tuple[str, str], list[CardRow]] = field(default_factory=dict[Any, Any])  # by column and value
    is_dirty: bool = False  # it holds writes that are not committed yet

    def trim(self) -> None:
        if len(self.tail) > _MOST_ENTRIES:
            del self.tail[: _MOST_ENTRIES // 2]
        for part in (self.hashes, self.rows, self.card_lists):
            if len(part) > _MOST_ENTRIES:
                part.clear()
        if len(self.streams) > _MOST_ENTRIES:
            self.streams = {name: found for name, found in self.streams.items() if name == POLICY_STREAM}
