"""`approve --refresh`."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import witness
from support.repositories import start_repository
from support.sandbox import confines, needs
from support.workspaces import card_of
from support.world import refused

HOURS = 3 * 3_600
UNCHANGED = [
    ("trash", {"paths": ["a.txt"]}),
    ("move", {"paths": ["a.txt"], "to": "new/"}),
    ("write_file", {"path": "b", "content": "b"}),
    ("edit_file", {"path": "a.txt", "old": "contents", "new": "other"}),
    pytest.param("command", {"command": "echo 1 >> a.txt; mkdir d; echo 2 > d/f"}, marks=confines),
    ("command", {"command": "rm a.txt", "rehearse": False}),
]


def late(world, card, **options):
    world.clock.wait(HOURS), time.sleep(0.02)
    return world.operator.approve_refreshed(card.id, **options)


@pytest.mark.parametrize(("action", "args"), UNCHANGED)
def test_a_card_that_does_the_same_is_approved_as_a_new_one_and_so_is_its_undo(both, action, args):
    both.file()
    old = both.propose(action, **args)
    for _ in ("card", "undo"):
        attempted = late(both, old, note="Late.")
        [new] = attempted.cards
        assert (attempted.error, new.status, new.supersedes, new.note) == (None, "approved", old.id, "Late.")
        assert (both.run(new).error, both.card(old).status) == (None, "superseded")
        old = both.review.undo(new.id)
    assert both.audit() == []


@confines
@needs("git")
def test_a_workspaces_card_with_a_commit_does_the_same_again(world):
    start_repository(world.folder)
    assert late(world, card_of(world, "echo 6 >> a; git commit -qam More")).error is None


def test_each_card_of_a_stack_can_be_approved_late(world):
    first = world.propose("write_file", path="a", content="1")
    second = world.propose("edit_file", plan=first.plan, path="a", old="1", new="2")
    assert (late(world, first).error, world.operator.approve_refreshed(second.id).error) == (None, None)
    assert (world.run(first.plan).error, (world.folder / "a").read_text()) == (None, "2")


def test_a_card_that_was_refreshed_already_is_compared_with_the_one_that_was_named(world):
    old = world.propose("trash", paths=[world.file()])
    world.file(text="other contents"), world.review.refresh(old.id)
    assert late(world, old).error.code == "changed"
    edited = world.propose("tally")
    world.review.edit(edited.id, {"line": "other"})
    with refused("superseded"):
        late(world, edited)


def test_a_need_that_was_edited_meanwhile_is_a_difference(world):
    need = world.propose("tally", line="migrate")
    card = world.approved("tally", needs=need.id)
    world.clock.wait(HOURS), world.review.edit(need.id, {"line": "drop"})
    assert late(world, card).error.code == "changed"


def test_a_process_is_the_same_target_though_its_figures_move(world, children):
    assert late(world, world.propose("terminate", pid=children.idle().pid)).error is None


@pytest.mark.parametrize(("action", "args", "named"), [(*UNCHANGED[0], "a.txt"), (*UNCHANGED[3], "What it replaces")])
def test_a_changed_target_approves_nothing_and_is_named(both, action, args, named):
    path = both.file()
    old = both.propose(action, **args)
    path.write_text("more contents")
    attempted = late(both, old)
    assert (attempted.error.code, attempted.cards[0].status) == ("changed", "pending")
    assert (named in attempted.error.message, "card.approved" in both.types()) == (True, False)


@confines
def test_a_command_that_writes_something_else_approves_nothing(world):
    attempted = late(world, world.propose("command", command="date +%N > now"))
    assert (attempted.error.code, attempted.cards[0].status) == ("changed", "pending")


def test_what_would_refuse_the_approval_leaves_the_card_as_it_is(both):
    card = both.propose("tally", confirm="yes")
    with refused("confirmation_needed") as caught:
        late(both, card)
    assert "--refresh" in caught.value.hint
    both.operator.add_rule(None, None, True, 1, True)
    with refused("own_proposal"):
        late(both, card, confirm="yes")
    assert both.card(card).status == "expired"


def test_a_card_that_has_run_or_was_rejected_does_not_come_back(both):
    done, rejected = both.do("tally"), both.review.reject(both.propose("tally").id)
    for card, code in ((done, "token_used"), (rejected, "rejected")):
        with refused(code):
            late(both, card)
    assert witness.lines() == ["ran"]


def test_with_two_reviewers_a_plain_refresh_carries_no_approval_and_the_first_is_told(world):
    world.operator.add_rule(None, None, True, 2, False)
    first, second = (world.operator.acting_as(f"reviewer:{name}") for name in ("first", "second"))
    old = first.approve(world.propose("tally").id)
    world.clock.wait(HOURS)
    new = second.approve(second.refresh(old.id)[0].id)
    assert (new.status, new.approved_by, new.approve_again) == ("pending", ("reviewer:second",), ("reviewer:first",))
    [same] = first.approve_refreshed(new.id).cards
    assert (same.id, same.status, same.approve_again) == (new.id, "approved", ())


def test_the_command_shows_the_new_card_when_it_differs(world, cli):
    card = cli.card("plan", "trash", world.file())
    world.file(text="more contents")
    answer = cli("approve", card["id"], "--refresh", "--json", status=3).json
    assert (answer["error"]["code"], answer["cards"][0]["supersedes"]) == ("changed", card["id"])
    assert cli.card("approve", answer["cards"][0]["id"], "--refresh")["status"] == "approved"


def test_a_stack_that_was_refreshed_can_be_approved_late_in_any_order(world):
    first = world.propose("write_file", path="a", content="1")
    second = world.propose("edit_file", plan=first.plan, path="a", old="1", new="2")
    world.clock.wait(HOURS), world.operator.refresh_plan(first.plan)
    world.operator.approve_refreshed(second.id), world.operator.approve_refreshed(first.id)
    assert (world.run(first.plan).error, (world.folder / "a").read_text()) == (None, "2")


def test_two_late_reviewers_at_once_both_count(world):
    world.operator.add_rule(None, None, True, 2, False)
    card = world.propose("tally")
    world.clock.wait(HOURS)
    with ThreadPoolExecutor() as pool:
        made = [*pool.map(lambda name: world.operator.acting_as(f"reviewer:{name}").approve_refreshed(card.id), "ab")]
    assert world.card(made[0].cards[0]).status == "approved"
