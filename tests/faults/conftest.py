import pytest

from support.step_trial import admit_the_agent
from support.step_witness import StepWitness
from support.trial_kinds import new_trial


@pytest.fixture
def prepared(world, tmp_path_factory):
    """Gives a trial of the named kind, with its folder laid out."""

    def prepare(name):
        if name in ("checkpoint", "rewind"):
            admit_the_agent(world)
        witness = StepWitness(world.folder / "trial", tmp_path_factory.mktemp("witness") / "notes")
        (trial := new_trial(world, witness, name)).prepare()
        return trial

    return prepare
