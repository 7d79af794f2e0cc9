"""Contents that git does not hold are named before they are overwritten, and outlast the snapshot in the Trash."""

import pytest

from support.repositories import shell, start_repository
from support.sandbox import needs, rehearses
from support.sources import by_workspace, every_source, said

pytestmark = [rehearses, needs("git"), pytest.mark.slow]


def prune_everything(world):
    world.clock.wait(15 * 86_400)
    world.operator.prune()


@every_source
def test_ignored_files_are_named_and_a_prune_sends_them_to_the_trash(world, card_from):
    data = {f"data/{number:02}.csv": f"measured {number}\n" for number in range(20)}
    start_repository(world.folder, {".gitignore": "data\n", "a": "1\n", **data})
    card = card_from(world, "for each in data/*; do echo made-up > $each; done; echo 2 > a")
    assert all(name in said(card) for name in data)
    assert "delete" in card.risks
    world.apply(card)
    prune_everything(world)
    kept = {path.name: path.read_text() for path in (world.trash / "files").rglob("*") if path.is_file()}
    assert kept == {name.removeprefix("data/"): text for name, text in data.items()}


def test_what_was_undone_or_can_be_made_again_is_not_sent(world):
    start_repository(world.folder, {".gitignore": "data\nnode_modules\n", "package.json": "", "data/x": "x\n"})
    shell("mkdir node_modules; echo old > node_modules/x")
    world.apply(by_workspace(world, "echo new > node_modules/x"))
    card = world.apply(by_workspace(world, "echo new > data/x"))
    world.do("undo", card=card.id)
    prune_everything(world)
    assert [path.read_text() for path in world.trash.glob("files/**/x")] == ["new\n"]
