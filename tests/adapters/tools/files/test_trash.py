import os
import shutil

import pytest

from support.crashes import die_at_call
from support.processes import in_namespaces, without_privileges
from support.sandbox import rehearses
from support.world import refused, tree

KINDS = {
    "file": lambda path: path.write_text("contents"),
    "folder": lambda path: ((path / "empty").mkdir(parents=True), (path / "x").touch(0o600)),
    "dangling link": lambda path: path.symlink_to("nowhere"),
    "link": lambda path: path.symlink_to(path.with_name("kept")),
    "pipe": os.mkfifo,
}


def round_trip(world, path, given=None):
    before = tree(world.folder)
    card = world.do("trash", paths=[given or path])
    assert tree(world.folder) == {name: each for name, each in before.items() if name.split("/")[0] != path.name}
    assert len(os.listdir(world.trash / "files")) == len(os.listdir(world.trash / "info")) == 1
    world.do("undo", card=card.id)
    assert tree(world.folder) == before
    assert os.listdir(world.trash / "files") == os.listdir(world.trash / "info") == []


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ending", ["", "/"])
def test_every_kind_of_entry_reaches_the_trash_and_comes_back(world, kind, ending):
    world.file("kept/target")
    KINDS[kind](path := world.folder / "item")
    round_trip(world, path, f"item{ending}")


@pytest.mark.parametrize(
    "name", ["x" * 255, "é" * 125, os.fsdecode(b"caf\xe9"), "a\nb", "%41", " ", "-rf", "\ufffdE9", ".h"]
)
def test_every_name_does(world, name):
    round_trip(world, world.file(name))


def test_a_name_that_only_looks_the_same_is_pointed_out_and_not_taken(world):
    world.file("e\u0301")
    with refused("file_not_found") as caught:
        world.propose("trash", paths=["\u00e9"])
    assert caught.value.hint.endswith("e\u0301")


def test_each_undo_finds_its_own_item_among_namesakes(world):
    cards = [world.do("trash", paths=[world.file("a.tar.gz", text)]) for text in ("one", "two", "three")]
    world.do("undo", card=cards[1].id)
    assert (world.folder / "a.tar.gz").read_text() == "two"


def test_hard_links_are_counted_once_and_can_go_together(world):
    os.link(world.file("folder/a", "x" * 100), world.folder / "folder/b")
    assert world.propose("trash", paths=["folder"]).figures["size_bytes"] == 100
    outcome = world.do("trash", paths=["folder/a", "folder/b"]).outcome
    assert [item.status for item in outcome.items] == ["done", "done"]
    assert (outcome.before["size_at_source_bytes"], "(100 B)" in outcome.message) == (100, True)


def test_a_sparse_file_says_how_little_space_it_takes(world):
    os.truncate(path := world.file("sparse", ""), 10**9)
    assert "only 0 B on disk" in world.propose("trash", paths=[path]).warnings[0]


def test_paths_may_repeat_but_not_overlap(world):
    world.file("folder/a")
    card = world.propose("trash", paths=["folder/a", "./folder/../folder/a"])
    assert len(card.changes) == 1
    for args in ({"paths": ["folder", "folder/a"]}, {"paths": ["folder"], "plan": card.plan}):
        with refused("overlap"):
            world.propose("trash", **args)
    world.review.reject(card.id)
    world.propose("trash", paths=["folder"], plan=card.plan)


def test_the_trash_list_tells_what_is_still_there(world, cli):
    cards = {name: world.do("trash", paths=[world.file(name)]) for name in ("kept", "restored", "emptied")}
    world.do("undo", card=cards["restored"].id)
    (world.trash / "files/emptied").unlink()
    world.do("trash", paths=["restored"])
    assert [(os.path.basename(item["path"]), item["state"]) for item in cli.json("trash")["items"]] == [
        ("kept", "in_trash"),
        ("restored", "restored"),
        ("emptied", "gone"),
        ("restored", "in_trash"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("mount", [["-t", "tmpfs", "tmpfs"], ["--bind", "../source"]])
def test_another_volume_or_a_bind_mount_uses_its_own_trash(mount):
    in_namespaces(
        f"""
        with World(root) as world:
            (world.home / "source").mkdir(), (volume := world.folder / "my disk").mkdir()
            subprocess.run(["mount", *{mount}, volume], check=True)
            inode = (path := world.file("my disk/sub/a")).stat().st_ino
            card = world.do("trash", paths=[path])
            assert (volume / ".Trash-0/files/a").stat().st_ino == inode
            assert "Path=sub/a\\n" in (volume / ".Trash-0/info/a.trashinfo").read_text()
            assert not world.trash.exists()
            with refused("denied"):
                world.propose("trash", paths=[volume / ".Trash-0"])
            with refused("unsupported"):
                world.propose("trash", paths=[volume])
            world.do("undo", card=card.id)
            assert path.stat().st_ino == inode
        """
    )


@pytest.mark.slow
def test_a_planted_volume_trash_is_passed_over_for_the_home_trash():
    in_namespaces(
        """
        with World(root) as world:
            (volume := world.folder / "disk").mkdir()
            subprocess.run(["mount", "-t", "tmpfs", "tmpfs", volume], check=True)
            (volume / "trap").mkdir(), (volume / ".Trash-0").symlink_to("trap")
            world.file("disk/folder/a")
            before = tree(volume)
            card = world.do("trash", paths=["disk/folder"])
            assert "Crosses volumes" in card.warnings[0]
            assert (world.trash / "files/folder/a").exists() and not os.listdir(volume / "trap")
            assert os.listdir(world.trash / "info") == ["folder.trashinfo"]
            world.do("undo", card=card.id)
            assert tree(volume) == before
        """
    )


@pytest.mark.slow
def test_permissions_give_a_refusal_or_an_outcome_for_each_path():
    without_privileges(
        """
        with World(root) as world:
            read_only, stuck = world.file("read-only"), world.file("closing/stuck")
            read_only.chmod(0o400)
            card = world.approved("trash", paths=[stuck, read_only])
            stuck.parent.chmod(0o500)
            for path in (stuck, stuck.parent):
                with refused("permission_denied"):
                    world.propose("trash", paths=[path])
            report = world.run(card)
            assert report.error.code == "partly_done"
            assert [item.status for item in report.cards[0].outcome.items] == ["failed", "done"]
            assert os.listdir(world.trash / "info") == ["read-only.trashinfo"]
            world.do("undo", card=card.id)
            assert read_only.exists()

            stuck.parent.chmod(0o000)
            with refused("permission_denied"):
                world.propose("trash", paths=[stuck.parent])
            assert world.read("scan_storage", path=".")["skipped_total"] == 1
            stuck.parent.chmod(0o700)
        """
    )


def test_an_undo_brings_back_what_is_left_and_says_what_is_not(world):
    card = world.do("trash", paths=[world.file("gone/a"), emptied := world.file("b")])
    (world.trash / "files/b").unlink()
    shutil.rmtree(world.folder / "gone")
    undo = world.do("undo", card=card.id)
    assert f"Left out, no longer in the Trash: {emptied}" in undo.warnings
    assert list(tree(world.folder)) == ["gone", "gone/a"]
    with refused("nothing_to_undo"):
        world.propose("undo", card=card.id)


def test_an_undo_does_not_take_a_namesake_for_its_item(world):
    card = world.do("trash", paths=[world.file("a", "first")])
    shutil.rmtree(world.trash)
    world.do("trash", paths=[world.file("a", "the second")])
    with refused("file_changed"):
        world.propose("undo", card=card.id)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(
    ("action", "args"), [("trash", {"paths": ["a"]}), pytest.param("command", {"command": "rm -r a"}, marks=rehearses)]
)
@pytest.mark.parametrize("name", ["a", "a/inner"])
def test_recovery_writes_no_record_for_a_namesake_that_has_none(world, action, args, name):
    world.file(name, "a stranger"), world.do("trash", paths=["a"])
    (record := world.trash / "info/a.trashinfo").unlink()
    world.file(name, "the card's own")
    assert die_at_call(world, world.approved(action, **args), 1, world.trash)
    (world.folder / "a").rename(world.folder / "elsewhere")
    world.operator.catch_up()
    assert not record.exists()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_trash_that_someone_else_owns_is_not_used(world):
    world.trash.mkdir(parents=True)
    os.chown(world.trash, 12345, 12345)
    with refused("no_trash"):
        world.propose("trash", paths=[world.file()])


@pytest.mark.slow
def test_a_full_volume_can_still_be_cleaned_up():
    in_namespaces(
        """
        from support.volumes import mount_small
        with World(root) as world:
            mount_small(world.folder / "disk", 1_024)
            outcome = world.do("trash", paths=[world.file("disk/big", "x" * 2**20)]).outcome
            assert (outcome.before["volume_used_percent"], outcome.after["volume_used_percent"]) == (100, 0)
            assert (world.trash / "files/big").stat().st_size == 2**20
        """
    )
