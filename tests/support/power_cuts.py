"""Runs some work once, keeps what a power cut would leave at each of its syncs, and then starts again from each."""

import os
from contextlib import closing
from typing import NamedTuple

from support.disk import Disk, image_of, restore
from support.sync_calls import run_watching_syncs


class Cut(NamedTuple):
    name: str
    image: dict
    elsewhere: dict  # This is the folder of the witness's notes, and of any remote, as it was by then.


def cuts_during(world, witness, work, *, ignores=lambda path: False):
    """The cuts just before each sync and at the end. A sync of a path that `ignores` picks has no effect."""
    cuts = []

    def cut(when):
        elsewhere = image_of(witness.notes.parent)
        for image in (disk.eager, disk.strict):
            cuts.append(Cut(f"{image.__name__}, {when}", image(), elsewhere))

    def on_sync(path, is_for_volume):
        cut(f"before syncing {os.readlink(path)}")
        if not ignores(os.readlink(path)):
            disk.sync_volume() if is_for_volume else disk.sync(path)

    # Closing the store would sync it, so the child leaves it open.
    world.close()
    with closing(Disk(world.root)) as disk:
        run_watching_syncs(lambda: (world.open(), work()), on_sync)
        cut("at the end")
    return cuts


def restart(world, cut):
    """Put the files and the witness back to the moment of a cut, and open the store as after a reboot."""
    world.close()
    restore(cut.image), restore(cut.elsewhere)
    os.chdir(world.folder)
    world.clock.boot = "after the cut"
    world.open()
