"""A rewind that is killed loses no version, leaves no litter in the copy, and can be repeated or taken back."""

import os
from itertools import count
from pathlib import Path

import pytest

from support.crashes import kill_at_call
from support.sandbox import needs, rehearses
from support.trials import faults_seen
from support.turmoil import crashes, in_child

pytestmark = [rehearses, needs("git"), pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")]


def die_in_a_rewind(trial, last, *names, is_repeated=False):
    """Return whether the process was killed, before its nth write to something with one of these names."""

    def rewind():
        trial.world.open(), kill_at_call(last, *names, only_writes=True)
        trial.try_rewind(1, is_repeated=is_repeated)

    trial.world.close()
    status = os.waitpid(in_child(rewind), 0)[1]
    trial.world.open()
    assert crashes() == ""
    return os.WIFSIGNALED(status)


def test_a_rewind_that_is_killed_before_a_rename_leaves_no_litter_and_can_be_taken_back(prepared):
    (trial := prepared("rewind")).run_agent()
    # The first of these calls makes a temporary file, and the second would give it its name.
    assert die_in_a_rewind(trial, 2, ".sayso-")
    assert [*Path(trial.witness.noted("copy")[0]["copy"]).rglob(".sayso-*")] == []
    trial.resume()
    assert faults_seen(trial.world, [trial.witness]) == []


def test_a_kill_at_any_step_of_a_rewind(prepared):
    (trial := prepared("rewind")).run_agent()
    for last in count(1):
        was_killed = die_in_a_rewind(trial, last, "trial", ".sayso-", is_repeated=last % 2 == 0)
        trial.resume()
        assert faults_seen(trial.world, [trial.witness]) == [], last
        if not was_killed:
            break
        # Each round starts anew, so that the rewind which is killed is the first.
        trial.world.operator.workspaces.discard(trial.workspace()), trial.witness.notes.write_text("")
        trial.run_agent()
    assert last > 10
