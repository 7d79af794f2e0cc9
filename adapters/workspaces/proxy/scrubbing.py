"""Passing on a request that carries a secret of the person's, and keeping that secret out of the reply."""

import socket
from collections.abc import Callable, Iterator, Sequence
from functools import reduce

import h11

from ....engine.core.errors import Failure
from .exchange import Headers, Peer, pass_on, without

Filter = Callable[[Iterator[bytes]], Iterator[bytes]]
DUMMY_KEY = "sayso-dummy-key"
# A shorter secret is a placeholder for a local server, such as "ollama". Scrubbing it would alter ordinary words.
SHORTEST_SECRET = 10
# A reply that is compressed, partial or upgraded could not be scrubbed, and an override would change the method.
_NOT_PASSED_ON = (
    *(b"host", b"accept-encoding", b"range", b"upgrade", b"http2-settings"),
    *(b"x-http-method-override", b"x-http-method", b"x-method-override"),
)


def pass_on_with(
    secrets: Sequence[bytes],
    client: Peer,
    request: h11.Request,
    upstream: socket.socket,
    target: bytes,
    headers: Headers,
    body: bytes | None = None,
    filter_for: Callable[[int, bytes], Filter] = lambda status, content_type: iter,
    keep: Callable[[], None] | None = None,
) -> None:
    """`headers` begins with the Host header, and holds the secrets. The scrubbed reply goes through one more filter."""
    secrets = sorted((each for each in secrets if len(each) >= SHORTEST_SECRET), key=len, reverse=True)
    headers = [headers[0], *without(headers, *_NOT_PASSED_ON), (b"Accept-Encoding", b"identity")]

    last_filter: Filter = iter

    def edit_head(response: h11.Response) -> h11.Response:
        nonlocal last_filter
        response = _scrubbed_head(secrets, response)
        last_filter = filter_for(response.status_code, dict(response.headers).get(b"content-type", b""))
        return response

    def edit_body(chunks: Iterator[bytes]) -> Iterator[bytes]:
        return last_filter(reduce(lambda stream, secret: scrubbed(secret, stream), secrets, chunks))

    pass_on(client, request, upstream, target, headers, edit_head, edit_body, body, keep)


def _scrubbed_head(secrets: Sequence[bytes], response: h11.Response) -> h11.Response:
    if secrets and any(name == b"content-encoding" and each.lower() != b"identity" for name, each in response.headers):
        raise Failure("failed", "The reply was compressed, so it could not be checked for your secret.", "")

    def clean(text: bytes) -> bytes:
        return reduce(lambda text, secret: text.replace(secret, DUMMY_KEY.encode()), secrets, text)

    kept = ((name, value) for name, value in response.headers if not any(each.lower() in name for each in secrets))
    headers = [(name, clean(value)) for name, value in kept]
    return h11.Response(status_code=response.status_code, reason=clean(response.reason), headers=headers)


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
