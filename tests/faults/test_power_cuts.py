"""After a power cut, nothing that Sayso acknowledged is missing, and whatever a card got done can be undone."""

import os
import random
from contextlib import closing
from functools import partial
from itertools import product

import pytest

from sayso.engine.core.errors import SaysoError
from support import sync_calls
from support.power_cuts import cuts_during, restart
from support.sandbox import needs, rehearses, skip_unless
from support.tree_witness import Witness, contents
from support.trial_kinds import trial_of
from support.trials import CARDS, faults_seen, unlogged
from support.world import World

pytestmark = [
    skip_unless(sync_calls.IS_SUPPORTED, "Linux on x86-64 or ARM64"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]
# Each test tries the cut at its end, and one of the earlier ones or as many as `CUTS` says.
CUTS, SEED = int(os.environ.get("CUTS", 0)), int(os.environ.get("SEED", 1))
LARGE = ("install", "prune")  # Each has hundreds of cuts that are alike, so it tries a twentieth as many.
CASES = [(kind, "card") for kind in [*CARDS, "push"] if CUTS or kind not in ("replay", "prune")]
CASES += [(kind, "undo") for kind in (CARDS if CUTS else ["move", "command"])]


def cuts_of(trial, propose, **options):
    return cuts_during(trial.world, trial.witness, lambda: (trial.approve(*propose()), trial.run()), **options)


def check_after(trial, cut):
    print(f"Cut: {cut.name}")
    world, witness = trial.world, trial.witness
    restart(world, cut)
    assert unlogged(world.records(), [witness]) == set()
    trial = trial_of(world, witness)
    expected = trial.once_resumed()
    trial.resume()
    assert (faults_seen(world, [witness]), world.audit()) == ([], [])
    assert expected is None or contents(witness.folder) == expected


def check_some(trial, cuts):
    *earlier, last = cuts
    most = CUTS // 20 if trial.name in LARGE else CUTS
    for cut in (last, *random.Random(SEED).sample(earlier, min(most or 1, len(earlier)))):
        check_after(trial, cut)


@rehearses
@pytest.mark.parametrize(("kind", "stage"), CASES)
def test_a_cut_at_any_sync(prepared, kind, stage):
    trial = prepared(kind)
    if stage == "undo":
        trial.approve(*trial.propose()), trial.run()
    check_some(trial, cuts_of(trial, trial.propose_undo if stage == "undo" else trial.propose))


@needs("git")
def test_a_cut_in_a_push_that_a_colleague_has_overtaken(prepared):
    trial = prepared("push")
    card, intended = trial.propose_and_be_overtaken()
    check_some(trial, cuts_of(trial, lambda: (card, intended)))


@rehearses
def test_a_cut_in_the_cards_of_a_running_workspace(prepared):
    trial = prepared("running")

    def work():
        trial.approve(*trial.propose()), trial.run(), trial.apply_the_rest()

    check_some(trial, cuts_during(trial.world, trial.witness, work))


@rehearses
def test_a_cut_while_an_agent_is_recorded(prepared):
    trial = prepared("checkpoint")
    cuts = cuts_during(trial.world, trial.witness, trial.run_agent)
    assert trial.witness.released() == [1, 2, 3]
    # Just after the last step has been closed, any change to the copy would count as the person's.
    closed = max(at for at, cut in enumerate(cuts) if cut.name.endswith("steps.db-wal"))
    check_after(trial, next(cut for cut in cuts[closed + 1 :] if cut.name.startswith("strict")))
    if CUTS:
        check_some(trial, cuts)


@rehearses
@pytest.mark.parametrize(("step", "is_repeated"), [*product([1, 2, 3], [False, True])] if CUTS else [(2, False)])
def test_a_cut_in_a_rewind(prepared, step, is_repeated):
    (trial := prepared("rewind")).run_agent()
    check_some(trial, cuts_during(trial.world, trial.witness, lambda: trial.try_rewind(step, is_repeated=is_repeated)))


@needs("git")
@pytest.mark.parametrize(
    ("kind", "synced"),
    [("trash", "sayso.db-wal"), ("move", "/new/deep"), ("edit", ".sayso-partial"), ("edit", "/incoming/")],
)
def test_a_removed_sync_is_caught(prepared, kind, synced):
    trial = prepared(kind)
    *_, last = cuts_of(trial, trial.propose, ignores=lambda path: synced in path)
    with pytest.raises((AssertionError, SaysoError)):
        check_after(trial, last)


@rehearses
@pytest.mark.parametrize(("kind", "synced"), [("checkpoint", "steps.db"), ("rewind", "/tree/")])
def test_a_removed_sync_in_a_workspace_is_caught(prepared, kind, synced):
    work = (trial := prepared(kind)).run_agent
    if kind == "rewind":
        trial.run_agent()
        work = partial(trial.try_rewind, 2, is_repeated=False)
    *_, last = cuts_during(trial.world, trial.witness, work, ignores=lambda path: synced in path)
    with pytest.raises((AssertionError, SaysoError)):
        check_after(trial, last)


@needs("git")
def test_a_cut_in_a_change_set_that_is_too_large_to_sync_file_by_file(prepared, monkeypatch):
    monkeypatch.setattr("sayso.adapters.changes.effects.apply.MOST_SYNCED_SINGLY", 0)
    trial = prepared("edit")
    file = trial.witness.folder / "a-trial"
    seen = {cut.image[file].data for cut in cuts_of(trial, trial.propose)}
    assert len(seen) == 2
    assert b"" not in seen


def test_a_cut_just_after_the_first_use(scratch, tmp_path_factory):
    world, witness = World(scratch), Witness(scratch, tmp_path_factory.mktemp("witness") / "notes")
    witness.note("started")
    *_, last = cuts_during(world, witness, lambda: world.operator.allow(str(world.folder)))
    restart(world, last)
    with closing(world):
        assert len(world.records()) == 1
