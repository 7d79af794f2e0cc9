import re
import ssl
import subprocess
from pathlib import Path

import pytest

from sayso.adapters.web.api import auditing, deciding, feed, proofs, proposing, schedules, workspaces
from sayso.adapters.web.pages import routes, signing_in
from support.sandbox import needs
from support.web import Server, error, ok, plan_of
from support.world import SECRET

AGENT = {"GET /tools", "POST /reads/{tool}", "POST /plans", "GET /cards", "GET /cards/{card}", "GET /plans/{plan}"}
SERVICE = {"POST /cards/{card}/run", "POST /plans/{plan}/run", "POST /cards/{card}/refresh"}
AUDITOR = {"GET /events", "GET /events/stream", "GET /activity", "POST /audit/verify", "GET /audit/export"}
AUDITOR_PAGES = {"GET /", "GET /activity", "GET /activity/export", "GET /live", "POST /sign-in", "POST /sign-out"}
AUDITOR |= {"GET /metrics", "GET /cards/{card}/receipt", "POST /audit/verify-receipt"}
AUDITOR |= {"GET /audit/state", "GET /events/schema", "GET /cursors"}
AUDITOR |= {f"POST /cursors/{{name}}/{verb}" for verb in ("ack", "move", "remove")}
AUDITOR |= {"GET /cards", "GET /plans", "GET /policy", "GET /trash", "GET /plans/{plan}", "GET /plans/{plan}/diff"}
AUDITOR |= {f"GET /cards/{{card}}{part}" for part in ("", "/diff", "/commits")}
AUDITOR_PAGES |= {
    "GET /metrics",
    "GET /plans/{plan}",
    *(f"GET /cards/{{card}}{part}" for part in ("", "/diff", "/file", "/receipt", "/commits", "/round", "/evidence")),
}


def status_of(client, route, prefix, **options):
    method, path = route.split()
    url = str(client.base_url.copy_with(path=prefix + re.sub(r"\{\w+\}", "zz", path)))
    with client.stream(method, url, **options) as response:
        assert "frame-ancestors 'none'" in response.headers["content-security-policy"]
        return response.status_code


def routes_of(*modules):
    return {f"{verb} {each.path}" for module in modules for each in module.router.routes for verb in each.methods}


def test_every_route_with_no_token_and_with_each_role(server):
    clients = {role: server.client(role) for role in (None, "agent", "service", "auditor", "reviewer")}
    described = ok(clients["agent"].get("/openapi.json"))["paths"]
    api = {f"{verb.upper()} {path.removeprefix('/api/v1')}" for path, verbs in described.items() for verb in verbs}
    api -= {"GET /health"}
    pages = routes_of(routes.activity, routes.cards, routes.chat, routes.live, routes.system, signing_in) - {
        "GET /sign-in",
        "GET /sign-in/provider",
        "GET /sign-in/return",
    }
    assert api == routes_of(auditing, deciding, feed, proofs, proposing, schedules, workspaces) | {"GET /openapi.json"}
    permitted = {
        None: (set(), set()),
        "agent": (AGENT | {"GET /openapi.json"}, set()),
        "service": (AGENT | SERVICE | {"GET /openapi.json"}, set()),
        "auditor": (AUDITOR | {"GET /openapi.json", "GET /deliveries", "POST /audit/replay"}, AUDITOR_PAGES),
        "reviewer": (api, pages),
    }
    for role, client in clients.items():
        for every, prefix, expected in zip((api, pages), ("/api/v1", ""), permitted[role], strict=True):
            statuses = {route: status_of(client, route, prefix) for route in every}
            assert {route for route in every if statuses[route] != (403 if role else 401)} == expected
            assert all(statuses[route] in (200, 303, 400, 404) for route in expected), statuses
    others = ("GET /sign-in", "GET /docs", "GET /nowhere", "OPTIONS /api/v1/cards", "HEAD /", "GET /health/..%2f")
    assert {status_of(clients[None], route, "") for route in others} == {401}
    assert ok(clients[None].get("/health")) == {"ok": True}


def test_tokens_are_hashed_named_in_the_log_and_revocable(world, server, cli):
    token = cli.json("token", "create", "phone", "--role", "reviewer")["token"]
    cli.error("token", "create", "PHONE", "--role", "agent", status=2)
    client = server.client()
    client.headers["Authorization"] = f"Bearer {token}"
    card = world.propose("trash", paths=[world.file()])
    assert ok(client.post(f"/cards/{card.id}/approve", json={"note": token}))["cards"][0]["status"] == "approved"
    assert world.records()[-1].actor == "reviewer:phone"
    assert not any(token.encode() in path.read_bytes() for path in (world.root / "state").glob("*.*"))
    backup = world.backup()
    with client.stream("GET", "/events/stream") as stream:
        cli("token", "revoke", "phone")
        assert "token.revoked" not in stream.read().decode()
    assert error(client.get("/cards")) == (401, "unauthorized")
    server.close(), world.restore(backup), cli("audit", "accept")
    assert cli.json("token", "list")["tokens"] == []


def test_other_sites_and_other_ports_cannot_act(world, server):
    reviewer, card = server.client("reviewer"), world.propose("trash", paths=[world.file()])
    approve = f"/cards/{card.id}/approve"
    for headers in ({"Host": "rebound.example"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "["}):
        assert error(reviewer.post(approve, headers=headers)) == (403, "forbidden")
    assert world.card(card).status == "pending"


def test_loading_pages_with_no_token_shows_nothing_and_locks_nobody_out(world, server):
    world.propose("trash", paths=[world.file("private.txt")])
    client = server.client()
    answers = [client.get(server.url) for _ in range(130)]
    assert {(each.status_code, "private.txt" in each.text) for each in answers} == {(401, False)}
    assert client.get(server.link).status_code == 200


def test_a_link_works_once_and_not_after_an_hour(world, server):
    first = server.client().get(server.link)
    assert (first.status_code, server.client().get(server.link).status_code) == (200, 401)
    code = server.credentials.new_link().partition("=")[2]
    world.clock.wait(3_601)
    assert server.credentials.redeem(code) is None
    world.clock.wait(30 * 86_400)
    assert server.credentials.listed() == []


@pytest.mark.slow
def test_size_and_rate_are_limited(world):
    world.configure("requests_per_minute = 3")
    with Server(world) as server:
        client, large = server.client("reviewer"), plan_of("write_file", path="a", content="x" * 5_000_000)
        assert error(client.post("/plans", json=large)) == (413, "too_large")
        assert [client.get("/cards").status_code for _ in range(3)] == [200, 200, 429]
        stranger = server.client()
        assert [stranger.get("/cards").status_code for _ in range(121)][-2:] == [401, 429]
        ok(server.client("reviewer").get("/cards"))


@pytest.mark.parametrize(
    ("options", "code", "status"),
    [
        (["--host", "192.0.2.1"], "needs_tls", 3),
        (["--host", "192.0.2.1", "--tls-cert", "absent.pem"], "bad_argument", 2),
    ],
)
def test_serving_beyond_loopback_needs_tls(cli, options, code, status):
    assert code in cli("serve", *options, status=status).err


@needs("openssl")
def test_tls(world):
    certificate, key = world.root / "cert", world.root / "key"
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1".split()  # noqa: SIM905
    subprocess.run([*make, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    with Server(world, "--tls-cert", certificate, "--tls-key", key) as server:
        response = server.client(verify=ssl.create_default_context(cafile=certificate)).get(server.link)
        assert (server.link[:6], response.status_code) == ("https:", 200)


def test_a_token_can_expire_and_be_limited_to_some_tools(world, cli, server):
    create = "token", "create", "support", "--role", "agent"
    assert cli.error(*create, "--tool", "list_foldr", status=2)["hint"].startswith("Did you mean list_folder")
    token = cli.json(*create, "--tool", "list-folder", "--expires", "2h")["token"]
    (agent := server.client()).headers["Authorization"] = f"Bearer {token}"
    assert [tool["name"] for tool in ok(agent.get("/tools"))["tools"]] == ["list_folder"]
    ok(agent.post("/reads/list_folder", json={"path": str(world.folder)}))
    assert error(agent.post("/reads/list_processes")) == (404, "unknown_read")
    assert error(agent.post("/plans", json=plan_of("command", command="true"))) == (400, "unknown_action")
    world.clock.wait(7_200)
    assert server.credentials.by_token(token) is None


def test_the_health_check_fails_once_the_log_has_lost_its_end(world, server):
    assert ok(server.client().get("/health")) == {"ok": True}
    Path(world.settings.head_file).unlink()
    assert error(server.client().get("/health")) == (503, "unhealthy")


def test_an_auditor_reads_cards_over_http_without_their_secrets(world, server):
    card, auditor = world.propose("write_file", path="a", content=f"key {SECRET}\n"), server.client("auditor")
    for route in ("/cards", f"/cards/{card.id}", f"/cards/{card.id}/diff", f"/plans/{card.plan}/diff"):
        assert ("key " in (text := str(ok(auditor.get(route)))), SECRET in text) == (True, False)
