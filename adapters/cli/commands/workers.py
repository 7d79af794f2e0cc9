"""`worker` and `hosts`."""

import signal
import threading

from ....engine.core.errors import SaysoError
from ....engine.core.wording import timestamp
from ....engine.run.worker import Handled
from ...app.wiring import open_operator
from ...app.worker import keep_working, schedule_upkeep
from ...config.settings import load_settings
from ..card_view import styled
from ..common import JsonFlag, looking
from ..output import finish, local_time, say, table


def hosts(as_json: JsonFlag = False) -> None:
    """List the hosts that have had a worker, and whether it is answering."""
    with looking() as operator:
        found = operator.queries.hosts()
    views = [{"host": name, "state": state, "seen_at": timestamp(seen)} for name, seen, state in found]

    def show() -> None:
        if not found:
            return say("No worker has run yet. On each host: sayso worker")
        return table(
            ["host", "worker", "last heard"], [[name, styled(state), local_time(seen)] for name, seen, state in found]
        )

    finish(as_json, {"hosts": views}, show)


def worker() -> None:
    """Run, edit, refresh and undo this host's cards when a reviewer elsewhere asks for it."""
    from ...app.jobs import Jobs, without_repeating

    stop, warn = threading.Event(), without_repeating(lambda warning: say((warning, "yellow"), error=True))

    def report(news: Handled | SaysoError) -> None:
        if isinstance(news, SaysoError):
            return warn("store", news)
        return say(
            f"{news.kind} {news.card.id}: ", styled(news.card.status), f" {news.error or ''}".rstrip(), error=True
        )

    # So that a card which is running ends on record.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: stop.set())
    with open_operator(load_settings()) as operator, Jobs(warn).running() as jobs:
        operator.bench.journal.check_head()
        schedule_upkeep(jobs, operator)
        say(f"Working as {operator.bench.host.name}. Ctrl-C stops it.", error=True)
        keep_working(operator, stop.is_set, report)
