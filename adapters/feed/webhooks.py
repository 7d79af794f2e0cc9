"""Webhooks: each event as a signed CloudEvent, in order and at least once, from a cursor on disk."""

import asyncio
import base64
import os
import secrets
import threading
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...engine.api.observer import Observer
from ...engine.core.errors import BadInput, Refusal
from ...engine.core.next_step import suggest
from ...engine.core.record import Head, Record
from ...engine.core.values import Frozen
from ...engine.core.wording import timestamp
from ..config.settings import Settings
from ..config.urls import check_url, is_loopback
from ..store.state_file import StateFile
from ..system.locks import locked
from .lines import cloudevent_line
from .retrying import backoff, is_due

if TYPE_CHECKING:
    import httpx2

MOST_WEBHOOKS = 20
_PAGE = 50  # The cursor is saved after each page of events, so a crash repeats at most this many.
TIMEOUT_SECONDS = 10


class Webhook(Frozen):
    url: str
    secret: str
    position: int
    hash: str
    failures: int = 0  # This counts the failures since the last successful delivery.
    error: str | None = None
    retry_at: int | None = None


class Webhooks:
    def __init__(self, settings: Settings, observer: Observer) -> None:
        self._file = StateFile(settings.home, "webhooks", dict[str, Webhook])
        self._locks = settings.locks
        self._observer = observer

    def names(self) -> list[str]:
        return list(self._file.read())

    def add(self, url: str, after: int | None, *, allow_http: bool) -> tuple[str, Webhook]:
        parts = urlsplit(check_url(url))
        if parts.scheme == "http" and not (allow_http or is_loopback(parts.hostname)):
            message = "Over plain HTTP, anyone on the network could read the events."
            raise BadInput("bad_argument", message, "Use https, or add --allow-http.")
        start = self._observer.head(after)
        secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
        name, hook = f"w{secrets.token_hex(3)}", Webhook(url=url, secret=secret, **vars(start))
        with self._file.changing() as hooks:
            if len(hooks) >= MOST_WEBHOOKS:
                raise Refusal("too_large", f"There are {MOST_WEBHOOKS} webhooks already.", "Remove one first.")
            hooks[name] = hook
        return name, hook

    def remove(self, name: str) -> None:
        with self._file.changing() as hooks:
            if hooks.pop(name, None) is None:
                raise BadInput("unknown_id", f"There is no webhook {name[:100]!r}.", suggest("See", "webhook list"))

    def states(self) -> list[dict[str, Any]]:
        """How each webhook is doing.

        The secret is left out, and so is the URL's path, which often holds a secret too.
        """
        head = self._observer.head().position
        return [
            {
                "id": name,
                "receiver": urlsplit(hook.url).netloc.rpartition("@")[2],
                "state": "failing" if hook.failures else "ok",
                "position": hook.position,
                "behind": max(0, head - hook.position),
                "failures": hook.failures,
                "last_error": hook.error,
                "retry_at": hook.retry_at and timestamp(hook.retry_at),
            }
            for name, hook in self._file.read().items()
        ]

    def deliver(self, name: str, stopping: threading.Event) -> None:
        """Send events until this receiver has caught up, or a delivery fails."""
        with locked(os.path.join(self._locks, f"webhook-{name}"), 0) as is_ours:
            while is_ours and not stopping.is_set() and (hook := self._file.read().get(name)):
                if not is_due(hook.retry_at, self._observer.clock().wall):
                    return
                if not (
                    page := self._observer.events(self._observer.resume_after(Head(hook.position, hook.hash)), _PAGE)
                ):
                    return
                hook = asyncio.run(self._send(hook, page, stopping))
                with self._file.changing() as hooks:
                    hooks.update({name: hook} if name in hooks else {})

    async def _send(self, hook: Webhook, page: list[Record], stopping: threading.Event) -> Webhook:
        import httpx2

        is_remote = not is_loopback(urlsplit(hook.url).hostname)
        async with httpx2.AsyncClient(timeout=None, trust_env=is_remote) as client:
            for record in page:
                if error := await self._post(client, hook, record):
                    retry_at = self._observer.clock().wall + backoff(hook.failures + 1)
                    return hook.model_copy(update={"failures": hook.failures + 1, "error": error, "retry_at": retry_at})
                hook = Webhook(url=hook.url, secret=hook.secret, **vars(record.head))
                if stopping.is_set():
                    break
        return hook

    async def _post(self, client: "httpx2.AsyncClient", hook: Webhook, record: Record) -> str | None:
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
                return None if response.is_success else f"it answered {response.status_code}"
        except TimeoutError:
            return f"no answer within {TIMEOUT_SECONDS} seconds"
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            return f"{type(error).__name__}: {error}"
