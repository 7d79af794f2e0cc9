"""No card is made while a conflict is unsettled, and no way of settling one loses the other side unasked."""

from pathlib import Path

import pytest

from support.repositories import shell, start_repository
from support.sandbox import confines, needs
from support.workspaces import card_of, wrap
from support.world import refused

pytestmark = [confines, needs("git"), pytest.mark.slow]
# Each case has a path, what the program does to it, and what the person does.
CONFLICTS = {
    "text": ("a", "sed -i s/1/agent/ a", "sed -i s/1/person/ a"),
    "binary": ("b", "printf 'agent\\0' > b", "printf 'person\\0' > b"),
    "ignored": ("notes/z.md", "echo agent >> notes/z.md", "echo person >> notes/z.md"),
    "both new": ("c", "echo agent > c", "echo person > c"),
    "deleted by the program": ("b", "rm b", "echo person >> b"),
    "deleted by the person": ("b", "echo agent >> b", "rm b"),
    "its folder deleted by the person": ("d/e/f", "echo agent >> d/e/f", "rm -r d"),
    "a folder and a file": ("c", "mkdir c; echo agent > c/d", "echo person > c"),
    "a file and a folder": ("c", "echo agent > c", "mkdir c; echo person > c/d"),
    "renamed": ("a", "mv a moved; sed -i s/1/agent/ moved", "sed -i s/1/person/ a"),
}
every_conflict = pytest.mark.parametrize(("path", "agent", "person"), CONFLICTS.values(), ids=CONFLICTS)


@pytest.fixture(autouse=True)
def repository(world):
    lines = "".join(f"line {name}\n" for name in "1abcdefgh")
    start_repository(
        world.folder, {"a": lines, "b": "b\n", ".gitignore": "notes\n", "notes/z.md": "z\n", "d/e/f": "f\n"}
    )


def contents(folder):
    return shell("grep -ra --exclude-dir=.git --exclude=other '' . | sort", folder)


def conflicting(world, agent, person):
    ran = wrap(world, f"{agent}; echo other > other", lambda: shell(person, world.folder))
    assert ran.error.code == "conflict"
    return ran.workspace


@every_conflict
def test_a_sync_settles_nothing_by_itself(world, path, agent, person):
    workspace, workspaces = conflicting(world, agent, person), world.operator.workspaces
    for _ in range(2):
        assert len(workspaces.sync(workspace).conflicts) == 1
        with refused("conflict"):
            workspaces.propose(workspace)


@every_conflict
@pytest.mark.parametrize("is_synced_first", [True, False])
@pytest.mark.parametrize("side", ["mine", "theirs"])
@pytest.mark.sampled
def test_a_side_can_be_chosen(world, scratch, path, agent, person, side, is_synced_first):
    shell(f"cp -r . {scratch}/wanted; cd {scratch}/wanted; {person if side == 'mine' else agent}")
    workspace, workspaces = conflicting(world, agent, person), world.operator.workspaces
    if is_synced_first:
        path = workspaces.sync(workspace).conflicts[0].path
    assert workspaces.sync(workspace, **{side: [path]}).conflicts == []
    world.apply(workspaces.propose(workspace))
    assert (contents(world.folder), shell("cat other")) == (contents(scratch / "wanted"), "other\n")


@every_conflict
def test_what_is_given_up_is_kept(world, path, agent, person):
    workspace, workspaces = conflicting(world, agent, person), world.operator.workspaces
    workspaces.sync(workspace, mine=[path])
    kept = shell(f"grep -ra agent {world.settings.workspaces}/discarded/{workspace}/given-up || true")
    assert bool(kept) == ("agent" in agent)


def test_the_programs_side_keeps_what_it_has_written_since_the_sync(world):
    workspace, workspaces = conflicting(world, *CONFLICTS["text"][1:]), world.operator.workspaces
    workspaces.sync(workspace), wrap(world, "echo later >> a", workspace=workspace)
    workspaces.sync(workspace, theirs=["a"]), world.apply(workspaces.propose(workspace))
    assert shell("sed -n '1p;2p;$p' a") == "line agent\nline a\nlater\n"


@pytest.mark.parametrize("steps", ["edit", "edit sync", "sync edit", "sync edit sync", "sync again edit"])
def test_the_programs_side_keeps_the_persons_edits_that_do_not_conflict(world, steps):
    workspace, workspaces = conflicting(world, *CONFLICTS["text"][1:]), world.operator.workspaces
    scripts = {"edit": "printf mine >> a", "again": "sed -i s/person/again/ a"}
    for step in steps.split():
        shell(scripts[step]) if step in scripts else workspaces.sync(workspace)
    workspaces.sync(workspace, theirs=["a"]), world.apply(workspaces.propose(workspace))
    assert shell("sed -n '1p;2p;$p' a") == "line agent\nline a\nmine"


@pytest.mark.parametrize("then", ["cp a copy", "git commit -qam Marked"])
def test_markers_that_have_spread_are_still_found_once_their_file_is_settled(world, then):
    workspace, workspaces = conflicting(world, *CONFLICTS["text"][1:]), world.operator.workspaces
    workspaces.sync(workspace), wrap(world, then, workspace=workspace), workspaces.sync(workspace, theirs=["a"])
    with refused("conflict"):
        workspaces.propose(workspace)


@pytest.mark.parametrize(("then", "path"), [("sed -i s/agent/better/ a", "a"), ("mv a moved", "moved")])
def test_the_programs_side_is_refused_if_it_would_lose_later_work(world, then, path):
    workspace, workspaces = conflicting(world, *CONFLICTS["text"][1:]), world.operator.workspaces
    location = workspaces.sync(workspace).location
    wrap(world, then, workspace=workspace)
    before = contents(location)
    with refused("conflict"):
        workspaces.sync(workspace, theirs=[path])
    assert contents(location) == before


@pytest.mark.parametrize("is_synced_first", [True, False])
def test_the_programs_side_is_not_that_of_a_conflict_that_was_settled_by_hand(world, is_synced_first):
    workspace, workspaces = conflicting(world, *CONFLICTS["text"][1:]), world.operator.workspaces
    workspaces.sync(workspace), shell("sed -i s/person/second/ a")
    wrap(world, "sed -i '/^[<=>]/d; /person/d; s/agent/settled/' a; echo later >> a", workspace=workspace)
    if is_synced_first:
        workspaces.sync(workspace)
    workspaces.sync(workspace, theirs=["a"]), world.apply(workspaces.propose(workspace))
    assert shell("sed -n '1p;2p;$p' a") == "line settled\nline a\nlater\n"


def test_a_part_of_a_conflict_does_not_settle_all_of_it(world):
    workspace = conflicting(world, "echo agent >> d/e/f", "rm -r d; echo person > d")
    for part in ("d/e/f", "d/nonesuch"):
        with refused("bad_argument"):
            world.operator.workspaces.sync(workspace, mine=[part])


@every_conflict
def test_it_can_be_left_out_after_a_sync(world, path, agent, person):
    workspace, workspaces = conflicting(world, agent, person), world.operator.workspaces
    before, [conflict] = contents(world.folder), workspaces.sync(workspace).conflicts
    world.apply(workspaces.propose(workspace, [conflict.path]))
    assert (contents(world.folder), shell("cat other")) == (before, "other\n")


def test_both_versions_of_a_binary_file_are_there_until_one_is_removed(world):
    workspace = conflicting(world, *CONFLICTS["binary"][1:])
    location = Path(world.operator.workspaces.sync(workspace).location)
    assert [(location / name).read_bytes() for name in ("b", "b.yours")] == [b"agent\0", b"person\0"]
    world.apply(card_of(world, "cat b.yours >> b; rm b.yours", workspace=workspace))
    assert (world.folder / "b").read_bytes() == b"agent\0person\0"


@pytest.mark.parametrize(
    "then",
    [
        "git commit -qam Marked",
        "mv a moved",
        "git add a; git show HEAD:a > a",
        "git commit -qam Marked; sed -i '/^[<=>]/d' a",
        "git commit -qam Marked; git checkout -qb side; sed -i '/^[<=>]/d' a; git commit -qam Settled",
        "git commit -qam Marked; git branch backup; sed -i '/^[<=>]/d' a; git commit -qam Settled",
        "cat a >> b; sed -i '/^[<=>]/d' a",
    ],
)
def test_markers_reach_neither_a_file_nor_the_tip_of_a_branch(world, then):
    workspace = conflicting(world, *CONFLICTS["text"][1:])
    world.operator.workspaces.sync(workspace)
    error = wrap(world, then, workspace=workspace).error
    assert (error.code, "/a on backup" in error.message) == ("conflict", "backup" in then)


def test_a_file_that_only_quotes_the_markers_is_no_conflict(world):
    shell("echo '<<<<<<< workspace' > guide; git add guide; git commit -qm Guide")
    workspace = conflicting(world, *CONFLICTS["text"][1:])
    world.operator.workspaces.sync(workspace)
    script = "git commit -qam Marked; sed -i '/^[<=>]/d' a; echo more >> guide; git commit -qam Settled"
    world.apply(card_of(world, script, workspace=workspace))
    assert shell("git show HEAD:guide") == "<<<<<<< workspace\nmore\n"


@pytest.mark.parametrize("path", [".env", "link/guide"])
def test_no_file_that_is_off_limits_is_read_to_see_whether_it_quotes_them(world, scratch, path):
    shell(f"echo '<<<<<<< workspace' | tee .env {scratch}/guide; ln -s {scratch} link")
    workspace = conflicting(world, *CONFLICTS["text"][1:])
    world.operator.workspaces.sync(workspace)
    tree = f"git update-index --add --cacheinfo 100644,$(git hash-object -w a),{path}; git write-tree"
    script = f"git branch side $(git commit-tree -p HEAD -m Side $(export GIT_INDEX_FILE=/tmp/index; {tree}))"
    ran = wrap(world, f"{script}; sed -i '/^[<=>]/d' a", workspace=workspace)
    assert f"{path} on side" in ran.error.message


def test_a_path_that_is_in_no_conflict_has_no_side(world):
    workspace = conflicting(world, *CONFLICTS["text"][1:])
    with refused("bad_argument"):
        world.operator.workspaces.sync(workspace, mine=["other"])


def test_the_persons_version_beside_a_file_is_never_committed(world):
    workspace = conflicting(world, *CONFLICTS["binary"][1:])
    world.operator.workspaces.sync(workspace)
    assert wrap(world, "git add -A; git commit -qm All; rm b.yours", workspace=workspace).error.code == "conflict"
