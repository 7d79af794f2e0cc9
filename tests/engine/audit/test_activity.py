"""An auditor's questions, other than about a path."""

import random

import pytest

from sayso.engine.core.arguments import Request
from sayso.engine.core.token import SECOND
from sayso.engine.core.wording import timestamp
from sayso.engine.views.history import ActivityFilter, ClockTime
from support.sandbox import rehearses
from support.web import ok
from support.workspaces import wrap


def entries(world, **wanted):
    return world.operator.activity(ActivityFilter(1_000, **wanted)).activity


def agents_card(world, name="a"):
    session, path = world.operator.session("agent:tidy"), world.file(name)
    session.read("list_folder", {"path": "."})
    [card] = session.propose([Request("trash", {"paths": [str(path)]})])
    session.read("list_folder", {"path": str(world.folder), "sort": "size"})
    return card


def test_what_came_of_an_agents_card_is_followed_through_an_edit_and_a_refresh(world):
    first = agents_card(world)
    world.do("trash", paths=[world.file("not the agent's")])
    edited = world.review.edit(first.id, {"paths": [str(world.file("b"))]})
    last = world.review.refresh(edited.id)
    world.operator.acting_as("reviewer:ann").approve(last.id)
    world.operator.acting_as("reviewer:bo").run(last.id)
    for name in ("agent", "tidy", "agent:tidy"):
        assert {entry.card for entry in entries(world, proposed_by=name)} == {first.id, edited.id, last.id}
    [outcome] = entries(world, proposed_by="tidy", outcome="done")
    assert (outcome.proposed_by, outcome.approved_by, outcome.run_by) == (
        last.proposed_by,
        ("reviewer:ann",),
        "reviewer:bo",
    )


def test_an_outcome_names_the_agent_whose_card_was_edited(world, cli):
    world.apply(world.review.edit(agents_card(world).id, {"paths": [str(world.file("b"))]}))
    assert "from a card by agent:tidy" in cli("activity", "--outcome", "done").out
    assert "agent:tidy" in cli("audit", "export", "--format", "csv").out.splitlines()[-1]


def test_a_card_leads_to_its_conversation_and_to_the_reads_before_it(world, cli):
    card = world.review.refresh(agents_card(world).id)
    world.read("list_folder", path=".")
    [read] = cli.json("activity", "--reads-for", card.id)["activity"]
    assert (read["actor"], read["action"], "sort" in read["target"]) == ("agent:tidy", "list_folder", False)
    assert world.records()[read["position"] - 1].stream == cli.json("show", card.id)["cards"][0]["conversation"]
    assert f"--reads-for {card.id}" in cli("show", card.id).out
    assert cli.error("activity", "--reads-for", card.id, "--path", ".", status=2)["code"] == "bad_usage"
    own = world.propose("tally")
    assert "not proposed in an agent's conversation" in cli.json("activity", "--reads-for", own.id)["warnings"][0]


@pytest.mark.parametrize("seed", range(2))
def test_every_filter_gives_what_a_scan_would_though_the_clock_is_set_back(both, seed):
    world, chance = both, random.Random(seed)
    for number in range(14):
        world.clock.wait(chance.choice([1, 30])), world.clock.set_back(chance.choice([0, 0, 0, 70]))
        person = world.operator.acting_as(chance.choice(["user:a", "agent:a", "agent:ab"]))
        [card] = person.propose([Request("tally", {"line": str(number)})])
        chance.choice([person.reject, world.operator.approve])(card.id)
    everything = entries(world)
    for _ in range(60):
        since, until = (chance.choice([None, chance.choice(everything).time]) for _ in range(2))
        actor, outcome = chance.choice([None, "user:a", "agent:a"]), chance.choice([None, "proposed", "rejected"])
        before = chance.choice([None, chance.choice(everything).position])
        expected = [
            each
            for each in everything
            if (since or 0) <= each.time < (until or 2**62) and each.position < (before or 2**62)
            if actor in (None, each.actor.partition("@")[0]) and outcome in (None, each.outcome)
        ]
        wanted = ActivityFilter(5, actor=actor, outcome=outcome, since=since, until=until, before=before)
        page = world.operator.activity(wanted)
        assert (page.activity, page.more) == (expected[-5:], len(expected) > 5)
    assert world.audit() == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--actor", "%"], ["Nobody called '%' has done", "agent:tidy"]),
        (["--proposed-by", "user"], ["has proposed", "agent:tidy"]),
        (["--since", "1h", "--until", "2h"], ["Nothing can match"]),
    ],
)
def test_a_filter_that_cannot_match_gets_a_warning(world, cli, arguments, words):
    agents_card(world)
    [warning] = cli.json("activity", *arguments)["warnings"]
    assert all(word in warning for word in words)
    assert warning in cli("activity", *arguments).err
    assert "warnings" not in cli.json("activity", "--action", "kill", "--actor", "tidy")


@rehearses
def test_asking_for_a_wrapped_program_as_an_actor_points_to_its_cards(world, cli):
    wrap(world, "touch new")
    assert "proposed-by filter" in cli("activity", "--actor", "agent").err
    assert cli.json("activity", "--proposed-by", "agent")["activity"]


def test_the_state_at_a_time_agrees_with_a_replay_to_it(world, cli):
    times = [world.clock().wall]
    done, left = world.propose("tally"), world.propose("tally", line="other")
    for step in (lambda: world.apply(done), lambda: world.clock.wait(300), lambda: world.operator.disallow(".")):
        times.append(world.clock().wall), world.clock.wait(1), step()
    times.append(world.clock().wall)
    states = [cli.json("audit", "state", timestamp(time)) for time in times]
    statuses = [[card["status"] for card in state["cards"]] for state in states]
    assert statuses == [[], ["pending"] * 2, ["done", "pending"], ["done", "expired"], ["done", "expired"]]
    assert [len(state["allowed"]) for state in states] == [1, 1, 1, 1, 0]
    for time, state, expected in zip(times, states, statuses, strict=True):
        replayed = cli.json("audit", "replay", "--to", timestamp(time))
        assert (replayed["position"], [card["status"] for card in replayed["cards"]]) == (state["position"], expected)
    page = cli.json("audit", "state", "3", "--limit", "1")
    assert [card["id"] for card in page["cards"]] == [left.id]
    assert cli.json("audit", "state", "3", "--before", page["next_before"])["cards"][0]["id"] == done.id
    assert cli.error("audit", "state", "999", status=2)["code"] == "unknown_position"


def test_a_time_that_the_clock_passed_twice_names_the_other_position(world):
    moment = ClockTime(world.clock().wall + 30 * SECOND)
    world.clock.wait(60), world.propose("tally"), world.clock.set_back(60), world.operator.disallow(".")
    state, replayed = world.operator.state_at(moment, 10), world.operator.replay(moment)
    assert (state.position, replayed.position) == (1, 1)
    assert state.warnings == (replayed.caveat,)
    assert f"position {world.records()[-1].position}" in replayed.caveat


def test_an_auditor_asks_over_http(world, server):
    card, auditor = world.apply(agents_card(world)), server.client("auditor")
    asked = {"path": str(world.folder), "proposed_by": "agent", "outcome": "done"}
    assert [entry["card"] for entry in ok(auditor.get("/activity", params=asked))["activity"]] == [card.id]
    assert "list folder" in auditor.get(f"{server.url}/cards/{card.id}").text.partition("Reads that led to it")[2]
    assert "trash" in auditor.get("/activity?action=tarsh").json()["error"]["hint"]
    assert ok(auditor.get("/audit/state?at=0s"))["cards"][0]["status"] == "done"
    assert ok(auditor.post("/audit/replay?to=1h"))["position"] == 0
    report = auditor.get("/audit/export", params={"plan": card.plan, "format": "csv"})
    assert "sayso-partial.csv" in report.headers["content-disposition"]


def test_an_outcome_finds_all_that_came_to_it(world, cli):
    def found(*filters):
        return [entry["card"] for entry in cli.json("activity", *filters)["activity"]]

    done, failed = (world.crashed(world.propose("tally", line=line)) for line in "ab")
    world.operator.resolve(done.id, "done", "Seen"), world.operator.resolve(failed.id, "failed", "Not seen")
    assert (found("--outcome", "done"), found("--outcome", "failed", "--plan", failed.plan)) == ([done.id], [failed.id])
    assert found("--outcome", "done", "--card", failed.id) == []
    world.operator.add_rule("tally", None, False, 2, False)
    world.operator.acting_as("reviewer:alice").approve((card := world.propose("tally")).id)
    assert found("--actor", "alice", "--outcome", "approved") == [card.id]


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [
        (["activity", "--action", "trsh"], "trash"),
        (["policy", "require", "--action", "trsh", "--reviewers", "2"], "trash"),
        (["policy", "require", "--risk", "delte", "--reviewers", "2"], "delete"),
    ],
)
def test_a_misspelt_name_is_refused_with_the_nearest(world, cli, arguments, nearest):
    assert f"Did you mean {nearest}?" in cli(*arguments, status=2).err


def test_a_misspelt_variable_is_refused_and_those_of_kubernetes_are_not(world, cli, monkeypatch):
    for name in ("SAYSO_SERVICE_HOST", "SAYSO_PORT", "SAYSO_PORT_7297_TCP_ADDR"):
        monkeypatch.setenv(name, "10.0.0.1")
    cli("queue")
    monkeypatch.setenv("SAYSO_DENY_NAME", "x")
    assert "Did you mean SAYSO_DENY_NAMES?" in cli("queue", status=2).err
