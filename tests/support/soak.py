"""Several processes race to decide and run the same cards, in turmoil. The action shows it if it runs twice.

What happened is noted in a file that Sayso knows nothing of.
"""

import time
from collections import Counter, defaultdict
from pathlib import Path

from sayso.adapters.store.sqlite import SqliteStore
from sayso.engine.core.errors import SaysoError
from sayso.engine.views.history import CardFilter
from support import witness
from support.turmoil import SteppedClock, Turmoil, crashes
from support.world import World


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
        # If the card has been edited, what runs can be its replacement, which another process has approved.
        for ran in (report := world.run(card.plan)).ran:
            _note("acknowledged", "card.finished", ran)
        if report.error:
            _note("error", report.error.code)


def _work(world, dice):
    is_open = False
    while True:
        try:
            is_open = is_open or world.open() or True
            _step(world, dice, dice.randbytes(8).hex())
        except SaysoError as error:
            _note("error", error.code), time.sleep(0.005)


def soak(root, cycles, seed):
    """`root / "state"` must be a small volume of its own. Returns what was seen."""
    SqliteStore.__init__.__defaults__ = (0.1,)
    with World(root) as world:
        world.clock = SteppedClock()
        world.do("tally", line="first"), _note("approving", "first")
    with Turmoil(lambda worker, dice: _work(world, dice), world.database, [root / "state"], seed) as turmoil:
        while len(witness.lines()) < cycles or turmoil.faults["disk"] < 2:
            turmoil.inject_each(12, lambda dice: turmoil.wait(dice.random() * 0.12))
    with world:
        return _check(world, turmoil.faults)


def _check(world, faults):
    world.operator.catch_up()
    notes, effects = defaultdict(list), Counter(witness.lines())
    for line in (Path.home() / "notes").read_text().splitlines():
        notes[line.partition(" ")[0]].append(line.partition(" ")[2])
    records = world.records()
    logged = {f"{record.type} {record.stream}" for record in records}
    cards = [world.operator.card(record.stream) for record in records if record.type == "card.proposed"]
    statuses = {card.args["line"]: card.status for card in cards}

    assert not crashes(), crashes()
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
