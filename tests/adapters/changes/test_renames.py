import os
import re

import pytest

from sayso import SaysoError
from support.sandbox import needs, passage, rehearses
from support.sources import every_source
from support.world import refused, tree

pytestmark = rehearses
DAY = 86_400


def inodes(folder):
    return {name: (folder / name).lstat().st_ino for name in tree(folder)}


def disk_use(folder):
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())


def test_photos_are_renamed_in_place_and_the_one_that_was_overwritten_is_named(world):
    for number, day in enumerate([*range(1, 30), 29]):
        (photo := world.folder / f"IMG_{number:02}").write_bytes(os.urandom(100_000))
        os.utime(photo, (0, day * DAY))
    before, was = tree(world.folder), inodes(world.folder)
    card = world.propose("command", command="for f in IMG_*; do mv $f $(date -ur $f +%F).jpg; done")
    assert (card.figures["renamed"], card.figures["deleted"], card.figures["added"]) == (29, 1, 0)
    assert f"{world.folder}/IMG_00 → {world.folder}/1970-01-02.jpg" in "".join(card.steps)
    [warning] = card.warnings
    assert re.fullmatch("Overwritten.*: [^,]*/IMG_28", warning)

    world.apply(card)
    assert {*inodes(world.folder).values()} == {*was.values()} - {was["IMG_28"]}
    assert (world.trash / "files/IMG_28").read_bytes() == before["IMG_28"][0]
    assert disk_use(world.root / "state/snapshots.git") < 200_000
    world.do("undo", card=card.id)
    assert (tree(world.folder), inodes(world.folder)) == (before, was)


@pytest.mark.parametrize(
    ("command", "renamed"),
    [("mv src lib", 1), ("mkdir new; mv src new/", 1), ("mv a t; mv b a; mv t b", 2), ("mv b c; mv a b", 2)],
)
def test_folders_swaps_and_chains_keep_their_inodes(world, command, renamed):
    world.file("a", "1"), world.file("b", "2"), world.file("src/deep/c", "3"), world.file("src/d", "4")
    was = inodes(world.folder)
    card = world.do("command", command=command)
    assert (card.figures["renamed"], card.figures["snapshot_bytes"], card.warnings) == (renamed, 0, ())
    assert {*inodes(world.folder).values()} >= {*was.values()}
    assert not world.trash.exists()
    world.do("undo", card=card.id)
    assert inodes(world.folder) == was


@pytest.mark.parametrize("command", ["mv a b", "cp a b", "echo other > b"])
def test_contents_that_are_kept_nowhere_are_named(world, command):
    world.file("a", "1\n"), world.file("b", "2\n")
    [warning] = world.propose("command", command=command).warnings
    assert re.fullmatch("Overwritten.*: [^,]*/b", warning)


@pytest.mark.parametrize(("command", "is_named"), [("cp a b", True), ("sed -i 's/^/  /' b", False)])
def test_one_line_in_common_is_no_edit_and_indenting_is_no_loss(world, command, is_named):
    world.file("a", "import os\nother\n"), world.file("b", "import os\n1\n2\n3\n4\n")
    assert bool(world.propose("command", command=command).warnings) == is_named


def test_the_undo_of_a_renamed_file_that_has_changed_says_to_rename_it_back(world):
    world.file("a", "1\n")
    card = world.do("command", command="mv a b")
    world.file("b", "2\n")
    with pytest.raises(SaysoError) as refusal:
        world.propose("undo", card=card.id)
    assert f"back to {world.folder}/a" in str(refusal.value.next_step)


def test_a_backup_and_then_an_edit_is_shown_as_an_edit(world):
    world.file("a", "one\ntwo\n")
    card = world.propose("command", command="sed -i.bak s/one/1/ a")
    assert ("-one\n+1\n" in passage(card, "diff"), card.warnings) == (True, ())


def test_later_cards_see_a_rename_that_has_not_run(world):
    world.file("a", "one\n")
    first = world.propose("command", command="mv a b")
    assert [(change.kind, change.moved_from) for change in first.changes] == [
        ("deleted", None),
        ("added", str(world.folder / "a")),
    ]
    assert world.read("read_file", path="b", plan=first.plan)["text"] == "one\n"
    second = world.propose("command", command="mv b c", plan=first.plan)
    third = world.propose("edit_file", path="c", old="one", new="two", plan=first.plan)
    assert "-one\n+two" in passage(third, "diff")
    for card in (first, second, third):
        world.apply(card)
    assert {name: content for name, (content, _) in tree(world.folder).items()} == {"c": b"two\n"}


def test_a_renamed_file_that_was_changed_later_is_not_put_back(world):
    world.file("a")
    card = world.do("command", command="mv a b")
    world.file("b", "later work")
    with refused("file_changed"):
        world.propose("undo", card=card.id)


@needs("git")
@every_source
def test_a_file_that_is_renamed_and_edited_is_a_rename_with_its_diff(world, card_from):
    text = "".join(f"line {number}\n" for number in range(200))
    old = world.file("old.py", text)
    card = card_from(world, "mkdir src; mv old.py src/new.py; sed -i 's/^line 100$/edited/' src/new.py")
    assert {change.path: change.moved_from for change in card.changes}[f"{world.folder}/src/new.py"] == str(old)
    assert [line for line in passage(card, "diff").splitlines() if line[0] in "+-"] == ["-line 100", "+edited"]
    world.apply(card)
    assert not world.trash.exists()
    world.do("undo", card=card.id)
    assert (os.listdir(), old.read_text()) == (["old.py"], text)
