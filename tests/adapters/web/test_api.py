import asyncio
import errno
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from sayso.adapters.web.app import build_app
from sayso.adapters.web.site import Site
from sayso.engine.api.operator import Operator
from support.patches import raising
from support.processes import until
from support.web import Server, error, ok, plan_of
from support.world import SECRET, tree


def test_an_agent_proposes_what_it_has_read_and_a_reviewer_edits_runs_and_undoes(world, server, cli):
    agent, other, reviewer = server.client("agent", "bot"), server.client("agent"), server.client("reviewer")
    first, second = world.file("caf\udce9"), world.file(f"b-{SECRET}")
    listed = ok(other.post("/reads/list-folder", json={"path": str(world.folder)}))["result"]["entries"]
    wanted = plan_of("trash", paths=[listed[1]["path"]])
    assert error(agent.post("/plans", json=wanted)) == (409, "ungrounded")
    ok(agent.post("/reads/list_folder", json={"path": str(world.folder)}))
    [card] = ok(agent.post("/plans", json=wanted))["cards"]
    shown = cli.card("show", card["id"])
    assert (card, card["proposed_by"], shown.pop("evidence")[0]["tool"]) == (shown, "agent:bot", "list_folder")
    assert error(reviewer.post(f"/plans/{card['plan']}/run")) == (409, "undecided")

    [new] = ok(reviewer.post(f"/cards/{card['id']}/edit", json={"args": {"paths": [str(second)]}}))["cards"]
    ok(reviewer.post(f"/cards/{new['id']}/approve"))
    assert ok(reviewer.post(f"/plans/{card['plan']}/run"))["cards"][1]["status"] == "done"
    assert (first.exists(), second.exists()) == (True, False)
    seen = agent.get("/cards")
    assert ([each["status"] for each in ok(seen)["cards"]], SECRET in seen.text) == (["superseded", "done"], False)
    assert ok(other.get("/cards"))["cards"] == []
    assert error(other.post("/plans", json=wanted | {"plan": card["plan"]})) == (404, "unknown_id")
    assert error(other.get(f"/plans/{card['plan']}")) == error(other.get(f"/cards/{new['id']}"))

    assert ok(reviewer.get("/trash"))["items"][0]["state"] == "in_trash"
    [undo] = ok(reviewer.post(f"/cards/{new['id']}/undo"))["cards"]
    ok(reviewer.post(f"/cards/{undo['id']}/approve")), ok(reviewer.post(f"/cards/{undo['id']}/run"))
    assert (second.exists(), world.audit()) == (True, [])
    (export := world.root / "export").write_bytes(reviewer.get("/audit/export").content)
    assert cli.json("audit", "verify", export)["head"] == ok(reviewer.post("/audit/verify"))["head"]


def test_retries_with_one_idempotency_key_make_one_card(world, server):
    client, body = server.client("reviewer"), plan_of("trash", paths=[world.file()])

    def post(key):
        return ok(client.post("/plans", json=body, headers={"Idempotency-Key": key}))["cards"][0]["id"]

    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(post, ["one"] * 12))
    assert (len(ids), world.types().count("card.proposed"), post("two") in ids) == (1, 1, False)
    body["cards"] += plan_of("trash", paths=[world.file("b")])["cards"]
    assert error(client.post("/plans", json=body, headers={"Idempotency-Key": "one"})) == (409, "key_reused")


def test_paging_misses_and_repeats_nothing(world, server):
    client, made = server.client("reviewer"), [world.propose("tally", line=str(n)) for n in range(7)]
    world.review.reject(made[3].id)

    def every(path, key, **query):
        page = ok(client.get(path, params={"limit": 3, **query}))
        return (every(path, key, **query | {"before": page["next_before"]}) if page["more"] else []) + page[key]

    assert [each["id"] for each in every("/cards", "cards")] == [card.id for card in made]
    assert [each["id"] for each in every("/plans", "plans")] == [card.plan for card in made]
    assert (len(every("/cards", "cards", status="open")), len(every("/activity", "activity", action="tally"))) == (6, 8)
    assert [each["outcome"] for each in every("/activity", "activity", plan=made[3].plan)] == ["proposed", "rejected"]
    page = ok(client.get("/events", params={"after": 2, "limit": 3}))
    assert ([each["position"] for each in page["events"]], page["more"], page["next_after"]) == ([3, 4, 5], True, 5)


def test_bad_input_is_explained_and_changes_nothing(world, server):
    client, card = server.client("reviewer"), world.propose("trash", paths=[world.file()])
    before = tree(world.folder)
    bodies = [
        "{",
        "[]",
        "null",
        '{"cards": []}',
        '{"a": 1, "a": 2}',
        "[" * 5_000,
        '{"note": 1e999}',
        '{"\\udc80": NaN}',
    ]
    bodies += [json.dumps(plan_of(name, path="\ud800\0")) for name in ("write_file", "nothing", "\udc80")]
    for path in ("/plans", f"/cards/{card.id}/edit", "/reads/read_file", "/folders", "/conversations"):
        for body in (*bodies, b"\xff\xfe{"):
            assert error(client.post(path, content=body, headers={"Content-Type": "application/json"}))[0] in (400, 413)
    assert error(client.post(f"/cards/{card.id}/approve", data={"note": "form"})) == (400, "malformed")
    for path in (
        "/events?after=-1",
        "/events/stream?after=999",
        "/cards?status=x",
        "/activity?since=x",
        "/cards?limit=0",
    ):
        assert error(client.get(path))[0] == 400
    assert error(client.get("/cards/%00%ff"))[0] == error(client.delete("/cards"))[0] == 404
    assert (tree(world.folder), world.card(card).status) == (before, "pending")


@pytest.mark.slow
def test_the_scheduler_records_expiries(world):
    world.configure("token_ttl_seconds = 0.2")
    with Server(world):
        card = world.propose("tally")
        until(lambda: "card.expired" in world.types(card))


def test_a_full_disk_is_called_so(world, monkeypatch):
    site = Site(world.settings, world.operator, options=None)
    headers = {"Authorization": f"Bearer {site.credentials.create('me', 'reviewer')}"}
    monkeypatch.setattr(Operator, "read", raising(OSError(errno.ENOSPC, "No space left on device")))

    async def read():
        transport = httpx2.ASGITransport(build_app(site, ["localhost"]))
        async with httpx2.AsyncClient(transport=transport, headers=headers) as client:
            return await client.post("http://localhost/api/v1/reads/list_folder", json={"path": "."})

    assert error(asyncio.run(read())) == (500, "disk_full")
