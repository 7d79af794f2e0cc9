"""Several processes run trials of real cards on one store, in turmoil. A cycle is one approved card and its run."""

import errno
import mmap
import os
import signal
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import count

from sayso.adapters.store.sqlite import SqliteStore
from sayso.engine.core.errors import Failure, SaysoError
from support.crashes import kill_at_call
from support.tree_witness import Witness
from support.trials import KINDS, Trial, faults_seen, unlogged
from support.turmoil import WORKERS, SteppedClock, Turmoil, crashes
from support.volumes import mount_small
from support.world import World

# The last three kinds start a sandbox, and take ten to fifty times as long as the others.
_WEIGHTS = {"trash": 32, "move": 32, "edit": 30, "command": 3, "git": 1.5, "workspace": 1.5}
_CYCLES = memoryview(mmap.mmap(-1, 8 * WORKERS)).cast("q")  # Each worker counts its cycles here, for all to read.


def _witness(world, worker, number):
    return Witness(world.folder / f"{worker}x{number}", world.root / f"notes/{worker}/{number}")


def _witnesses(world, worker):
    return [_witness(world, worker, number) for number in range(_trials_of(world, worker))]


def _trials_of(world, worker):
    return len(os.listdir(world.root / f"notes/{worker}"))


def _cycle(trial, kind, proposal, worker, dice):
    """Approve and run, and return whether the folder changed."""
    trial.approve(*proposal)
    # A kill at a random moment seldom lands between two steps of an effect, so some runs are killed just there.
    # The rare kinds are killed more often, or a whole soak could miss one of them.
    if is_doomed := dice.random() < (0.04 if _WEIGHTS[kind] > 10 else 0.25):
        trial.witness.note("doomed")
        kill_at_call(dice.randint(1, dice.choice([6, 40])), trial.witness.folder, trial.world.trash)
    _CYCLES[worker] += 1
    has_changed = trial.run()
    if is_doomed:
        os.kill(os.getpid(), signal.SIGKILL)
    return has_changed


def _try(trial, kind, worker, dice):
    card, intended = trial.propose()
    if (choice := dice.random()) < 0.1:
        trial.run_unapproved(card, is_rejected=choice < 0.05)
    if choice >= 0.05 and _cycle(trial, kind, (card, intended), worker, dice):
        if dice.random() < 0.5:
            _cycle(trial, kind, trial.propose_undo(), worker, dice)
        trial.repeat()


@contextmanager
def _full_disk_as_failure():
    """The facades leave it to the front ends to explain this error, as the command line does."""
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOSPC:
            raise
        raise Failure("disk_full", str(error), "") from error


def _finish(trial, step, *arguments):
    """Take a trial to its end. A failure ends the process, as it would end a command, and the next one resumes."""
    try:
        with _full_disk_as_failure():
            step(*arguments)
    except SaysoError as error:
        trial.witness.note("error", code=error.code, message=error.message, step=step.__name__)
        if isinstance(error, Failure):
            raise
    trial.finish()


def _resume(world, witness):
    if witness.noted("prepared") and not witness.noted("finished"):
        _finish(trial := Trial(world, witness), trial.resume)


def _work(world, worker, dice):
    with suppress(Failure):
        world.open()
        first = _trials_of(world, worker)
        _resume(world, _witness(world, worker, first - 1))
        for number in count(first):
            # The first trials take the kinds in turn, so that a short soak tries them all.
            turn = number * WORKERS + worker
            [kind] = [[*KINDS][turn]] if turn < len(KINDS) else dice.choices([*_WEIGHTS], [*_WEIGHTS.values()])
            trial = Trial(world, _witness(world, worker, number))
            trial.witness.notes.touch()
            try:
                trial.prepare(kind)
            except (OSError, AssertionError):
                # The disk is too full to lay out the folder.
                return
            _finish(trial, _try, trial, kind, worker, dice)
            if kind == "workspace":
                _discard_workspaces(world, trial.witness.folder)


def _discard_workspaces(world, folder):
    with suppress(SaysoError), _full_disk_as_failure():
        for each in world.operator.workspaces.listed().workspaces:
            if each.folder == str(folder):
                world.operator.workspaces.discard(each.id)


def soak(root, cycles, seed):
    """Call this in a mount namespace of its own. Returns what was seen."""
    SqliteStore.__init__.__defaults__ = (0.2,)
    os.environ["SAYSO_READS_PER_MINUTE"] = "10000"
    world, volumes = World(root), [root / "state", root / "home"]
    for volume in volumes:
        mount_small(volume, 40_000 + 80 * cycles)
    world.folder.mkdir(), os.chdir(world.folder)
    for worker in range(WORKERS):
        (root / f"notes/{worker}").mkdir(parents=True)
    world.clock = SteppedClock()
    with world:
        # These runs import the effects and build the schemas, which each forked worker would otherwise do again.
        for action, args in (("write_file", {"path": "a", "content": "a"}), ("trash", {"paths": ["a"]})):
            world.do("undo", card=world.do(action, **args).id), world.file("a")

    def pause(dice):
        # Faults are paced by progress, so that a slow machine has no more of them in a cycle than a fast one.
        wanted = sum(_CYCLES) + dice.randint(1, min(1 + cycles // 10, 40))
        for _ in range(6_000):
            if sum(_CYCLES) >= wanted:
                return turmoil.wait(dice.random() * 0.05)
            turmoil.wait(0.02)
        raise AssertionError("the workers are stuck")

    with Turmoil(lambda worker, dice: _work(world, worker, dice), world.database, volumes, seed) as turmoil:
        while sum(_CYCLES) < cycles:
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
            statuses = cards.setdefault(f"undo of {kind}" if number else kind, Counter())
            statuses[world.operator.card(approval["card"]).status] += 1
        errors.update(note["code"] for note in witness.noted("error"))
        injected["aimed kill"] += len(witness.noted("doomed"))
    return {
        "faults": [*map(repr, faults_seen(world, witnesses))],
        "crashes": crashes(),
        "unlogged": sorted(unlogged(records, witnesses)),
        "projections": world.audit(),
        "cycles": sum(_CYCLES),
        "events": len(records),
        "injected": injected,
        "cards": cards,
        "errors": errors,
    }
