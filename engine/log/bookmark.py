"""Reading a conversation once, a few events at a time."""

from ..core import events
from ..core.record import Head
from .view import LogView


class Bookmark:
    """How far a conversation has been read."""

    def __init__(self, conversation: str, also_by: str | None = None) -> None:
        """Only this host's events count, and those that the key `also_by` signed."""
        self._also_by = also_by
        self._conversation = conversation
        self._sequence = 0
        self._head: Head | None = None

    def holds(self, log: LogView) -> bool:
        """Whether the log still has what was read. It may not, if an older database has been restored."""
        return self._head is not None and log.reader.hash_at(self._head.position) == self._head.hash

    def advance(self, log: LogView) -> dict[int, events.Event]:
        """The events since the last call, by their positions."""
        keys, found = (log.own_key, self._also_by or log.own_key), log.signed_after(self._conversation, self._sequence)
        added = {record.position: event for record, event, key in found if key in keys}
        self._sequence, self._head = log.reader.last_sequence(self._conversation), log.reader.head()
        return added
