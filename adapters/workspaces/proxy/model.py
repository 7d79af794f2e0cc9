"""The way to the model. The program has a dummy key and a loopback address, and the real ones are put in here."""

import re
import socket
from contextlib import ExitStack
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

import h11

from ....engine.core.hosts import NetworkHost, parse_host
from .dialling import Dialler
from .exchange import Peer, answer_one, without
from .outward import by_proxy
from .scrubbing import DUMMY_KEY, pass_on_with

_OF_A_KEY = (b"authorization", b"x-api-key", b"x-goog-api-key", b"api-key")
# A key can also delete files, start paid jobs and make more keys. It goes only with inference and its few helpers.
_USUAL_CALLS = re.compile(
    r"POST (?:/api)?(?:/v\d\w*)?/(?:messages(?:/count_tokens)?|responses(?:/compact|/input_tokens)?"
    r"|(?:chat/)?completions|embeddings|chat|generate"
    r"|models/[^/]+:(?:(?:streamG|g)enerateContent|countTokens|embedContent|batchEmbedContents))/?"
    r"|(?:GET|HEAD) (?:/v\d\w*)?/(?:models(?:/.*)?)?"
)


@dataclass(frozen=True)
class ModelRoute:
    address: str
    header: str = ""  # This is the key's header, up to where the key goes, as in "Authorization: Bearer".
    key: str = field(default="", repr=False)
    calls: tuple[str, ...] = ()  # The profile lets the key go with these too. Each is like `GET /v1/files/*`.
    extra: tuple[tuple[str, str], ...] = field(default=(), repr=False)  # These headers of the person's are added too.

    def takes(self, call: str) -> bool:
        is_listed = bool(_USUAL_CALLS.fullmatch(call)) or any(fnmatchcase(call, each) for each in self.calls)
        return is_listed or not (self.key or self.extra)

    @property
    def host(self) -> NetworkHost:
        url = urlsplit(self.address)
        return NetworkHost(parse_host(url.netloc).name, url.port or (443 if url.scheme == "https" else 80))


def to_model(dialler: Dialler, route: ModelRoute, connection: socket.socket) -> None:
    answer_one(connection, partial(_handle, dialler, route))


def _handle(dialler: Dialler, route: ModelRoute, client: Peer, request: h11.Request) -> None:
    url, target = urlsplit(route.address), request.target
    # What follows an upgrade, or comes back from a trace, could not be scrubbed. An offer of HTTP/2 can be ignored.
    if dict(request.headers).get(b"upgrade", b"h2c") != b"h2c":
        return client.answer(HTTPStatus.UPGRADE_REQUIRED, "Only plain requests reach the model.")
    path = unquote(target.decode("latin-1").partition("?")[0])
    if request.method in (b"TRACE", b"CONNECT") or not path.startswith("/") or ".." in path or "\\" in path:
        return client.answer(HTTPStatus.FORBIDDEN, "That request would leave the model's address.")
    if not route.takes(call := f"{request.method.decode()} {path}"):
        return client.answer(
            HTTPStatus.FORBIDDEN, f"Sayso does not give your key to {call[:200]!a}. A profile's calls can."
        )
    name, _, scheme = route.header.partition(":")
    own = [*route.extra, *([(name, " ".join([*scheme.split(), route.key]))] if route.key else [])]
    added = [(name.encode(), value.encode()) for name, value in own]
    # With no key of the person's, a login that the agent made in a workspace is passed on as it is.
    given = [each for each in request.headers.raw_items() if DUMMY_KEY.encode() not in each[1]]
    given = without(given, *(_OF_A_KEY if route.key else ()), *(name.lower() for name, _ in added))
    headers, target = [(b"Host", url.netloc.encode()), *given, *added], url.path.encode() + target
    secrets = [each.encode() for each in (route.key, *(value.rpartition(" ")[2] for _, value in route.extra))]
    with ExitStack() as stack:
        upstream = stack.enter_context(dialler.for_the_person(route.host, url.scheme))
        if url.scheme == "https":
            upstream = stack.enter_context(dialler.secured(upstream, route.host))
        else:
            target, headers = by_proxy(dialler, route.host, target, headers)
        return pass_on_with(secrets, client, request, upstream, target, headers)
