"""What every request passes before any route sees it: Host, Origin, credential, rate and size."""

from collections.abc import Callable, Collection
from urllib.parse import urlsplit

from anyio import BrokenResourceError, to_thread
from fastapi import Request, Response
from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ...engine.core.errors import BadInput, Failure, Refusal, SaysoError
from ...engine.core.limits import MAX_BODY_BYTES
from ...engine.core.next_step import suggest
from ..app.access_tokens import Credential
from ..config import documents
from ..config.urls import is_loopback
from .site import Site

HEALTH = ("/health", "/api/v1/health")
SIGN_IN = "/sign-in"  # This route needs no token, because the code in its link is the credential.
AT_THE_PROVIDER, FROM_THE_PROVIDER = "/sign-in/provider", "/sign-in/return"  # Nor do these, which lead to a token.
_FAILURES = RateLimitItemPerMinute(120)
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def is_page(request: Request) -> bool:
    return request.method == "GET" and not request.scope["path"].startswith("/api/")


def unauthorized(message: str = "This needs a valid token.") -> Refusal:
    step = suggest("Make one with `sayso token create` or, for a browser", "token link")
    return Refusal("unauthorized", message, step)


class Admission:
    def __init__(
        self,
        app: ASGIApp,
        site: Site,
        hosts: Collection[str],
        policy: str,
        explain: Callable[[Request, SaysoError], Response],
    ) -> None:
        self._app = app
        self._site = site
        self._hosts = hosts
        self._headers = _HEADERS | {"Content-Security-Policy": policy}
        self._explain = explain
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._requests = RateLimitItemPerMinute(site.settings.requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        request = Request(scope, receive)
        try:
            self._check_addresses(request)
            request.state.credential = found = None if scope["path"] in HEALTH else self._identify(request)
            await self._check_store(is_known=bool(found))
            unread: list[Message] = [{"type": "http.request", "body": await _body(request) if found else b""}]
        except ClientDisconnect:
            return None
        except SaysoError as error:
            return await self._explain(request, error)(scope, receive, send_with_headers)

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        # FastAPI's event streams raise this, inside an exception group, if the client leaves while one is being sent.
        try:
            await self._app(scope, replay, send_with_headers)
        except* BrokenResourceError:
            pass
        return None

    async def _check_store(self, *, is_known: bool) -> None:
        try:
            if self._site.settings.is_shared:
                await to_thread.run_sync(self._site.operator.check_reachable)
        except SaysoError as error:
            # The store's own error names its host and its database.
            raise error if is_known else Failure(error.code, "The store cannot be reached.", "Try again.") from None

    def _check_addresses(self, request: Request) -> None:
        """Refuse a foreign Host, which suggests DNS rebinding, and a foreign Origin, which means another site's script
        or form.
        """
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        try:
            name = urlsplit(f"//{host}").hostname
        except ValueError:
            name = None
        if "@" in host or not (is_loopback(name) or name in self._hosts):
            raise Refusal("forbidden", "This server does not answer to that host name.", "Set public_url to it.")
        if origin not in (None, f"http://{host}", f"https://{host}", self._site.settings.public_url):
            raise Refusal("forbidden", "Requests from other sites are refused.", "Use Sayso's own pages.")

    def _identify(self, request: Request) -> Credential | None:
        is_link = request.method == "GET" and request.scope["path"] in (SIGN_IN, AT_THE_PROVIDER, FROM_THE_PROVIDER)
        # A browser first asks for each page with no token. That is no guess, so it does not count as a failure.
        if is_page(request) and not is_link and not bearer(request):
            raise unauthorized()
        found = self._site.credentials.by_token(bearer(request))
        limit, key = (self._requests, found.digest) if found else (_FAILURES, request.client and request.client.host)
        if not self._limiter.hit(limit, key or ""):
            raise Refusal("rate_limited", f"That is over {limit.amount:,} requests a minute.", "Try again in a minute.")
        if found is None and not is_link:
            raise unauthorized("That token is unknown, revoked or out of date.") if bearer(request) else unauthorized()
        # All of a browser's tabs share one token, and a page must not act as someone other than it shows.
        if found and request.headers.get("sayso-token-name", found.name) != found.name:
            raise Refusal("forbidden", f"Another tab has signed in as {found.actor}.", "Load this page again.")
        return found


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise Refusal("too_large", f"The body is over {MAX_BODY_BYTES:,} bytes.", "Split it up.")
    if body:
        if request.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            raise BadInput("malformed", "The body must be JSON.", "Send it with: Content-Type: application/json")
        # The body goes through Sayso's own parser before FastAPI's, to refuse repeated keys and deep nesting.
        documents.parse_json(documents.decode(bytes(body), "The body"), "The body")
    return bytes(body)
