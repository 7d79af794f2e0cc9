"""A folder that a tool can make again is one line of a card, and is applied and undone whole."""

import os
import sys

import pytest

from support.repositories import shell, start_repository
from support.sandbox import changes, needs, passage, rehearses
from support.sources import by_workspace, every_source, merging_sources, said
from support.world import refused, tree

pytestmark = [rehearses, needs("git"), pytest.mark.slow]
VENV = f"{sys.executable} -m venv --without-pip .venv; echo 'x = 1' > $(echo .venv/lib/*/site-packages)/thing.py"
PACKAGES = "mkdir -p node_modules/one/lib; echo {0} > node_modules/one/lib/index.js; echo {0} > node_modules/{0}"


@pytest.fixture(autouse=True)
def repository(world):
    start_repository(world.folder, {"a": "1\n", "package.json": "{}\n"})


@every_source
def test_an_environment_is_one_line_and_is_undone_with_all_that_running_it_added(world, card_from):
    card = card_from(world, f"{VENV}; echo 2 >> a")
    assert len([line for line in card.steps if ".venv/" in line and "step 1" not in line]) == 1
    assert "thing" not in passage(card, "diff")
    world.apply(card)
    shell("env -u PYTHONDONTWRITEBYTECODE .venv/bin/python -c 'import thing'; ls .venv/lib/*/site-packages/__pycache__")
    shell("touch .venv/bin/added")
    world.do("undo", card=card.id)
    assert sorted(os.listdir()) == [".git", "a", "package.json"]


def test_an_environment_that_links_into_the_private_home_stays_behind(world, monkeypatch):
    # A test's home is in /tmp, which would count by itself.
    monkeypatch.setattr("sayso.adapters.workspaces.copy.work.PRIVATE_PLACES", ())
    shell(VENV)
    before = tree(".venv")
    private = "mkdir -p ~/python/bin; touch ~/python/bin/python; rm -r .venv; mkdir -p .venv/bin; "
    private += 'echo "home = $HOME/python/bin" > .venv/pyvenv.cfg; ln -s ~/python/bin/python .venv/bin/python'
    card = by_workspace(world, f"{private}; echo 2 >> a")
    assert ("python -m venv" in said(card), [*changes(world, card)]) == (True, ["a"])
    world.apply(card)
    assert tree(".venv") == before


@merging_sources
def test_the_persons_own_change_to_one_is_a_conflict(world, card_from):
    shell(PACKAGES.format("old"))
    with refused("conflict") as caught:
        card_from(world, PACKAGES.format("agent"), lambda: shell("echo mine > node_modules/mine"))
    assert caught.value.message.endswith("node_modules.")


@every_source
def test_a_change_to_one_after_the_card_was_made_stops_it(world, card_from):
    shell(PACKAGES.format("old"))
    card = world.review.approve(card_from(world, PACKAGES.format("agent")).id)
    shell("echo mine > node_modules/mine")
    assert world.run(card).error.code == "file_changed"


@merging_sources
def test_caches_never_conflict(world, card_from):
    cache = "mkdir -p __pycache__ node_modules/.cache; echo {0} | tee __pycache__/a.pyc > node_modules/.cache/x"
    world.apply(card_from(world, f"{cache.format('agent')}; echo 2 >> a", lambda: shell(cache.format("person"))))
    assert shell("cat a") == "1\n2\n"


@merging_sources
def test_leaving_out_part_of_one_leaves_out_all_of_it(world, card_from):
    card = card_from(world, f"{PACKAGES.format('agent')}; echo 2 >> a", exclude=["node_modules/one"])
    assert [*changes(world, card)] == ["a"]


def test_a_replaced_one_keeps_its_hidden_files_and_comes_back_whole(world):
    shell(f"{PACKAGES.format('old')}; echo KEY=1 > node_modules/one/.env")
    before = tree("node_modules")
    card = world.apply(by_workspace(world, f"rm -r node_modules; {PACKAGES.format('new')}"))
    assert shell("ls node_modules; cat node_modules/one/.env") == "new\none\nKEY=1\n"
    world.do("undo", card=card.id)
    assert tree("node_modules") == before


def test_a_folder_that_git_tracks_is_never_folded(world):
    shell(f"{PACKAGES.format('old')}; git add -A; git commit -qm Vendored")
    assert "+agent" in passage(by_workspace(world, PACKAGES.format("agent")), "diff")
