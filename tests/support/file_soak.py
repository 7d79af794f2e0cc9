"""Several processes run trials of real cards on one store, in turmoil.

A cycle is one approved card and its run, one recorded run of an agent, or one rewind.
"""

import mmap
import os
import signal
from collections import Counter
from contextlib import suppress
from functools import partial
from itertools import count

from sayso.adapters.store.sqlite import SqliteStore
from sayso.engine.core.errors import Failure, SaysoError
from support.step_trial import admit_the_agent
from support.step_witness import StepWitness
from support.trial_kinds import KINDS, new_trial, trial_of
from support.trials import faults_seen, unlogged
from support.turmoil import WORKERS, SteppedClock, Turmoil, crashes, full_disk_as_failure
from support.volumes import mount_small
from support.world import World

# The other kinds start a sandbox or git, and take ten to a hundred times as long, so each gets only its least share.
_QUICK, _LEAST_SHARE = ("trash", "move", "edit"), 0.011
# Each worker counts its cycles of each kind here, for all to read.
_CYCLES = memoryview(mmap.mmap(-1, 8 * WORKERS * len(KINDS))).cast("q")


def _witness(world, worker, number):
    return StepWitness(world.folder / f"{worker}x{number}", world.root / f"notes/{worker}/{number}")


def _witnesses(world, worker):
    return [_witness(world, worker, number) for number in range(_trials_of(world, worker))]


def _trials_of(world, worker):
    return sum(map(str.isdigit, os.listdir(world.root / f"notes/{worker}")))


def _cycles(name=None):
    return sum(_CYCLES[[*KINDS].index(name) * WORKERS :][:WORKERS] if name else _CYCLES)


def _next_kind(dice):
    """A kind that has fallen behind its least share comes first, so that a short soak tries them all."""
    behind = [name for name in KINDS if _cycles(name) <= _cycles() * _LEAST_SHARE]
    return dice.choice(behind or _QUICK)


def _cycle(trial, worker, dice, act):
    # A kill at a random moment seldom lands between two steps of an effect, so some runs are killed just there.
    # The rare kinds are killed more often, or a whole soak could miss one of them.
    if is_doomed := dice.random() < (0.04 if trial.name in _QUICK else 0.3):
        trial.witness.note("doomed")
        trial.aim(dice)
    _CYCLES[[*KINDS].index(trial.name) * WORKERS + worker] += 1
    result = act()
    if is_doomed:
        os.kill(os.getpid(), signal.SIGKILL)
    return result


def _finish(trial, step, *arguments):
    """Take a trial to its end. A failure ends the process, as it would end a command, and the next one resumes."""
    try:
        with full_disk_as_failure():
            step(*arguments)
    except SaysoError as error:
        trial.witness.note("error", code=error.code, message=error.message, step=step.__name__)
        if isinstance(error, Failure):
            raise
    trial.finish()


def _resume(world, witness):
    if witness.noted("prepared") and not witness.noted("finished"):
        _finish(trial := trial_of(world, witness), trial.resume)
        _discard_workspace(trial)


def _work(world, worker, dice):
    with suppress(Failure):
        world.open()
        first = _trials_of(world, worker)
        _resume(world, _witness(world, worker, first - 1))
        for number in count(first):
            trial = new_trial(world, _witness(world, worker, number), _next_kind(dice))
            trial.witness.notes.touch()
            try:
                trial.prepare()
            except (OSError, AssertionError):
                # The disk is too full to lay out the folder.
                return
            _finish(trial, trial.play, dice, partial(_cycle, trial, worker, dice))
            _discard_workspace(trial)


def _discard_workspace(trial):
    with suppress(SaysoError), full_disk_as_failure():
        if trial.name not in _QUICK and (workspace := trial.workspace()):
            trial.world.operator.workspaces.discard(workspace)


def soak(root, cycles, seed):
    """Call this in a mount namespace of its own. Returns what was seen."""
    SqliteStore.__init__.__defaults__ = (0.2,)
    os.environ["SAYSO_READS_PER_MINUTE"] = "10000"
    world, volumes = World(root), [root / "state", root / "home"]
    for volume in volumes:
        mount_small(volume, 60_000 + 120 * cycles)
    world.folder.mkdir(), os.chdir(world.folder)
    for worker in range(WORKERS):
        (root / f"notes/{worker}").mkdir(parents=True)
    world.clock = SteppedClock()
    with world:
        # These runs import the effects and build the schemas, which each forked worker would otherwise do again.
        for action, args in (("write_file", {"path": "a", "content": "a"}), ("trash", {"paths": ["a"]})):
            world.do("undo", card=world.do(action, **args).id), world.file("a")
        admit_the_agent(world)

    def pause(dice):
        # Faults are paced by progress, so that a slow machine has no more of them in a cycle than a fast one.
        wanted = _cycles() + dice.randint(1, min(1 + cycles // 10, 40))
        for _ in range(6_000):
            if _cycles() >= wanted:
                return turmoil.wait(dice.random() * 0.05)
            turmoil.wait(0.02)
        raise AssertionError("the workers are stuck")

    with Turmoil(lambda worker, dice: _work(world, worker, dice), world.database, volumes, seed) as turmoil:
        while _cycles() < cycles or min(map(_cycles, KINDS)) < max(1, cycles // 100):
            turmoil.inject_each(6, pause)
    with world:
        for worker in range(WORKERS):
            _resume(world, _witness(world, worker, _trials_of(world, worker) - 1))
        return _report(world, turmoil.faults)


def _report(world, injected):
    witnesses = [each for worker in range(WORKERS) for each in _witnesses(world, worker) if each.noted("prepared")]
    world.operator.catch_up()
    records, cards, errors = world.operator.events(0, 10**7), {}, Counter()
    for witness in witnesses:
        kind = witness.noted("prepared")[0]["kind"]
        for number, approval in enumerate(witness.noted("approving")):
            statuses = cards.setdefault(f"after {kind}" if number else kind, Counter())
            statuses[world.operator.card(approval["card"]).status] += 1
        errors.update(note["code"] for note in witness.noted("error"))
        injected["aimed kill"] += len(witness.noted("doomed"))
    return {
        "faults": [*map(repr, faults_seen(world, witnesses))],
        "crashes": crashes(),
        "unlogged": sorted(unlogged(records, witnesses)),
        "projections": world.audit(),
        "cycles": _cycles(),
        "kinds": {name: _cycles(name) for name in KINDS},
        "events": len(records),
        "injected": injected,
        "cards": cards,
        "errors": errors,
    }
