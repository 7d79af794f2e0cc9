"""What a long-running process does for its host: answer requests, and keep the log up to date."""

import time
from collections.abc import Callable
from functools import partial

from ...engine.core.errors import Failure, SaysoError
from ...engine.core.limits import HEARTBEAT_SECONDS
from ...engine.run.expiry import catch_up
from ...engine.run.worker import Handled
from ..changes.snapshots.retention import prune_if_due
from .jobs import Jobs
from .wiring import Operator

_PASSING = ("store_busy", "store_unreachable", "disk_full")


def keep_working(
    operator: Operator, is_stopped: Callable[[], bool], report: Callable[[Handled | SaysoError], None] = lambda _: None
) -> None:
    """A store that is away for a while is waited for."""
    journal = operator.bench.journal
    while not is_stopped():
        try:
            with journal.read() as log:
                seen = log.reader.head().position
            for handled in operator.worker.steps():
                report(handled)
                if is_stopped():
                    return
            journal.store.wait(seen, 1)
        except Failure as error:
            if error.code not in _PASSING and not is_stopped():
                raise
            report(error)
            time.sleep(0.5)


def schedule_upkeep(jobs: Jobs, operator: Operator) -> None:
    bench = operator.bench

    def beat() -> None:
        with bench.journal.store.writing() as writer:
            writer.note_worker(bench.host.name, writer.time() or bench.journal.clock().wall)
            writer.commit()

    jobs.every(HEARTBEAT_SECONDS, "heartbeat", beat)
    jobs.every(1, "expiries and dead claims", partial(catch_up, bench))
    jobs.every(3_600, "retention", partial(prune_if_due, bench, operator.settings))
