"""After an apply, an undo or a sync, `make` gives what a clean build gives."""

import os
import time

import pytest

from support.repositories import propose_steps, shell, start_repository
from support.sandbox import needs, rehearses
from support.sources import by_workspace, every_source, merging_sources
from support.workspaces import wrap

pytestmark = [rehearses, needs("git"), needs("make"), pytest.mark.slow]
MAKEFILE = "app: a.o b.o\n\tcat $^ > $@\n%.o: %.c\n\t(printf '\\0'; cat $<) > $@\n"


@pytest.fixture(autouse=True, params=["ignored", "untracked"])
def project(world, request):
    rules = "*.o\napp\n" if request.param == "ignored" else ""
    start_repository(world.folder, {"Makefile": MAKEFILE, "a.c": "a\n", "b.c": "b\n", ".gitignore": rules})


def built():
    return shell("make -s; cat app").replace("\0", "").split()


@every_source
def test_a_build_between_the_work_and_its_card_or_its_undo(world, card_from):
    card = card_from(world, "echo agent > a.c")
    assert built() == ["a", "b"]
    world.apply(card)
    assert built() == ["agent", "b"]
    undo = world.do("undo", card=card.id)
    assert built() == ["a", "b"]
    world.do("undo", card=undo.id)
    assert built() == ["agent", "b"]


@merging_sources
def test_the_programs_build_does_not_hide_the_persons_edit(world, card_from):
    card = card_from(world, "echo agent > a.c; make -s", lambda: shell("echo person > b.c"))
    world.apply(card)
    assert built() == ["agent", "person"]


@every_source
def test_nor_one_that_is_made_after_the_card(world, card_from):
    card = card_from(world, "echo agent > a.c; make -s")
    shell("echo person > b.c")
    world.apply(card)
    assert built() == ["agent", "person"]


@merging_sources
def test_nor_a_source_that_is_left_out(world, card_from):
    world.apply(card_from(world, "echo agent > a.c; echo unwanted > b.c; make -s", exclude=["b.c"]))
    assert built() == ["agent", "b"]


@every_source
def test_the_programs_build_is_not_done_again(world, card_from):
    world.apply(card_from(world, "echo agent > a.c; make -s"))
    shell("make -q")


@every_source
def test_an_undo_of_sources_and_outputs_after_the_persons_edit(world, card_from):
    built()
    card = world.apply(card_from(world, "echo agent > a.c; echo agent > b.c; make -s"))
    shell("echo person > b.c")
    world.do("undo", card=card.id)
    assert built() == ["a", "person"]


def test_a_build_in_the_workspace_after_a_sync(world):
    ran = wrap(world, "echo agent > a.c; make -s", lambda: shell("echo person > b.c"))
    world.operator.workspaces.sync(ran.workspace)
    assert wrap(world, "make -s; tr -d '\\0' < app", workspace=ran.workspace).output == "agent\nperson\n"


def test_the_persons_build_does_not_hide_the_programs_edit_after_a_sync(world):
    ran = wrap(world, "echo agent > a.c")
    built(), world.operator.workspaces.sync(ran.workspace)
    assert wrap(world, "make -s; tr -d '\\0' < app", workspace=ran.workspace).output == "agent\nb\n"


def test_a_time_that_was_set_on_purpose_and_a_renamed_files_time_are_kept(world):
    os.utime("a.c", (1_000_000_000, 1_000_000_000))
    world.apply(by_workspace(world, "cp -p a.c copy; mv a.c moved; echo new > new"))
    assert [os.stat(name).st_mtime for name in ("copy", "moved")] == [1_000_000_000] * 2
    assert abs(os.stat("new").st_mtime - time.time()) < 60


@every_source
def test_a_build_of_an_edit_that_was_taken_back(world, card_from):
    world.apply(card_from(world, "echo trial > a.c; make -s; git checkout -q a.c"))
    assert built() == ["a", "b"]


def test_likewise_if_a_later_step_takes_it_back(world):
    cards = propose_steps(world, "echo trial > a.c", "make -s", "git checkout -q a.c")
    world.apply(world.operator.combine(cards[0].plan)[0])
    assert built() == ["a", "b"]


@every_source
def test_a_build_after_that_is_not_done_again(world, card_from):
    world.apply(card_from(world, "echo trial > a.c; git checkout -q a.c; sleep 0.02; make -s"))
    shell("make -q")


@every_source
def test_a_source_that_another_is_renamed_over(world, card_from):
    shell("echo other > other.c; git add other.c"), built()
    card = world.apply(card_from(world, "git mv -f other.c b.c"))
    assert built() == ["a", "other"]
    world.do("undo", card=card.id)
    assert built() == ["a", "b"]
