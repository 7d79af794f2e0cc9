"""The CLI, HTTP, Python and MCP give the same answers, and each words an error's next step in its own way."""

import pytest

from sayso import BadInput, Refusal, Sayso
from support.mcp import connected
from support.web import ok, plan_of
from support.world import refused


@pytest.fixture
def sayso(world):
    with Sayso.open() as opened:
        yield opened


def test_they_give_the_same_json(world, server, cli, sayso):
    card = world.do("write_file", path=world.file(text="old\n"), content="new\n")
    world.do("trash", paths=[world.file("junk")]), sayso.add_rule(risk="spend", reviewers=2)
    http = server.client("reviewer")
    for command, route, answer in (
        (["diff", card.id], f"GET /cards/{card.id}/diff", sayso.diff(card.id)),
        (["plans"], "GET /plans", sayso.plans()),
        (["trash"], "GET /trash", sayso.trash()),
        (["policy"], "GET /policy", sayso.policy()),
        (["activity", "--limit", 2], "GET /activity?limit=2", sayso.activity(limit=2)),
        (["audit", "verify"], "POST /audit/verify", sayso.verify()),
        (["audit", "replay"], "POST /audit/replay", sayso.replay()),
        (["audit", "replay", "--to", 3], "POST /audit/replay?to=3", sayso.replay(to=3)),
    ):
        assert cli.json(*command) == ok(http.request(*route.split())) == answer, command
    assert cli.json("show", card.id) == ok(http.get(f"/cards/{card.id}"))
    assert sayso.diff(card.id)["changes"][0]["diff"].endswith("-old\n+new")


def test_each_words_the_next_step_in_its_own_way(world, server, cli, sayso):
    card = world.propose("trash", paths=[world.file()])
    assert cli("run", card.id, status=3).err.endswith(f"To decide: sayso review {card.plan}\n")

    http = server.client("reviewer")
    step = http.post(f"/cards/{card.id}/run").json()["next_step"]
    assert step == {
        "advice": "To decide",
        "operation": "review",
        "arguments": [card.plan],
        "words": "To decide,",
        "link": "review the plan",
        "page": f"/plans/{card.plan}",
    }
    assert f'<a href="/cards/{card.id}">' in http.get(f"{server.url}/cards/{card.id}/diff").text
    assert http.post("/plans", json=plan_of("trash", paths=["/elsewhere"])).json()["next_step"]["page"] == "/system"

    with refused("bad_argument") as caught:
        sayso.diff(card.id)
    assert caught.value.__notes__ == [f"In Python: Sayso.cards('{card.id}')"]

    for options in ([], ["--url", server.url]):
        with connected("mcp", *options, env={"SAYSO_TOKEN": server.client("agent").token}) as mcp:
            hints = [mcp("list_folder", path="/")["error"]["hint"], mcp("process_details", pid=2**30)["error"]["hint"]]
        assert hints == [
            "To let Sayso work there: ask the person to run `sayso allow /`",
            "To see what is running: call list_processes",
        ]


def test_python_exports_and_audits_an_export(world, cli, sayso, scratch):
    world.do("trash", paths=[world.file()])
    made = sayso.export(path := scratch / "log.jsonl")
    assert (made["format"], path.read_text()) == ("jsonl", cli("audit", "export").out)
    assert sayso.verify(path)["head"] == made["head"] == sayso.verify()["head"]
    assert [card["status"] for card in sayso.replay(path, to=3)["cards"]] == ["approved"]
    assert sayso.export(scratch / "log.csv")["format"] == "csv"
    path.write_text(path.read_text().replace("card.approved", "card.rejected"))
    with refused("log_tampered"):
        sayso.verify(path)
    world.tamper("UPDATE cards SET status = 'pending'")
    with refused("projections_differ"):
        sayso.replay()


def test_python_sets_rules_and_refreshes_a_plan(world, sayso):
    assert sayso.add_rule(action="trash", not_own=True)["rules"] == [
        {"subject": "action:trash", "reviewers": 1, "not_own": True}
    ]
    kept = sayso.propose("trash", paths=[path := world.file()])
    with refused("own_proposal"):
        sayso.approve(kept.id)
    assert sayso.drop_rule(action="trash")["rules"] == []

    sayso.approve((card := sayso.refresh(kept.id)).id), path.write_text("changed")
    with pytest.raises(Refusal):
        sayso.run(card.plan)
    assert [each.status for each in sayso.refresh_plan(card.plan)] == ["pending"]
    assert [each.status for each in sayso.cards(card.plan)] == ["superseded", "superseded", "pending"]


def test_python_refuses_what_the_cli_would(sayso, scratch):
    for call in (
        lambda: sayso.add_rule(all_cards=True, reviewers=0),
        lambda: sayso.add_rule(all_cards=True, reviewers="2"),
        lambda: sayso.add_rule(reviewers=2),
        lambda: sayso.plans(limit=0),
        lambda: sayso.replay(to=-1),
        lambda: sayso.export(scratch / "log", format="xml"),
        lambda: sayso.export(scratch / "log.csv", attachments=True),
        lambda: sayso.disallow(scratch),
    ):
        with pytest.raises(BadInput):
            call()
    assert list(scratch.glob("log*")) == []
