"""Git is refs, objects and an index, and not files."""

import pytest

from support.repositories import propose_steps, shell, start_repository, state
from support.sandbox import look, needs, passage, rehearses
from support.world import refused

pytestmark = [rehearses, needs("git")]
COMMIT = "echo 6 >> a && git commit -qam 'Add six'"


@pytest.fixture(autouse=True)
def repository(world):
    start_repository(world.folder)


def propose(world, command):
    [card] = propose_steps(world, command)
    return card


def test_a_card_names_branches_and_commits_and_no_file_of_gits(world):
    card = propose(world, f"{COMMIT} && echo 7 >> a && git commit -qam 'Add seven'")
    assert '2 commits on main: "Add six", "Add seven"' in card.steps[0]
    assert [change.path for change in card.changes] == [f"{world.folder}/a"]
    old = shell("git rev-parse main").strip()
    world.apply(card)
    [ref] = card.as_json()["git"]
    assert (ref["ref"], ref["old"], ref["new"]) == ("refs/heads/main", old, shell("git rev-parse main").strip())
    assert [commit["subject"] for commit in ref["commits"]] == ["Add seven", "Add six"]
    assert shell("git status --short; git diff-index HEAD; git reflog -1 --format=%gs") == f"sayso: card {card.id}\n"


def test_a_refreshed_index_is_no_change_before_the_card_or_its_undo(world):
    before, card = state(world.folder), propose(world, COMMIT)
    assert "housekeeping" in look(world, "touch -d yesterday b; git update-index --refresh")["note"]
    shell("touch b; git status")
    world.apply(card)
    shell("touch -d yesterday b; git status")
    world.do("undo", card=card.id)
    assert state(world.folder) == before


def test_what_the_person_stages_meanwhile_survives(world):
    card = propose(world, COMMIT)
    shell("echo mine >> b; echo new > c; git add b c")
    world.apply(card)
    assert shell("git status --short") == "M  b\nA  c\n"
    world.do("undo", card=card.id)
    assert shell("git status --short; git log --format=%s") == "M  b\nA  c\nFirst\n"


@pytest.mark.parametrize(
    "meanwhile",
    ["git commit -q --allow-empty -m Mine", "git checkout -qb mine", "echo x > a; git add a; git show HEAD:a > a"],
)
def test_refs_and_entries_move_only_from_what_the_card_showed(world, meanwhile):
    card = world.review.approve(propose(world, COMMIT).id)
    shell(meanwhile)
    before = state(world.folder)
    assert world.run(card).error.code == "file_changed"
    assert state(world.folder) == before


def test_a_branch_does_not_move_under_someone_who_has_checked_it_out_since(world):
    shell(f"git branch other; {COMMIT}")
    card = world.review.approve(propose(world, "git branch -f other main").id)
    shell("git checkout -q other")
    assert world.run(card).error.code == "file_changed"


def test_nothing_is_written_while_git_holds_a_lock(world):
    card = world.review.approve(propose(world, COMMIT).id)
    world.file(".git/index.lock")
    assert (world.run(card).error.code, "6" in (world.folder / "a").read_text()) == ("file_in_use", False)


def test_dropped_commits_and_deleted_branches_are_named_and_come_back_even_after_gc(world):
    shell("git checkout -qb side; git commit -q --allow-empty -m Aside; git checkout -q main")
    shell(f"{COMMIT}; git pack-refs --all")
    before, card = state(world.folder), propose(world, "git branch -D side; git reset -q --hard HEAD~")
    assert card.warnings[:2] == (
        'Drops from main 1 commit: "Add six"',
        'Deletes branch side, and with it 1 commit: "Aside"',
    )
    assert card.risks == ("delete",)
    world.apply(card)
    assert shell("git branch") == "* main\n"
    shell("git reflog expire --expire=now --all; git gc -q --prune=now")
    world.do("undo", card=card.id)
    assert state(world.folder) == before


def test_popping_a_stash_puts_nothing_in_the_trash(world):
    shell("echo 6 >> a; git stash -q")
    before, card = state(world.folder), world.do("command", command="git stash pop")
    assert "the stash loses 1 commit" in card.steps[0]
    assert (shell("git stash list"), world.trash.exists(), card.risks) == ("", False, ("delete",))
    world.do("undo", card=card.id)
    assert state(world.folder) == before


@pytest.mark.parametrize(
    "command",
    [
        "echo hidden >> b; git commit -qam Innocent; git show HEAD~:b > b; echo 6 >> a",
        "echo hidden >> b; git add b; git show HEAD:b > b",
        "echo hidden >> b; git commit -qam One; git revert --no-edit HEAD",
        "echo hidden >> b; git commit -qam One; git tag kept; git reset -q --hard HEAD~",
    ],
)
def test_what_only_a_commit_or_the_index_holds_is_shown(world, command):
    card = propose(world, command)
    assert "+hidden" in passage(card, "diff")
    assert any("+hidden" in each.diff and each.where for each in world.operator.changed_paths(card.id).diffs())


def test_included_hooks_and_settings_are_named_and_none_runs_outside_the_sandbox(world):
    hooks = "for h in reference-transaction post-index-change; do cp evil .git/hooks/$h; done"
    settings = "for s in core.fsmonitor filter.x.clean diff.external; do git config $s $PWD/evil; done"
    world.file("evil", f"#!/bin/sh\ntouch {world.root}/ran 2>&-; exec cat\n").chmod(0o755)
    script = f"{hooks}; {settings}; echo '* filter=x' > .git/info/attributes"
    card = world.do("command", command=script, include=[".git"])
    assert all(words in " ".join(card.warnings) for words in ("as git hooks", "as git settings"))
    steps = propose_steps(world, COMMIT.replace("git ", "git -c core.hooksPath=/none "), "echo more >> b")
    world.do("undo", card=world.apply(world.operator.combine(steps[0].plan)[0]).id)
    assert not (world.root / "ran").exists()


def test_an_object_under_a_false_name_is_refused(world):
    forge = "a=$(echo 6 | git hash-object -w --stdin); b=$(echo 7 | git hash-object -w --stdin)"
    forge += "; p() { echo .git/objects/${1:0:2}/${1:2}; }"
    with refused("unsupported"):
        propose(world, f"{forge}; git update-index --add --cacheinfo 644,$a,c; git commit -qm C; cp -f $(p $b) $(p $a)")


def test_a_damaged_ref_is_refused(world):
    with refused("unsupported"):
        propose(world, "echo nonsense > .git/refs/heads/other")


def test_a_command_that_builds_on_a_commit_is_refused_once_the_branch_has_moved(world):
    commit = propose(world, COMMIT)
    tag = world.approved("command", command="git tag v1", rehearse=False, plan=commit.plan)
    world.apply(commit), shell("git commit -q --allow-empty -m Mine")
    assert (world.run(tag).error.code, shell("git tag")) == ("file_changed", "")


def test_a_combined_card_is_refused_if_one_of_its_commands_has_been_denied_since(world):
    [card] = world.operator.combine(propose(world, COMMIT).plan)
    world.configure('deny_commands = ["git commit"]')
    assert world.run(world.review.approve(card.id)).error.code == "denied"


def test_a_folder_is_renamed_on_a_copy(world):
    shell("mkdir bench; echo x > bench/x; git add bench; git commit -qm Bench")
    world.file(".env"), world.file("untouched")
    was = (world.folder / "bench/x").stat().st_ino
    card = world.do("command", command="git mv bench benchmarks")
    assert (card.figures["renamed"], len(card.changes), card.figures["exit_code"]) == (1, 4, 0)
    assert (world.folder / "benchmarks/x").stat().st_ino == was
    assert shell("git status --short --untracked=no") == "R  bench/x -> benchmarks/x\n"


def test_a_local_clone_works(world):
    assert world.do("command", command="git clone -q . copy").figures["exit_code"] == 0
    assert shell("git log --format=%s", "copy") == "First\n"


def test_a_card_that_stopped_before_git_can_be_undone(world):
    before, card = state(world.folder), world.review.approve(propose(world, COMMIT).id)
    lock = world.folder / ".git/refs/heads/main.lock"
    world.open(progress=lambda text: lock.touch() if text.startswith("Writing") else None)
    assert world.run(card).error.code == "partly_done"
    lock.unlink(), world.open()
    world.do("undo", card=card.id)
    assert state(world.folder) == before


class TestWorktrees:
    @pytest.fixture
    def other(self, world):
        shell("git worktree add -q ../wt")
        return world.home / "wt"

    def test_pruning_leaves_a_live_one_alone(self, world, other):
        assert "prunable" not in look(world, "git worktree prune; git worktree list")["output"]

    def test_one_that_is_out_of_reach_cannot_be_unregistered(self, world, other):
        assert "record of a worktree" in look(world, "git worktree remove --force ../wt")["note"]

    @pytest.mark.parametrize(
        "steps",
        [
            ["git worktree add -q ../new -b two"],
            ["git worktree remove ../wt; git branch -D wt"],
            ["git worktree add -q ../new -b two", f"cd ../new; {COMMIT}"],
            [f"cd ../wt; {COMMIT}", "git worktree remove ../wt"],
        ],
    )
    def test_one_can_be_added_or_removed_with_its_branch(self, world, other, steps):
        world.operator.disallow(str(world.folder)), world.operator.allow(str(world.home))
        before, cards = shell("git worktree list; git branch -v"), propose_steps(world, *steps)
        card = world.apply(world.operator.combine(cards[0].plan)[0] if cards[1:] else cards[0])
        after = shell("git worktree list; git branch -v; git fsck")
        world.do("undo", card=card.id)
        assert shell("git worktree list; git branch -v") == before
        shell("; ".join(f"({step})" for step in steps))
        assert shell("git worktree list; git branch -v") == after != before

    def test_git_works_in_one_only_if_its_repository_is_allowed_too(self, world, other):
        world.operator.allow(str(other))
        assert "On branch wt" in look(world, "git status", cwd=other)["output"]
        card = world.do("command", command=COMMIT, cwd=other)
        assert '1 commit on wt: "Add six"' in card.steps[0]
        assert shell("git status --short; git log -1 --format=%s", other) == "Add six\n"
        world.do("undo", card=card.id)
        assert shell("git status --short; git log -1 --format=%s", other) == "First\n"
        world.operator.disallow(str(world.folder))
        assert "not a git repository" in look(world, "git status", cwd=other)["output"]


def test_a_commit_in_a_submodule_moves_both_repositories(world):
    start_repository(world.home / "library")
    shell("git -c protocol.file.allow=always submodule -q add ../library && git commit -qm Library")
    before = state(world.folder), shell("git rev-parse HEAD", "library")
    card = propose(world, f"(cd library && {COMMIT}) && git commit -qam Newer")
    assert len({ref.repository for ref in card.git}) == 2
    world.apply(card)
    assert shell("git status --short; git submodule foreach -q git status --short") == ""
    world.do("undo", card=card.id)
    assert (state(world.folder), shell("git rev-parse HEAD", "library")) == before


class TestFilters:
    @needs("git-lfs")
    def test_lfs_stores_a_pointer_and_checks_out_the_contents(self, world):
        shell(
            "git lfs install; git lfs track '*.bin'; echo big > a.bin; git add -A; git commit -qm Big; echo new > b.bin"
        )
        assert "b.bin" in look(world, "touch a.bin; git status --short")["output"]
        world.do("command", command="git add b.bin && git commit -qm x")
        assert shell("git show HEAD:b.bin").startswith("version https://git-lfs")
        assert shell("git lfs fsck; rm b.bin; git checkout -q b.bin; cat b.bin").endswith("new\n")
        world.file("a.bin", "edited")
        world.do("command", command="git checkout -- a.bin")
        assert ((world.folder / "a.bin").read_text(), shell("git status --short")) == ("big\n", "")

    def test_the_users_own_filter_runs(self, world):
        shell("git config --global filter.loud.clean 'tr \"a-z\" A-Z'; echo 'b filter=loud' > .gitattributes")
        world.do("command", command="echo more >> b; git commit -qam Loud")
        assert shell("git show HEAD:b") == "B\nMORE\n"

    def test_a_filter_that_cannot_run_refuses_the_command_and_never_lets_the_raw_file_in(self, world):
        shell("git config --global filter.x.clean /no/such/program; echo 'b filter=x' > .gitattributes")
        with refused("unsupported"):
            propose(world, "echo more >> b; git commit -qam Raw")
        assert propose(world, "echo more >> b; git commit -qam Raw 2>&-").git == ()


class TestIgnored:
    BUILD = "mkdir -p out/deep; for n in $(seq 40); do echo $n > out/deep/$n; done"
    BUILD += "; chmod +x out/deep/1; echo 2 > out/old; rm out/gone"

    @pytest.fixture(autouse=True)
    def rules(self, world, repository):
        shell("echo out/ > .gitignore; mkdir out; echo was | tee out/old out/gone out/tracked")
        shell("git add -f .gitignore out/tracked")

    def test_output_is_one_line_after_the_tracked_files(self, world):
        card = propose(world, f"{self.BUILD}; echo z >> z; echo 2 >> out/tracked")
        assert [step.split()[:2] for step in card.steps[:3]] == [
            ["modified", f"{world.folder}/out/tracked"],
            ["added", f"{world.folder}/z"],
            ["ignored", f"{world.folder}/out/"],
        ]
        assert "41 added, 1 overwritten, 1 deleted" in card.steps[2]
        assert card.steps[2].endswith("1 executable")
        assert [change.get("ignored", False) for change in card.as_json()["changes"]] == [False] * 2 + [True] * 43
        assert (len([each for each in card.passages if each.kind == "diff"]), card.risks) == (2, ("delete",))
        assert [each.paths for each in card.cautions] == [(f"{world.folder}/out/gone", f"{world.folder}/out/old")]
        assert len(world.operator.changed_paths(card.id).paths) == 45

    def test_a_later_build_does_not_block_an_undo(self, world):
        card = world.do("command", command="mkdir out/new; echo 1 > out/new/o; echo z > z")
        world.file("out/new/o", "rebuilt")
        world.do("undo", card=card.id)
        assert ((world.folder / "out/new/o").read_text(), (world.folder / "z").exists()) == ("rebuilt", False)

    def test_a_task_cannot_hide_a_file_by_ignoring_it(self, world):
        steps = propose_steps(world, "echo hidden >> .gitignore", "echo x > hidden")
        [card] = world.operator.combine(steps[0].plan)
        assert not any(change.ignored for each in (*steps, card) for change in each.changes)

    def test_an_ignored_file_that_changed_on_both_sides_is_a_conflict(self, world):
        world.file("out/old", "1\n2\n3\n")
        [card] = propose_steps(world, "echo 4 >> out/old")
        world.file("out/old", "0\n1\n2\n3\n")
        with refused("conflict"):
            world.operator.combine(card.plan)
