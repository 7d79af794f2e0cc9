"""Every card that touched a path."""

import os
import random

import pytest

from sayso.adapters.config.filters import activity_filter
from sayso.engine.core.token import SECOND
from sayso.engine.core.wording import timestamp
from support.sandbox import rehearses
from support.world import SECRET, refused


def history(world, path, **wanted):
    found = world.operator.activity(activity_filter(1_000, path=str(path), **wanted))
    return [*dict.fromkeys(entry.card for entry in found.activity)]


def rename(world, old, new):
    return world.do("rename", pairs=[[world.folder / old, world.folder / new]]).id


def write(world, name, text="text"):
    return world.do("write_file", path=world.folder / name, content=text).id


def test_a_file_is_followed_through_renames_and_through_moves_of_its_folder(both):
    world = both
    (world.folder / "drafts").mkdir(), (world.folder / "sent").mkdir()
    cards = [write(world, "drafts/a.txt")]
    neighbours = [write(world, "drafts/a.txt.bak"), write(world, "drafts-old")]
    cards += [rename(world, "drafts/a.txt", "drafts/b.txt")]
    cards += [world.do("move", paths=[world.folder / "drafts"], to=world.folder / "sent").id]
    cards += [write(world, "sent/drafts/b.txt", "new"), world.do("trash", paths=[world.folder / "sent"]).id]
    for name in ("drafts/a.txt", "drafts/b.txt", "sent/drafts/b.txt"):
        assert history(world, world.folder / name) == cards
    assert history(world, world.folder / "sent") == [cards[0], neighbours[0], *cards[1:]]
    assert history(world, "/") == [cards[0], *neighbours, *cards[1:]]
    assert world.audit() == []


def test_a_name_that_is_used_again_does_not_join_two_files(world):
    first = [write(world, "new"), rename(world, "new", "first")]
    second = [write(world, "new"), rename(world, "new", "second"), rename(world, "second", "third")]
    later = write(world, "second")
    assert history(world, world.folder / "first") == first
    assert history(world, world.folder / "third") == second
    assert history(world, world.folder / "new") == [*first, *second]
    assert history(world, world.folder / "second") == [*second, later]


def test_a_rename_that_was_rejected_is_listed_but_not_followed(world):
    write(world, "a")
    rejected = world.review.reject(world.propose("rename", pairs=[["a", "b"]]).id).id
    assert history(world, world.folder / "b") == [rejected]


@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9"), SECRET, "100%_", "/".join(["d" * 200] * 15)])
def test_odd_and_long_paths_are_found(both, name):
    both.do("trash", paths=[both.file("other")])
    card = both.do("trash", paths=[both.file(name)])
    assert history(both, both.folder / name) == [card.id]


def test_a_path_can_be_given_through_a_link_or_relative(world):
    card = write(world, "a")
    (world.home / "link").symlink_to(world.folder)
    assert history(world, "~/link/a") == history(world, "./a") == history(world, "~/link/") == [card]


@rehearses
def test_a_large_card_is_found_by_every_path_until_it_is_erased(world):
    for number in range(300):
        world.file(f"in/{number:03}", f"text {number}")
    card = world.do("command", command="mkdir out && mv in/* out").id
    made = write(world, "out/299", "changed")
    assert history(world, world.folder / "in/299") == [card, made]
    assert world.audit() == []
    world.operator.erase(card, None, dry_run=False)
    found = world.operator.activity(activity_filter(50, path="out/299"))
    assert "first paths of 1 large card" in found.warnings[0]
    assert history(world, "out/299") == [made]
    assert history(world, "in/000") == [card]
    assert world.audit() == []


@rehearses
def test_a_steps_rename_is_followed_once_the_card_that_combines_it_has_run(world):
    first = write(world, "a")
    step = world.propose("command", command="mv a b")
    world.propose("write_file", plan=step.plan, path="b", content="nothing like it")
    combined = world.review.refresh(world.operator.combine(step.plan)[0].id)
    assert first not in history(world, "b")
    world.apply(combined)
    assert history(world, "b")[0] == first


def test_pages_of_a_history_join_up_in_both_directions(world):
    chance, cards = random.Random(1), [world.propose("trash", paths=[world.file(f"d/{n}")]) for n in range(6)]
    world.propose("trash", paths=[world.file("elsewhere")])
    for card in chance.sample(cards, len(cards)):
        world.apply(card)
    whole = world.operator.activity(activity_filter(100, path="d")).activity
    assert [entry.card for entry in whole] == [card.id for card in cards for _ in range(3)]
    pages, before = [], None
    while not pages or before:
        page = world.operator.activity(activity_filter(4, path="d", before=before))
        pages, before = page.activity + pages, page.next_before
    assert pages == whole
    later = activity_filter(5, path="d", after=whole[3].position, earliest=True)
    assert world.operator.activity(later).activity == whole[4:9]


def test_a_path_combines_with_the_other_filters(world):
    old, other = world.approved("trash", paths=[world.file("d/old")]), world.do("trash", paths=[world.file("e")])
    world.review.reject(world.propose("trash", paths=[world.file("d/kept")]).id)
    world.clock.wait(120)
    world.run(old)
    assert history(world, "d", outcome="done") == [old.id]
    assert history(world, "d", plan=other.plan) == []
    assert history(world, "e", plan=other.plan) == [other.id]
    assert history(world, "d", since=timestamp(world.clock().wall - 60 * SECOND)) == [old.id]


def test_a_rename_that_the_index_places_past_the_log_names_the_repair(world):
    world.file("a"), rename(world, "a", "b")
    world.tamper("UPDATE moves SET position = 999")
    with refused("projections_differ"):
        history(world, "b")


@rehearses
def test_a_file_is_followed_through_a_rename_that_edits_it_too(world):
    first = write(world, "old", "".join(f"line {number}\n" for number in range(20)))
    second = world.do("command", command="mv old new; echo more >> new").id
    assert history(world, world.folder / "new") == [first, second]
