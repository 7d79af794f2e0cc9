"""Passing on one HTTP request and its response, as they stream. A client's connection carries one exchange."""

import socket
import ssl
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from http import HTTPStatus

import h11

from ....engine.core.errors import Failure, SaysoError
from ...system.sockets import abort, is_aborted, mover, wait_unless_hung_up
from .serving import tunnel

Headers = list[tuple[bytes, bytes]]
CHUNK = 256 * 1024
MOST_HEADER_BYTES = 64 * 1024
HEADER_SECONDS = 30
IDLE_SECONDS = 900  # A model can think for many minutes before it sends a word.
_NOT_HTTP = "That is not valid HTTP, or its headers are too large."
_FOR_ONE_HOP = {b"connection", b"keep-alive", b"proxy-connection", b"te", b"expect"}


class Peer:
    """One end of an exchange."""

    def __init__(self, connection: socket.socket, role: type[h11.SERVER | h11.CLIENT]) -> None:
        self.socket = connection
        self.http = h11.Connection(role, MOST_HEADER_BYTES)
        self.waiting: socket.socket | None = None  # If this other end hangs up, there is no need to go on reading.
        connection.settimeout(IDLE_SECONDS)

    def receive(self, deadline: float | None = None) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            if deadline:
                self.socket.settimeout(max(deadline - time.monotonic(), 0.001))
            if self.waiting and not (isinstance(self.socket, ssl.SSLSocket) and self.socket.pending()):
                wait_unless_hung_up(self.socket, self.waiting)
            # A head is read in small pieces, because h11 holds it to the limit only while it is incomplete.
            self.http.receive_data(self.socket.recv(CHUNK if self.http.their_state is h11.SEND_BODY else 4_096))
        return event

    def send(self, *events: h11.Event) -> None:
        for event in events:
            self.socket.sendall(self.http.send(event) or b"")

    def body(self) -> Iterator[bytes]:
        while isinstance(event := self.receive(), h11.Data):
            yield event.data

    def whole_body(self, request: h11.Request, most_bytes: int) -> bytes | None:
        """The body of a request, or None as soon as it is known to be too large."""
        if int(dict(request.headers).get(b"content-length", 0)) > most_bytes:
            return None
        self.invite_body()
        held = bytearray()
        for chunk in self.body():
            held += chunk
            if len(held) > most_bytes:
                return None
        return bytes(held)

    def is_between_exchanges(self) -> bool:
        is_more_read = self.http.trailing_data[0] or (isinstance(self.socket, ssl.SSLSocket) and self.socket.pending())
        return self.http.our_state is h11.DONE and self.http.their_state is h11.DONE and not is_more_read

    def invite_body(self) -> None:
        if self.http.they_are_waiting_for_100_continue:
            self.send(h11.InformationalResponse(status_code=100, headers=[]))

    def answer(self, status: int, text: str) -> None:
        """End the exchange with Sayso's own answer.

        If another has begun, reset it, so that it cannot pass for whole.
        """
        if self.http.our_state is h11.SEND_BODY:
            return abort(self.socket)
        body = f"Sayso: {text}\n".encode(errors="replace")
        headers = [("Content-Type", "text/plain; charset=utf-8"), ("Content-Length", str(len(body)))]
        response = h11.Response(
            status_code=status, reason=HTTPStatus(status).phrase, headers=[*headers, ("Connection", "close")]
        )
        with suppress(h11.LocalProtocolError):
            self.send(response, h11.Data(body), h11.EndOfMessage())
        return None

    def hang_up(self) -> None:
        """Closing with unread data would reset the connection, and the client might lose the answer."""
        if is_aborted(self.socket):
            return
        self.socket.shutdown(socket.SHUT_WR)
        self.socket.settimeout(1)
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline and self.socket.recv(CHUNK):
            pass


def answer_one(connection: socket.socket, handle: Callable[[Peer, h11.Request], None]) -> None:
    _answer(client := Peer(connection, h11.SERVER), handle)
    client.hang_up()


def _answer(client: Peer, handle: Callable[[Peer, h11.Request], None]) -> None:
    try:
        request = client.receive(deadline=time.monotonic() + HEADER_SECONDS)
    except h11.RemoteProtocolError as error:
        return client.answer(error.error_status_hint, _NOT_HTTP)
    client.socket.settimeout(IDLE_SECONDS)
    try:
        return handle(client, request) if isinstance(request, h11.Request) else None
    except SaysoError as error:
        return client.answer(502 if isinstance(error, Failure) else 403, f"{error.message} {error.hint}")
    except (OSError, h11.ProtocolError) as error:
        if isinstance(error, h11.RemoteProtocolError) and client.http.their_state is h11.ERROR:
            return client.answer(error.error_status_hint, _NOT_HTTP)
        # An error of h11's can quote what the server sent, which may hold the key.
        why = error.strerror or type(error).__name__ if isinstance(error, OSError) else "not valid HTTP"
        return client.answer(502, f"The connection failed ({why}).")


def without(headers: Iterable[tuple[bytes, bytes]], *names: bytes) -> Headers:
    return [(name, value) for name, value in headers if name.lower() not in names]


def pass_on(
    client: Peer,
    request: h11.Request,
    upstream: socket.socket,
    target: bytes,
    headers: Headers,
    edit_head: Callable[[h11.Response], h11.Response] = lambda response: response,
    edit_body: Callable[[Iterator[bytes]], Iterator[bytes]] | None = None,
    body: bytes | None = None,
    keep: Callable[[], None] | None = None,
) -> None:
    """Send a request on with this target and these headers, and its response back. Redirects are not followed.

    If the request's body has been read already, `body` goes in its place. `keep` is called if the connection to the
    server can then take another request.
    """
    if body:
        headers = [*without(headers, b"content-length", b"transfer-encoding"), (b"Content-Length", b"%d" % len(body))]
    server, names = Peer(upstream, h11.CLIENT), {name.lower() for name, _ in headers}
    # Two ways of framing one body would let a second request hide in it.
    headers = without(headers, *_FOR_ONE_HOP, *([b"content-length"] if b"transfer-encoding" in names else []))
    headers += [] if b"host" in names else [(b"Host", b"localhost")]
    headers.append((b"Connection", b"Upgrade" if b"upgrade" in names else b"keep-alive" if keep else b"close"))
    server.send(h11.Request(method=request.method, target=target, headers=headers))
    client.invite_body()
    # A server may answer, and stop reading, before it has the whole request.
    with suppress(BrokenPipeError, ConnectionResetError):
        for chunk in client.body() if body is None else [body]:
            server.send(h11.Data(chunk))
        server.send(h11.EndOfMessage())
    server.waiting = client.socket
    while isinstance(response := server.receive(), h11.InformationalResponse):
        if response.status_code == HTTPStatus.SWITCHING_PROTOCOLS:
            head = edit_head(h11.Response(status_code=200, headers=response.headers)).headers
            client.send(h11.InformationalResponse(status_code=101, reason=response.reason, headers=head))
            client.socket.sendall(server.http.trailing_data[0])
            return switch_to_tunnel(client, upstream)
    if not isinstance(response, h11.Response):
        raise ConnectionAbortedError
    _send_back(client, server, edit_head(response), edit_body, has_body=request.method != b"HEAD")
    return keep() if keep and server.is_between_exchanges() else None


def _send_back(
    client: Peer,
    server: Peer,
    response: h11.Response,
    edit_body: Callable[[Iterator[bytes]], Iterator[bytes]] | None,
    *,
    has_body: bool,
) -> None:
    found = dict(response.headers)
    is_reframed = edit_body is not None or b"transfer-encoding" in found
    headers = without(response.headers.raw_items(), *_FOR_ONE_HOP, *[b"content-length"] * (is_reframed and has_body))
    headers.append((b"Connection", b"close"))
    client.send(h11.Response(status_code=response.status_code, reason=response.reason, headers=headers))
    if has_body and not is_reframed and response.status_code == HTTPStatus.OK and b"content-length" in found:
        return _copy_exactly(server, client.socket, int(found[b"content-length"]))
    for chunk in edit_body(server.body()) if edit_body else server.body():
        client.send(h11.Data(chunk))
    return client.send(h11.EndOfMessage())


def _copy_exactly(server: Peer, destination: socket.socket, count: int) -> None:
    """A download of a known length needs no parsing, so the kernel can move it."""
    destination.sendall(first := server.http.trailing_data[0][:count])
    left = count - len(first)
    with mover(server.socket, destination, IDLE_SECONDS) as move:
        while left:
            wait_unless_hung_up(server.socket, destination)
            if not (moved := move(left)):
                return
            left -= moved


def switch_to_tunnel(client: Peer, upstream: socket.socket) -> None:
    upstream.sendall(client.http.trailing_data[0])
    tunnel(client.socket, upstream, IDLE_SECONDS)
