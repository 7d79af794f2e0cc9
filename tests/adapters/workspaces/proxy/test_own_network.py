"""A company's proxy and certificates, hosts that have a token, and networks that misbehave."""

import socket
import struct
import subprocess
import sys
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from sayso.adapters.workspaces.proxy import serving
from sayso.adapters.workspaces.proxy.connecting import connect
from sayso.adapters.workspaces.proxy.upstream import Upstream
from sayso.engine.core.hosts import NetworkHost, as_address
from support.repositories import shell, start_repository
from support.sandbox import confines, needs
from support.workspaces import at_home, company_proxy, host_card, said_by, secure_server, web_server, wrap
from support.world import SECRET, refused

pytestmark = [confines, needs("curl"), pytest.mark.slow]
TOKEN = "token-" + "that-stays-outside"
FETCH = "node -e 'fetch(process.argv[1]).then(r => r.text()).then(console.log)'"


@pytest.fixture
def company(world, monkeypatch):
    """A server that only the company's proxy can find, with the company's own certificate."""
    with company_proxy("me:p@ss") as proxy, secure_server(world.root, name="inner.example") as server:
        for name in ("HTTPS_PROXY", "http_proxy"):
            monkeypatch.setenv(name, f"http://me:p%40ss@{proxy.host}")
        monkeypatch.setenv("SSL_CERT_FILE", str(server.authority))
        server.name, server.proxy = f"inner.example:{server.server_port}", proxy
        yield server


@needs("node")
def test_every_client_goes_through_the_companys_proxy_and_trusts_its_certificate(world, company):
    python = f"{sys.executable} -c 'import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())'"
    with web_server() as plain:
        script = "; ".join(f"{client} https://{company.name}/" for client in ("curl -sS", python, FETCH))
        other = f"inner.example:{plain.server_port}"
        ran = wrap(
            world,
            f"{script}; curl -sS {other}/; {FETCH} http://{other}/; env | grep 'p.*4[0]ss'",
            hosts=[company.name, other],
        )
    assert ran.output == "hellohello\nhello\nhellohello\n"


def test_the_model_is_reached_through_it_and_doctor_tries_it(world, company, monkeypatch, cli):
    at_home(world, {"claude": '#!/bin/bash\neval "${@: -1}"'})
    monkeypatch.setenv("ANTHROPIC_BASE_URL", f"https://{company.name}"), world.operator.allow_host(company.name)
    ask = partial(wrap, world, "curl -sS $ANTHROPIC_BASE_URL/v1/models", program=str(world.home / "claude"))

    def checked():
        return [(each["status"], each["detail"]) for each in cli.json("doctor")["checks"] if each["name"] == "network"]

    assert (ask().output, [status for status, _ in checked()]) == ("hello", ["ok"])
    monkeypatch.delenv("SSL_CERT_FILE")
    assert ("is not trusted" in ask().output, "is not trusted" in checked()[0][1]) == (True, True)
    monkeypatch.setenv("HTTPS_PROXY", company.proxy.host)
    assert ("wants a login" in ask().output, "wants a login" in checked()[0][1]) == (True, True)


def test_a_proxy_that_wants_another_login_is_named_though_the_program_cannot_say_so(world, company, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", company.proxy.host)
    assert "wants a login. Check HTTPS_PROXY." in said_by(
        (f"curl -s https://{company.name}; true"), "--host", company.name
    )


def test_what_is_local_never_goes_to_the_companys_proxy(world, company):
    with web_server() as server:
        assert wrap(world, f"curl -sS {server.host}", hosts=[server.host]).output == "hello"
    assert company.proxy.requests == []


@pytest.mark.parametrize(
    ("entry", "is_direct"),
    [
        ("*", True),
        (".b.example", True),
        ("b.example:443", True),
        ("b.example:1", False),
        ("example.org 10.0.0.0/8", False),
    ],
)
def test_no_proxy_is_obeyed(monkeypatch, entry, is_direct):
    monkeypatch.setenv("ALL_PROXY", "proxy.example:3128"), monkeypatch.setenv("NO_PROXY", entry)
    assert (Upstream.of_the_person(None).proxy_for(NetworkHost("a.b.example", 443), "https") is None) == is_direct


def test_a_proxy_that_cannot_be_used_is_named_before_the_start(world, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "socks5://me:hunter2@proxy.example")
    with refused("bad_setting") as caught:
        wrap(world, "true")
    assert ("hunter2" in caught.value.message, world.operator.workspaces.listed().workspaces) == (False, [])


@pytest.mark.parametrize("token", [TOKEN, f"me:{TOKEN}"])
def test_a_token_goes_with_reads_of_its_host_alone_and_is_never_seen(world, monkeypatch, cli, token):
    def respond(request):
        if request.path == "/moved":
            return request.answer(b"", 302, Location=f"https://{other.host}/")
        return request.answer(f"{request.headers['Authorization']} {TOKEN}".encode(), X_Echo=TOKEN)

    with secure_server(world.root, respond) as index, secure_server(world.root) as other:
        monkeypatch.setenv("INDEX", token), monkeypatch.setenv("PIP_NOTE", f"a {TOKEN}")
        monkeypatch.setenv("SSL_CERT_FILE", str(index.authority)), monkeypatch.setenv("PIP_CERT", str(other.authority))
        assert "is now readable" in cli("allow", "--host", index.host, "--token-from", "INDEX").err
        asks = ["/a", "/moved -L", "/a -X PUT", "/a -X DELETE", "/a -d x", "/a -H 'Host: other'", "/a?_method=PUT"]
        asks += ["/a/info/refs?service=git-receive-pack", "/a/git-receive-pack -d x", "/a?/git-upload-pack -d x"]
        script = "; ".join(f"curl -sSi https://{index.host}{each}" for each in asks)
        output = said_by(
            f"{script}; env; grep -r stays-out[s]ide ~ /run/sayso /proc/*/environ; true", "--host", other.host
        )
    login = f"Basic {b64encode(token.encode()).decode()}" if ":" in token else f"Bearer {token}"
    assert [(each.path, each.headers["Authorization"]) for each in index.requests] == [("/a", login), ("/moved", login)]
    assert [each.headers["Authorization"] for each in other.requests] == [None]
    assert (TOKEN in output, login[7:-2] in output, output.count("can only read"), "INDEX=sayso-dummy" in output) == (
        0,
        0,
        7,
        1,
    )
    assert not shell(f"grep -rlF {TOKEN} {world.root}", check=False)


def test_a_token_goes_only_over_verified_tls_and_to_the_name_that_was_asked_for(world, monkeypatch):
    with secure_server(world.root) as index:
        monkeypatch.setenv("INDEX", TOKEN), world.operator.allow_host(index.host, "INDEX")
        assert "is not trusted" in wrap(world, f"curl -sS https://{index.host}/").output
        monkeypatch.setenv("SSL_CERT_FILE", str(index.authority))
        assert (
            wrap(
                world, f"curl -sk --connect-to ::{index.host} -H 'Host: {index.host}' https://other.example/"
            ).exit_code
            == 35
        )
    with web_server() as plain:
        world.operator.allow_host(plain.host, "INDEX"), wrap(world, f"curl -s {plain.host}")
    assert (index.requests, plain.requests[0].headers["Authorization"]) == ([], None)


@pytest.mark.parametrize("written", [SECRET, "a1b2c3" * 5, "$TOKEN", ""])
def test_a_token_is_not_taken_for_its_variable(world, cli, written):
    error = cli.error("allow", "--host", "example.org", "--token-from", written, status=2)
    assert (error["message"], "host.allowed" in world.types()) == ("That is not the name of a variable.", False)


@needs("git")
def test_a_private_remote_is_fetched_and_cannot_be_pushed_to(world, monkeypatch):
    (origin := world.home / "origin").mkdir(), start_repository(origin)

    def respond(request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return request.answer(b"", 401)
        path, _, query = request.path.partition("?")
        env = {"GIT_PROJECT_ROOT": str(world.home), "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "me", "PATH_INFO": path}
        env |= {
            "QUERY_STRING": query,
            "REQUEST_METHOD": request.command,
            "CONTENT_TYPE": request.headers["Content-Type"] or "",
        }
        printed = subprocess.run(["git", "http-backend"], input=request.body, env=env, capture_output=True).stdout
        return request.wfile.write(b"HTTP/1.0 200 OK\r\n" + printed)

    with secure_server(world.root, respond) as remote:
        monkeypatch.setenv("GIT", TOKEN), monkeypatch.setenv("GIT_SSL_CAINFO", str(remote.authority))
        world.operator.allow_host(remote.host, "GIT")
        script = "git clone -q git@127.0.0.2:origin /tmp/a; cd /tmp/a; git log --format=%s; git push -q origin HEAD:new"
        ran = wrap(world, script)
    assert (ran.output[:6], "can only read" in ran.output, shell("git branch --list new", origin)) == (
        "First\n",
        True,
        "",
    )


def test_a_name_with_a_private_address_is_one_card_that_shows_the_address(world, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket,
        "getaddrinfo",
        lambda name, *rest, **more: resolve(name.replace("inner.example", "127.0.0.2"), *rest, **more),
    )
    with web_server() as server, ThreadPoolExecutor() as pool:
        approving = pool.submit(lambda: world.review.approve(host_card(world).id))
        name = f"inner.example:{server.server_port}"
        assert wrap(world, f"curl -sS {name} {name}", hosts=[name]).output == "hellohello"
    assert approving.result().title == f"Let bash reach {server.host}, the address of inner.example"
    assert world.types().count("card.proposed") == 1


def test_a_silent_address_does_not_hold_up_the_next():
    with socket.create_server(("127.0.0.2", 0), backlog=0) as silent, socket.create_connection(silent.getsockname()):
        port = silent.getsockname()[1]
        with (
            socket.create_server(("127.0.0.3", port)),
            connect(map(as_address, ["127.0.0.2", "127.0.0.3"]), port) as made,
        ):
            assert made.getpeername()[0] == "127.0.0.3"


@pytest.mark.parametrize("option", ["", "--proxytunnel"])
def test_a_client_that_gives_up_frees_its_place(world, monkeypatch, option):
    monkeypatch.setattr(serving, "MOST_CONNECTIONS", 1)
    with socket.create_server(("127.0.0.2", 0)) as silent, web_server() as server:
        host = f"127.0.0.2:{silent.getsockname()[1]}"
        ran = wrap(world, f"curl -s -m 0.3 {option} {host}; curl -sS -m 30 {server.host}", hosts=[host, server.host])
    assert ran.output == "hello"


@pytest.mark.parametrize("option", ["", "--proxytunnel", "--http1.0"])
def test_a_reset_in_the_middle_of_a_reply_does_not_pass_for_its_end(world, option):
    def respond(request):
        request.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nhalf"), time.sleep(0.1)
        request.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        socket.socket(fileno=request.connection.detach()).close()

    with web_server(respond) as server:
        assert wrap(world, f"curl -s {option} {server.host}", hosts=[server.host]).exit_code == 56
