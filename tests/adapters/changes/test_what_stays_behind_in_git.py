"""Of a git folder, only refs, objects and index entries cross, and only where they make a sound repository."""

import os

import pytest

from support.repositories import check_sound, clone_of_origin, shell, start_repository, state, subjects
from support.sandbox import needs, rehearses
from support.sources import by_command, by_workspace, every_source, merging_sources, said
from support.workspaces import wrap
from support.world import refused

pytestmark = [rehearses, needs("git"), pytest.mark.slow]
COMMIT = "echo 6 >> a; git commit -qam Agent"
HOOK = "printf '#!/bin/sh\\ntouch hook-ran\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
DIVERGED = """
git checkout -qb feature; sed -i s/1/feature/ a; git commit -qam Feature
git checkout -q main; sed -i s/1/main/ a; git commit -qam Main; git checkout -q feature
"""


@pytest.fixture
def repository(world):
    start_repository(world.folder)


@every_source
def test_hooks_settings_and_unknown_files_stay_behind(world, repository, card_from):
    card = card_from(world, f"{COMMIT}; {HOOK}; git config user.email agent@example.org; echo x > .git/novel")
    assert all(name in said(card) for name in (".git/hooks/pre-commit", ".git/config", ".git/novel", "--include"))
    world.apply(card)
    assert shell("git commit -q --allow-empty -m Mine; git log -1 --format=%ae") == "tester@example.org\n"
    assert (os.path.exists("hook-ran"), os.path.exists(".git/novel"), subjects()[1]) == (False, False, "Agent")


@every_source
def test_what_is_included_crosses_and_the_rest_does_not(world, repository, card_from):
    card = card_from(
        world, f"touch c; {HOOK}; git config user.email agent@example.org", include=[".git/hooks/pre-commit"]
    )
    world.apply(card)
    assert shell("git commit -q --allow-empty -m Mine; git log -1 --format=%ae; ls hook-ran") == (
        "tester@example.org\nhook-ran\n"
    )
    world.do("undo", card=card.id)
    assert not os.path.exists(".git/hooks/pre-commit")


def test_an_agent_cannot_include_anything(world, repository):
    with world.agent().turn("Add a hook") as turn, refused("not_allowed"):
        turn.propose("command", {"command": HOOK, "include": [".git/hooks/pre-commit"]})


def test_the_next_program_inherits_no_hook_or_identity(world, repository):
    world.apply(by_workspace(world, f"{COMMIT}; {HOOK}; git config user.email agent@example.org"))
    assert wrap(world, "git config user.email; ls .git/hooks | grep -v sample").output == "tester@example.org\n"


@every_source
def test_a_branch_follows_only_a_remote_that_the_person_has(world, card_from):
    clone_of_origin(world)
    script = (
        "git branch -q -t known origin/main; git remote add -f new ./origin >/dev/null; git branch -q -t other new/main"
    )
    world.apply(card_from(world, script))
    assert shell("git remote; git config --get-regexp 'branch.(known|other).remote'") == (
        "origin\nbranch.known.remote origin\n"
    )


@every_source
def test_a_new_repository_gets_a_minimal_config(world, card_from):
    start_repository(world.home / "identity")
    script = f"git init -q; echo 1 > a; git add a; git commit -qm Agent; git config core.pager 'touch ran'; {HOOK}"
    card = card_from(world, script)
    world.apply(card)
    check_sound()
    assert (subjects(), shell("git status -s; git config core.pager; ls .git/hooks", check=False)) == (["Agent"], "")
    world.do("undo", card=card.id)
    assert os.listdir() == []


@every_source
def test_a_repository_that_is_moved_keeps_the_persons_settings(world, card_from):
    start_repository(world.folder / "old")
    shell("git -C old config alias.mine status")
    card = card_from(world, f"mv old new; cd new; {COMMIT}")
    world.apply(card)
    assert shell("cd new; git fsck --no-dangling; git mine -s; git log --format=%s") == "Agent\nFirst\n"
    world.do("undo", card=card.id)
    assert shell("ls; cd old; git fsck --no-dangling; git mine -s; git log --format=%s") == "old\nFirst\n"


@every_source
def test_a_worktree_whose_files_stay_behind_is_not_registered(world, repository, card_from):
    card = card_from(world, f"git worktree add -q /tmp/only-in-the-sandbox -b f; cd /tmp/only-in-the-sandbox; {COMMIT}")
    world.apply(card)
    assert shell("git worktree list | wc -l; git checkout -q f; git log -1 --format=%s") == "1\nAgent\n"


@every_source
def test_a_worktree_in_the_folder_is_registered(world, repository, card_from):
    before = state(world.folder)
    card = card_from(world, f"git worktree add -q wt -b f; cd wt; {COMMIT}")
    world.apply(card)
    assert shell("git worktree prune; cd wt; git status -sb; git log -1 --format=%s") == "## f\nAgent\n"
    world.do("undo", card=card.id)
    assert (state(world.folder), shell("git worktree list | wc -l")) == (before, "1\n")


@every_source
@pytest.mark.parametrize("operation", ["rebase", "merge", "cherry-pick"])
def test_an_unfinished_operation_crosses_whole_onto_an_unmoved_branch(world, repository, card_from, operation):
    shell(DIVERGED)
    before, card = state(world.folder), card_from(world, f"git {operation} main || true")
    assert f"Leaves an unfinished {operation}" in said(card)
    world.apply(card)
    assert shell("git status -s") == "UU a\n"
    undo = world.do("undo", card=card.id)
    assert state(world.folder) == before
    world.do("undo", card=undo.id)
    shell(f"echo both > a; git add a; GIT_EDITOR=true git {operation} --continue")
    check_sound()
    assert (shell("git status -sb"), {"Main", "Feature"} <= {*subjects()}) == ("## feature\n", True)


@merging_sources
@pytest.mark.parametrize("operation", ["rebase", "merge"])
def test_an_unfinished_operation_stays_behind_once_the_person_has_committed(world, repository, card_from, operation):
    shell(DIVERGED)
    script = f"echo notes > notes; git {operation} main || true"
    card = card_from(world, script, lambda: shell("echo mine >> b; git commit -qam Mine"))
    assert f"unfinished {operation} stays behind" in said(card)
    world.apply(card)
    assert shell("git status -sb; head -1 a") == "## feature\n?? notes\nfeature\n"
    assert "no rebase" in shell("git rebase --abort 2>&1", check=False).lower()
    assert subjects() == ["Mine", "Feature", "First"]


@merging_sources
def test_an_unfinished_rebase_with_nothing_else_is_a_conflict(world, repository, card_from):
    shell(DIVERGED)
    with refused("conflict"):
        card_from(world, "git rebase main || true", lambda: shell("git commit -q --allow-empty -m Mine"))


def test_a_commit_after_the_card_was_made_stops_an_unfinished_rebase(world, repository):
    shell(DIVERGED)
    card = world.review.approve(by_workspace(world, "git rebase main || true").id)
    shell("git commit -q --allow-empty -m Mine")
    assert (world.run(card).error.code, shell("git status -sb")) == ("file_changed", "## feature\n")


def test_a_rebase_whose_abort_would_cost_the_persons_edit_stays_behind(world, repository):
    shell(DIVERGED)
    world.apply(by_workspace(world, "touch notes; git rebase main || true", lambda: shell("echo mine >> b")))
    assert shell("git status -sb") == "## feature\n M b\n?? notes\n"


@pytest.mark.parametrize("card_from", [by_workspace, by_command])
def test_the_exec_lines_of_a_rebase_cross_only_if_included(world, repository, card_from):
    shell(DIVERGED)
    script = "touch notes; git rebase -x 'touch ran' main || true"
    card = card_from(world, script)
    assert "stays behind" in said(card)
    world.apply(card)
    assert shell("git status -sb") == "## feature\n?? notes\n"
    world.apply(card_from(world, script, include=[".git/rebase-merge/git-rebase-todo"]))
    assert "exec touch ran" in shell("git status")


@every_source
def test_a_program_finishes_the_persons_merge(world, repository, card_from):
    shell(f"{DIVERGED} git merge main || true")
    before, card = state(world.folder), card_from(world, "echo both > a; git commit -qam Merged")
    world.apply(card)
    assert (shell("git status -s; ls .git/MERGE_HEAD", check=False), len(subjects())) == ("", 4)
    world.do("undo", card=card.id)
    assert (state(world.folder), os.path.exists(".git/MERGE_HEAD")) == (before, True)


@merging_sources
@pytest.mark.parametrize("work", ["echo 6 >> a", COMMIT])
def test_work_never_lands_on_another_branch(world, repository, card_from, work):
    shell("git branch release; git checkout -qb feature")
    with refused("conflict") as caught:
        card_from(world, work, lambda: shell("git checkout -q release"))
    assert "branch feature" in caught.value.message
    assert "branch release" in caught.value.message


@every_source
def test_a_switch_after_the_card_was_made_stops_it(world, repository, card_from):
    shell("git branch release; git checkout -qb feature")
    card = world.review.approve(card_from(world, "echo 6 >> a").id)
    shell("git checkout -q release")
    error = world.run(card).error
    assert ("branch feature" in error.message, "branch release" in error.message) == (True, True)
    assert shell("git status -s") == ""


def test_refreshing_does_not_move_the_work_to_the_other_branch(world, repository):
    shell("git branch release; git checkout -qb feature")
    card = by_workspace(world, "echo 6 >> a")
    shell("git checkout -q release")
    with refused("conflict"):
        world.review.refresh(card.id)


@pytest.mark.parametrize("card_from", [by_workspace, by_command])
def test_a_submodule_is_moved(world, repository, card_from):
    start_repository(world.home / "lib")
    shell("git -c protocol.file.allow=always submodule add -q ../lib lib; git commit -qm Submodule")
    card = world.apply(card_from(world, "mkdir vendor; git mv lib vendor/lib; git commit -qm Move"))
    assert shell("git status -s && git -C vendor/lib status -sb | wc -l") == "1\n"
    world.do("undo", card=card.id)
    assert shell("git status -s && git -C lib status -sb | wc -l; ls") == "1\na\nb\nlib\n"


@every_source
@pytest.mark.parametrize("first", ["true", "echo more >> src/c; touch src/d; git add -A; git commit -qm Hidden"])
def test_a_sparse_checkout_hides_no_file_unless_its_settings_cross(world, card_from, first):
    start_repository(world.folder, {"a": "1\n", "src/c": "c\n"})
    world.apply(card_from(world, f"{first}; git sparse-checkout set nothing; {COMMIT}"))
    assert shell("git status -s; git ls-files -v; cat src/c") == "H a\nH src/c\nc\n"


def test_a_card_says_so_if_its_files_arrive_on_another_branch_after_a_sync(world, repository):
    ran = wrap(world, COMMIT, lambda: shell("git checkout -qb other; git commit -q --allow-empty -m Mine"))
    world.operator.workspaces.sync(ran.workspace)
    assert "You stay on other" in said(world.operator.workspaces.propose(ran.workspace))
