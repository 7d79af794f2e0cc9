"""A task as one card, from the agent's side and from each of the person's front ends."""

import pytest

from sayso import Sayso
from support.mcp import connected
from support.sandbox import rehearses
from support.web import error, ok
from support.world import tree


@pytest.mark.slow
def test_a_wait_is_told_of_a_conflict_and_follows_the_combined_card(world, cli):
    path = world.file("a", "1\n")
    with connected("mcp") as call:
        call("list_folder", path=world.folder)
        first = call.card("edit_file", path=path, old="1", new="2")
        call.card("write_file", path=world.folder / "b", content="b")
        path.write_text("mine\n")
        assert cli.error("combine", first["plan"], status=3)["code"] == "conflict"
        assert str(path) in call("wait_for_card", card=first["id"], seconds=100)["note"]
        [card] = cli.json("combine", first["plan"], "--exclude", "a")["cards"]
        cli.json("approve", card["id"]), cli.json("run", card["id"])
        seen = call.card("wait_for_card", card=first["id"])
    assert (seen["id"], seen["status"], seen["warnings"]) == (card["id"], "done", [f"Left out: {path}"])


@pytest.mark.slow
@rehearses
def test_an_agent_and_its_cards_are_locked_to_a_folder(world, cli):
    inside, outside = world.file("one/a").parent, world.file("two/a").parent
    with connected("mcp", "--folder", inside) as call:
        assert call("list_folder", path=outside)["error"]["code"] == "not_allowed"
        call("list_folder", path=inside)
        card = call.card("command", command="touch b ../two/b", cwd=inside)
        real = call.card("command", command="touch c ../two/c; true", cwd=inside, rehearse=False)
    for each in world.operator.refresh(card["id"]):
        world.apply(each)
    assert ({*tree(inside)}, {*tree(outside)}, world.operator.card(real["id"]).status) == (
        {*"abc"},
        {"a"},
        "superseded",
    )
    assert cli.error("agent", "--goal", "x", "--folder", "..", status=3)["code"] == "not_allowed"


def two_writes(world):
    plan = world.propose("write_file", path="a", content="a").plan
    return world.propose("write_file", path="b", content="b", plan=plan).plan


def test_over_http(world, server):
    plan, reviewer = two_writes(world), server.client("reviewer")
    assert error(server.client("agent").post(f"/plans/{plan}/combine")) == (403, "forbidden")
    assert len(ok(reviewer.get(f"/plans/{plan}/diff"))["changes"]) == 2
    [card] = ok(reviewer.post(f"/plans/{plan}/combine"))["cards"]
    world.apply(world.operator.card(card["id"]))
    [one] = ok(reviewer.post(f"/cards/{card['id']}/undo", json={"paths": [str(world.folder / "a")]}))["cards"]
    [whole] = ok(reviewer.post(f"/plans/{plan}/undo"))["cards"]
    assert (len(one["changes"]), len(whole["changes"])) == (1, 2)


def test_in_python_even_with_an_action_of_the_same_name(world):
    with Sayso.open() as sayso:

        @sayso.action(preview=lambda: "Mix")
        def combine(): ...

        plan = two_writes(world)
        card = sayso.refresh(sayso.combine(plan, exclude=["b"]).id)
        sayso.run(sayso.approve(card.id).id)
        assert [change["path"] for change in sayso.diff(plan)["changes"]] == [str(world.folder / "a")]
        [undo] = sayso.undo_plan(plan)
        sayso.run(sayso.approve(undo.id).id)
        assert (tree(world.folder), sayso.propose("combine").impact) == ({}, "Mix")
