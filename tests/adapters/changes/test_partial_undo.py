"""One changed or missing file costs no card for the others, and the card names what it skips."""

import os

import pytest

from support.sandbox import rehearses
from support.sources import said
from support.world import refused

NAMES = [f"photo-{number:03}" for number in range(600)]


@pytest.mark.parametrize("how", ["move", pytest.param("command", marks=rehearses)])
@pytest.mark.parametrize("then", ["changed", "removed"])
@pytest.mark.sampled
def test_an_undo_after_one_of_many_files_has_changed(world, how, then):
    files = [world.file(name, name) for name in NAMES]
    (world.folder / "sorted").mkdir()
    args = {"paths": files, "to": "sorted/"} if how == "move" else {"command": "mv photo-* sorted"}
    card, odd = world.do(how, **args), world.folder / "sorted" / NAMES[7]
    odd.write_text("retouched") if then == "changed" else odd.unlink()
    undo = world.propose("undo", card=card.id)
    assert NAMES[7] in "\n".join(undo.warnings)
    world.apply(undo)
    assert sorted(os.listdir()) == [*NAMES[:7], *NAMES[8:], "sorted"]
    assert [path.read_text() for path in odd.parent.iterdir()] == ["retouched"] * (then == "changed")


@pytest.mark.parametrize(("action", "args"), [("trash", {}), ("move", {"to": "sorted/"})])
def test_a_refresh_after_one_file_has_gone(world, action, args):
    files = [world.file(name) for name in NAMES[:3]]
    card = world.propose(action, paths=files, **args)
    files[1].unlink()
    card = world.review.refresh(card.id)
    assert NAMES[1] in said(card)
    world.apply(card)
    assert not any(file.exists() for file in files)


def test_an_undo_with_nothing_left_to_take_back_is_refused(world):
    path = world.file("a", "old")
    card = world.do("write_file", path=path, content="new")
    path.write_text("mine")
    with refused("file_changed"):
        world.propose("undo", card=card.id)
