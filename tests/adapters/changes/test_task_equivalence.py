"""A combined card gives the same tree and refs as its steps run directly, and its undo restores both."""

import os
import random
import shutil

import pytest

from sayso import SaysoError
from support.repositories import propose_steps, shell, start_repository, state
from support.sandbox import needs, rehearses

pytestmark = [rehearses, needs("git"), pytest.mark.slow]
SEEDS = int(os.environ.get("SEEDS", "6"))
FILES = {"a": "1\n2\n3\n", "b": "b\n", "d/c": "c\n", ".gitignore": "out/\n"}
STEPS = [
    "echo {n} >> {file}", "echo {n} > {file}", "rm -f {file}", "mv {file} {other}", "chmod +x {file}", "rm -rf d",
    "mkdir -p d out; echo {n} > out/{n}", "git mv d e", "git mv {file} {other}", "git add -A", "git add -N .",
    "git rm -q --cached {file}", "git commit -qm 'Commit {n}'", "git commit -qam 'All {n}'", "git tag -a v{n} -m v",
    "echo {n} >> {file}; git add -A; git commit -qm 'Edit {n}'", "git commit -q --amend -m 'Amended {n}'",
    "git checkout -qb topic/{n}", "git checkout -q side", "git checkout -q main", "git checkout -q --detach",
    "git branch -D side", "git branch -m side side/{n}", "git reset -q --hard HEAD~", "git reset -q", "git stash -qu",
    "git stash pop -q", "git merge -q --no-edit side", "git merge --abort", "git rebase -q side", "git gc -q",
    "git update-index --skip-worktree {file}",
]  # fmt: skip
SET_UP = """git checkout -qb side; echo side >> a; git commit -qam Side; git checkout -q main; echo two >> b
git commit -qam Second; echo stashed >> d/c; git stash -q; echo staged > s; git add s"""


def random_step(dice):
    names = ["a", "b", "d/c", "d/new", "new"]
    return dice.choice(STEPS).format(n=dice.randrange(4), file=dice.choice(names), other=dice.choice(names))


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.sampled
def test_a_task_as_one_card(world, seed):
    dice, copy = random.Random(seed), world.root / "copy"
    start_repository(world.folder, FILES)
    shell(SET_UP + "; git gc -q" * (seed % 2))
    shutil.copytree(world.folder, copy)
    before, commands = state(world.folder), [random_step(dice) for _ in range(7)]
    for command in commands:
        shell(command, copy, check=False)
    steps = propose_steps(world, *commands)
    assert state(world.folder) == before
    shell("git status")
    try:
        [card] = world.operator.combine(steps[0].plan) if steps else [None]
    except SaysoError as error:
        card = None
        if error.code != "no_change":
            raise
    if card:
        world.apply(card)
    assert state(world.folder) == state(copy), commands
    if card:
        [undo] = world.operator.undo_plan(card.plan).cards
        world.apply(undo)
    assert state(world.folder) == before, commands
