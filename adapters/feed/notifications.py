"""Sending each notice once, and a burst of them as one digest, through apprise."""

import os
from typing import Any

from ...engine.api.observer import Observer
from ...engine.core.errors import BadInput
from ...engine.core.record import Head, digest_of
from ...engine.core.token import SECOND
from ...engine.core.values import Frozen
from ...engine.views.feed import NotifierView
from ..config.extras import missing_extra
from ..config.settings import Settings
from ..store.state_file import StateFile
from ..system.locks import locked
from .notices import Notice, as_one_message, notices
from .retrying import backoff, is_due

# Cards often come in quick succession. A notification waits until there has been no news for a moment, within a limit.
_QUIET, _LONGEST_BURST = SECOND, 30 * SECOND


class _Told(Frozen):
    plans: frozenset[str] = frozenset()  # These are the keys of the notices that were sent, which are mostly plan ids.
    failures: int = 0
    retry_at: int | None = None


class Notifier:
    """Sends notifications to one apprise URL."""

    def __init__(self, url: str, settings: Settings, observer: Observer) -> None:
        try:
            import apprise
        except ImportError as error:
            raise missing_extra("The notify setting", "notify") from error
        self.service = url.partition(":")[0][:20] if "://" in url else "(no scheme)"
        self._apprise: Any = apprise.Apprise()
        if not self._apprise.add(url):
            message = f"notify: apprise cannot use the {self.service} URL."
            raise BadInput("bad_setting", message, "For each service's form of URL, see: apprise --details")
        self._file, self._name = StateFile(settings.home, "notified", dict[str, _Told]), digest_of(ascii(url))[:16]
        self._observer, self._lock = observer, os.path.join(settings.locks, f"notify-{self._name}")
        self._current: list[Notice] = []
        self._read_at: Head | None = None

    def state(self) -> dict[str, Any]:
        failures = self._file.read().get(self._name, _Told()).failures
        return NotifierView(service=self.service, state="failing" if failures else "ok", failures=failures).as_json()

    def notify(self, base_url: str | None) -> None:
        with locked(self._lock, 0) as is_ours:
            if is_ours:
                told = self._tell(self._file.read().get(self._name, _Told()), base_url)
                with self._file.changing() as states:
                    states[self._name] = told

    def _tell(self, told: _Told, base_url: str | None) -> _Told:
        if (head := self._observer.head()) != self._read_at:
            self._current, self._read_at = [*notices(self._observer, base_url)], head
        # Forget what no longer holds, so that a plan is announced again if it gets a new card.
        told = told.model_copy(update={"plans": told.plans & {notice.key for notice in self._current}})
        now, news = self._observer.now().wall, [each for each in self._current if each.key not in told.plans]
        ages = [abs(now - each.since) for each in news]
        if not (news and is_due(told.retry_at, now) and (min(ages) >= _QUIET or max(ages) >= _LONGEST_BURST)):
            return told
        title, body = as_one_message(news, base_url)
        if self._apprise.notify(title=title, body=body):
            return _Told(plans=told.plans | {each.key for each in news})
        self._read_at, failures = None, told.failures + 1
        return _Told(plans=told.plans, failures=failures, retry_at=now + backoff(min(failures, 5)))
