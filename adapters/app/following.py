"""Reading the feed from a position, and staying with it."""

from collections.abc import Generator, Iterator

from ...engine.api.observer import Queries
from ...engine.core.record import Record
from ...engine.log.runtime import Workbench
from ...engine.run.expiry import catch_up
from .jobs import Jobs

_PAGE = 500
_UPKEEP_SECONDS = 0.5


def recorded(queries: Queries, after: int) -> Iterator[Record]:
    while page := queries.events(after, _PAGE):
        yield from page
        after = page[-1].position


def follow(bench: Workbench, after: int) -> Generator[Record]:
    """Never ends. It reads the log itself, so it sees what any process writes."""
    queries = Queries(bench.journal)
    errors: list[Exception] = []

    def on_error(job: str, error: Exception) -> None:
        # A busy store frees up; anything else must not leave the feed silently short of expiries.
        if getattr(error, "code", None) not in ("store_busy", "store_unreachable"):
            errors.append(error)

    with Jobs(on_error).running() as jobs:
        jobs.every(_UPKEEP_SECONDS, "upkeep", lambda: catch_up(bench))
        while not errors:
            for record in recorded(queries, after):
                after = record.position
                yield record
            bench.journal.store.wait(after, 1)
    raise errors[0]
