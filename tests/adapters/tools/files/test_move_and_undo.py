import os

import pytest

from sayso.adapters.system.effects.renaming import rename_exclusively, rename_over_placeholder
from sayso.adapters.tools.files import effects as files
from support.patches import after_calls_of
from support.processes import in_namespaces
from support.world import refused, tree


@pytest.mark.parametrize(
    ("paths", "to", "expected"),
    [
        (["a"], "renamed", ["renamed"]),
        (["a"], "folder", ["folder/a"]),
        (["a"], "link", ["folder/a"]),
        (["a"], "new/", ["new/a"]),
        (["a"], "new/deep/name", ["new/deep/name"]),
        (["a", "b"], "new", ["new/a", "new/b"]),
    ],
)
def test_a_move_lands_where_the_card_says_and_an_undo_leaves_no_trace(world, paths, to, expected):
    world.file("a"), world.file("b"), (world.folder / "folder").mkdir(), (world.folder / "link").symlink_to("folder")
    before = tree(world.folder)
    card = world.do("move", paths=paths, to=to)
    added = [change.path for change in card.changes if change.kind == "added"]
    assert added == [str(world.folder / name) for name in expected]
    assert all(map(os.path.isfile, added))
    assert os.path.dirname(added[0]) in card.outcome.message
    assert not any(map(os.path.exists, paths))
    world.do("undo", card=card.id)
    assert tree(world.folder) == before


def test_cards_can_share_a_new_folder(world):
    first = world.approved("move", paths=[world.file("a")], to="new/")
    world.approved("move", paths=[world.file("b")], to="new/", plan=first.plan)
    assert world.run(first.plan).error is None
    world.do("undo", card=first.id)
    assert sorted(tree(world.folder)) == ["a", "new", "new/b"]


@pytest.mark.parametrize(
    ("paths", "to", "code"),
    [
        (["one"], "one/inside/", "bad_argument"),
        (["one/a", "two/a"], "new/", "overlap"),
        (["one/a"], "one", "destination_exists"),
        (["one/a"], "x" * 256, "bad_argument"),
    ],
)
def test_an_impossible_move_is_refused_when_proposed(world, paths, to, code):
    world.file("one/a"), world.file("two/a")
    with refused(code):
        world.propose("move", paths=paths, to=to)


@pytest.mark.parametrize("rename", [rename_exclusively, rename_over_placeholder])
@pytest.mark.parametrize("make", [lambda path: path.write_text(path.name), lambda path: path.mkdir()])
def test_the_rename_itself_cannot_overwrite(scratch, rename, make):
    make(scratch / "source"), make(scratch / "taken")
    with pytest.raises(FileExistsError):
        rename(str(scratch / "source"), str(scratch / "taken"))
    rename(str(scratch / "source"), str(scratch / "free"))
    assert [(scratch / name).exists() for name in ("source", "taken", "free")] == [False, True, True]


@pytest.mark.parametrize(("action", "args"), [("trash", {}), ("move", {"to": "new/"})])
def test_an_undo_can_be_undone_again_and_again(world, action, args):
    world.file("folder/a")
    states = [tree(world.folder)]
    card = world.do(action, paths=["folder"], **args)
    states.append(tree(world.folder))
    for round_ in range(4):
        card = world.do("undo", card=card.id)
        assert tree(world.folder) == states[round_ % 2]


def test_an_undo_is_refused_for_what_changed_never_ran_or_cannot_come_back(world, children):
    moved = world.do("move", paths=[world.file("a")], to="b")
    world.file("b", "edited since the move")
    waiting, killed = world.approved("trash", paths=["b"]), world.do("kill", pid=children.idle().pid)
    for card, code in ((moved, "file_changed"), (waiting, "nothing_to_undo"), (killed, "not_undoable")):
        with refused(code):
            world.propose("undo", card=card.id)


def test_an_undo_keeps_to_the_allowed_folders(world):
    card = world.do("trash", paths=[path := world.file("sub/a")])
    path.parent.rmdir()
    path.parent.symlink_to(world.home)
    with refused("file_changed"):
        world.propose("undo", card=card.id)
    world.operator.disallow(str(world.folder))
    with refused("not_allowed"):
        world.propose("undo", card=card.id)


def test_a_move_to_another_volume_keeps_everything(world, other_volume):
    world.operator.allow(str(other_volume))
    script = world.file("project/bin/run")
    script.chmod(0o750), os.utime(script, (1e9, 1e9)), os.link(script, script.with_name("twin"))
    (world.folder / "project/empty").mkdir(0o700), (world.folder / "project/link").symlink_to("nowhere")
    before = tree(world.folder)
    card = world.do("move", paths=["project"], to=other_volume)
    assert (tree(world.folder), tree(other_volume)) == ({}, before)
    assert "destination_volume_free_bytes" in card.outcome.after
    copy = (other_volume / "project/bin/run").stat()
    assert (copy.st_mtime, copy.st_nlink) == (1e9, 2)
    world.do("undo", card=card.id)
    assert (tree(world.folder), tree(other_volume)) == (before, {})


def test_a_file_that_appears_during_a_copy_is_not_lost(world, other_volume):
    world.operator.allow(str(other_volume))
    world.file("project/a")
    world.open(progress=lambda message: message.endswith("project/a") and world.file("project/late"))
    assert world.run(world.approved("move", paths=["project"], to=other_volume)).error.code == "failed"
    assert (sorted(tree(world.folder)), tree(other_volume)) == (["project", "project/a", "project/late"], {})


def test_what_cannot_be_copied_does_not_cross(world, other_volume):
    world.operator.allow(str(other_volume))
    os.mkfifo(world.file("project/a").with_name("pipe"))
    with refused("unsupported"):
        world.propose("move", paths=["project"], to=other_volume)


def test_times_rounded_by_another_volume_are_not_reported_as_a_change(world, other_volume, monkeypatch):
    world.operator.allow(str(other_volume))
    os.utime(path := world.file(), (1_000.5, 1_000.5))
    with monkeypatch.context() as patch:
        after_calls_of(patch, files, "relocate", lambda: os.utime(other_volume / path.name, (1_000, 1_000)))
        card = world.do("move", paths=[path], to=other_volume)
    assert (card.outcome.warnings, (other_volume / path.name).stat().st_mtime) == ((), 1_000)
    world.do("undo", card=card.id)
    assert path.exists()


def test_a_move_is_recorded_though_what_landed_is_taken_away_at_once(world, monkeypatch):
    after_calls_of(monkeypatch, files, "relocate", lambda: os.rename(world.folder / "moved", world.folder / "taken"))
    card = world.run(world.approved("move", paths=[world.file()], to="moved")).cards[0]
    assert (card.status, os.listdir(world.folder)) == ("done", ["taken"])


@pytest.mark.slow
def test_a_destination_that_fills_up_loses_nothing():
    in_namespaces(
        """
        from support.volumes import mount_small
        with World(root) as world:
            mount_small(volume := world.folder / "small", 1_024)
            card = world.approved("move", paths=[world.file("big", "x" * 600_000)], to="small/new/")
            world.file("small/filler", "x" * 600_000)
            before = tree(world.folder)
            with refused("no_space"):
                world.propose("move", paths=["big"], to=volume)
            assert "No space left" in world.run(card).error.message
            assert tree(world.folder) == before
        """
    )


def test_no_folder_is_created_outside_the_allowed_ones(world):
    (folder := world.home / "since/removed").mkdir(parents=True)
    world.operator.allow(str(folder))
    folder.rmdir(), folder.parent.rmdir()
    with refused("not_allowed"):
        world.propose("move", paths=[world.file()], to="~/since/removed/")
