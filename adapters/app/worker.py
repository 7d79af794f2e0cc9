"""What a long-running process does for its host: answer requests, and keep the log up to date."""

import contextvars
import time
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import partial

from ...engine.api.operator import Operator
from ...engine.core.errors import Failure, SaysoError
from ...engine.core.limits import HEARTBEAT_SECONDS
from ...engine.core.record import Record
from ...engine.views.cards import Errand, Handled
from ..config.settings import Settings
from ..feed.notifications import Notifier
from ..store.served_ports import served
from .jobs import Jobs

Report = Callable[[Handled | SaysoError], None]

_REST_SECONDS = 0.25  # An errand that came to nothing, as when it is not its turn, is left alone for this long.
_LOOK_SECONDS = 0.05


def keep_working(
    operator: Operator,
    is_stopped: Callable[[], bool],
    report: Report = lambda _: None,
    *,
    at_once: int = 1,
    runs_on_approval: bool = False,
) -> None:
    """Answer requests until told to stop, and let the cards that are running finish.

    If the store is unavailable for a while, wait for it.
    """
    worker = _Worker(operator, is_stopped, report, at_once, runs_on_approval)
    try:
        while not is_stopped():
            try:
                worker.take_a_turn()
            except Failure as error:
                if not error.retry and not is_stopped():
                    raise
                report(error)
                time.sleep(0.5)
    finally:
        worker.close()


class _Worker:
    def __init__(
        self, operator: Operator, is_stopped: Callable[[], bool], report: Report, at_once: int, on_approval: bool
    ) -> None:
        self._operator, self._is_stopped, self._report, self._on_approval = operator, is_stopped, report, on_approval
        # Preparing has threads of its own, so that a late approver is answered while every runner is busy.
        self._runners, self._preparers = ThreadPoolExecutor(at_once), ThreadPoolExecutor(at_once)
        self._under_way: dict[Hashable, Future[float]] = {}  # Each gives the time from which it may be tried again.
        self._calls = operator.calls()
        self._has_offered = False

    def take_a_turn(self) -> None:
        operator = self._operator
        if not self._has_offered:
            operator.offer_tools()
            self._has_offered = True
        self._forget_the_finished()
        seen = operator.head().position
        for errand in operator.errands(runs_on_approval=self._on_approval):
            threads = self._runners if errand.runs else self._preparers
            self._start(threads, (errand.plan, errand.runs), partial(self._carry_out, errand))
        for call in self._calls.waiting():
            self._start(self._preparers, call.position, partial(self._answer, call))
        operator.wait_for_events(seen, _REST_SECONDS if self._under_way else 1)
        if self._under_way:
            time.sleep(_LOOK_SECONDS)  # On a busy log, one look then serves many events.

    def _forget_the_finished(self) -> None:
        for name, future in [*self._under_way.items()]:
            if future.done() and (future.exception() or future.result() <= time.monotonic()):
                self._under_way.pop(name).result()

    def _start(self, threads: ThreadPoolExecutor, name: Hashable, work: Callable[[], float]) -> None:
        if name not in self._under_way:
            # The context says which event loop a user's async function belongs on.
            self._under_way[name] = threads.submit(contextvars.copy_context().run, work)

    def _carry_out(self, errand: Errand) -> float:
        again_at = 0.0
        for card in errand.cards:
            if self._is_stopped():
                break
            if handled := self._operator.pick_up(card, runs=errand.runs, runs_on_approval=self._on_approval):
                self._report(handled)
            if not handled or handled.error:
                again_at = time.monotonic() + _REST_SECONDS
        return again_at

    def _answer(self, call: Record) -> float:
        self._calls.answer(call)
        return time.monotonic() + _REST_SECONDS

    def close(self) -> None:
        for threads in (self._runners, self._preparers):
            threads.shutdown(cancel_futures=True)


def schedule_housekeeping(jobs: Jobs, operator: Operator) -> None:
    jobs.every(HEARTBEAT_SECONDS, "heartbeat", operator.record_heartbeat)
    jobs.every(1, "expiries and dead claims", operator.catch_up)
    jobs.every(3_600, "retention", operator.prune_if_due)


def send_notifications(jobs: Jobs, notifiers: Sequence[Notifier], base_url: str | None) -> None:
    for number, notifier in enumerate(notifiers, start=1):
        jobs.every(1, f"notification {number}", partial(notifier.notify, base_url))


def keep_workspaces_out(settings: Settings, port: int) -> AbstractContextManager[object]:
    """Tell every workspace's proxy that this port is Sayso's own server."""
    return served(settings, port)
