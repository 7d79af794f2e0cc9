"""Unknown outcomes, and a person's word on them."""

import pytest

from support import witness
from support.sandbox import confines
from support.workspaces import card_of
from support.world import refused


@pytest.mark.parametrize("status", ["done", "failed"])
def test_an_unknown_card_stays_in_sight_until_it_is_resolved_once_and_is_never_retried(both, status):
    card = both.crashed(both.propose("tally"))
    both.clock.wait(86_400)
    assert ([each.id for each in both.operator.attention()], both.operator.queue()) == ([card.id], [])
    with refused("token_used"):
        both.review.refresh(card.id)
    resolved = both.operator.resolve(card.id, status, "I looked.")
    assert (resolved.status, resolved.resolution.note, both.operator.attention()) == (status, "I looked.", [])
    with refused("nothing_to_resolve"):
        both.operator.resolve(card.id, "done", "Again.")
    assert (both.run(card).error.code, witness.lines(), both.audit()) == ("token_used", [], [])


def test_only_an_unknown_card_can_be_resolved_and_only_with_a_note(world):
    for card in (world.propose("tally"), world.approved("tally"), world.do("tally")):
        with refused("nothing_to_resolve"):
            world.operator.resolve(card.id, "done", "Trust me.")
    card = world.crashed(world.propose("tally"))
    for status, note in (("done", " "), ("approved", "Why not?")):
        with refused("bad_argument"):
            world.operator.resolve(card.id, status, note)


def test_the_queue_and_doctor_show_it_and_keep_their_statuses(world, cli):
    unknown, stale = world.crashed(world.propose("tally")), world.approved("trash", paths=[world.file()])
    world.file(text="changed"), world.run(stale)
    queue = cli.json("queue")
    assert (queue["cards"], [card["id"] for card in queue["attention"]]) == ([], [unknown.id, stale.id])
    assert f"sayso resolve {unknown.id}" in cli("queue").out
    assert unknown.id in cli("doctor").out
    assert cli.card("resolve", unknown.id, "--as", "failed", "--note", "No line.")["status"] == "failed"
    assert (unknown.id in cli("doctor").out, "No line." in cli("activity", "--outcome", "resolved").out) == (
        False,
        True,
    )


@confines
def test_resolving_a_workspaces_card_as_done_does_not_drop_work_that_never_arrived(world):
    world.operator.resolve(world.crashed(card_of(world, "echo work > a")).id, "done", "A guess.")
    assert [each.state for each in world.operator.workspaces.listed().workspaces] == ["unapplied"]
