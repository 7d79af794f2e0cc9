"""Hosts and ports, as real programs in a workspace meet them."""

import base64
import hashlib
import io
import json
import socket
import sys
import tarfile
import zipfile

import httpx2
import pytest

from sayso.engine.decide import host_gate
from support.sandbox import confines, needs
from support.workspaces import Wrapper, host_card, web_server, wrap
from support.world import refused

pytestmark = [confines, needs("curl"), pytest.mark.slow]


def host_cards(world):
    cards = (world.operator.card(each.stream) for each in world.records() if each.type == "card.proposed")
    return [card for card in cards if card.action == "allow_host"]


def test_a_rejected_host_is_refused_at_once_from_then_on_until_it_is_allowed_for_good(world):
    with web_server() as server:
        with Wrapper(f"curl -sS {server.host}; curl -sS {server.host}") as wrapper:
            world.review.reject(host_card(world).id, "Use the mirror")
            assert wrapper.finish()["output"].count("was rejected (Use the mirror)") == 2
        assert "was rejected" in wrap(world, f"curl -sS {server.host}").output
        assert (len(host_cards(world)), server.requests, world.types().count("workspace.blocked")) == (1, [], 2)
        world.operator.allow_host(server.host)
        assert wrap(world, f"curl -sS {server.host}").output == "hello"
        world.operator.disallow_host(server.host)
        assert "was rejected" in wrap(world, f"curl -sS {server.host}").output


def test_an_undecided_host_is_refused_when_its_card_expires_and_leaves_no_card_behind(world):
    world.configure("token_ttl_seconds = 0.3")
    with web_server() as server:
        ran = wrap(world, f"curl -sS {server.host}; curl -sS {server.host}")
    first, second = host_cards(world)
    assert (ran.output.count("Nobody has allowed"), second.supersedes) == (2, first.id)
    assert (world.operator.queue(), server.requests) == ([], [])


def test_a_program_cannot_flood_the_queue(world, monkeypatch):
    monkeypatch.setattr(host_gate, "MOST_HOSTS_ASKED", 2)
    world.configure("token_ttl_seconds = 0.1")
    ran = wrap(world, "for each in a b c d; do curl -sS $each.invalid; done")
    assert (len(host_cards(world)), ran.output.count("2 hosts already")) == (2, 2)


def test_a_profiles_unwanted_host_makes_no_card(world):
    (world.root / "state/agents").mkdir(), (world.root / "state/agents/bash.toml").write_text('refuse = "a.invalid"')
    assert ("without asking" in wrap(world, "curl -sS a.invalid").output, host_cards(world)) == (True, [])


def test_a_port_of_this_machine_is_reached_unless_it_is_saysos_own(world, server):
    with web_server(address="127.0.0.1") as database:
        for option in ({"ports": [database.server_port]}, {"hosts": [f"localhost:{database.server_port}"]}):
            assert wrap(world, f"curl -sS localhost:{database.server_port}", **option).output == "hello"
    with refused("denied"):
        wrap(world, "true", ports=[int(server.url.rpartition(":")[2])])


def test_a_published_port_shows_the_programs_server(world):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with refused("bad_argument"):
            wrap(world, "true", published=[port])
    script = f"echo draft > page; python3 -m http.server -b 127.0.0.1 {port} >/dev/null 2>&1 & "
    script += f"until curl -s 127.0.0.1:{port} >/dev/null; do sleep 0.05; done; echo ready; read line"
    with Wrapper(script, "--publish", port) as wrapper, httpx2.Client(trust_env=False) as browser:
        wrapper.wait_for("ready")
        assert browser.get(f"http://127.0.0.1:{port}/page").text == "draft\n"
        assert wrapper.finish("\n")["exit_code"] == 0


def index(request):
    """A package index for both pip and npm, which has one package."""
    wheel, tarball, host = io.BytesIO(), io.BytesIO(), request.headers["Host"]
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        for name, text in {
            "METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1",
            "WHEEL": "Wheel-Version: 1.0",
            "RECORD": "",
        }.items():
            archive.writestr(f"tiny-1.dist-info/{name}", text)
    package = {"name": "tiny", "version": "1.0.0"}
    with tarfile.open(fileobj=tarball, mode="w") as archive:
        (entry := tarfile.TarInfo("package/package.json")).size = len(data := json.dumps(package).encode())
        archive.addfile(entry, io.BytesIO(data))
    integrity = f"sha512-{base64.b64encode(hashlib.sha512(tarball.getvalue()).digest()).decode()}"
    release = package | {"dist": {"tarball": f"http://{host}/tiny.tgz", "integrity": integrity}}
    files = {
        "/simple/tiny/": b'<a href="/tiny-1-py3-none-any.whl">tiny</a>',
        "/tiny-1-py3-none-any.whl": wheel.getvalue(),
        "/tiny": json.dumps(
            {"name": "tiny", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": release}}
        ).encode(),
        "/tiny.tgz": tarball.getvalue(),
    }
    request.answer(files.get(request.path, b""), 200 if request.path in files else 404, Content_Type="text/html")


@needs("npm")
@pytest.mark.parametrize(
    ("command", "installed"),
    [
        (f"{sys.executable} -m pip install --target lib -i http://$host/simple tiny", "lib/tiny.py"),
        ("npm install --no-audit --registry http://$host tiny", "node_modules/tiny/package.json"),
    ],
    ids=["pip", "npm"],
)
def test_a_package_is_installed_once_its_host_is_approved(world, monkeypatch, command, installed):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin", prepend=":")
    with web_server(index) as server, Wrapper(f"host={server.host}; {command}") as wrapper:
        world.review.approve(host_card(world).id)
        ran = wrapper.finish()
    assert ran["exit_code"] == 0, ran["output"]
    world.apply(world.operator.card(ran["cards"][0]["id"]))
    assert ((world.folder / installed).exists(), len(host_cards(world))) == (True, 1)
