"""The branches for macOS, against fakes of what Apple documents. None of this has run on a Mac."""

import fcntl
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from sayso.adapters.system.syncing import sync_all
from support.world import refused

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the fakes are built on Linux")
F_GETPATH, F_FULLFSYNC = 50, 51


class Mac:
    """Foundation's Trash, which renames on a clash and cannot be listed, and the two `fcntl` commands."""

    def __init__(self, home):
        self.trash, self.flushed, self.spellings = home / ".Trash", [], {}
        self.before_moving = self.after_moving = lambda: None
        self.trash.mkdir()

    def trashItemAtURL_resultingItemURL_error_(self, url, place, error):
        if refusal := self.before_moving():
            return False, None, SimpleNamespace(localizedDescription=lambda: refusal)
        source = Path(url.path())
        place = self.trash / source.name
        source.rename(place := place.with_stem(f"{place.stem} 10.15.42") if place.exists() else place)
        self.after_moving()
        return True, as_url(str(place)), None

    def fcntl(self, descriptor, command, argument=0):
        path = os.readlink(f"/proc/self/fd/{descriptor}")
        if command == F_FULLFSYNC:
            return self.flushed.append(path)
        return os.fsencode(self.spellings.get(path, path)).ljust(len(argument), b"\0")


def as_url(path):
    return SimpleNamespace(path=lambda: path)


@pytest.fixture
def mac(world, monkeypatch):
    mac, listdir = Mac(world.home), os.listdir

    def listdir_unless_private(path="."):
        if path == str(mac.trash):
            raise PermissionError(1, "Operation not permitted", path)
        return listdir(path)

    foundation = SimpleNamespace(
        NSURL=SimpleNamespace(fileURLWithPath_=as_url), NSFileManager=SimpleNamespace(defaultManager=lambda: mac)
    )
    monkeypatch.setitem(sys.modules, "Foundation", foundation)
    for name, value in {"F_GETPATH": F_GETPATH, "F_FULLFSYNC": F_FULLFSYNC, "fcntl": mac.fcntl}.items():
        monkeypatch.setattr(fcntl, name, value, raising=False)
    monkeypatch.setattr(os, "listdir", listdir_unless_private)
    monkeypatch.setattr(sys, "platform", "darwin")
    return mac


def test_an_item_whose_name_is_taken_in_the_trash_is_found_and_comes_back(world, mac):
    (mac.trash / "a.txt").write_text("another")
    card = world.do("trash", paths=[path := world.file("a.txt", "ours")])
    assert card.outcome.items[0].location == str(mac.trash / "a 10.15.42.txt")
    assert [item.state for item in world.operator.trash(5).items] == ["in_trash"]
    world.apply(world.review.undo(card.id))
    assert (path.read_text(), (mac.trash / "a.txt").read_text()) == ("ours", "another")


def test_a_refusal_by_the_trash_is_a_failure_and_an_error_after_the_move_is_unknown(world, mac):
    def fail():
        raise OSError("the connection to the service was lost")

    mac.before_moving = lambda: "The volume has no Trash."
    [card] = world.run(world.approved("trash", paths=[path := world.file()])).cards
    assert (card.status, path.exists(), "has no Trash" in card.outcome.message) == ("failed", True, True)
    mac.before_moving, mac.after_moving = lambda: None, fail
    [card] = world.run(world.approved("trash", paths=[path])).cards
    assert (card.status, path.exists()) == ("unknown", False)


def test_the_drive_is_flushed_before_a_card_acts_and_once_for_many_files(world, mac):
    card = world.approved("trash", paths=[world.file()])
    mac.flushed.clear()
    mac.before_moving = lambda: None if world.settings.head_file in mac.flushed else "not flushed"
    assert world.run(card).cards[0].status == "done"
    assert str(mac.trash) in mac.flushed
    mac.flushed.clear()
    sync_all([str(world.file(name)) for name in "abc"])
    assert len(mac.flushed) == 1


def test_a_folder_is_allowed_under_any_spelling_but_no_other_folder_is(world, mac):
    # Linux cannot give one folder two names, so the second stands in for another spelling of the first.
    for name in ("WORK", "other"):
        (world.home / name).mkdir()
        mac.spellings[str(world.home / name)] = str(world.folder)
    path = world.file()
    assert world.propose("trash", paths=[world.home / "WORK/a.txt"]).target == str(path)
    with refused("not_allowed"):
        world.read("list_folder", path=world.home / "other")
