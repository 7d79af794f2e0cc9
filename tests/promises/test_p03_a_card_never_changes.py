from concurrent.futures import ThreadPoolExecutor

from sayso.adapters.app.wiring import open_operator
from sayso.engine.core.errors import Refusal
from support import witness
from support.world import refused


def test_editing_an_approved_card_gives_a_new_undecided_one(world):
    old = world.approved("tally", line="old")
    proposed = world.folded(old).proposal
    new = world.review.edit(old.id, {"line": "new"})
    assert (new.status, new.plan, new.supersedes) == ("pending", old.plan, old.id)
    assert (world.card(old).status, world.card(old).superseded_by) == ("superseded", new.id)
    assert world.folded(old).proposal == proposed
    assert world.run(old.plan).error.code == "undecided"
    assert witness.lines() == []


def test_an_edit_meets_every_check_and_a_refused_one_loses_nothing(world):
    card = world.approved("trash", paths=[world.file()])
    outside = world.home / "outside.txt"
    outside.touch()
    for code, path in (("not_allowed", outside), ("denied", world.file(".env")), ("file_not_found", "missing")):
        with refused(code):
            world.review.edit(card.id, {"paths": [str(path)]})
    assert world.card(card).status == "approved"


def test_a_successor_keeps_its_place_in_the_plan(world):
    first = world.propose("tally", line="first")
    world.approved("tally", line="second", plan=first.plan)
    world.review.approve(world.review.edit(first.id, {"line": "edited"}).id)
    world.run(first.plan)
    assert witness.lines() == ["edited", "second"]


def test_a_card_has_at_most_one_successor(world):
    card = world.propose("trash", paths=[world.file()])

    def refresh(_):
        with open_operator(world.settings) as operator:
            try:
                return operator.refresh(card.id)[0].status
            except Refusal as refusal:
                return refusal.code

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(refresh, range(6))) == ["pending"] + ["superseded"] * 5


def test_a_card_that_ran_cannot_be_replaced(world):
    card = world.do("tally")
    with refused("token_used"):
        world.review.refresh(card.id)


def test_a_refresh_says_what_changed_and_flags_a_different_file(world):
    path = world.file(text="short")
    same = world.review.refresh(world.propose("trash", paths=[path]).id)
    assert same.differences == ()

    path.write_text("much longer now")
    grown = world.review.refresh(same.id)
    assert [each.replaced for each in grown.differences] == [False, False]
    assert "5 B" in grown.differences[1].message

    world.file("other", "much longer now").replace(path)
    [difference] = world.review.refresh(grown.id).differences
    assert difference.replaced


def test_refreshing_a_plan_renews_what_it_can(world):
    gone, kept = world.file("gone"), world.file("kept")
    plan = world.propose("trash", paths=[gone]).plan
    world.propose("trash", paths=[kept], plan=plan)
    with refused("nothing_to_refresh"):
        world.operator.refresh_plan(plan)
    world.clock.wait(301)
    gone.unlink()
    refreshed = world.operator.refresh_plan(plan)
    cards, refusals = refreshed.cards, list(refreshed.problems.values())
    assert [card.target for card in cards] == [str(kept)]
    assert [refusal.code for refusal in refusals] == ["file_not_found"]


def test_a_key_gives_the_same_card_in_any_state(world):
    path = world.file()
    card = world.do("trash", paths=[path], key="once")
    again = world.propose("trash", paths=[path], key="once")
    assert (again.id, again.status) == (card.id, "done")


def test_an_edit_flags_a_swapped_file_but_not_what_was_asked_for(world):
    card = world.review.edit(world.propose("move", paths=[path := world.file()], to="x/").id, {"to": "y/"})
    assert card.differences == ()
    world.file("other").replace(path)
    assert world.review.edit(card.id, {"to": "z/"}).differences[0].replaced


def test_a_refresh_flags_a_destination_that_now_leads_elsewhere(world):
    card = world.propose("move", paths=[world.file()], to="to/")
    (world.folder / "to").symlink_to(world.file("elsewhere/x").parent)
    [difference] = world.review.refresh(card.id).differences
    assert (difference.replaced, "elsewhere/a.txt" in difference.message) == (True, True)
