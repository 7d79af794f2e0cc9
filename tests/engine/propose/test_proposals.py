import pytest

from sayso.engine.core.arguments import Request
from sayso.engine.core.limits import MAX_CARDS_PER_PLAN, MAX_TEXT_CHARACTERS
from support.world import refused


def test_a_title_note_or_reason_that_is_too_long_changes_nothing(world):
    card, long = world.propose("tally"), "x" * (MAX_TEXT_CHARACTERS + 1)
    for attempt in (
        lambda: world.operator.propose([Request("tally", {})], title=long),
        lambda: world.propose("tally", reason=long),
        lambda: world.review.approve(card.id, note=long),
        lambda: world.review.reject(card.id, reason=long),
    ):
        with refused("too_large"):
            attempt()
    assert [(each.id, each.status) for each in world.operator.queue()] == [(card.id, "pending")]


def test_a_plan_that_is_too_large_is_refused_before_any_card_is_prepared(world):
    with refused("too_large"):
        world.operator.propose([Request("unheard_of", {})] * (MAX_CARDS_PER_PLAN + 1))


@pytest.mark.parametrize(("cards", "plan"), [(["a", "a"], None), (["a"], "b")])
def test_keys_that_could_be_read_two_ways_are_refused(world, cards, plan):
    with refused("bad_argument"):
        world.operator.propose([Request("tally", {}, key) for key in cards], key=plan)
