"""A denied file moves with its folder, keeps the ignore rule that covered it, and is never committed by accident."""

import os

import pytest

from support.repositories import check_sound, shell, start_repository, state
from support.sandbox import needs, rehearses
from support.sources import by_workspace, every_source, said
from support.workspaces import wrap
from support.world import refused

pytestmark = [rehearses, needs("git"), pytest.mark.slow]
CODE = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture
def backend(world):
    files = {"backend/.gitignore": ".env\n", "backend/.env": "KEY=1\n", "backend/app.py": CODE, "a": "1\n"}
    start_repository(world.folder, files)


def would_be_added():
    return shell("git add -An .")


@every_source
@pytest.mark.parametrize(
    "script",
    [
        "git mv backend api",
        "git mv backend api; echo more >> api/app.py; touch api/new; git add -A; git commit -qm Move",
    ],
)
def test_it_moves_with_its_folder_and_back(world, backend, card_from, script):
    before, card = state(world.folder), card_from(world, script)
    assert "api/.env" in said(card)
    world.apply(card)
    assert (shell("cat api/.env"), os.path.exists("backend"), would_be_added()) == ("KEY=1\n", False, "")
    world.do("undo", card=card.id)
    assert state(world.folder) == before


@pytest.mark.parametrize("script", ["git rm -rq backend", "rm backend/.gitignore", "echo x > backend/.gitignore"])
def test_no_card_takes_away_the_rule_that_covers_it(world, backend, script):
    card = by_workspace(world, f"{script}; echo 2 >> a")
    assert "would no longer ignore" in said(card)
    world.apply(card)
    assert (shell("cat backend/.env"), "backend/.env" in would_be_added()) == ("KEY=1\n", False)


def test_it_does_not_move_out_from_under_a_rule_that_names_its_folder(world):
    start_repository(world.folder, {".gitignore": "/backend/.env\n", "backend/.env": "KEY=1\n", "backend/app.py": CODE})
    world.apply(by_workspace(world, "git mv backend api"))
    assert (shell("cat backend/.env; ls -A api"), would_be_added()) == ("KEY=1\napp.py\n", "")


@pytest.mark.parametrize(
    ("action", "args"),
    [
        ("trash", {"paths": ["backend/.gitignore"]}),
        ("move", {"paths": ["backend/.gitignore"], "to": "elsewhere"}),
        ("write_file", {"path": "backend/.gitignore", "content": "other\n"}),
    ],
)
def test_nor_does_any_other_action(world, backend, action, args):
    with pytest.raises(Exception, match="no longer ignore"):
        world.propose(action, **args)


@pytest.fixture
def tracked(world):
    start_repository(world.folder, {"config/.env.test": "KEY=1\n", "config/app.py": CODE, "a": "1\n"})


def test_a_merge_changes_a_tracked_one_in_git(world, tracked):
    shell(
        "git checkout -qb other; echo KEY=2 > config/.env.test; echo 2 >> a; git commit -qam Other; git checkout -q -"
    )
    card = by_workspace(world, "git merge -q other")
    assert "git restore" in said(card)
    world.apply(card)
    check_sound()
    assert shell("git rev-parse HEAD") == shell("git rev-parse other")
    assert shell("git restore config/.env.test; git status -s; cat config/.env.test") == "KEY=2\n"


@every_source
def test_a_tracked_one_moves_with_git_mv(world, tracked, card_from):
    before, card = state(world.folder), card_from(world, "git mv config settings; git commit -qm Move")
    world.apply(card)
    assert shell("git status -s; git ls-files -v settings; cat settings/.env.test") == (
        "H settings/.env.test\nH settings/app.py\nKEY=1\n"
    )
    world.do("undo", card=card.id)
    assert state(world.folder) == before


@every_source
@pytest.mark.parametrize(("mark", "letter"), [("--skip-worktree", "S"), ("--assume-unchanged", "h")])
def test_the_persons_mark_on_a_tracked_one_moves_with_it(world, tracked, card_from, mark, letter):
    shell("cp config/.env.test config/.env.other; git add config; git commit -qm Twin")
    shell(f"git update-index {mark} config/.env.test; echo KEY=real > config/.env.test")
    before, card = shell("git ls-files -v"), world.apply(card_from(world, "git mv config new; git commit -qm Move"))
    assert shell("git status -s; git ls-files -v new") == f"H new/.env.other\n{letter} new/.env.test\nH new/app.py\n"
    world.do("undo", card=card.id)
    assert shell("git ls-files -v") == before


def test_a_tracked_one_that_gets_a_plain_name_in_git_is_not_marked_there(world, tracked):
    world.apply(by_workspace(world, "git mv config/.env.test old; git commit -qm Move"))
    assert shell("git ls-files -v old; git status -s old; cat config/.env.test") == "H old\n D old\nKEY=1\n"


def test_a_tracked_ones_stand_in_is_never_committed(world, tracked):
    ran = wrap(world, "git status -s; cp config/.env.test copy; echo 2 >> a; git add -A; git commit -qm Agent")
    assert ran.output == ""
    world.apply(ran.card)
    assert "withholds" not in shell("git log -p --all; cat config/.env.test")
    with refused("denied"):
        world.read("read_file", path="config/.env.test")


@every_source
def test_one_that_appears_after_the_card_was_made_stops_it(world, card_from):
    start_repository(world.folder, {".gitignore": ".env\n"})
    card = world.review.approve(card_from(world, "echo other > .gitignore").id)
    world.file(".env", "KEY=1\n")
    assert (world.run(card).error.code, would_be_added()) == ("file_changed", "")


def test_likewise_for_a_card_that_trashes_its_rule(world):
    start_repository(world.folder, {".gitignore": ".env\n"})
    card = world.approved("trash", paths=[".gitignore"])
    world.file(".env", "KEY=1\n")
    assert (world.run(card).error.code, would_be_added()) == ("denied", "")
