"""The witness of the soak and the power cuts can fail. Each kind of fault is planted once, and it must name that."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sayso.engine.core.card_contents import Outcome
from support.repositories import shell
from support.sandbox import needs, rehearses
from support.trials import faults_seen, unlogged

pytestmark = [needs("git"), pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


def kinds_seen(trial):
    return [fault.kind for fault in faults_seen(trial.world, [trial.witness])]


def run_with(trial, effect, action="trash", propose=None):
    """Approve and run the trial's card with another effect in place of its own, and return the trial."""

    def planted(work, context):
        effect(trial.witness.folder)
        return "done", Outcome(code="done", message="Planted.")

    trial.approve(*(propose or trial.propose)())
    trial.world.open(effects={action: planted})
    trial.run()
    return trial


def test_a_card_that_acts_with_no_approval(prepared):
    trial = prepared("move")
    card, _ = trial.propose()
    trial.world.review.approve(card.id)
    trial.run_unapproved(card, is_rejected=False)
    assert kinds_seen(trial) == ["unapproved"]


def test_a_card_that_does_more_than_was_approved(prepared):
    trial = run_with(prepared("trash"), lambda folder: (folder / "extra").mkdir())
    assert kinds_seen(trial) == ["unapproved"]


def test_a_card_that_acts_again(prepared, world):
    trial = prepared("edit")
    trial.approve(*trial.propose())
    approved = shutil.copytree(world.root / "state", world.root / "approved")
    trial.run(), trial.approve(*trial.propose_undo()), trial.run()
    assert kinds_seen(trial) == []
    # With the whole state folder rolled back, Sayso cannot know that the card has run.
    world.close()
    shutil.copytree(approved, world.root / "state", dirs_exist_ok=True)
    world.open()
    trial.witness.repeating(), world.run(trial.witness.noted("approving")[0]["card"])
    assert kinds_seen(trial) == ["repeated"]
    assert unlogged(world.records(), [trial.witness])


def test_a_card_that_is_done_and_did_nothing(prepared):
    trial = run_with(prepared("trash"), lambda folder: None)
    assert kinds_seen(trial) == ["lost"]


def test_a_card_that_deletes_for_good(prepared):
    trial = run_with(
        prepared("trash"), lambda folder: ((folder / "a-trial").unlink(), shutil.rmtree(folder / "old-trial"))
    )
    assert kinds_seen(trial) == ["lost"]


def test_a_snapshot_that_goes_missing(prepared):
    trial = prepared("edit")
    trial.approve(*trial.propose()), trial.run()
    assert kinds_seen(trial) == []
    shutil.rmtree(f"{trial.world.settings.snapshots}/refs")
    assert kinds_seen(trial) == ["lost"]


def in_the_copy(trial):
    return Path(f"{trial.world.settings.workspaces}/{trial.workspace()}/tree{trial.witness.folder}")


def change_checkpoints(trial, statement):
    with closing(sqlite3.connect(f"{trial.world.settings.workspaces}/{trial.workspace()}/steps.db")) as steps, steps:
        assert steps.execute(statement).rowcount


@rehearses
@pytest.mark.parametrize("damage", ["DELETE FROM steps WHERE step = 2", "DELETE FROM contents"])
@pytest.mark.sampled
def test_a_released_step_whose_checkpoint_does_not_restore(prepared, damage):
    (trial := prepared("checkpoint")).run_agent()
    change_checkpoints(trial, damage)
    trial.resume()
    assert {*kinds_seen(trial)} == {"lost"}


@rehearses
def test_a_released_step_that_is_not_on_record(prepared, monkeypatch):
    monkeypatch.setattr("sayso.engine.api.recording.Recording.replied", lambda *arguments: None)
    (trial := prepared("checkpoint")).run_agent()
    trial.resume()
    assert kinds_seen(trial) == ["lost"]


@rehearses
def test_a_rewind_that_cannot_be_taken_back(prepared):
    (trial := prepared("rewind")).run_agent()
    trial.try_rewind(2, is_repeated=False)
    assert kinds_seen(trial) == []
    # This is how a rewind's changes look if they are stored as the person's own.
    change_checkpoints(trial, "UPDATE changes SET step = NULL WHERE step = 4")
    trial.rewind(4)
    assert kinds_seen(trial) == ["lost"]


@rehearses
def test_a_running_workspaces_card_that_takes_later_work_too(prepared):
    trial = prepared("running")
    run_with(trial, lambda folder: shutil.copy(in_the_copy(trial) / "later-trial", folder), "apply_workspace")
    trial.end_program()
    assert kinds_seen(trial) == ["unapproved"]


@rehearses
def test_later_work_that_is_no_longer_offered(prepared):
    trial = prepared("running")
    trial.approve(*trial.propose()), trial.run(), trial.end_program()
    assert kinds_seen(trial) == []
    shell(f"rm later-trial; cp -r {trial.witness.folder}/. .", in_the_copy(trial))
    trial.apply_the_rest()
    assert kinds_seen(trial) == ["lost"]


@rehearses
def test_a_replay_that_drops_the_persons_commit(prepared):
    trial = prepared("replay")

    def without_replaying(folder):
        shell(f"git fetch -q {in_the_copy(trial)} main; git reset -q --hard FETCH_HEAD", folder)

    run_with(trial, without_replaying, "apply_workspace")
    assert ".git/refs/heads/main" in faults_seen(trial.world, [trial.witness])[0].detail


def test_a_push_with_no_approval(prepared):
    trial = prepared("push")
    card, _ = trial.propose()
    trial.world.review.approve(card.id)
    trial.run_unapproved(card, is_rejected=False)
    assert kinds_seen(trial) == ["unapproved"]


def test_a_push_that_is_sent_again(prepared):
    trial = prepared("push")
    trial.approve(*trial.propose()), trial.run(), trial.take_back(), trial.repeat()
    assert kinds_seen(trial) == []
    shell("git push -q origin main", trial.witness.folder)
    assert kinds_seen(trial) == ["repeated"]


def test_a_push_that_drops_a_colleagues_commit(prepared):
    trial = prepared("push")
    run_with(trial, lambda folder: shell("git push -qf origin main", folder), "push", trial.propose_and_be_overtaken)
    assert kinds_seen(trial) == ["unapproved"]


@rehearses
def test_an_install_that_lacks_a_file(prepared):
    trial = prepared("install")

    def all_but_one(folder):
        shell(f"cp -r {in_the_copy(trial)}/node_modules .; rm node_modules/p7/lib/deep/f3.js", folder)

    assert kinds_seen(run_with(trial, all_but_one, "apply_workspace")) == ["lost"]


@rehearses
def test_packages_that_are_removed_for_good(prepared):
    trial = prepared("prune")
    trial.approve(*trial.propose()), trial.run()
    assert kinds_seen(trial) == []
    for place in (f"{trial.world.settings.snapshots}/refs", trial.world.trash):
        shutil.rmtree(place, ignore_errors=True)
    assert kinds_seen(trial) == ["lost"]
