import os
from urllib.parse import unquote_to_bytes

import pytest

from support.world import refused, tree


def test_a_trashed_file_is_whole_in_the_trash_with_its_record(world):
    path = world.file("100% sure.txt")
    card = world.do("trash", paths=[path])
    assert not path.exists()
    assert (world.trash / "files" / path.name).read_text() == "contents"
    header, original, date = (world.trash / "info" / f"{path.name}.trashinfo").read_text().splitlines()
    assert (header, unquote_to_bytes(original)) == ("[Trash Info]", b"Path=" + os.fsencode(path))
    assert date.startswith("DeletionDate=")
    assert "freed" not in card.outcome.message
    assert "until the Trash is emptied" in card.outcome.message


@pytest.mark.parametrize("when", ["proposing", "running"])
def test_with_no_trash_nothing_is_removed(world, when):
    path = world.file()
    card = world.approved("trash", paths=[path]) if when == "running" else None
    world.trash.parent.mkdir(parents=True)
    world.trash.write_text("a file where the Trash should be")
    with refused("no_trash"):
        raise world.run(card or world.propose("trash", paths=[path])).error
    assert path.exists()


def test_a_move_never_overwrites(world):
    source, taken = world.file("a", "mine"), world.file("b", "theirs")
    (world.folder / "dangling").symlink_to("nowhere")
    for destination in (taken, "dangling", "b/under-a-file"):
        with refused("destination_exists"):
            world.propose("move", paths=[source], to=destination)
    card = world.approved("move", paths=[source], to="c")
    world.file("c", "newcomer")
    before = tree(world.folder)
    assert world.run(card).error.code == "file_changed"
    assert tree(world.folder) == before


def test_an_undo_never_overwrites(world):
    card = world.do("trash", paths=[world.file("a", "old")])
    undo = world.approved("undo", card=card.id)
    newcomer = world.file("a", "new")
    assert world.run(undo).error.code == "file_changed"
    with refused("file_changed"):
        world.propose("undo", card=card.id)
    assert (newcomer.read_text(), (world.trash / "files/a").read_text()) == ("new", "old")


def test_trashing_never_overwrites_what_is_in_the_trash(world):
    (world.trash / "files").mkdir(parents=True)
    (world.trash / "files/a").symlink_to("an orphan that points nowhere")
    for text in ("one", "two"):
        world.do("trash", paths=[world.file("a", text)])
    assert {content for content, _ in tree(world.trash / "files").values()} == {
        "an orphan that points nowhere",
        b"one",
        b"two",
    }
