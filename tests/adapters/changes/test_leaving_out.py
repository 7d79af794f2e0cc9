"""What is left out is in no file, no commit and no index entry, for as long as the person wants."""

import pytest

from support.repositories import check_sound, clone_of_origin, shell, start_repository, state, subjects
from support.sandbox import changes, needs, rehearses
from support.sources import by_workspace, merging_sources, said
from support.workspaces import card_of

pytestmark = [rehearses, needs("git"), pytest.mark.slow]


@merging_sources
@pytest.mark.parametrize(
    ("script", "path"),
    [
        ("echo unwanted >> b", "b"),
        ("rm b", "b"),
        ("echo unwanted > new", "new"),
        ("mkdir -p d/e; echo unwanted > d/e/f", "d"),
        ("git mv b c", "c"),
        ("echo unwanted > new; git add new; git commit -qm Alone; git rm -q new", "new"),
    ],
)
def test_a_path_that_is_left_out_is_in_no_commit(world, card_from, script, path):
    start_repository(world.folder)
    before = state(world.folder)
    script = (
        f"{script}; echo 6 >> a; git add -A; git commit -qm Agent --author 'Ada <ada@example.org>'; git tag -am v1 v1"
    )
    card = card_from(world, script, exclude=[path])
    world.apply(card)
    check_sound()
    assert shell("git status -s; git log --all --name-only --format=%s/%an HEAD~..; git describe") == (
        "Agent/Ada\n\na\nv1\n"
    )
    assert "unwanted" not in shell("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
    world.do("undo", card=card.id)
    assert state(world.folder) == before


@merging_sources
@pytest.mark.parametrize(
    "script",
    [
        "git add -A",
        "git stash -q -u; git stash apply -q",
        "git add -A; git commit -qm x; git branch side; git reset -q HEAD~",
    ],
)
def test_nor_is_it_in_the_index_a_stash_or_another_branch(world, card_from, script):
    start_repository(world.folder)
    world.apply(card_from(world, f"echo unwanted > new; echo 6 >> a; {script}", exclude=["new"]))
    check_sound()
    assert "unwanted" not in shell("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'; ls; git ls-files")


@merging_sources
def test_it_is_taken_out_of_both_sides_of_a_merge(world, card_from):
    start_repository(world.folder)
    script = "git checkout -qb side; echo unwanted >> b; touch c; git add -A; git commit -qm Side; git checkout -q main"
    world.apply(
        card_from(world, f"{script}; echo 6 >> a; git commit -qam Main; git merge -q side -m Merge", exclude=["b"])
    )
    assert ({*subjects()}, shell("git status -s; git log --all --format=%s -- b")) == (
        {"Merge", "Side", "Main", "First"},
        "First\n",
    )


@merging_sources
def test_work_arrives_uncommitted_if_a_fetched_commit_has_the_path(world, card_from):
    origin = clone_of_origin(world)
    shell("echo theirs >> b; echo 6 >> a; git commit -qam Upstream", origin)
    card = card_from(world, "git pull -q", exclude=["b"])
    assert "arrives uncommitted" in said(card)
    world.apply(card)
    assert (shell("git status -s"), subjects()[0]) == (" M a\n", "Commit5")


def test_it_stays_out_until_it_is_included(world):
    start_repository(world.folder)
    card = by_workspace(world, "echo 6 >> a; echo more >> b; git commit -qam Agent", exclude=["b"])
    workspace, workspaces = card.args["workspace"], world.operator.workspaces
    assert [*changes(world, workspaces.propose(workspace))] == ["a"]
    card = card_of(world, "touch c", workspace=workspace)
    assert [*changes(world, card)] == ["a", "c"]
    world.apply(card)
    card = card_of(world, "echo 7 >> a; git commit -qam Again", workspace=workspace)
    assert [*changes(world, card)] == ["a"]
    world.apply(card)
    assert (shell("git status -s; git log --all --format=%s -- b"), subjects()) == (
        "?? c\nFirst\n",
        ["Again", "Agent", "First"],
    )
    world.apply(workspaces.propose(workspace, include=["b"]))
    check_sound()
    assert shell("cat b") == "b\nmore\n"


@merging_sources
@pytest.mark.parametrize(("stash", "path"), [("stash -u", "new"), ("stash -u", "b"), ("add -A; git stash", "new")])
def test_the_rest_of_a_stash_crosses(world, card_from, stash, path):
    start_repository(world.folder)
    script = f"echo 6 >> a; touch new; echo more >> b; echo unwanted >> {path}; git {stash} -q; touch c"
    world.apply(card_from(world, script, exclude=[path]))
    check_sound()
    assert "unwanted" not in shell("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")
    assert shell("git stash pop -q; tail -1 a; grep -r unwanted *", check=False) == "6\n"


@merging_sources
def test_the_persons_stash_stays_if_what_it_held_is_left_out(world, card_from):
    start_repository(world.folder)
    shell("echo mine >> b; git stash -q")
    world.apply(card_from(world, "git stash pop -q; echo 6 >> a; git commit -qam All", exclude=["b"]))
    assert shell("git stash pop -q; cat b; git show --name-only --format=") == "b\nmine\na\n"


@merging_sources
def test_nor_is_it_in_a_commit_under_an_earlier_name(world, card_from):
    start_repository(world.folder)
    script = "echo unwanted > old; echo 6 >> a; git add -A; git commit -qm One; git mv old new; git commit -qm Two"
    world.apply(card_from(world, script, exclude=["new"]))
    assert shell("git status -s; git log --name-only --format=%s HEAD~..") == "One\n\na\n"


def test_a_card_with_a_path_left_out_does_not_say_that_its_files_have_changed(world):
    start_repository(world.folder)
    [card] = world.operator.edit(by_workspace(world, "echo 6 >> a; echo 6 >> b").id, {"exclude": ["b"]})
    assert [each.message for each in card.differences] == [
        "It has other paths than the old card. All were measured again."
    ]
