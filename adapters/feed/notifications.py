"""One notification for each plan that starts to wait for a decision, through apprise."""

import os
from collections.abc import Sequence
from typing import Any

from ...engine.api.observer import Observer
from ...engine.core.errors import BadInput
from ...engine.core.record import digest_of
from ...engine.core.token import SECOND, Moment
from ...engine.core.values import Frozen
from ...engine.core.wording import counted, duration, some
from ...engine.views.cards import CardView
from ..config.extras import missing_extra
from ..config.settings import Settings
from ..store.state_file import StateFile
from ..system.locks import locked
from .retrying import backoff, is_due

_GATHER = SECOND  # A notification waits this long, because an agent's cards often come in quick succession.


class _Told(Frozen):
    plans: frozenset[str] = frozenset()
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

    def state(self) -> dict[str, Any]:
        failures = self._file.read().get(self._name, _Told()).failures
        return {"service": self.service, "state": "failing" if failures else "ok", "failures": failures}

    def notify(self, base_url: str) -> None:
        with locked(self._lock, 0) as is_ours:
            if is_ours:
                told = self._tell(self._file.read().get(self._name, _Told()), base_url)
                with self._file.changing() as states:
                    states[self._name] = told

    def _tell(self, told: _Told, base_url: str) -> _Told:
        waiting: dict[str, list[CardView]] = {}
        for card in self._observer.queue():
            if card.status == "pending":
                waiting.setdefault(card.plan, []).append(card)
        # Forget the plans that are no longer waiting, so that each is announced again if it gets a new card.
        told = told.model_copy(update={"plans": told.plans & frozenset(waiting)})
        for plan, cards in waiting.items():
            now = self._observer.now()
            is_settled = abs(now.wall - min(card.changed_at for card in cards)) >= _GATHER
            if plan not in told.plans and is_settled and is_due(told.retry_at, now.wall):
                if self._apprise.notify(title="Sayso needs your say-so", body=_body(cards, now, base_url)):
                    told = _Told(plans=told.plans | {plan})
                else:
                    failures = told.failures + 1
                    told = _Told(plans=told.plans, failures=failures, retry_at=now.wall + backoff(min(failures, 5)))
        return told


def _body(cards: Sequence[CardView], now: Moment, base_url: str) -> str:
    # The message holds no path, title or reason, because chat services render markup and mentions, and keep what they
    # are sent.
    actions = some(list(dict.fromkeys(card.action.replace("_", " ") for card in cards)), most=3)
    left = duration(min(card.token.seconds_left(now) for card in cards))
    return f"{counted(len(cards), 'card')} to decide within {left}: {actions}.\n{base_url}/plans/{cards[0].plan}"
