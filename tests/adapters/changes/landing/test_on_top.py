"""Work that goes on top of the person's commits, or on a branch of its own."""

from contextlib import nullcontext

import pytest

from support.repositories import check_sound, shell, start_repository, state, subjects
from support.sandbox import needs, rehearses
from support.sources import merging_sources, said
from support.workspaces import card_of, wrap
from support.world import refused

pytestmark = [rehearses, needs("git")]
LINES = "".join(f"{number}\n" for number in range(1, 21))
MINE = "sed -i s/^20$/mine/ a; git commit -qam Mine"
TWO_COMMITS = """sed -i s/^1$/one/ a; git commit -qam One --author 'Bot <bot@example.org>' -m 'And why.'
    git mv b c; git commit -qm Two; git tag -am Tagged v1"""


@pytest.fixture(autouse=True)
def repository(world):
    start_repository(world.folder, {"a": LINES, "b": "b\n", ".gitignore": "*.log\n"})


@merging_sources
def test_commits_go_on_top_with_their_authors_and_messages_and_come_off_again(world, card_from):
    card = card_from(world, f"{TWO_COMMITS}; echo loose > d", lambda: shell(f"{MINE}; echo staged > e; git add e"))
    before, mine = state(world.folder), shell("git rev-parse HEAD")
    assert "on top" in said(card)
    world.apply(card)
    assert (subjects(), shell("git rev-parse HEAD~2")) == (["Two", "One", "Mine", "First"], mine)
    assert shell("git log -1 --format='%an %at %b' HEAD~") == "Bot 1700000000 And why.\n\n"
    assert shell("git status --short; git branch; git describe") == "A  e\n?? d\n* main\nv1\n"
    assert shell("git show HEAD:a | grep '[a-z]'").split() == ["one", "mine"]
    check_sound()
    world.apply(world.review.undo(card.id))
    assert state(world.folder) == before


def test_the_workspace_moves_to_the_final_ids_so_that_a_second_round_adds_only_what_is_new(world):
    world.apply(card_of(world, TWO_COMMITS, lambda: shell(MINE)))
    ran = wrap(world, "git rev-parse HEAD; git status --short; echo 3 > c; git commit -qam Three")
    assert ran.output == shell("git rev-parse HEAD")
    world.apply(ran.card)
    assert (subjects("--all"), shell("git status --short")) == (["Three", "Two", "One", "Mine", "First"], "")


def test_two_workspaces_apply_one_after_the_other(world, cli):
    one = card_of(world, "sed -i s/^1$/one/ a; git commit -qam One")
    other = card_of(world, "sed -i s/^20$/other/ a; git commit -qam Other", program="sh")
    cli("approve", one.id), cli("run", one.id)
    [waiting] = world.operator.queue()
    assert waiting.workspace == other.workspace
    cli("approve", waiting.id), cli("run", waiting.id)
    assert (subjects("--all"), shell("git status --short")) == (["Other", "One", "First"], "")


@merging_sources
def test_a_real_conflict_goes_on_a_side_branch_which_git_can_merge_and_the_files_stay_clean(world, card_from):
    card = card_from(world, "sed -i s/^20$/its/ a; git commit -qam Its; echo loose > d", lambda: shell(MINE))
    files = state(world.folder)[0]
    world.apply(card)
    assert (state(world.folder)[0], shell("git status --short")) == (files, "")
    shell(f"git merge -q --no-edit -X theirs {card.figures['branch']}")
    assert shell("tail -1 a; cat d").split() == ["its", "loose"]


@merging_sources
def test_commits_that_the_program_did_not_make_are_never_replayed(world, card_from):
    shell("git checkout -qb colleague; echo theirs > t; git add t; git commit -qm Theirs; git checkout -q main")
    theirs = shell("git rev-parse colleague")
    world.apply(card_from(world, "git merge -q --no-ff --no-edit colleague", lambda: shell(MINE)))
    assert (shell("git rev-parse HEAD^2"), subjects("HEAD^"), subjects("--all").count("Theirs")) == (
        theirs,
        ["Mine", "First"],
        1,
    )


@merging_sources
def test_a_new_branch_has_the_work_but_none_of_the_persons_and_the_checkout_is_left_alone(world, cli, card_from):
    shell("sed -i s/^10$/uncommitted/ a")
    card = card_from(world, "git mv b c; git commit -qm Moved; sed -i s/^1$/one/ a; echo d | tee d > d.log")
    before = state(world.folder)
    card = cli.card("combine", card.plan, "--branch", "work/x", "--message", "The rest")
    world.apply(world.operator.card(card["id"]))
    assert (state(world.folder)[0], shell("git status -sb")) == (before[0], "## main\n M a\n")
    assert subjects("work/x") == ["The rest", "Moved", "First"]
    assert shell("git show work/x:a | grep '[a-z]'; git ls-tree --name-only work/x").split() == [
        *("one", ".gitignore", "a", "c", "d")
    ]
    check_sound()
    world.apply(world.review.undo(card["id"]))
    assert state(world.folder) == before


@pytest.mark.parametrize("meanwhile", ["", "git branch -f work $(git commit-tree -p work -m Mine work^{tree})"])
def test_a_later_card_of_the_same_work_moves_its_branch_unless_the_person_has(world, meanwhile):
    card_of(world, "echo 1 | tee c > d")
    world.apply(world.operator.workspaces.propose(None, ["d"], branch="work"))
    shell(meanwhile)
    with refused("conflict") if meanwhile else nullcontext():
        world.apply(world.operator.workspaces.propose(None, include=["d"], branch="work"))
        assert shell("git show work:c work:d; ls").split() == ["1", "1", "a", "b"]


def test_the_next_task_starts_from_the_checkout_and_cannot_replace_the_last_ones_branch(world):
    card_of(world, "echo 1 > c")
    world.apply(world.operator.workspaces.propose(None, branch="work"))
    card_of(world, "[ ! -e c ]; echo 2 > d")
    with refused("conflict"):
        world.operator.workspaces.propose(None, branch="work")


@pytest.mark.parametrize(
    ("name", "code"), [("main", "conflict"), ("taken", "conflict"), ("taken/x", "conflict"), ("a b", "bad_argument")]
)
def test_a_name_that_is_taken_or_no_name_is_refused(world, name, code):
    shell("git branch taken")
    card_of(world, "echo 1 > c")
    with refused(code):
        world.operator.workspaces.propose(None, branch=name)
