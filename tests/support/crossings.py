"""Kills a move between two volumes, or its undo, before each of its file operations in turn."""

import subprocess
from itertools import count

from support.crashes import die_at_call
from support.world import tree


def kill_at_each_step(world, action, *, of_the_undo):
    """Return what came of the killed cards: each status, with whether the item had moved. This needs a namespace."""
    (here := world.folder / "disk").mkdir(), (there := world.folder / "to").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", here], check=True)
    # With a file in the place of that volume's own Trash, an item is copied to the home Trash.
    for name in (".Trash-0", "album/a", "album/b", "album/deep/c"):
        world.file(f"disk/{name}", name)
    there, args = (world.trash / "files", {}) if action == "trash" else (there, {"to": there})
    album, seen = {name: entry for name, entry in tree(here).items() if name != ".Trash-0"}, set()

    def is_there():
        found = tree(here)
        del found[".Trash-0"]
        assert (found, tree(there)) in ((album, {}), ({}, album)), (found, tree(there))
        assert len(tree(world.trash / "info")) == (action == "trash" and not found)
        return not found

    for last in count(1):
        card = first = world.approved(action, paths=[here / "album"], **args)
        if of_the_undo:
            world.run(first)
            card = world.approved("undo", card=first.id)
        was_killed = die_at_call(world, card, last, world.folder, world.trash)
        world.operator.catch_up()
        has_moved, card = is_there() != of_the_undo, world.card(card)
        if card.outcome:
            assert [item.status for item in card.outcome.items] == ["done" if has_moved else "not_done"], card.outcome
            seen.add((card.status, has_moved))
        if is_there():
            world.do("undo", card=first.id)
        assert not is_there()
        if not was_killed:
            return seen
    raise AssertionError("count() has no end")
