"""After a power cut, nothing that Sayso acknowledged is missing, and whatever a card got done can be undone."""

import os
import random
from contextlib import closing

import pytest

from sayso.engine.core.errors import SaysoError
from support import sync_calls
from support.power_cuts import cuts_during, restart
from support.sandbox import needs, rehearses, skip_unless
from support.tree_witness import Witness, contents
from support.trials import KINDS, Trial, faults_seen, unlogged
from support.world import World

pytestmark = [
    skip_unless(sync_calls.IS_SUPPORTED, "Linux on x86-64 or ARM64"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
# Each test tries the cut at its end, and one of the earlier ones or as many as `CUTS` says.
CUTS, SEED = int(os.environ.get("CUTS", 0)), int(os.environ.get("SEED", 1))
CASES = [(kind, "card") for kind in KINDS] + [(kind, "undo") for kind in (KINDS if CUTS else ["move", "command"])]


@pytest.fixture
def trial(world, tmp_path_factory):
    return Trial(world, Witness(world.folder / "trial", tmp_path_factory.mktemp("witness") / "notes"))


def cuts_of(trial, propose, **options):
    return cuts_during(trial.world, trial.witness, lambda: (trial.approve(*propose()), trial.run()), **options)


def check_after(trial, cut):
    print(f"Cut: {cut.name}")
    world, witness = trial.world, trial.witness
    restart(world, witness, cut)
    assert unlogged(world.records(), [witness]) == set()
    approvals = witness.noted("approving")
    trial.resume()
    assert (faults_seen(world, [witness]), world.audit()) == ([], [])
    assert not approvals or contents(witness.folder) == approvals[-1]["before"]


@rehearses
@pytest.mark.parametrize(("kind", "stage"), CASES)
def test_a_cut_at_any_sync(trial, kind, stage):
    trial.prepare(kind)
    if stage == "undo":
        trial.approve(*trial.propose()), trial.run()
    *earlier, last = cuts_of(trial, trial.propose_undo if stage == "undo" else trial.propose)
    for cut in (last, *random.Random(SEED).sample(earlier, min(CUTS or 1, len(earlier)))):
        check_after(trial, cut)


@needs("git")
@pytest.mark.parametrize(
    ("kind", "synced"),
    [("trash", "sayso.db-wal"), ("move", "/new/deep"), ("edit", ".sayso-partial"), ("edit", "/incoming/")],
)
def test_a_removed_sync_is_caught(trial, kind, synced):
    trial.prepare(kind)
    *_, last = cuts_of(trial, trial.propose, ignores=lambda path: synced in path)
    with pytest.raises((AssertionError, SaysoError)):
        check_after(trial, last)


@needs("git")
def test_a_cut_in_a_change_set_that_is_too_large_to_sync_file_by_file(trial, monkeypatch):
    monkeypatch.setattr("sayso.adapters.changes.effects.apply.MOST_SYNCED_SINGLY", 0)
    trial.prepare("edit")
    file = trial.witness.folder / "a-trial"
    seen = {cut.image[file].data for cut in cuts_of(trial, trial.propose)}
    assert len(seen) == 2
    assert b"" not in seen


def test_a_cut_just_after_the_first_use(scratch, tmp_path_factory):
    world, witness = World(scratch), Witness(scratch, tmp_path_factory.mktemp("witness") / "notes")
    witness.note("started")
    *_, last = cuts_during(world, witness, lambda: world.operator.allow(str(world.folder)))
    restart(world, witness, last)
    with closing(world):
        assert len(world.records()) == 1
