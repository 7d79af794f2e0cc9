"""Prometheus metrics. They are counted from the log, so they cover every process and outlast a restart."""

import threading
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from ...engine.api.observer import Observer
from ...engine.core.token import SECOND
from ...engine.core.transitions import STATUSES
from .webhooks import Webhooks

MEDIA_TYPE = CONTENT_TYPE_LATEST
_BUCKETS = (5, 15, 60, 300, 900, 3_600, 4 * 3_600, 86_400, 7 * 86_400)
_DECISIONS: tuple[str, ...] = ("approved", "rejected")


class Metrics(Collector):
    """Each collection counts only the events since the last, so its cost does not grow with the log."""

    def __init__(self, observer: Observer, webhooks: Webhooks, others: Callable[[], Mapping[str, int]] = dict) -> None:
        """`others` gives the position that each subscriber other than a webhook has reached."""
        self._observer, self._webhooks, self._others = observer, webhooks, others
        self._lock = threading.Lock()
        self._position = 0
        self._refusals = Counter[str]()
        self._buckets = {decision: [0] * (len(_BUCKETS) + 1) for decision in _DECISIONS}
        self._seconds = dict.fromkeys(_DECISIONS, 0.0)

    def text(self) -> str:
        with self._lock:
            return generate_latest(self).decode()

    def collect(self) -> Iterator[Metric]:
        tally = self._observer.tally(self._position)
        self._position = tally.position
        self._refusals.update(tally.refusals)
        for decision, microseconds in tally.waits:
            self._seconds[decision] += (seconds := max(0, microseconds) / SECOND)
            self._buckets[decision][bisect_left(_BUCKETS, seconds)] += 1
        cards = GaugeMetricFamily("sayso_cards", "Cards by state.", labels=["state"])
        for status in STATUSES:
            cards.add_metric([status], tally.cards.get(status, 0))
        refusals = CounterMetricFamily("sayso_refusals", "Refusals by error code.", labels=["code"])
        for code, count in sorted(self._refusals.items()):
            refusals.add_metric([code], count)
        yield from (cards, self._decisions(), refusals, *self._lag(tally.position))
        yield GaugeMetricFamily("sayso_log_position", "The position of the last event.", tally.position)

    def _decisions(self) -> Metric:
        about = "The time from a card's first proposal, before any refresh or edit, to its decision."
        decisions = HistogramMetricFamily("sayso_decision_seconds", about, labels=["decision"])
        for decision, counts in self._buckets.items():
            buckets = zip([*(f"{each}.0" for each in _BUCKETS), "+Inf"], accumulate(counts), strict=True)
            decisions.add_metric([decision], [*buckets], self._seconds[decision])
        return decisions

    def _lag(self, head: int) -> tuple[Metric, Metric]:
        events = GaugeMetricFamily("sayso_feed_lag_events", "Events not yet delivered.", labels=["subscriber"])
        age = GaugeMetricFamily("sayso_feed_lag_seconds", "The age of the oldest of those.", labels=["subscriber"])
        now = self._observer.now().wall
        reached = {each["id"]: each["position"] for each in self._webhooks.states()}
        for name, position in {**reached, **self._others()}.items():
            oldest = self._observer.events(position, 1) if position < head else []
            events.add_metric([name], max(0, head - position))
            age.add_metric([name], max(0, now - oldest[0].time) / SECOND if oldest else 0)
        return events, age
