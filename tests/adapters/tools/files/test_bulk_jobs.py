"""Jobs over many files, for which nobody writes out the paths."""

import os
import struct
import time

import pytest

from sayso.engine.core.arguments import Request
from support.world import refused, tree

DAY = 86_400


def photo(taken):
    """The least that is a JPEG with a camera's date in it."""
    pointer = struct.pack("<HHHIII", 1, 0x8769, 4, 1, 26, 0)
    date = struct.pack("<HHHIII", 1, 0x9003, 2, 20, 44, 0)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + pointer + date + taken.encode() + b"\0"
    return b"\xff\xd8\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + b"\xff\xd9"


def aged(path, days):
    os.utime(path, (0, time.time() - days * DAY))


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("{date}", ["2019-07-04.jpg", "2019-07-04-2.jpg", "2021-12-31.JPG"]),
        ("{date:%Y%m} Trip {n}.{ext}", ["201907 Trip 1.jpg", "201907 Trip 2.jpg", "202112 Trip 3.JPG"]),
        ("{date} {time}.jpg", ["2019-07-04 09.00.00.jpg", "2019-07-04 10.00.00.jpg", "2021-12-31 23.59.59.jpg"]),
    ],
)
def test_photos_are_renamed_by_their_own_dates(world, template, names):
    contents = [photo(each) for each in ("2019:07:04 09:00:00", "2019:07:04 10:00:00", "2021:12:31 23:59:59")]
    for name, content in zip(("z.jpg", "y.jpg", "x.JPG"), contents, strict=True):
        (world.folder / name).write_bytes(content)
    world.file("notes.txt")
    before = tree(world.folder)
    card = world.do("rename", folder=".", pattern="*.jpg", template=template)
    assert ([(world.folder / name).read_bytes() for name in names], card.warnings) == (contents, ())
    with refused("no_change"):
        world.propose("rename", folder=".", pattern="*.jpg", template=template)
    world.do("undo", card=card.id)
    assert tree(world.folder) == before


def test_a_photo_with_no_date_is_named_on_the_card(world):
    os.utime(world.file("broken.jpg"), (0, 1_000_036_800))
    card = world.propose("rename", folder=".", template="{date:%Y}")
    assert (card.args["pairs"][0][1], "holds no date: broken.jpg" in card.warnings[0]) == ("2001.jpg", True)


@pytest.mark.parametrize("template", ["{name.__class__}", "{nmae}", "a/{n}", "{date:%Y/%m}", "{date:%D}", "{n", " "])
def test_a_template_that_makes_no_name_is_refused(world, template):
    world.file("a")
    with refused("bad_argument"):
        world.propose("rename", folder=".", template=template)


def test_an_age_takes_only_old_files(world, cli):
    for name, days in (("Screenshot old.png", 40), ("Screenshot new.png", 3), ("other.png", 40), ("Screenshots/a", 0)):
        aged(world.file(name), days)
    aged(world.folder / "Screenshots", 40)
    card = cli.card("plan", "trash", ".", "--pattern", "screenshot*", "--older-than-days", 30)
    assert card["args"] == {"paths": [str(world.folder / "Screenshot old.png")]}
    assert len(world.propose("move", paths=["."], older_than_days=30, to="old").args["paths"]) == 2


def test_an_agent_sorts_more_files_than_a_card_holds_after_one_listing(world):
    for number in range(1_200):
        (world.folder / f"{number:04}.{'pdf' if number % 3 else 'png'}").touch()
    agent, here = world.operator.session("agent:a"), str(world.folder)
    agent.read("list_folder", {"path": here, "limit": 50})
    with refused("ungrounded"):
        agent.propose([Request("trash", {"paths": [f"{here}/1199.pdf"]})])
    sorting = Request("move", {"paths": [here], "pattern": "*", "to": here, "by_type": True}, key="sort")
    first, second = agent.propose([sorting])
    assert (first.title, "666 to Documents, 334 to Images" in first.impact) == ("Move, part 1 of 2", True)
    world.review.approve(first.id), world.review.approve(second.id)
    assert world.run(first.plan).error is None
    assert [len(os.listdir(world.folder / name)) for name in (".", "Documents", "Images")] == [2, 800, 400]
    assert agent.propose([sorting])[0].id == first.id


def test_files_are_numbered_as_people_sort_them_and_the_outcome_says_renamed(world):
    for name in ("IMG 1.jpg", "img 2.jpg", "IMG 10.jpg"):
        world.file(name, name)
    card = world.card(world.do("rename", folder=".", template="Lisbon {n}"))
    assert [(world.folder / f"Lisbon {n}.jpg").read_text() for n in "123"] == ["IMG 1.jpg", "img 2.jpg", "IMG 10.jpg"]
    assert card.outcome.message.startswith("Renamed 3 items")


def test_an_undo_names_what_it_leaves_by_where_that_is_and_says_why(world):
    card = world.do("move", paths=[world.file(name) for name in "abc"], to="sorted/")
    world.file("sorted/a", "changed"), world.file("b", "new")
    said = world.review.undo(card.id).warnings
    assert {f"Left out, as it has changed since: {world.folder}/sorted/a"} <= {*said}
    assert {f"Left out, as its old place is taken: {world.folder}/sorted/b"} <= {*said}
