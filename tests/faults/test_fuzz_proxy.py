"""The proxy and the model's route, on damaged requests. They reach only the allowed host, and never give up the key.

Every name resolves to the test's own server, and only its port is allowed, so no request can lead anywhere else.
"""

import json
import socket
import threading
from contextlib import closing, contextmanager
from functools import partial
from types import SimpleNamespace

import h11
import pytest

from sayso.adapters.config.settings import Settings
from sayso.adapters.workspaces.copy.workspace import Workspace
from sayso.adapters.workspaces.proxy.dialling import Dialler
from sayso.adapters.workspaces.proxy.exchange import MOST_HEADER_BYTES
from sayso.adapters.workspaces.proxy.model import ModelRoute, to_model
from sayso.adapters.workspaces.proxy.outward import proxy
from sayso.adapters.workspaces.proxy.own_services import OwnServices
from sayso.adapters.workspaces.proxy.serving import serving
from sayso.adapters.workspaces.proxy.tokens import Tokens
from sayso.adapters.workspaces.recorder.budget import Budget
from sayso.adapters.workspaces.recorder.masking import Masks
from sayso.adapters.workspaces.recorder.recorder import Recorder
from sayso.adapters.workspaces.steps.checkpoints import Checkpoints
from sayso.engine.api.workspaces import Launch
from sayso.engine.core.errors import Refusal
from sayso.engine.core.hosts import NetworkHost, as_address, parse_host
from support.fuzzing import PIECES, ROUNDS, damaged

ADDRESS, NAME, KEY = "127.0.0.2", "allowed.example", "the-real-key-of-the-model"
HTTP_PIECES = [
    *PIECES, b"\r\n", b"\r\n\r\n", b"@", b"/", b"?", b".", b"%2e%2e/", b":0", b":65536", b"other.example",
    b"\r\nHost: other.example", b"\r\nContent-Length: 3", b"\r\nTransfer-Encoding: chunked", b"\r\nUpgrade: x",
    b"\r\nExpect: 100-continue", b"\r\nConnection: host", b"\r\nGET /smuggled HTTP/1.1\r\nHost: a\r\n\r\n",
]  # fmt: skip
ENDINGS = [
    b" HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer dummy\r\n\r\n",
    b" HTTP/1.1\r\nHost: a\r\nContent-Length: 5\r\n\r\nhello",
    b" HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nhello\r\n0\r\nTrailer: a\r\n\r\n",
]


def read_all(connection):
    return b"".join(iter(partial(connection.recv, 65_536), b""))


@pytest.fixture
def upstream(scratch):
    """A server that echoes the head of each request, with a dialler that can reach nothing else."""
    received, looked_up = [], []

    def echo(connection):
        received.append(data := bytearray())
        while b"\r\n\r\n" not in data and (more := connection.recv(65_536)):
            data += more
        connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (len(data), data))
        data += read_all(connection)

    def admit(host):
        if host != allowed:
            raise Refusal("rejected", "No.", "Ask.")
        return [allowed, NetworkHost(ADDRESS, allowed.port)]

    def resolve(name):
        looked_up.append(name)
        return [as_address(ADDRESS)]

    with socket.create_server((ADDRESS, 0)) as listener, serving(listener, echo):
        allowed = NetworkHost(NAME, listener.getsockname()[1])
        gate = SimpleNamespace(admit=admit, record_reached=lambda host: None, record_blocked=lambda host, why: None)
        dialler = Dialler(gate, OwnServices(Settings(home=str(scratch / "state"))), resolve=resolve)
        yield SimpleNamespace(host=allowed, dialler=dialler, received=received, looked_up=looked_up)


@contextmanager
def asking(handle):
    """Yield a function that sends some bytes and returns the whole answer. It fails if the handler crashes."""
    crashes = []

    def ask(data, *, ends=True):
        with socket.create_connection(listener.getsockname(), 20) as connection:
            connection.sendall(data)
            if ends:
                connection.shutdown(socket.SHUT_WR)
            return read_all(connection)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(threading, "excepthook", crashes.append)
        with socket.create_server(("127.0.0.1", 0)) as listener, serving(listener, handle):
            yield ask
    assert not crashes


def requests_in(received):
    """The request that each connection carried. Nothing may follow it, because a server would take that for another."""
    for data in received:
        parser = h11.Connection(h11.SERVER)
        parser.receive_data(bytes(data))
        request, *_ = [*iter(partial(next_event, parser), None)] or [None]
        assert parser.their_state is h11.SEND_BODY or not parser.trailing_data[0], data
        if request:
            yield request


def next_event(parser):
    return None if (event := parser.next_event()) in (h11.NEED_DATA, h11.PAUSED) else event


def test_requests_to_the_proxy(upstream):
    samples = [b"POST http://%s/a?b%s" % (str(upstream.host).encode(), ending) for ending in ENDINGS]
    with asking(partial(proxy, upstream.dialler, Tokens({}))) as ask:
        for data in damaged(*samples, rounds=ROUNDS * 2, pieces=HTTP_PIECES):
            assert ask(data).startswith(b"HTTP/1.1 ") or not data, data
    hosts = {parse_host(dict(request.headers)[b"host"].decode()) for request in requests_in(upstream.received)}
    assert (hosts, {*upstream.looked_up}) == ({upstream.host}, {NAME})


def test_requests_for_a_tunnel(upstream):
    sample = b"CONNECT %s HTTP/1.1\r\nHost: a\r\n\r\nany bytes\r\n\r\n" % str(upstream.host).encode()
    with asking(partial(proxy, upstream.dialler, Tokens({}))) as ask:
        for data in damaged(sample, rounds=ROUNDS, pieces=HTTP_PIECES):
            assert ask(data).startswith(b"HTTP/1.1 ") or not data, data
    assert {*upstream.looked_up} == {NAME}


@contextmanager
def recorder_in(world):
    workspaces = world.operator.workspaces
    with (
        workspaces.reserved([str(world.folder)], None) as (workspace, _),
        workspaces.running(workspace, Launch("agent", []), print) as run,
        closing(Checkpoints(Workspace(world.settings, workspace))) as checkpoints,
    ):
        yield (recorder := Recorder(run.recording(), checkpoints, Masks(b"key", {}), Budget(20, run.budget.ask)))
        recorder.close(0)


@pytest.mark.parametrize("path", ["/messages", "/responses", "/chat/completions", "/models/m:generateContent"])
def test_the_bodies_of_requests_to_the_model(world, path):
    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": "password=Zq8vT3mKw9 "}]}
    answer = {"functionResponse": {"name": "shell", "response": {"output": "done"}}}
    messages = [{"role": "user", "content": "Hello."}, {"role": "assistant"}, {"role": "user", "content": [result]}]
    sample = {
        "messages": messages,
        "input": messages,
        "contents": [{"parts": [{"text": "Hello."}, answer]}],
        "tools": [1],
    }
    with recorder_in(world) as recorder:
        for body in damaged(json.dumps(sample).encode()):
            with recorder.asking(b"POST", path, body, is_billed=True) as asked:
                assert b'"password=Zq8vT3mKw9 ' not in asked.body, body


def test_requests_to_the_model(world, upstream):
    route = ModelRoute(f"http://{upstream.host}/v1", "Authorization: Bearer", KEY)
    with recorder_in(world) as recorder, to_model(upstream.dialler, recorder, route) as handle, asking(handle) as ask:
        for data in damaged(*(b"POST /chat?a" + each for each in ENDINGS), rounds=ROUNDS * 2, pieces=HTTP_PIECES):
            answer = ask(data)
            assert (answer.startswith(b"HTTP/1.1 ") or not data, KEY.encode() in answer) == (True, False), data
    requests = [*requests_in(upstream.received)]
    assert requests
    for request in requests:
        path, headers = request.target.partition(b"?")[0], dict(request.headers)
        assert (path[:4], b".." in path) == (b"/v1/", False)
        assert (headers[b"host"].decode(), headers[b"authorization"].decode()) == (str(upstream.host), f"Bearer {KEY}")


def test_what_follows_a_request_does_not_cost_the_client_its_answer(upstream):
    with asking(partial(proxy, upstream.dialler, Tokens({}))) as ask:
        answer = ask(f"GET http://{upstream.host}/ HTTP/1.1\r\nHost: a\r\n\r\n".encode() * 200)
    assert (answer[:12], len([*requests_in(upstream.received)])) == (b"HTTP/1.1 200", 1)


@pytest.mark.parametrize(
    "start",
    [
        "POST http://{}/",
        "POST http://{}/ HTTP/1.1\r\nLong: ",
        "POST http://{}/ HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n1;",
        "POST http://{}/ HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\n0\r\nTrailer: ",
    ],
    ids=["target", "header", "chunk size", "trailer"],
)
def test_a_line_past_the_limit_is_refused_without_waiting_for_its_end(upstream, start):
    with asking(partial(proxy, upstream.dialler, Tokens({}))) as ask:
        answer = ask(start.format(upstream.host).encode() + b"x" * (MOST_HEADER_BYTES + 1), ends=False)
    assert answer.startswith(b"HTTP/1.1 431 ")
