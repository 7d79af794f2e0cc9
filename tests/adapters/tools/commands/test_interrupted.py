"""A command whose runner dies is not blamed for what the person does afterwards."""

import signal
import time

import pytest

from support.cli import SAYSO
from support.processes import until
from support.sandbox import rehearses
from support.world import tree


def cut_off(world, children, how):
    world.file("mine", "first"), world.file("sub/removed", "old"), world.file("sub/edited", "old")
    card = world.approved(
        "command", command="rm sub/removed; echo new > sub/edited; touch sub/z; sleep 60", rehearse=False
    )
    runner = children.start([*SAYSO, "run", card.id])
    until((world.folder / "sub/z").exists)
    runner.send_signal(how), runner.wait()
    return card


@pytest.mark.parametrize("how", [signal.SIGHUP, signal.SIGKILL])
@pytest.mark.parametrize("sandbox", ["off", pytest.param("auto", marks=rehearses)])
def test_later_work_is_not_undone_and_what_was_removed_reaches_the_trash(world, children, monkeypatch, how, sandbox):
    monkeypatch.setenv("SAYSO_SANDBOX", sandbox), world.open()
    card = cut_off(world, children, how)
    until(lambda: world.card(card).outcome or any(world.root.glob("state/ended-*")))
    time.sleep(0.02)  # File times move in steps of a few milliseconds.
    world.file("mine", "later work"), world.file("notes", "new work")
    world.operator.catch_up()
    assert (world.trash / "files/removed").read_text() == "old"
    world.do("undo", card=card.id)
    assert {name: content for name, (content, _) in tree(world.folder).items()} == {
        "mine": b"later work", "notes": b"new work", "sub": None, "sub/removed": b"old", "sub/edited": b"old"
    }  # fmt: skip


@pytest.mark.parametrize("knows_when", [True, False])
def test_the_undo_says_where_that_cannot_be_told(world, children, knows_when):
    card = cut_off(world, children, signal.SIGKILL)
    until(lambda: any(world.root.glob("state/ended-*")))
    if not knows_when:
        next(world.root.glob("state/ended-*")).unlink()
    time.sleep(0.02)
    (world.folder / "mine").unlink()
    world.operator.catch_up()
    assert "Sayso cannot tell" in " ".join(world.propose("undo", card=card.id).warnings)
