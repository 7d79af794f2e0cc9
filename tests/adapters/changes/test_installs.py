"""A large change of a rebuildable folder crosses in parcels, and the log does not grow with it."""

import errno
import glob
import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from sayso import Refusal
from sayso.adapters.changes.parcels import parcels_on_disk, stamps_under
from sayso.adapters.changes.rebuildable import fingerprint_of
from sayso.adapters.changes.walking import Walker
from sayso.adapters.system import syncing
from sayso.engine.core.path_policy import Denylist, Policy
from support.repositories import shell, start_repository
from support.sandbox import changes, needs, rehearses
from support.sources import by_command, by_plan, by_workspace, said
from support.workspaces import wrap
from support.world import tree

pytestmark = [rehearses, needs("git"), pytest.mark.slow]


def install(*packages, files=60, version=1):
    return "; ".join(
        f"mkdir -p node_modules/{name}/lib; ln -sf lib/1.js node_modules/{name}/main; "
        f"for n in $(seq {files}); do echo {name} {version} $n > node_modules/{name}/lib/$n.js; done"
        for name in packages
    )


@pytest.fixture(autouse=True)
def repository(world):
    start_repository(world.folder, {"a": "1\n", "package.json": "{}\n", ".gitignore": "node_modules\n"})


def directly(script, scratch):
    shutil.copytree(".", twin := scratch / "twin", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    shell(f"cd {twin}; {script}")
    return tree(twin / "node_modules")


def unrehearsed(world, script):
    return world.propose("command", command=script, rehearse=False)


def stages(world):
    return glob.glob(f"{world.settings.snapshots}/parcels/*")


def logged_bytes(world):
    with closing(sqlite3.connect(world.database)) as database:
        return sum(len(line) for line in database.iterdump())


@pytest.mark.parametrize(
    "script",
    [
        install("three", "four"),
        "rm -r node_modules/one node_modules/two",
        f"rm -r node_modules; {install('one', 'three')}; {install('two', version=2)}",
        f"{install('three', 'four')}; echo KEY=1 > node_modules/three/lib/.env; chmod 555 node_modules/four/lib",
        "mv node_modules/one node_modules/uno; rm -r node_modules/two/lib",
    ],
    ids=["added", "removed", "reinstalled", "odd", "moved"],
)
def test_it_gives_what_running_it_would_and_is_undone_and_redone(world, scratch, script):
    shell(install("one", "two", "stays"))
    before, wanted = tree("node_modules"), directly(script, scratch)
    card = world.apply(by_workspace(world, script))
    assert (tree("node_modules"), [*changes(world, card)]) == (wanted, ["node_modules"])
    assert wrap(world, "true").card is None
    undo = world.do("undo", card=card.id)
    assert tree("node_modules") == before
    world.do("undo", card=undo.id)
    assert tree("node_modules") == wanted


@pytest.mark.parametrize("card_from", [by_workspace, by_plan, by_command, unrehearsed])
def test_the_log_does_not_grow_with_the_folder(world, card_from):
    def cost(files):
        before = logged_bytes(world)
        world.do("undo", card=world.apply(card_from(world, install("one", "two", files=files))).id)
        assert not os.path.exists("node_modules")
        return logged_bytes(world) - before

    small = cost(60)
    assert cost(300) < 1.2 * small


@pytest.mark.parametrize(
    ("card_from", "removal"),
    [
        (by_workspace, "rm -r node_modules/*/"),
        (by_workspace, "rm node_modules/*/a.map"),
        (by_plan, "rm -r node_modules/*/"),
        (unrehearsed, "rm node_modules/*/a.map"),
    ],
)
def test_nor_does_it_grow_with_what_is_removed_from_the_folder(world, card_from, removal):
    def cost(packages):
        shell(f"mkdir -p node_modules/{{1..{packages}}}")
        shell("for each in node_modules/*/; do echo $each > $each/a.js; echo map $each > $each/a.map; done")
        was, before = tree("node_modules"), logged_bytes(world)
        card = world.apply(card_from(world, removal))
        assert (glob.glob("node_modules/*/a.map"), {item.status for item in card.outcome.items}) == ([], {"done"})
        world.do("undo", card=card.id)
        assert tree("node_modules") == was
        return logged_bytes(world) - before

    small = cost(105)
    assert cost(160) < 1.2 * small
    trash = os.path.expanduser("~/.local/share/Trash")
    assert len(os.listdir(f"{trash}/info")) == len(os.listdir(f"{trash}/files"))


def test_its_files_are_counted_and_can_be_read_before_approval(world):
    card = by_workspace(world, install("one", "two"))
    assert "127 added" in said(card)
    [path] = world.operator.changed_paths(card.id, "node_modules/two/lib/7.js").paths
    assert "+two 1 7" in path.diff(str)[0]


def test_what_the_program_does_after_the_card_is_not_applied(world):
    ran = wrap(world, install("one", "two"))
    with open(f"{world.operator.workspaces.listed().workspaces[0].location}/node_modules/one/lib/1.js", "w") as file:
        file.write("later\n")
    world.apply(ran.card)
    assert shell("cat node_modules/one/main") == "one 1 1\n"
    assert [*changes(world, world.operator.workspaces.propose(ran.workspace))] == ["node_modules/one/lib/1.js"]


def test_a_waiting_file_that_was_altered_stops_the_card_and_a_refresh_mends_it(world):
    card = world.review.approve(by_workspace(world, install("one", "two")).id)
    [stage] = stages(world)
    shell(f"f={stage}/tree$PWD/node_modules/one/lib/1.js; cp -p $f ../was; echo ONE 1 1 > $f; touch -r ../was $f")
    assert (world.run(card).error.code, os.path.exists("node_modules")) == ("file_changed", False)
    world.apply(world.review.refresh(card.id))
    assert shell("cat node_modules/one/main") == "one 1 1\n"


def test_a_failed_sync_of_a_large_install_makes_no_card_and_its_copies_are_not_reused(world, monkeypatch):
    sync_volume, failed = syncing.sync_volume, []

    def failing_once(folder):
        if "/parcels/" in folder and not failed:
            failed.append(folder)
            raise OSError(errno.EIO, os.strerror(errno.EIO), folder)
        sync_volume(folder)

    monkeypatch.setattr(syncing, "sync_volume", failing_once)
    ran = wrap(world, install("large", files=2_100))
    assert (ran.card, "Input/output error" in ran.error.message) == (None, True)
    assert not os.path.exists(f"{failed[0]}/list.json")
    world.apply(world.operator.workspaces.propose(ran.workspace))
    assert len(os.listdir("node_modules/large/lib")) == 2_100


def test_a_card_whose_list_is_gone_is_refused(world):
    card = world.review.approve(by_workspace(world, install("one", "two")).id)
    shutil.rmtree(f"{world.settings.snapshots}/objects")
    assert (world.run(card).error.code, os.path.exists("node_modules")) == ("snapshot_damaged", False)


def test_files_that_the_work_stages_are_shown_one_by_one(world):
    card = world.apply(by_workspace(world, f"{install('one', 'two')}; git add -f node_modules/one/lib/1.js"))
    assert "node_modules/two/lib/7.js" in changes(world, card)
    assert shell("cat node_modules/two/lib/7.js") == "two 1 7\n"


def test_leaving_out_one_file_leaves_out_the_folder(world):
    card = by_workspace(world, f"{install('one', 'two')}; echo 2 >> a", exclude=["node_modules/one/lib/7.js"])
    assert [*changes(world, card)] == ["a"]


@pytest.mark.parametrize("own", ["echo mine > node_modules/one/lib/1.js", "echo KEY=1 > node_modules/one/lib/.env"])
def test_the_persons_change_to_a_package_that_is_to_go_stops_the_card(world, own):
    shell(install("one", "two", "stays"))
    card = world.review.approve(by_workspace(world, "rm -r node_modules/one node_modules/two").id)
    shell(own)
    before = tree("node_modules")
    assert (world.run(card).error.code, tree("node_modules")) == ("file_changed", before)


@pytest.mark.parametrize("own", ["echo 1 >> node_modules/one/lib/1.js", "touch node_modules/two/lib/mine"])
def test_the_persons_change_to_an_install_stops_its_waiting_undo(world, own):
    card = world.apply(by_workspace(world, install("one", "two")))
    undo = world.review.approve(world.propose("undo", card=card.id).id)
    shell(own)
    was = tree("node_modules")
    assert (world.run(undo).error.code, tree("node_modules")) == ("file_changed", was)


def test_a_folder_has_the_same_fingerprint_by_its_parcel(world):
    shell(f"{install('one', '.cache', '.vite')}; mkdir node_modules/one/__pycache__; touch node_modules/.vite-temp")
    shell("touch node_modules/one/__pycache__/a")
    folder, policy = os.path.abspath("node_modules"), Policy((str(world.folder),), lambda: Denylist({}, (), None))
    [parcel] = parcels_on_disk({folder: stamps_under(folder, Walker(policy.denylist))}).values()
    assert fingerprint_of(folder, policy, parcel) == fingerprint_of(folder, policy)


def test_an_undo_spares_an_install_that_the_person_has_patched(world):
    card = world.apply(by_workspace(world, f"{install('one', 'two')}; echo 2 >> a"))
    shell("echo ONE 1 1 > node_modules/one/lib/1.js")
    world.do("undo", card=card.id)
    assert shell("cat a node_modules/one/main") == "1\nONE 1 1\n"


@pytest.mark.parametrize("files", [2, 60])
def test_an_undo_names_what_was_installed_since_but_no_cache(world, files):
    card = world.apply(by_workspace(world, install("one", "two", files=files)))
    shell(f"{install('three', files=2)}; mkdir node_modules/one/__pycache__")
    [note] = [each for each in world.propose("undo", card=card.id).cautions if "goes too" in each.text]
    assert note.paths == (f"{world.folder}/node_modules/three",)


def test_the_undo_of_one_package_says_that_it_takes_the_whole_folder(world):
    card = world.apply(by_workspace(world, install("one", "two")))
    assert "is undone whole" in said(world.propose("undo", card=card.id, paths=["node_modules/one"]))


def test_once_its_list_is_pruned_no_paths_are_counted(world):
    card = world.apply(by_workspace(world, install("one", "two")))
    world.operator.prune(before=2**62)
    changed = world.operator.changed_paths(card.id)
    assert (changed.unlisted, ["is gone" in each.line for each in changed.paths]) == ({}, [True])


def test_an_undo_says_so_if_the_trash_was_emptied(world):
    shell(install("one", "two"))
    card = by_workspace(world, "rm -r node_modules; echo 2 >> a")
    assert "only from the Trash" in card.undo
    world.apply(card)
    shutil.rmtree(os.path.expanduser("~/.local/share/Trash"))
    undo = world.do("undo", card=card.id)
    assert ("no longer whole in the Trash" in said(undo), os.path.exists("node_modules"), shell("cat a")) == (
        True,
        False,
        "1\n",
    )


def test_what_was_moved_into_the_folder_comes_back_although_the_trash_was_emptied(world):
    shell(f"{install('one', 'two')}; mkdir own; echo mine > own/source")
    card = world.apply(by_workspace(world, "rm -r node_modules/one node_modules/two; mv own node_modules"))
    shutil.rmtree(os.path.expanduser("~/.local/share/Trash"))
    undo = world.do("undo", card=card.id)
    assert ("no longer whole in the Trash" in said(undo), shell("cat own/source")) == (True, "mine\n")


def test_a_refused_undo_names_the_file_that_has_changed(world):
    card = world.apply(by_workspace(world, install("one", "two")))
    shell("echo ONE 1 1 > node_modules/one/lib/1.js")
    with pytest.raises(Refusal, match=r"node_modules/one/lib/1\.js has changed"):
        world.propose("undo", card=card.id)


def test_it_never_looks_newer_than_a_source_that_it_did_not_see(world):
    def edit():
        shell("echo '{ }' > package.json")

    world.apply(by_workspace(world, f"sleep 0.1; {install('one', 'two')}", edit))
    assert os.stat("node_modules/one/lib/1.js").st_mtime_ns < os.stat("package.json").st_mtime_ns


def test_it_gets_the_group_that_its_folder_gives(world):
    shell("chmod g+s .")
    world.apply(by_workspace(world, install("one", "two")))
    assert not stages(world)


def test_a_group_that_its_folder_gives_only_later_stops_the_card(world):
    card = world.review.approve(by_workspace(world, install("one", "two")).id)
    shell("chmod g+s .")
    assert (world.run(card).error.code, os.path.exists("node_modules")) == ("file_changed", False)


def test_installing_the_same_again_is_no_change_and_a_later_edit_still_is(world):
    shell(install("one", "two"))
    ran = wrap(world, f"rm -r node_modules; {install('one', 'two')}; sleep 0.1")
    assert ran.card is None
    card = by_workspace(world, "echo ONE 1 1 > node_modules/one/lib/1.js")
    assert [*changes(world, card)] == ["node_modules/one/lib/1.js"]


def test_cards_of_the_same_install_share_its_files_until_they_are_pruned(world):
    ran = wrap(world, install("one", "two"))
    world.operator.workspaces.propose(ran.workspace)
    world.operator.prune()
    assert len(stages(world)) == 1
    world.operator.workspaces.discard(ran.workspace)
    world.operator.prune()
    assert not stages(world)


@pytest.mark.parametrize("change", ["echo ONE 1 1 > node_modules/one/lib/1.js", "chmod 700 node_modules/one/lib/1.js"])
def test_an_undo_of_the_rest_names_the_file_that_keeps_the_folder_out(world, change):
    card = world.apply(by_workspace(world, f"{install('one', 'two')}; echo 1 > package-lock.json"))
    shell(change)
    [note] = [each for each in world.propose("undo", card=card.id).cautions if "Changed since" in each.text]
    assert note.paths == (f"{world.folder}/node_modules/one/lib/1.js",)
