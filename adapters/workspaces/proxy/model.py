"""The way to the model. The program has a dummy key and a loopback address, and the real ones are put in here."""

import re
import socket
import ssl
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cache, partial
from http import HTTPStatus
from urllib.parse import unquote, urlsplit

import h11

from ....engine.core.errors import Failure
from ....engine.core.hosts import NetworkHost, parse_host
from .dialling import Dialler
from .exchange import Peer, answer_one, pass_on, without

DUMMY_KEY = "sayso-dummy-key"
# A shorter key is a placeholder for a local server, such as "ollama". Scrubbing it would alter the model's words.
SHORTEST_SECRET = 10
_NOT_PASSED_ON = (b"host", b"authorization", b"x-api-key", b"x-goog-api-key", b"api-key", b"accept-encoding", b"range")
_OVERRIDES = (b"x-http-method-override", b"x-http-method", b"x-method-override")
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

    def takes(self, call: str) -> bool:
        return not self.key or bool(_USUAL_CALLS.fullmatch(call)) or any(fnmatchcase(call, each) for each in self.calls)

    @property
    def host(self) -> NetworkHost:
        url = urlsplit(self.address)
        return NetworkHost(parse_host(url.netloc).name, url.port or (443 if url.scheme == "https" else 80))


def to_model(dialler: Dialler, route: ModelRoute, connection: socket.socket) -> None:
    answer_one(connection, partial(_handle, dialler, route))


def _handle(dialler: Dialler, route: ModelRoute, client: Peer, request: h11.Request) -> None:
    url, target = urlsplit(route.address), request.target
    # What follows an upgrade, or comes back from a trace, could not be scrubbed.
    if b"upgrade" in dict(request.headers):
        return client.answer(HTTPStatus.UPGRADE_REQUIRED, "Only plain requests reach the model.")
    path = unquote(target.decode("latin-1").partition("?")[0])
    if request.method in (b"TRACE", b"CONNECT") or not path.startswith("/") or ".." in path or "\\" in path:
        return client.answer(HTTPStatus.FORBIDDEN, "That request would leave the model's address.")
    if not route.takes(call := f"{request.method.decode()} {path}"):
        return client.answer(
            HTTPStatus.FORBIDDEN, f"Sayso does not give your key to {call[:200]!a}. A profile's calls can."
        )
    name, _, scheme = route.header.encode().partition(b":")
    headers = without(request.headers.raw_items(), *_NOT_PASSED_ON, *_OVERRIDES, name.lower())
    headers = [(b"Host", url.netloc.encode()), *headers, (b"Accept-Encoding", b"identity")]
    headers += [(name, b" ".join([*scheme.split(), route.key.encode()]))] if route.key else []
    target, key = url.path.encode() + target, route.key.encode()
    with ExitStack() as stack:
        upstream = stack.enter_context(dialler.for_the_person(route.host))
        if url.scheme == "https":
            upstream = stack.enter_context(_tls().wrap_socket(upstream, server_hostname=url.hostname))
        # The body always goes through a function here, because the kernel could not move it out of TLS.
        if len(key) < SHORTEST_SECRET:
            return pass_on(client, request, upstream, target, headers, edit_body=iter)
        return pass_on(client, request, upstream, target, headers, partial(_scrubbed_head, key), partial(scrubbed, key))


@cache
def _tls() -> ssl.SSLContext:
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _scrubbed_head(key: bytes, response: h11.Response) -> h11.Response:
    if any(name == b"content-encoding" and value.lower() != b"identity" for name, value in response.headers):
        raise Failure("model_error", "The model's reply was compressed, so it could not be checked for the key.", "")
    dummy = DUMMY_KEY.encode()
    headers = [(name, value.replace(key, dummy)) for name, value in response.headers if key.lower() not in name]
    return h11.Response(status_code=response.status_code, reason=response.reason.replace(key, dummy), headers=headers)


def scrubbed(key: bytes, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The chunks, with the dummy for the key. Only an ending that could be the key's start is held back."""
    held = b""
    for chunk in chunks:
        *whole, last = (held + chunk).split(key)
        keep = next((length for length in range(len(key) - 1, 0, -1) if last.endswith(key[:length])), 0)
        held = last[len(last) - keep :]
        if ready := DUMMY_KEY.encode().join([*whole, last[: len(last) - keep]]):
            yield ready
    if held:
        yield held
