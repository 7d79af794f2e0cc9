"""The commits that a card says each ref gains and drops are those that git lists for that ref alone."""

import os
import random
import subprocess

import pytest

from sayso.adapters.changes.git.change import Move
from sayso.adapters.changes.git.histories import ref_changes
from sayso.adapters.changes.git.scratch import scratch_for
from sayso.adapters.changes.trees import DISK
from support.sandbox import needs


def git(*arguments):
    command = ["git", "-c", "user.name=Tester", "-c", "user.email=tester@example.org", *arguments]
    return subprocess.check_output(command, input="", text=True).split()


@needs("git")
@pytest.mark.parametrize("roots", [1, 2])
def test_random_refs_in_a_history_with_merges_and_tags(world, roots):
    dice, commits = random.Random(roots), []
    git("init", "-q"), (tree := git("mktree")[0])
    for number in range(25):
        parents = dice.sample(commits[-6:], min(number, dice.choice([1, 1, 2]))) if number >= roots else []
        commits += git("commit-tree", tree, "-m", f"Commit {number}", *(f"-p{each}" for each in parents))
    git("tag", "-am", "A tag", "tag", commits[-1])
    ends = [*commits[5:], *[*git("rev-parse", "tag"), None, None] * 3]
    moves = [Move(f"refs/tags/{number}", *dice.sample(ends, 2)) for number in range(20)]
    moves = [move for move in moves if move.old != move.new]
    old, new = {"refs/heads/a": commits[4]}, {"refs/heads/a": commits[7]}

    def listed(tip, other, everything):
        return {*git("rev-list", tip, "--not", other or everything)} if tip else set()

    with scratch_for(os.path.abspath(".git"), DISK) as scratch:
        found = [*ref_changes(scratch, moves, old, new)]
    assert [({each.id for each in ref.commits}, {each.id for each in ref.dropped}) for ref in found] == [
        (listed(after, before, commits[4]), listed(before, after, commits[7])) for _, before, after in moves
    ]
    assert any(ref.commits and ref.dropped for ref in found)
