"""Several processes propose, decide and run while they are killed, the disk fills, the store locks and time jumps.

What happened is noted in a file that Sayso knows nothing of. The seed fixes the choices, though not their timing.
"""

import mmap
import os
import random
import signal
import sqlite3
import struct
import time
import traceback
from collections import Counter, defaultdict
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from sayso.adapters.store.sqlite import SqliteStore
from sayso.engine.core.errors import SaysoError
from sayso.engine.views.history import CardFilter
from support import witness
from support.world import Clock, World

_PROCESSES = 3
_OFFSET = mmap.mmap(-1, 8)  # Every process adds this shared offset to its wall clock.


class _SharedClock(Clock):
    def __call__(self):
        self.wall = struct.unpack("q", _OFFSET)[0]
        return super().__call__()


def _note(*words):
    with open(Path.home() / "notes", "a") as file:
        file.write(" ".join(words) + "\n")


def _step(world, dice, label):
    mine = world.propose("tally", line=label)
    _note("acknowledged", "card.proposed", mine.id)
    card, choice = dice.choice([mine, mine, *world.operator.page(CardFilter(1)).cards]), dice.random()
    if choice < 0.05:
        world.review.reject(card.id), _note("acknowledged", "card.rejected", card.id)
    elif choice < 0.1:
        world.review.edit(card.id, {"line": f"{label}-edited"}), _note("acknowledged", "card.superseded", card.id)
    elif choice < 0.95:
        _note("approving", card.args["line"])
        world.review.approve(card.id), _note("acknowledged", "card.approved", card.id)
    # The card is run whatever was decided, and sometimes twice.
    for _ in range(dice.choice([1, 1, 2])):
        if (report := world.run(card.plan)).ran:
            _note("acknowledged", "card.finished", card.id)
        if report.error:
            _note("error", report.error.code)


def _work(world, seed):
    dice, is_open = random.Random(seed), False
    for number in count():
        try:
            is_open = is_open or world.open() or True
            _step(world, dice, f"{seed}-{number}")
        except SaysoError as error:
            _note("error", error.code), time.sleep(0.005)


def _in_child(work, *arguments):
    if pid := os.fork():
        return pid
    try:
        work(*arguments)
    except BaseException:
        _note("crash", repr(traceback.format_exc()))
    finally:
        os._exit(0)


def _hold_lock(database):
    with suppress(sqlite3.Error), closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("BEGIN IMMEDIATE"), time.sleep(0.25)


def _fill_disk(state):
    with suppress(OSError), open(state / "filler", "wb", buffering=0) as filler:
        while filler.write(bytes(1 << 20)):
            pass
    # SQLite reuses its WAL, so a reader is held open here to make every write need new space.
    with suppress(sqlite3.Error), closing(sqlite3.connect(state / "sayso.db", isolation_level=None)) as connection:
        connection.execute("BEGIN"), connection.execute("SELECT 1 FROM events").fetchone(), time.sleep(0.4)
    (state / "filler").unlink()


def soak(root, cycles, seed):
    """`root / "state"` must be a small volume of its own. Returns what was seen."""
    SqliteStore.__init__.__defaults__ = (0.1,)
    with World(root) as world:
        world.clock = _SharedClock()
        world.do("tally", line="first"), _note("approving", "first")
    dice, serial, faults = random.Random(seed), count(), Counter()
    workers = [_in_child(_work, world, f"{seed}.{next(serial)}") for _ in range(_PROCESSES)]
    try:
        while len(witness.lines()) < cycles or min(faults.values(), default=0) < 2:
            for fault in dice.sample(["kill"] * 12 + ["disk", "lock", "forward", "back"], 16):
                time.sleep(dice.random() * 0.12), faults.update([fault])
                if fault == "kill":
                    victim = workers.pop(dice.randrange(_PROCESSES))
                    os.kill(victim, signal.SIGKILL), os.waitpid(victim, 0)
                    workers.append(_in_child(_work, world, f"{seed}.{next(serial)}"))
                elif fault in ("disk", "lock"):
                    os.waitpid(
                        _in_child(*((_fill_disk, root / "state") if fault == "disk" else (_hold_lock, world.database))),
                        0,
                    )
                else:
                    step = dice.randint(10, 7_200) * (10**6 if fault == "forward" else -(10**6))
                    _OFFSET[:] = struct.pack("q", struct.unpack("q", _OFFSET)[0] + step)
    finally:
        for worker in workers:
            os.kill(worker, signal.SIGKILL), os.waitpid(worker, 0)
    with world:
        return _check(world, faults)


def _check(world, faults):
    world.operator.catch_up()
    notes, effects = defaultdict(list), Counter(witness.lines())
    for line in (Path.home() / "notes").read_text().splitlines():
        notes[line.partition(" ")[0]].append(line.partition(" ")[2])
    records = world.records()
    logged = {f"{record.type} {record.stream}" for record in records}
    cards = [world.operator.card(record.stream) for record in records if record.type == "card.proposed"]
    statuses = {card.args["line"]: card.status for card in cards}

    assert not notes["crash"], notes["crash"][0]
    assert max(effects.values()) == 1, "an effect was repeated"
    assert effects.keys() <= {*notes["approving"]}, "an effect had no approval"
    assert {statuses[label] for label in effects} <= {"done", "unknown"}, "a rejected or expired card acted"
    assert {label for label, status in statuses.items() if status == "done"} <= effects.keys()
    assert {*notes["acknowledged"]} <= logged, "an acknowledged event was lost"
    assert ("running" in statuses.values(), world.audit()) == (False, [])
    errors = Counter(notes["error"])
    assert not {"log_tampered", "store_corrupt", "projections_differ"} & errors.keys(), errors
    return {
        "effects": len(effects),
        "events": len(records),
        "faults": faults,
        "cards": Counter(statuses.values()),
        "errors": errors,
    }
