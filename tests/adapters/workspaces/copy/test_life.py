"""Using a workspace again, syncing it and discarding it."""

import os
import sqlite3
import time
from pathlib import Path

import pytest

from sayso.adapters.workspaces.copy.filler import Filler
from support.patches import raising
from support.repositories import shell, start_repository
from support.sandbox import changes, confines, needs
from support.workspaces import Wrapper, card_of, wrap
from support.world import refused, tree

pytestmark = [confines, needs("git")]


def states(world):
    return [each.state for each in world.operator.workspaces.listed().workspaces]


def test_a_workspace_whose_work_was_applied_is_brought_up_to_date_and_used_again(world):
    start_repository(world.folder)
    card = card_of(world, "sed -i s/1/agent/ a; git commit -qam Agent; mkdir made; touch made/file")
    assert states(world) == ["unapplied"]
    world.apply(card)
    shell("sed -i s/agent/person/ a; git rm -q b; git commit -qam Person; git gc -q; rm -r made", world.folder)
    ran = wrap(world, "git log --format=%s; git status -s; git fsck; ls; head -1 a")
    assert (ran.workspace, ran.card) == (card.args["workspace"], None)
    assert (ran.output, states(world)) == ("Person\nAgent\nFirst\na\nperson\n", ["clean"])


def test_rejected_work_stays_for_the_program_to_go_on_with_and_no_other_run_sees_it(world):
    first = wrap(world, "echo 1 > a")
    world.review.reject(first.card.id, "Add a test")
    assert wrap(world, "ls").output == ""
    second = wrap(world, "cp a test", workspace=first.workspace[:5])
    third = wrap(world, "touch more", workspace=first.workspace)
    assert [card.id for card in world.operator.queue()] == [third.card.id] != [second.card.id]
    assert [*changes(world, third.card)] == ["a", "more", "test"]
    assert wrap(world, "rm *", workspace=first.workspace).card is None
    assert world.operator.queue() == []


def test_sync_marks_a_conflict_and_there_is_no_card_until_it_is_settled(world):
    start_repository(world.folder)
    ran = wrap(world, "sed -i 's/1/agent/' a", lambda: shell("sed -i 's/1/person/; s/5/end/' a; rm b", world.folder))
    synced = world.operator.workspaces.sync(ran.workspace)
    assert [each.path for each in synced.conflicts] == [f"{world.folder}/a"]
    marked = "<<<<<<< workspace\nagent\n=======\nperson\n>>>>>>> yours\n2\n3\n4\nend\n"
    assert (Path(synced.location, "a").read_text(), Path(synced.location, "b").exists()) == (marked, False)
    with refused("conflict"):
        world.operator.workspaces.propose(ran.workspace)
    card = card_of(world, "sed -i '/^[<=>]/d' a", workspace=ran.workspace)
    assert card.warnings == ()
    world.apply(card)
    assert (world.folder / "a").read_text() == "agent\nperson\n2\n3\n4\nend\n"


def test_sync_writes_through_no_link_of_the_programs(world):
    (outside := world.home / "outside").mkdir(), (outside / "old").write_text("mine"), world.file("d/old")
    ran = wrap(world, f"rm -r d; ln -s {outside} d", lambda: shell("rm d/old; echo 1 > d/new", world.folder))
    before = tree(outside)
    assert [each.path for each in world.operator.workspaces.sync(ran.workspace).conflicts] == [f"{world.folder}/d"]
    world.operator.workspaces.discard(ran.workspace)
    assert tree(outside) == before


@pytest.mark.parametrize(
    ("person", "expected"),
    [
        ("git tag v1; git gc -q", "Agent\nFirst\nA  staged\nmain\nv1\n"),
        ("echo 1 >> b; git commit -qam Person", "Agent\nPerson\nFirst\nA  staged\nmain\n"),
    ],
)
def test_sync_brings_in_the_persons_refs_and_keeps_the_programs_commits(world, person, expected):
    start_repository(world.folder)
    ran = wrap(world, "echo 6 >> a; git commit -qam Agent; touch staged; git add staged")
    shell(person, world.folder), world.operator.workspaces.sync(ran.workspace)
    look = "git log --format=%s; git status -s; git for-each-ref --format='%(refname:short)' | cut -c-10; git fsck"
    again = wrap(world, f"{look} --no-dangling", workspace=ran.workspace)
    assert again.output == expected
    world.apply(again.card)
    assert shell(f"{look} --no-dangling", world.folder) == expected


def test_a_copy_that_was_cut_off_while_it_was_brought_up_to_date_holds_no_false_work(world, monkeypatch):
    world.file("a"), world.file("b")
    workspace = wrap(world, "true").workspace
    shell("rm a; echo new > c", world.folder)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patched.setattr(os, "fchmod", raising(KeyboardInterrupt))
        wrap(world, "true")
    shell("echo newer > c", world.folder)
    ran = wrap(world, "ls; cat c")
    assert (ran.workspace, ran.output, ran.card) == (workspace, "b\nc\nnewer\n", None)


def test_discarding_keeps_the_changed_files_and_the_home_for_the_retention(world):
    world.file("same"), world.file("deleted"), world.file("d/edited")
    ran = wrap(world, "rm deleted; echo more >> d/edited; touch ~/history")
    world.operator.disallow(str(world.folder))
    kept = Path(world.operator.workspaces.discard(ran.workspace).kept_in)
    assert {name: each[0] for name, each in tree(f"{kept}/files{world.folder}").items()} == {
        "d": None,
        "d/edited": b"contentsmore\n",
    }
    assert (kept / "deleted.txt").read_text() == f"{world.folder}/deleted\n"
    assert (world.operator.queue(), states(world), len([*kept.glob("outside/home/history")])) == ([], [], 1)
    world.operator.prune()
    assert kept.exists()
    os.utime(kept, (0, time.time() - 15 * 86_400)), world.operator.prune()
    assert not kept.exists()


@pytest.mark.slow
def test_a_running_workspace_can_be_compared_but_not_discarded_or_started_again_and_another_opens_beside_it(world):
    workspaces = world.operator.workspaces
    with Wrapper("echo so far > a; echo ready; read line") as wrapper:
        wrapper.wait_for("ready")
        [running] = workspaces.listed().workspaces
        assert (running.state, running.program, running.disk_bytes > 0) == ("running", "bash", True)
        assert [each.diff for each in workspaces.changed_paths(running.id).diffs()] == ["@@ -0,0 +1,1 @@\n+so far"]
        for change in (workspaces.discard, lambda it: wrap(world, "", workspace=it)):
            with refused("workspace_busy"):
                change(running.id)
        assert wrap(world, "true").workspace != running.id
        assert len(wrapper.finish("\n")["cards"]) == 1


def test_a_file_that_is_denied_again_leaves_the_copy_even_if_the_program_changed_it(world):
    world.operator.expose(str(secret := world.file(".env", "PW=hunter2\n")))
    first = wrap(world, "echo MORE=1 >> .env")
    world.operator.hide(str(secret))
    assert "hunter2" not in wrap(world, "cat .env", workspace=first.workspace).output
    [kept] = Path(world.settings.workspaces, "discarded").rglob(".env")
    assert kept.read_text() == "PW=hunter2\nMORE=1\n"


def test_a_tracked_file_that_is_denied_between_runs_is_not_committed_as_deleted(world):
    start_repository(world.folder, {"a": "1\n", ".env": "x\n"})
    world.operator.expose(secret := str(world.folder / ".env"))
    first = wrap(world, "echo 2 >> a")
    world.operator.hide(secret)
    world.apply(card_of(world, "git commit -qam Agent", workspace=first.workspace))
    assert shell("git ls-files -v; git status -s", world.folder).split() == ["H", ".env", "H", "a"]


def test_a_file_in_place_of_a_folder_with_a_hidden_file_is_a_conflict_and_stays(world):
    world.file("d/.env")
    ran = wrap(world, "rm -r d; echo work > d")
    assert (ran.error.code, states(world)) == ("conflict", ["unapplied"])
    assert Path(f"{world.operator.workspaces.discard(ran.workspace).kept_in}/files{world.folder}/d").is_file()


def test_a_sync_that_is_cut_off_loses_no_commit(world, monkeypatch):
    def cut_off(*arguments, bring=Filler.bring):
        bring(*arguments)
        raise KeyboardInterrupt

    start_repository(world.folder)
    workspace = wrap(world, "echo 6 >> a; git commit -qam Agent").workspace
    shell("echo 1 >> b; git commit -qam Person", world.folder)
    with monkeypatch.context() as patch:
        patch.setattr(Filler, "bring", cut_off)
        with pytest.raises(KeyboardInterrupt):
            world.operator.workspaces.sync(workspace)
    world.operator.workspaces.sync(workspace)
    assert "Agent" in wrap(world, "git log --all --format=%s", workspace=workspace).output


def test_an_edit_by_hand_in_a_synced_copy_is_work(world):
    start_repository(world.folder)
    workspace = wrap(world, "sed -i s/1/agent/ a", lambda: shell("sed -i s/1/person/ a", world.folder)).workspace
    location = world.operator.workspaces.sync(workspace).location
    Path(location, "a").write_text("settled by hand\n")
    card = world.operator.workspaces.propose(workspace)
    Path(location, "a").write_text("and edited again\n")
    world.apply(card)
    assert states(world) == ["unapplied"]


def test_a_sync_withdraws_the_card_that_was_measured_before_it(world):
    ran = wrap(world, "echo agent > a")
    world.operator.workspaces.sync(ran.workspace)
    assert world.card(ran.card).dropped == "Its workspace was synced."


def test_a_sync_takes_the_persons_edit_along_with_a_renamed_file(world):
    start_repository(world.folder)
    workspace = wrap(world, "mv a c").workspace
    shell("echo mine >> a", world.folder)
    assert world.operator.workspaces.sync(workspace).conflicts == []
    world.apply(world.operator.workspaces.propose(workspace))
    assert ((world.folder / "a").exists(), (world.folder / "c").read_text()) == (False, "1\n2\n3\n4\n5\nmine\n")


def test_an_ignored_file_that_was_applied_can_be_changed_again(world):
    start_repository(world.folder, {"a": "1\n", ".gitignore": "out\n"})
    workspace = wrap(world, "echo 1 > out; echo 2 >> a").workspace
    world.apply(world.operator.workspaces.propose(workspace, [str(world.folder / "a")]))
    card = card_of(world, "echo 2 > out", workspace=workspace)
    assert [*changes(world, card)] == ["out"]
    world.apply(card)
    assert (world.folder / "out").read_text() == "2\n"


def test_leaving_everything_out_says_how_to_take_it_back(world):
    workspace = wrap(world, "echo work > a").workspace
    with refused("no_change") as caught:
        world.operator.workspaces.propose(workspace, ["a"])
    assert caught.value.next_step.arguments == (workspace, "--include", f"{world.folder}/a")


def test_a_disk_too_full_for_the_base_is_explained(world, monkeypatch):
    def connect_without_room(file, connect=sqlite3.connect):
        (database := connect(file)).execute("PRAGMA max_page_count=4")
        return database

    for number in range(100):
        world.file(f"file-{number}")
    monkeypatch.setattr(sqlite3, "connect", connect_without_room)
    with refused("disk_full"):
        wrap(world, "true")


def test_both_sides_changes_are_found_among_thousands_of_folders(world):
    """So many are shared out among processes, and each change here is in a folder whose parent has none."""
    for number in range(2_100):
        world.file(f"{number // 50}/{number % 50}/file", "old\n")
    (world.folder / "1/1/empty").mkdir()
    world.operator.expose(secret := str(world.file("2/2/.env", "PW=hunter2\n")))
    card = card_of(world, "echo agent > 41/49/file; touch 1/1/empty/new; rm 7/7/file")
    assert changes(world, card) == {"1/1/empty/new": "added", "41/49/file": "modified", "7/7/file": "deleted"}
    world.apply(card)
    world.operator.hide(secret)
    shell("echo person > 40/0/file; echo person > 7/7/more; rm -r 9/9", world.folder)
    ran = wrap(world, "cat 40/0/file 7/7/more; ls -A 2/2; test -e 9/9 || echo gone")
    assert (ran.workspace, ran.card, ran.output) == (card.args["workspace"], None, "person\nperson\nfile\ngone\n")
