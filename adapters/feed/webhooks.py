"""Webhooks: each event as a signed CloudEvent, in order and at least once, from a cursor on disk."""

import asyncio
import base64
import logging
import os
import secrets
import threading
from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from ...engine.api.observer import Observer
from ...engine.core.errors import BadInput, Refusal
from ...engine.core.event_filter import EVERY_EVENT, EventFilter
from ...engine.core.next_step import suggest
from ...engine.core.record import Head, Record
from ...engine.core.values import Frozen
from ...engine.views.feed import Stretch, WebhookView
from ..config.settings import Settings
from ..config.urls import check_url, is_loopback
from ..store.state_file import StateFile
from ..system.locks import locked
from .lines import cloudevent_line
from .retrying import backoff, is_due, wait_asked_for

if TYPE_CHECKING:
    import httpx2

MOST_WEBHOOKS = 20
_PAGE = 50  # The cursor is saved after each page of events, so a crash repeats at most this many.
TIMEOUT_SECONDS = 20  # Standard Webhooks asks for 15 to 30.


class Webhook(Frozen):
    url: str
    secret: str
    position: int
    hash: str
    filter: EventFilter = EVERY_EVENT
    stopped: Literal["paused", "gone"] | None = None  # It is `gone` if its receiver answered 410.
    resends: int = 0  # This count tells a delivery that a person has moved the cursor since it began.
    failures: int = 0  # This counts the failures since the last successful delivery.
    error: str | None = None
    retry_at: int | None = None
    asked_wait: int = 0  # The receiver's last `Retry-After` asked for this many microseconds.

    @property
    def reached(self) -> Head:
        return Head(self.position, self.hash)

    def but(self, **changes: object) -> Self:
        return self.model_copy(update=changes)

    def without_failures(self) -> Self:
        return self.but(failures=0, error=None, retry_at=None, asked_wait=0)

    def at(self, reached: Head) -> Self:
        return self.without_failures().but(position=reached.position, hash=reached.hash)


class _Failed(NamedTuple):
    why: str
    is_gone: bool = False
    retry_after: str = ""


class Webhooks:
    def __init__(self, settings: Settings, observer: Observer) -> None:
        self._file = StateFile(settings.home, "webhooks", dict[str, Webhook])
        self._locks = settings.locks
        self._observer = observer

    def names(self) -> list[str]:
        return list(self._file.read())

    def add(
        self, url: str, after: int | None, *, allow_http: bool, wanted: EventFilter = EVERY_EVENT
    ) -> tuple[str, Webhook]:
        parts = urlsplit(check_url(url))
        if parts.scheme == "http" and not (allow_http or is_loopback(parts.hostname)):
            message = "Over plain HTTP, anyone on the network could read the events."
            raise BadInput("bad_argument", message, "Use https, or add --allow-http.")
        start = self._observer.head(after)
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        name, hook = f"w{secrets.token_hex(3)}", Webhook(url=url, secret=secret, filter=wanted, **vars(start))
        with self._file.changing() as hooks:
            if len(hooks) >= MOST_WEBHOOKS:
                raise Refusal("too_large", f"There are {MOST_WEBHOOKS} webhooks already.", "Remove one first.")
            hooks[name] = hook
        return name, hook

    def remove(self, name: str) -> None:
        with self._file.changing() as hooks:
            if hooks.pop(name, None) is None:
                raise _unknown(name)

    def pause(self, name: str) -> WebhookView:
        return self._change(name, lambda hook: hook.but(stopped="paused"))

    def resume(self, name: str) -> WebhookView:
        """Go on at once, whether the webhook was paused, gone or waiting to try again."""
        return self._change(name, lambda hook: hook.without_failures().but(stopped=None))

    def resend(self, name: str, after: int) -> WebhookView:
        """Go on from after another position. A webhook that is stopped stays so."""
        start = self._observer.head(after)
        return self._change(name, lambda hook: hook.at(start).but(resends=hook.resends + 1))

    def _change(self, name: str, change: Callable[[Webhook], Webhook]) -> WebhookView:
        with self._file.changing() as hooks:
            if name not in hooks:
                raise _unknown(name)
            hooks[name] = change(hooks[name])
        return _view_of(name, hooks[name], self._observer.head())

    def states(self) -> list[dict[str, Any]]:
        """How each webhook is doing, as the JSON of a `WebhookView`."""
        head = self._observer.head()
        return [_view_of(name, hook, head).as_json() for name, hook in self._file.read().items()]

    def deliver(self, name: str, stopping: threading.Event) -> None:
        """Send events until this receiver has caught up, a delivery fails, or the webhook is stopped."""
        with locked(os.path.join(self._locks, f"webhook-{name}"), 0) as is_ours:
            while is_ours and not stopping.is_set() and (hook := self._file.read().get(name)):
                if hook.stopped or not is_due(hook.retry_at, self._observer.clock().wall, hook.asked_wait):
                    return
                stretch = self._observer.scan(self._observer.resume_after(hook.reached), _PAGE, hook.filter)
                if stretch.records:
                    self._save(name, asyncio.run(self._send(name, hook, stretch, stopping)))
                elif stretch.reached != hook.reached:
                    self._save(name, hook.at(stretch.reached))
                else:
                    return

    def _save(self, name: str, delivered: Webhook) -> None:
        """Record how far a delivery got, and keep whatever a person did to the webhook in the meantime."""
        with self._file.changing() as hooks:
            if (stored := hooks.get(name)) and stored.resends == delivered.resends:
                hooks[name] = delivered.but(stopped=stored.stopped or delivered.stopped)

    async def _send(self, name: str, hook: Webhook, stretch: Stretch, stopping: threading.Event) -> Webhook:
        import httpx2

        as_stored, is_remote = hook, not is_loopback(urlsplit(hook.url).hostname)
        async with httpx2.AsyncClient(timeout=None, trust_env=is_remote) as client:
            for record in stretch.records:
                # A pause, a resend or a removal takes effect before the next event, and not only after the page.
                if stopping.is_set() or self._file.read().get(name) != as_stored:
                    return hook
                if failed := await self._post(client, hook, record):
                    return self._after_failure(name, hook, failed)
                hook = hook.at(record.head)
        return hook.at(stretch.reached)

    def _after_failure(self, name: str, hook: Webhook, failed: _Failed) -> Webhook:
        hook = hook.but(failures=hook.failures + 1, error=failed.why)
        if failed.is_gone:
            step = suggest("To send to it again", "webhook resume", name)
            logging.getLogger("sayso").warning("Webhook %s has stopped, because %s. %s", name, failed.why, step)
            return hook.but(stopped="gone", retry_at=None)
        now = self._observer.clock().wall
        asked = wait_asked_for(failed.retry_after, now)
        return hook.but(retry_at=now + max(backoff(hook.failures), asked), asked_wait=asked)

    async def _post(self, client: "httpx2.AsyncClient", hook: Webhook, record: Record) -> _Failed | None:
        import httpx2
        import standardwebhooks

        body, now = cloudevent_line(record, self._observer.store_id), datetime.now(UTC)
        headers = {
            "content-type": "application/cloudevents+json",
            "webhook-id": record.hash,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": standardwebhooks.Webhook(hook.secret).sign(record.hash, now, body),
        }
        try:
            # This time-out covers the whole answer. The HTTP client's own would start again with every byte.
            async with (
                asyncio.timeout(TIMEOUT_SECONDS),
                client.stream("POST", hook.url, content=body, headers=headers) as response,
            ):
                if response.is_success:
                    return None
                is_gone, retry_after = response.status_code == HTTPStatus.GONE, response.headers.get("retry-after", "")
                return _Failed(f"it answered {response.status_code}", is_gone, retry_after)
        except TimeoutError:
            return _Failed(f"no answer within {TIMEOUT_SECONDS} seconds")
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            return _Failed(f"{type(error).__name__}: {error}")


def _unknown(name: str) -> BadInput:
    return BadInput("unknown_id", f"There is no webhook {name[:100]!r}.", suggest("See", "webhook list"))


def _view_of(name: str, hook: Webhook, head: Head) -> WebhookView:
    return WebhookView(
        id=name,
        receiver=urlsplit(hook.url).netloc.rpartition("@")[2],
        state=hook.stopped or ("failing" if hook.failures else "ok"),
        position=hook.position,
        behind=max(0, head.position - hook.position),
        failures=hook.failures,
        last_error=hook.error,
        retry_at=None if hook.stopped else hook.retry_at,
        filter=None if hook.filter == EVERY_EVENT else hook.filter,
    )
