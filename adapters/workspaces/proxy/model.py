"""The way to the model. The program has a dummy key and a loopback address, and the real ones are put in here."""

import re
import socket
from collections.abc import Callable, Generator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

import h11

from ....engine.core.errors import SaysoError
from ....engine.core.hosts import NetworkHost, parse_host
from ..recorder.recorder import Recorder
from ..recorder.wire.choice import refusing_status
from ..recorder.wire.frames import MOST_BYTES
from .dialling import Dialler
from .exchange import Peer, answer_one, without
from .idle import IdleConnections
from .outward import by_proxy
from .scrubbing import DUMMY_KEY, Filter, pass_on_with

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
    is_subscription: bool = False

    def takes(self, call: str) -> bool:
        is_listed = bool(_USUAL_CALLS.fullmatch(call)) or any(fnmatchcase(call, each) for each in self.calls)
        return is_listed or not (self.key or self.extra)

    @property
    def host(self) -> NetworkHost:
        url = urlsplit(self.address)
        return NetworkHost(parse_host(url.netloc).name, url.port or (443 if url.scheme == "https" else 80))


@contextmanager
def to_model(dialler: Dialler, recorder: Recorder, route: ModelRoute) -> Generator[Callable[[socket.socket], None]]:
    """Yield what answers each of the program's connections."""
    with closing(IdleConnections()) as idle:
        yield partial(answer_one, handle=partial(_handle, dialler, recorder, route, idle))


def _handle(
    dialler: Dialler, recorder: Recorder, route: ModelRoute, idle: IdleConnections, client: Peer, request: h11.Request
) -> None:
    # What follows an upgrade, or comes back from a trace, could not be scrubbed. An offer of HTTP/2 can be ignored.
    if dict(request.headers).get(b"upgrade", b"h2c") != b"h2c":
        return client.answer(HTTPStatus.UPGRADE_REQUIRED, "Only plain requests reach the model.")
    path = unquote(request.target.decode("latin-1").partition("?")[0])
    if request.method in (b"TRACE", b"CONNECT") or not path.startswith("/") or ".." in path or "\\" in path:
        return client.answer(HTTPStatus.FORBIDDEN, "That request would leave the model's address.")
    if not route.takes(call := f"{request.method.decode()} {path}"):
        return client.answer(
            HTTPStatus.FORBIDDEN, f"Sayso does not give your key to {call[:200]!a}. A profile's calls can."
        )
    if (known := dict(request.headers)).get(b"content-encoding", b"identity") != b"identity":
        return client.answer(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "A compressed request cannot be masked. Send it plain.")
    if (body := client.whole_body(request, MOST_BYTES)) is None:
        return client.answer(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"A request can have at most {MOST_BYTES:,} bytes.")
    # Signing in can also give an agent a billed key.
    is_billed = not route.is_subscription or b"x-api-key" in known
    with ExitStack() as stack:
        try:
            asked = stack.enter_context(recorder.asking(request.method, path, body, is_billed=is_billed))
        except SaysoError as error:
            return client.answer(refusing_status(path), f"{error.message} {error.hint}")
        return _forward(dialler, route, idle, client, request, asked.body, partial(recorder.reply_filter, asked))


def _forward(
    dialler: Dialler,
    route: ModelRoute,
    idle: IdleConnections,
    client: Peer,
    request: h11.Request,
    body: bytes,
    filter_for: Callable[[int, bytes], Filter],
) -> None:
    url, target = urlsplit(route.address), request.target
    name, _, scheme = route.header.partition(":")
    own = [*route.extra, *([(name, " ".join([*scheme.split(), route.key]))] if route.key else [])]
    added = [(name.encode(), value.encode()) for name, value in own]
    # With no key of the person's, a login that the agent made in a workspace is passed on as it is.
    given = [each for each in request.headers.raw_items() if DUMMY_KEY.encode() not in each[1]]
    given = without(given, *(_OF_A_KEY if route.key else ()), *(name.lower() for name, _ in added))
    headers, target = [(b"Host", url.netloc.encode()), *given, *added], url.path.encode() + target
    secrets = [each.encode() for each in (route.key, *(value.rpartition(" ")[2] for _, value in route.extra))]
    if url.scheme != "https":
        target, headers = by_proxy(dialler, route.host, target, headers)
    with ExitStack() as stack:
        if upstream := idle.take():
            stack.enter_context(upstream)
        else:
            upstream = stack.enter_context(dialler.for_the_person(route.host, url.scheme))
            if url.scheme == "https":
                upstream = stack.enter_context(dialler.secured(upstream, route.host))

        def keep() -> None:
            stack.pop_all()
            idle.keep(upstream)

        return pass_on_with(secrets, client, request, upstream, target, headers, body, filter_for, keep)
