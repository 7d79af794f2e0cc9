"""The proxy, the model's route and published ports, on loopback sockets with no sandbox."""

import socket
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso.adapters.config.settings import Settings
from sayso.adapters.store.served_ports import served
from sayso.adapters.workspaces.proxy import exchange, serving
from sayso.adapters.workspaces.proxy.dialling import Dialler
from sayso.adapters.workspaces.proxy.outward import proxy
from sayso.adapters.workspaces.proxy.own_services import OwnServices
from sayso.adapters.workspaces.proxy.publishing import listen_for, publish
from sayso.adapters.workspaces.proxy.scrubbing import DUMMY_KEY, scrubbed
from sayso.adapters.workspaces.proxy.tokens import Tokens
from sayso.engine.core.errors import Refusal
from sayso.engine.core.hosts import NetworkHost, as_address, parse_host
from support.workspaces import web_server
from support.world import refused


def dialler(settings, *allowed, looked_up=None):
    """Every name leads to 127.0.0.2."""
    hosts = [*map(parse_host, allowed)]

    def admit(host, name=None):
        if not host.is_among(hosts):
            raise Refusal("rejected", "No.", "Ask.")
        return hosts

    def resolve(name):
        ([] if looked_up is None else looked_up).append(name)
        return [as_address(name) or as_address("127.0.0.2")]

    gate = SimpleNamespace(admit=admit, record_reached=lambda host: None, record_blocked=lambda host, why: None)
    return Dialler(gate, OwnServices(settings), resolve=resolve)


@contextmanager
def listening(handle):
    with socket.create_server(("127.0.0.1", 0)) as listener, serving.serving(listener, handle):
        yield partial(socket.create_connection, listener.getsockname(), 30)


def ask(connect, request):
    with connect() as connection, connection.makefile("rb") as answer:
        connection.sendall(request.encode())
        return answer.read().decode()


def test_a_name_is_looked_up_once_and_only_when_it_is_allowed_and_a_private_answer_is_not_dialled(world):
    with web_server() as server:
        host, names = f"good.example:{server.server_port}", []
        request = "GET http://{}/a?b HTTP/1.1\r\nHost: other\r\nProxy-Authorization: x\r\n\r\n".format
        with listening(partial(proxy, dialler(world.settings, host, looked_up=names), Tokens({}))) as connect:
            assert " 403 " in ask(connect, request("secret.bad.example"))
            assert " 403 " in ask(connect, request(host))
        assert (names, server.requests) == (["good.example"], [])
        with listening(partial(proxy, dialler(world.settings, host, server.host), Tokens({}))) as connect:
            assert ask(connect, request(host)).endswith("\r\n\r\nhello")
    [sent] = server.requests
    assert (sent.path, dict(sent.headers)) == ("/a?b", {"Host": host, "Connection": "close"})


def test_a_tunnel_carries_what_was_sent_along_with_its_request(world):
    with web_server() as server, listening(partial(proxy, dialler(world.settings, server.host), Tokens({}))) as connect:
        answer = ask(connect, f"CONNECT {server.host} HTTP/1.0\r\n\r\nPOST / HTTP/1.0\r\nContent-Length: 2\r\n\r\nhi")
    assert (answer[:12], answer[-5:], server.requests[0].body) == ("HTTP/1.1 200", "hello", b"hi")


def test_a_response_is_passed_on_as_it_comes(world):
    def respond(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nfirst")
        request.rfile.read()

    with (
        web_server(respond) as server,
        listening(partial(proxy, dialler(world.settings, server.host), Tokens({}))) as connect,
        connect() as connection,
        connection.makefile("rb") as answer,
    ):
        connection.sendall(f"GET http://{server.host}/ HTTP/1.1\r\nHost: a\r\n\r\n".encode())
        assert b"first\r\n" in iter(answer.readline, b"")
        server.requests[0].connection.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ("\x16\x03\x01 not HTTP", 400),
        ("GET / HTTP/1.0\r\n\r\n", 400),
        ("GET http://[ HTTP/1.0\r\n\r\n", 400),
        ("GET http://a@b/ HTTP/1.0\r\n\r\n", 400),
        ("CONNECT a HTTP/1.0\r\n\r\n", 400),
        (f"GET http://a/ HTTP/1.0\r\nLong: {'x' * 70_000}\r\n\r\n", 431),
    ],
    ids=range(6),
)
def test_a_bad_request_is_answered_and_asks_for_nothing(request_, status):
    with listening(partial(proxy, None, Tokens({}))) as connect:
        assert ask(connect, request_).startswith(f"HTTP/1.1 {status} ")


def test_connections_and_the_time_for_headers_are_bounded(monkeypatch):
    monkeypatch.setattr(serving, "MOST_CONNECTIONS", 1)
    monkeypatch.setattr(exchange, "HEADER_SECONDS", 0.2)
    with listening(partial(proxy, None, Tokens({}))) as connect, connect() as slow:
        slow.sendall(b"GET ")
        assert " 400 " in ask(connect, "GET / HTTP/1.0\r\n\r\n")
        slow.setblocking(False)
        assert slow.recv(1) == b""


def test_saysos_own_server_is_not_reached_even_if_it_is_allowed(world):
    with web_server() as server, served(world.settings, server.server_port):
        hosts = server.host, f"name.example:{server.server_port}"
        with listening(partial(proxy, dialler(world.settings, *hosts), Tokens({}))) as connect:
            assert all("own server" in ask(connect, f"CONNECT {each} HTTP/1.0\r\n\r\n") for each in hosts)
    with refused("bad_argument"):
        listen_for(world.settings, server.server_port)


@pytest.mark.parametrize(
    ("setting", "address", "port"),
    [
        ({"public_url": "https://10.0.0.1"}, "10.0.0.1", 443),
        ({"database_url": "postgresql://me:a,b@10.0.0.1:6000,10.0.0.2:6001/db"}, "10.0.0.2", 6001),
        ({"database_url": "postgresql://10.0.0.1:6000,10.0.0.2/db"}, "10.0.0.2", 5432),
        ({"database_url": "postgresql:///db?host=10.0.0.1,10.0.0.2&port=6000,"}, "10.0.0.2", 5432),
        ({"database_url": "postgresql://10.0.0.1/db?hostaddr=10.0.0.2"}, "10.0.0.2", 5432),
        ({"database_url": "postgresql://10.0.0.1:6000,10.0.0.2:99999/db"}, "10.0.0.1", 6000),
        ({"database_url": "postgresql://127.0.0.1/db"}, "127.0.0.9", 5432),
        ({"database_url": "postgresql:///db?host=/run/postgresql&port=6000"}, "127.0.0.1", 6000),
    ],
)
def test_the_server_and_the_database_that_the_settings_name_are_saysos_own(setting, address, port):
    services, addresses = OwnServices(Settings(home="", **setting)), [as_address(address)]
    services.check(NetworkHost("name.example", port + 7), addresses)
    with refused("denied"):
        services.check(NetworkHost("name.example", port), addresses)


@given(st.lists(st.sampled_from(["key", "k", "ke", "y", "x", "\n"])), st.integers(1, 5))
def test_a_key_is_scrubbed_wherever_the_stream_is_cut(parts, size):
    text, key = "".join(parts).encode(), b"kekey"
    chunks = (text[start : start + size] for start in range(0, len(text), size))
    assert b"".join(scrubbed(key, chunks)) == text.replace(key, DUMMY_KEY.encode())


def test_connections_to_the_proxy_are_not_paced():
    def name_the_control(client):
        client.sendall(client.getsockopt(socket.IPPROTO_TCP, socket.TCP_CONGESTION, 16))

    with listening(name_the_control) as connect, connect() as connection:
        assert connection.recv(16).rstrip(b"\0") == b"reno"


def test_a_published_server_can_upgrade():
    def respond(request):
        request.wfile.write(b"HTTP/1.1 101 Switching\r\nUpgrade: echo\r\n\r\n")
        request.wfile.write(request.rfile.read(4).upper())

    with (
        web_server(respond, "127.0.0.1") as server,
        listening(partial(publish, socket.socket, server.server_port)) as to,
    ):
        answer = ask(to, "GET / HTTP/1.1\r\nHost: a\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nping")
    assert answer.endswith("PING")
