"""Every kind of trial, by its name."""

from support.push_trial import PUSH, PushTrial
from support.running_trial import RUNNING, RunningTrial
from support.step_trial import STEPS, CheckpointTrial, RewindTrial
from support.trials import CARDS, Trial

KINDS = {name: (Trial, kind) for name, kind in CARDS.items()} | {
    "push": (PushTrial, PUSH),
    "running": (RunningTrial, RUNNING),
    "checkpoint": (CheckpointTrial, STEPS),
    "rewind": (RewindTrial, STEPS),
}


def new_trial(world, witness, name):
    make, kind = KINDS[name]
    return make(world, witness, name, kind)


def trial_of(world, witness):
    """The trial that this witness has notes of."""
    return new_trial(world, witness, witness.noted("prepared")[0]["kind"])
