"""`worker`, `hosts` and `metrics`."""

import signal
import threading
from typing import Annotated

import typer

from ....engine.core.errors import BadInput, SaysoError
from ....engine.views.cards import Handled
from ...app.scheduling import fire_schedules, usual_agent
from ...app.wiring import open_operator
from ...app.worker import keep_working, schedule_housekeeping, send_notifications
from ...config.settings import load_settings
from ...feed.notifications import Notifier
from ...feed.webhooks import Webhooks
from ..card_view import styled
from ..common import JsonFlag, observing, settings_with_logging
from ..output import finish, local_time, say, table


def hosts(as_json: JsonFlag = False) -> None:
    with observing() as observer:
        found = observer.hosts()

    def show() -> None:
        if not found:
            return say("No worker has run yet. On each host: sayso worker")
        rows = [[each.host, styled(each.state), local_time(each.seen_at)] for each in found]
        return table(["host", "worker", "last heard"], rows)

    finish(as_json, {"hosts": [each.as_json() for each in found]}, show)


def metrics() -> None:
    from ...feed.metrics import Metrics

    with observing() as observer:
        print(Metrics(observer, Webhooks(load_settings(), observer)).text(), end="")


def worker(
    runs_on_approval: Annotated[
        bool, typer.Option("--run-on-approval", help="Run a card of your own actions as soon as it is approved.")
    ] = False,
) -> None:
    from ...app.jobs import Jobs, without_repeating

    stop, warn = threading.Event(), without_repeating(lambda warning: say((warning, "yellow"), error=True))

    def report(news: Handled | SaysoError) -> None:
        if isinstance(news, SaysoError):
            return warn("store", news)
        return say(
            f"{news.kind} {news.card.id}: ", styled(news.card.status), f" {news.error or ''}".rstrip(), error=True
        )

    # A signal only asks the worker to stop, so that a card which is running can finish and be recorded.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, frame: stop.set())
    settings = settings_with_logging()
    with open_operator(settings) as operator, Jobs(warn).running() as jobs:
        operator.check_head()
        schedule_housekeeping(jobs, operator)
        fire_schedules(jobs, operator, usual_agent(settings), stop.is_set)
        try:
            send_notifications(
                jobs, [Notifier(url, settings, operator) for url in settings.notify], settings.public_url
            )
        except BadInput as error:
            warn("notifications", error)
        say(f"Working as {operator.host_name}. Ctrl-C stops it.", error=True)
        keep_working(operator, stop.is_set, report, at_once=settings.workers, runs_on_approval=runs_on_approval)
