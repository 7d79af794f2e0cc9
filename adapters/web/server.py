"""One process: the socket, the application and the scheduled jobs."""

import asyncio
import signal
import socket
import ssl
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import FrameType
from typing import cast
from urllib.parse import urlsplit

import uvicorn

from ...engine.core.errors import BadInput, Failure, Refusal
from ...engine.core.next_step import suggest
from ..app.jobs import Jobs, without_repeating
from ..app.scheduling import fire_schedules
from ..app.worker import keep_working, keep_workspaces_out, schedule_housekeeping, send_notifications
from ..config.urls import is_loopback
from .app import build_app
from .site import Site
from .stalls import Connection, drop_stalled

_EVERYWHERE = ("0.0.0.0", "::", "")


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    certificate: str | None = None
    key: str | None = None
    allow_plain_http: bool = False

    def check(self, public_url: str | None) -> None:
        if not is_loopback(self.host) and not (self.certificate or self.allow_plain_http):
            message = f"On {self.host} with no TLS, anyone on the network could read a token and approve cards with it."
            hint = "Give --tls-cert and --tls-key or, if something else encrypts the connection, --allow-plain-http."
            raise Refusal("needs_tls", message, hint)
        if self.host in _EVERYWHERE and not public_url:
            raise BadInput("bad_setting", "The server must know the name that it is reached by.", "Set public_url.")
        if self.certificate or self.key:
            try:
                ssl.create_default_context(ssl.Purpose.CLIENT_AUTH).load_cert_chain(
                    self.certificate or "", self.key, ""
                )
            except OSError as error:
                message = f"Cannot use that certificate and key ({error.strerror or error})."
                raise BadInput("bad_argument", message, "Give both, as PEM files with no passphrase.") from error

    def listen(self) -> socket.socket:
        try:
            family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
            listener = socket.create_server((self.host, self.port), family=family, backlog=1_024)
        except OSError as error:
            hint = suggest("Choose another with --port. To see what holds it", "read port-owner", str(self.port))
            raise Failure("system_error", f"Cannot listen on {self.host} port {self.port} ({error}).", hint) from error
        # Each connection inherits TCP_NODELAY. Without it, the second packet of a response waits 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def url(self, port: int) -> str:
        host = "localhost" if self.host in _EVERYWHERE else f"[{self.host}]" if ":" in self.host else self.host
        return f"{'https' if self.certificate else 'http'}://{host}:{port}"


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, site: Site) -> None:
        super().__init__(config)
        self._site = site

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        # Uvicorn waits for every request, so that a running card can finish. Event streams never end by themselves, so
        # close them.
        self._site.hub.close()
        # Uvicorn's own handler would stop waiting at a second Ctrl-C, and the store would close under that card.
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        dropping = asyncio.create_task(drop_stalled(cast("set[Connection]", self.server_state.connections)))
        try:
            await super().shutdown(sockets)
        finally:
            dropping.cancel()


def serve(site: Site, address: Address, announce: Callable[[str], None], warn: Callable[[str], None]) -> None:
    public_url, stopping = site.settings.public_url, threading.Event()
    config = uvicorn.Config(
        build_app(site, {address.host.lower(), urlsplit(public_url or "").hostname or ""} - {*_EVERYWHERE}),
        ssl_certfile=address.certificate,
        ssl_keyfile=address.key,
        log_level="warning",
        # An access log would hold the codes of sign-in links.
        access_log=False,
        server_header=False,
        # Stopping looks into each connection, so its class must not depend on what else is installed.
        http="h11",
        ws="none",
    )
    server = _Server(config, site)
    # Uvicorn handles these only while it runs. Handling them throughout lets the clean-up below run, whenever one
    # arrives.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, server.handle_exit)
    with (
        address.listen() as listener,
        keep_workspaces_out(site.settings, listener.getsockname()[1]),
        Jobs(without_repeating(warn)).running() as jobs,
    ):
        url = address.url(listener.getsockname()[1])
        try:
            _schedule(jobs, site, public_url or url, stopping)
            announce(url)
            server.run([listener])
        finally:
            stopping.set()
            site.chats.stop_all()
            site.end_turns()


def _schedule(jobs: Jobs, site: Site, base_url: str, stopping: threading.Event) -> None:
    delivering = set[str]()

    def follow_webhooks() -> None:
        names = set(site.webhooks.names())
        for name in names - delivering:
            jobs.every(0.25, f"webhook {name}", partial(site.webhooks.deliver, name, stopping))
        for name in delivering - names:
            jobs.cancel(f"webhook {name}")
        delivering.clear()
        delivering.update(names)

    schedule_housekeeping(jobs, site.operator)
    jobs.every(1, "requests", partial(keep_working, site.operator, stopping.is_set, at_once=site.settings.workers))
    jobs.every(1, "webhooks", follow_webhooks)
    jobs.every(86_400, "verifying the log", site.verify)
    # The log itself says when the last checkpoint was made, so restarts neither add one nor put one off.
    jobs.every(3_600, "the daily checkpoint", site.checkpoint_if_due)
    fire_schedules(jobs, site.operator, site.agent_options, stopping.is_set)
    send_notifications(jobs, site.notifiers, base_url)
