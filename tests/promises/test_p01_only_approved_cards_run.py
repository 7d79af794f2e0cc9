import pytest

from support import witness
from support.world import refused, tree


def test_proposing_and_approving_change_nothing(world, children):
    child = children.idle()
    world.file("a.txt"), world.file("b.txt")
    before = tree(world.home)
    world.approved("trash", paths=["a.txt"])
    world.approved("move", paths=["b.txt"], to="new/folder/")
    world.approved("kill", pid=child.pid)
    assert tree(world.home) == before
    assert child.poll() is None


@pytest.mark.parametrize(
    ("code", "steps"),
    [
        ("undecided", ""),
        ("rejected", "reject"),
        ("rejected", "approve reject"),
        ("superseded", "refresh"),
        ("superseded", "approve refresh"),
    ],
)
def test_a_card_that_is_not_approved_never_runs(world, code, steps):
    card = world.propose("tally")
    for step in steps.split():
        getattr(world.review, step)(card.id)
    assert world.run(card).error.code == code
    assert world.run(card.plan).error is not None
    assert witness.lines() == []


def test_a_plan_runs_its_approved_cards_in_order_and_leaves_the_undecided_pending(world):
    first = world.propose("tally", line="first")
    rejected, undecided, last = (world.propose("tally", line=line, plan=first.plan) for line in ("no", "maybe", "last"))
    world.review.approve(last.id)
    world.review.reject(rejected.id)
    world.review.approve(first.id)
    report = world.run(first.plan)
    assert witness.lines() == ["first", "last"]
    assert report.error.code == "undecided"
    assert world.card(undecided).status == "pending"


def test_running_one_card_leaves_the_rest_of_its_plan(world):
    first = world.approved("tally", line="first")
    world.approved("tally", line="second", plan=first.plan)
    assert world.run(first).error is None
    assert witness.lines() == ["first"]


def test_there_is_no_way_to_approve_many(world, cli):
    first = world.propose("trash", paths=[world.file("a")])
    second = world.propose("trash", paths=[world.file("b")], plan=first.plan)
    for arguments in ([first.plan], [first.id, second.id], ["--all"], ["c"], [""]):
        cli("approve", *arguments, status=2)
    assert [card.status for card in world.operator.queue()] == ["pending", "pending"]


def test_a_rejection_is_final(world):
    card = world.review.reject(world.propose("tally").id)
    for decide in (world.review.approve, world.review.refresh):
        with refused("rejected"):
            decide(card.id)


def test_a_card_that_asks_for_its_target_needs_it_typed(world):
    card = world.propose("tally", confirm="10.0.0.1")
    for typed in (None, "10.0.0.2"):
        with refused("confirmation_needed"):
            world.review.approve(card.id, confirm=typed)
    assert world.review.approve(card.id, confirm="10.0.0.1").status == "approved"
