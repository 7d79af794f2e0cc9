"""Rehearsing changes nothing, applier equals running, and undoing restores: on random trees and commands."""

import os
import random
import shlex
import signal
import subprocess
import sys
from itertools import count

import pytest

from sayso.engine.views.cards import CardView
from support.sandbox import rehearses
from support.world import tree

pytestmark = rehearses
NAMES = ["a", "b", "c d", ".git", "é\udcff"]
COMMANDS = [
    "echo {n} > {0}", "echo {n} >> {0}", "printf 'x\\r\\n\\0{n}' > {0}", ": > {0}", "touch {0}", "rm -rf {0}",
    "mkdir -p {0}", "mv {0} {1}", "cp -RP {0} {1}", "ln -sfn {name} {0}", "chmod 7{n}0 {0}", "sed -i s/1/2/ {0}",
    "rm -rf {0}; mkdir {0}", "rm -rf {0}; echo {n} > {0}", "rm -rf {0}; mkdir -p {0}/{name}/a", "rmdir {0}",
]  # fmt: skip


def plant(folder, dice, depth=0):
    for name in dice.sample(NAMES, dice.randint(0 if depth else 3, 4)):
        path, kind = folder / name, dice.random()
        if kind < 0.45 and depth < 2:
            path.mkdir(dice.choice([0o755, 0o700]))
            plant(path, dice, depth + 1)
        elif kind < 0.85:
            path.write_bytes(dice.choice([b"", b"1\n", b"1\r\n2", b"\0\1\2"]))
            path.chmod(dice.choice([0o644, 0o600, 0o755]))
        else:
            path.symlink_to(dice.choice(NAMES))


def random_command(dice, existing):
    def path():
        known = dice.choice(existing or NAMES)
        return shlex.quote(dice.choice([known, known, os.path.join(os.path.dirname(known), dice.choice(NAMES))]))

    chosen = dice.choices(COMMANDS, k=dice.randint(1, 4))
    return "; ".join(each.format(path(), path(), n=dice.randint(0, 7), name=dice.choice("ab")) for each in chosen)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 12))))
def test_rehearse_apply_and_undo(world, seed):
    (copy := world.root / "copy").mkdir()
    plant(world.folder, random.Random(seed)), plant(copy, random.Random(seed))
    dice, original, stacked = random.Random(seed), tree(world.folder), seed % 3 != 0
    cards, states = [], [original]
    for _ in range(4):
        command, real = random_command(dice, sorted(tree(copy))), tree(world.folder)
        subprocess.run(["bash", "-c", command], cwd=copy, capture_output=True)
        card = world.propose("command", command=command, plan=cards[0].plan if cards and stacked else None)
        assert tree(world.folder) == real
        assert isinstance(card, CardView) == (tree(copy) != states[-1]), command
        if isinstance(card, CardView):
            cards.append(card), states.append(tree(copy))
            if not stacked:
                assert (world.apply(card).status, tree(world.folder)) == ("done", states[-1]), command
    for card, state in zip(cards, states[1:], strict=True) if stacked else ():
        assert (world.apply(card).status, tree(world.folder)) == ("done", state), card.target
    if seed % 2 and world.trash.exists():
        world.trash.rename(world.root / "emptied")
    for card, state in reversed(list(zip(cards, states, strict=False))):
        assert (world.do("undo", card=card.id).status, tree(world.folder)) == ("done", state), card.target
    assert tree(world.folder) == original


def die_at_call(world, card, last):
    """Runs the card in a process of its own, which is killed before its nth change to the user's folder."""
    world.close()
    if pid := os.fork():
        ending = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        world.open()
        return ending
    calls = count(1)

    def audit(event, arguments):
        is_change = event in ("os.rename", "os.chmod", "os.mkdir", "os.symlink", "os.utime", "open")
        if is_change and str(world.folder) in str(arguments) and next(calls) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    try:
        world.open()
        sys.addaudithook(audit)
        world.run(card)
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_crash_at_any_point_leaves_what_undo_restores(world):
    world.file("edited"), world.file("was-a-file"), world.file("folder/inner")
    before, undone = tree(world.folder), 0
    script = "echo > edited; rm -r folder was-a-file; mkdir was-a-file; ln -s edited was-a-file/link"
    for last in count(1):
        card = world.approved("command", command=script)
        if die_at_call(world, card, last) == 0:
            break
        world.operator.catch_up()
        assert world.card(card).status == "unknown" or (world.card(card).status, undone) == ("approved", 0)
        if tree(world.folder) != before:
            world.do("undo", card=card.id)
            undone += 1
        assert tree(world.folder) == before
    assert (world.card(card).status, undone > 5) == ("done", True)
