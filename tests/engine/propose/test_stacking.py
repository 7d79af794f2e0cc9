import json

import pytest

from sayso.engine.core.token import Token
from support.sandbox import look, rehearses
from support.world import refused, tree

pytestmark = rehearses


@pytest.fixture
def stack(world):
    """A write, an edit of it, a command that uses both, and a write that needs none of them."""
    write = world.propose("write_file", path="src/a.txt", content="one two\n")
    edit = world.propose("edit_file", plan=write.plan, path="src/a.txt", old="one", new="1")
    build = world.propose("command", plan=write.plan, command="cat a.txt a.txt > ../out", cwd="src")
    return write, edit, build, world.propose("write_file", plan=write.plan, path="other", content="")


def test_later_cards_and_reads_see_earlier_ones(world, stack):
    write, edit, build, other = stack
    assert [card.builds_on for card in stack] == [(), (write.id,), (edit.id,), ()]
    assert look(world, "cat out", plan=write.plan)["output"] == "1 two\n1 two\n"
    assert world.read("read_file", plan=write.plan, path="src/a.txt")["text"] == "1 two\n"
    listing = world.read("list_folder", plan=write.plan, path=".")
    assert [entry["name"] for entry in listing["entries"]] == ["other", "out", "src"]
    assert listing["includes_unapplied"] == [write.id, edit.id, build.id, other.id]
    assert len(world.read("search_files", plan=write.plan, path=".", pattern="1 two")["matches"]) == 3
    assert tree(world.folder) == {}
    for card in stack:
        world.review.approve(card.id)
    assert world.run(write.plan).error is None
    assert (world.folder / "out").read_text() == "1 two\n1 two\n"


def test_a_planned_removal_is_seen_too(world):
    world.file("old/a.txt")
    card = world.propose("command", command="rm -r old; mkdir old; touch old/b")
    assert look(world, "ls old", plan=card.plan)["output"] == "b\n"
    with refused("file_not_found"):
        world.read("read_file", plan=card.plan, path="old/a.txt")


def test_a_card_waits_for_those_it_builds_on_and_expects_their_results(world, stack):
    write, edit, build, _ = stack
    assert world.run(world.review.approve(build.id)).error.code == "base_not_run"
    assert world.card(build).status == "approved"
    world.apply(write), world.apply(edit)
    world.file("src/a.txt", "something else")
    assert world.run(build).error.code == "file_changed"


def test_editing_prepares_the_dependants_again(world, stack):
    write, edit, build, other = stack
    world.review.approve(build.id)
    world.review.edit(write.id, {"content": "one three\n"})
    cards = world.operator.queue()
    assert [card.supersedes for card in cards] == [write.id, edit.id, build.id, None]
    assert (cards[3].id, {card.status for card in cards}) == (other.id, {"pending"})
    for card in cards:
        world.apply(card)
    assert ((world.folder / "out").read_text(), world.audit()) == ("1 three\n1 three\n", [])


def test_a_dependant_that_no_longer_fits_is_dropped_with_the_reason(world, stack):
    write, edit, build, _ = stack
    new = world.review.edit(write.id, {"content": "nil\n"})
    assert (world.card(edit).status, world.card(edit).superseded_by) == ("superseded", None)
    assert "That text is not in" in world.card(edit).dropped
    assert world.operator.card(world.card(build).superseded_by).builds_on == (new.id,)


def test_rejecting_supersedes_the_dependants(world, stack, cli):
    _, edit, build, _ = stack
    cards = cli.json("reject", edit.id)["cards"]
    assert [(card["id"], card["status"]) for card in cards] == [(edit.id, "rejected"), (build.id, "superseded")]
    with refused("superseded"):
        world.review.approve(build.id)


def test_an_expired_plan_is_refreshed_once_in_order(world, stack):
    world.clock.wait(301)
    refreshed = world.operator.refresh_plan(stack[0].plan)
    cards, refusals = refreshed.cards, list(refreshed.problems.values())
    assert ([card.supersedes for card in cards], refusals) == ([card.id for card in stack], [])
    assert [card.id for card in world.operator.queue()] == [card.id for card in cards]


def test_any_other_overlap_is_refused(world):
    path = world.file()
    for first, second in [("trash", "write_file"), ("write_file", "trash")]:
        args = {"trash": {"paths": [path]}, "write_file": {"path": path, "content": ""}}
        card = world.propose(first, **args[first])
        with refused("overlap"):
            world.propose(second, plan=card.plan, **args[second])


def test_a_plan_file_stacks_and_may_hold_a_look(world, cli):
    steps = [("write_file", {"path": "a", "content": "x"}), *(("command", {"command": c}) for c in ("cp a b", "cat b"))]
    plan = world.file("plan.json", json.dumps({"cards": [{"action": name, "args": args} for name, args in steps]}))
    made = cli.json("plan", "--file", plan)
    assert (made["cards"][1]["builds_on"], made["result"]["output"]) == ([made["cards"][0]["id"]], "x")


def test_an_agent_edits_builds_and_tests_without_waiting(world, cli):
    world.file("value", "1")
    test = {"name": "command", "arguments": {"command": "cat value; grep -q 3 value", "cwd": "."}}
    edits = [{"name": "edit_file", "arguments": {"path": "value", "old": f"{n}", "new": f"{n + 1}"}} for n in (1, 2)]
    read = {"name": "read_file", "arguments": {"path": "value"}}
    replies = [{"calls": [call]} for call in (test, read, edits[0], edits[0], test, edits[1], test)]
    script = world.root / "script.json"
    script.write_text(json.dumps({"replies": [*replies, {"text": "Fixed."}]}))
    report = cli.json("agent", "--goal", "Fix it.", "--model", f"scripted:{script}")
    statuses = [call["excerpt"].split("status ")[1][0] for call in report["calls"] if call["tool"] == "command"]
    assert (statuses, len(report["cards"]), (world.folder / "value").read_text()) == (["1", "1", "0"], 2, "1")


def test_an_agents_command_is_a_card_only_if_its_folder_is_grounded(world):
    world.file("sub/a")
    with world.agent().turn("Tidy up.") as turn:
        with refused("ungrounded"):
            turn.propose("command", {"command": "rm a", "cwd": "sub"})
        assert turn.propose("command", {"command": "ls -d $PWD/sub", "cwd": "."}).result["exit_code"] == 0
        turn.next_reply()
        with refused("ungrounded"):
            turn.propose("command", {"command": "rm a", "cwd": "sub"})
        card = turn.propose("command", {"command": "echo bye; rm sub/a", "cwd": "."})
    assert [each.text for each in card.passages] == ["echo bye; rm sub/a", "bye\n"]


def test_looking_by_command_counts_against_the_rate_limit(world):
    world.configure("reads_per_minute = 1")
    look(world, "true")
    with refused("rate_limited"):
        look(world, "true")


def test_after_an_unrehearsed_command_a_rehearsal_is_refused_and_an_edit_says_what_it_has_not_seen(world):
    world.file("a", "old\n")
    first = world.propose("command", command="echo new > a", rehearse=False)
    with refused("base_not_run"):
        world.propose("command", command="cp a b", plan=first.plan)
    second = world.propose("write_file", path="b", content="x", plan=first.plan)
    assert f"has not seen what {first.id} will change" in second.warnings[-1]
    world.apply(first)
    assert world.review.refresh(second.id).warnings == ()


def test_a_card_whose_base_is_rejected_while_it_is_prepared_is_not_made(world, monkeypatch):
    def issue(*given):
        world.review.reject(base.id)
        return original(*given)

    base, original = world.propose("write_file", path="a", content="one"), Token.issue
    monkeypatch.setattr(Token, "issue", issue)
    with refused("base_not_run"):
        world.propose("edit_file", plan=base.plan, path="a", old="one", new="two")
    assert world.operator.queue() == []


def test_a_command_that_would_now_change_nothing_is_not_refreshed(world):
    path = world.file("a")
    card = world.propose("command", command="rm -f a")
    path.unlink()
    with refused("no_change"):
        world.review.refresh(card.id)
