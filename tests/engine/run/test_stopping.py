"""A plan's run stops at the first approved card that does not end done, and later runs hold the rest back."""

import pytest

from sayso.engine.core.arguments import Request


@pytest.fixture
def plan(world):
    """Two approved cards: one that backs up `notes`, and one that trashes `data`."""
    world.file("notes"), world.file("data")
    requests = [Request("move", {"paths": ["notes"], "to": "backup"}), Request("trash", {"paths": ["data"]})]
    return [world.review.approve(card.id) for card in world.operator.propose(requests)]


@pytest.fixture
def stopped(world, plan):
    world.file("notes", "changed")
    report = world.run(plan[0].plan)
    assert (report.error.code, [card.status for card in report.cards]) == ("file_changed", ["refused", "approved"])
    return plan


def has_data(world):
    return (world.folder / "data").exists()


@pytest.mark.parametrize("then", ["nothing", "reject", "refresh"])
def test_a_later_run_holds_the_rest_back(world, stopped, then):
    if then != "nothing":
        getattr(world.review, then)(stopped[0].id)
    refusal = world.run(stopped[0].plan).problems[stopped[1].id]
    assert (refusal.code, "--keep-going" in refusal.hint, has_data(world)) == ("base_not_run", True, True)


def test_refreshing_a_held_card_does_not_free_it(world, stopped):
    world.review.approve(world.review.refresh(stopped[1].id).id)
    assert (world.run(stopped[0].plan).error.code, has_data(world)) == ("base_not_run", True)


@pytest.mark.parametrize("how", ["keep going", "by its id", "once mended"])
def test_the_ways_to_go_on(world, stopped, how):
    if how == "once mended":
        world.review.approve(world.review.refresh(stopped[0].id).id)
    wanted = stopped[1].id if how == "by its id" else stopped[0].plan
    assert (world.operator.run(wanted, keep_going=how == "keep going").error, has_data(world)) == (None, False)


def test_a_card_that_was_proposed_after_the_stop_runs(world, stopped):
    world.review.reject(stopped[1].id)
    world.approved("trash", paths=["data"], plan=stopped[0].plan)
    assert (world.run(stopped[0].plan).error, has_data(world)) == (None, False)


def test_an_approved_card_that_has_expired_stops_it(world, plan):
    world.clock.wait(301)
    world.review.approve(world.review.refresh(plan[1].id).id)
    assert (world.run(plan[0].plan).error.code, has_data(world)) == ("expired", True)


@pytest.mark.parametrize("decision", ["reject", "refresh"])
def test_it_passes_over_a_rejected_or_undecided_card(world, plan, decision):
    getattr(world.review, decision)(plan[0].id)
    world.run(plan[0].plan)
    assert not has_data(world)


def test_a_worker_holds_back_what_a_run_of_the_plan_asked_for(pair, scratch):
    host, reviewer = pair
    host.operator.allow(str(folder := scratch / "home/work"))
    (notes := folder / "notes").touch(), (data := folder / "data").touch()
    requests = [
        Request("move", {"paths": [str(notes)], "to": f"{notes}-backup"}),
        Request("trash", {"paths": [str(data)]}),
    ]
    cards = [reviewer.review.approve(card.id) for card in host.operator.propose(requests)]
    assert len(reviewer.run(cards[0].plan).requested) == 2
    notes.write_text("changed")
    assert [each.error.code for each in host.operator.answer_requests()] == ["file_changed", "base_not_run"]
    assert data.exists()
    reviewer.operator.run(cards[0].plan, keep_going=True), [*host.operator.answer_requests()]
    assert not data.exists()
