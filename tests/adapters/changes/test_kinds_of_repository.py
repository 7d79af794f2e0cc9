"""Work crosses into a repository of any kind, and leaves it sound."""

import pytest

from support.repositories import (
    check_sound,
    clone_of_origin,
    shell,
    start_repository,
    state,
    subjects,
    use_git_with_reftable,
)
from support.sandbox import needs, rehearses
from support.sources import by_workspace, every_source, said
from support.world import refused

pytestmark = [rehearses, needs("git"), pytest.mark.slow]
COMMIT = "echo 6 >> a; git commit -qam Agent"


def apply_and_undo(world, card, check):
    before = state(world.folder)
    world.apply(card)
    check_sound(), check()
    world.do("undo", card=card.id)
    check_sound()
    assert state(world.folder) == before


@every_source
@pytest.mark.parametrize(("fetch", "depth"), [("--deepen=2", 3), ("--unshallow", 5)])
def test_a_shallow_clone_is_deepened(world, card_from, fetch, depth):
    clone_of_origin(world, "--depth 1")
    card = card_from(world, f"git fetch -q {fetch}; echo x >> a")
    assert "the shallow history reaches further" in said(card)
    apply_and_undo(world, card, lambda: assert_equal(len(subjects()), depth))
    assert len(subjects()) == 1


def assert_equal(one, other):
    assert one == other


@every_source
@pytest.mark.parametrize("options", ["", "--depth 3"])
def test_a_shallow_fetch_never_shortens_the_history(world, card_from, options):
    origin = clone_of_origin(world, options)
    history = subjects()
    shell("git commit -q --allow-empty -m Later", origin)
    world.apply(card_from(world, f"git fetch -q --depth=1 origin main; {COMMIT}"))
    check_sound()
    assert subjects() == ["Agent", *history]


@every_source
def test_a_shallow_fetch_of_far_later_commits_leaves_a_full_clone_full(world, card_from):
    origin = clone_of_origin(world)
    shell("for n in 6 7 8; do git commit -q --allow-empty -m Commit$n; done", origin)
    card = card_from(world, f"git fetch -q --depth=1 origin main; {COMMIT}")
    assert "their history is not all there" in said(card)
    world.apply(card)
    check_sound()
    assert (len(subjects()), shell("git rev-parse --is-shallow-repository")) == (6, "false\n")


@every_source
@pytest.mark.parametrize("kind", ["blob:none", "tree:0", "tree:1"])
def test_a_partial_clone_pulls(world, card_from, kind):
    origin = clone_of_origin(world, f"--filter={kind}", files={"a": "1\n", "deep/file": "1\n"})
    shell("for n in 6 7; do echo $n > deep/file; git commit -qam Commit$n; done", origin)
    card = card_from(world, f"git pull -q; {COMMIT}")
    apply_and_undo(world, card, lambda: assert_equal(subjects()[:3], ["Agent", "Commit7", "Commit6"]))


@every_source
@pytest.mark.parametrize(
    "set_up",
    [
        "git update-index --split-index; git config core.splitIndex true",
        "git update-index --index-version 4",
        "git config core.sharedRepository group",
        "mkdir -p in out; touch in/x out/y; git add -A; git commit -qm More; git sparse-checkout set in",
        "git gc -q; git commit-graph write --reachable; git multi-pack-index write",
        "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm First",
        "mv .git .store; echo 'gitdir: .store' > .git; echo .store > .store/info/exclude",
    ],
)
def test_every_way_of_storing_a_repository(world, card_from, set_up):
    start_repository(world.folder)
    shell(set_up)
    card = card_from(world, f"{COMMIT}; git tag v1; echo staged >> b; git add b")
    assert '1 commit on main: "Agent"' in said(card)
    world.apply(card)
    check_sound()
    assert shell("git status --short; git describe --tags") == "M  b\nv1\n"
    world.do("undo", card=card.id)
    check_sound()
    assert (shell("git status --short; git tag"), "Agent" in subjects()) == ("", False)


@every_source
def test_a_clone_that_borrows_its_objects(world, card_from):
    origin = clone_of_origin(world)
    shell(f"rm -r .git/objects/pack/*; echo {origin}/.git/objects > .git/objects/info/alternates")
    apply_and_undo(world, card_from(world, COMMIT), lambda: assert_equal(subjects()[:2], ["Agent", "Commit5"]))


def test_what_a_card_adds_to_a_shared_repository_is_writable_by_its_group(world):
    start_repository(world.folder)
    shell("git config core.sharedRepository group; chmod -R g+w .git")
    world.apply(by_workspace(world, f"git checkout -qb topic/new; {COMMIT}"))
    assert shell("find .git/objects .git/refs -type d ! -perm -g+w") == ""


@every_source
def test_reftable_with_a_tracked_file_that_is_denied(world, card_from, monkeypatch):
    use_git_with_reftable(monkeypatch)
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    start_repository(world.folder, {"a": "1\n", "b": "b\n", ".env.test": "KEY=1\n"})
    assert shell("git rev-parse --show-ref-format") == "reftable\n"
    card = card_from(world, f"{COMMIT}; git branch side; echo more >> b; git stash -q")
    assert '1 commit on main: "Agent"' in said(card)
    world.apply(card)
    check_sound()
    assert shell("git show --name-only --format=; git status -s; git branch; git stash list | wc -l") == (
        "a\n* main\n  side\n1\n"
    )
    world.do("undo", card=card.id)
    assert (subjects("--all"), shell("git status -s; cat .env.test")) == (["First"], "KEY=1\n")


@every_source
def test_a_new_repository_with_reftable(world, card_from, monkeypatch):
    use_git_with_reftable(monkeypatch)
    start_repository(world.home / "identity")
    card = card_from(world, "git init -q --ref-format=reftable; echo 1 > a; git add a; git commit -qm Agent")
    world.apply(card)
    check_sound()
    assert (subjects(), shell("git status -s; git rev-parse --show-ref-format")) == (["Agent"], "reftable\n")
    world.do("undo", card=card.id)
    assert [*world.folder.iterdir()] == []


def test_a_repository_that_no_installed_git_can_read_is_refused(world, monkeypatch):
    use_git_with_reftable(monkeypatch)
    monkeypatch.setenv("GIT_DEFAULT_REF_FORMAT", "reftable")
    start_repository(world.folder)
    monkeypatch.setattr("sayso.adapters.changes.git.program.version_of", lambda program: (2, 39))
    with refused("unsupported") as caught:
        by_workspace(world, COMMIT)
    assert "git 2.45 or later" in caught.value.message
