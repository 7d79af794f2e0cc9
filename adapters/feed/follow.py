"""Reading the feed from a position, and staying with it."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from datetime import UTC
from typing import Any

from ...engine.core.errors import SaysoError
from ...engine.core.record import Record
from ...engine.queries import Queries
from ...engine.upkeep import catch_up
from ...engine.workbench import Workbench

_PAGE = 500
_POLL_SECONDS = 0.1
_UPKEEP_SECONDS = 0.5


def recorded(queries: Queries, after: int) -> Iterator[Record]:
    while page := queries.events(after, _PAGE):
        yield from page
        after = page[-1].position


def follow(bench: Workbench, after: int) -> Generator[Record]:
    """Never ends. It polls the log itself, so it sees what any process writes."""
    queries = Queries(bench.journal)
    with _scheduled_upkeep(bench) as errors:
        while not errors:
            for record in recorded(queries, after):
                after = record.position
                yield record
            time.sleep(_POLL_SECONDS)
    raise errors[0]


@contextmanager
def _scheduled_upkeep(bench: Workbench) -> Generator[list[SaysoError]]:
    import logging

    from apscheduler.schedulers.background import BackgroundScheduler

    errors: list[SaysoError] = []

    def upkeep() -> None:
        try:
            catch_up(bench)
        except SaysoError as error:
            # A busy store frees up; anything else must not leave the feed silently short of expiries.
            if error.code != "store_busy":
                errors.append(error)

    # It warns of each round skipped while the last one waits for the store, which is no fault.
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    scheduler: Any = BackgroundScheduler(timezone=UTC)
    # With its default grace time, it drops a job that is a second late.
    scheduler.add_job(upkeep, "interval", seconds=_UPKEEP_SECONDS, coalesce=True, misfire_grace_time=None)
    scheduler.start()
    try:
        yield errors
    finally:
        scheduler.shutdown()
