"""The reads of a file or a folder. No index holds them, so only the newest reads are looked through."""

import os
from collections.abc import Collection

from ..core import events
from ..core.path_policy import is_within
from ..core.record import Record

MOST_READS_SEARCHED = 10_000


def is_read_of(record: Record, paths: Collection[str], name: str | None) -> bool:
    """`name` is a bare name, which matches in any folder."""
    event = record.event()
    given = event.args.get("path") if isinstance(event, events.ReadDone) else None
    return isinstance(given, str) and (os.path.basename(given) == name or any(is_within(given, each) for each in paths))
