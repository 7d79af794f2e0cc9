"""With the person editing meanwhile, no edit of either side is lost, and an undo restores the tree.

Every edit writes a word that no other does, so an edit survives exactly if its word is still in some file.
"""

import os
import random
import re

import pytest

from support.repositories import shell, start_repository, state
from support.sandbox import confines, needs
from support.workspaces import wrap

pytestmark = [confines, needs("git"), pytest.mark.slow]
FILES = ["a", "b", "d/c", "d/e/f", "out/g"]
LINES = "".join(f"line {number}\n" for number in range(1, 13))


def edits(dice, side, words):
    """A script whose every step works whatever the others did. It never removes a word."""
    steps = []
    for _ in range(dice.randint(1, 5)):
        words.append(word := f"{side}{len(words)}x")
        file, new = dice.choice(FILES), dice.choice(["n", "d/n", "new/n"])
        append = f"mkdir -p $(dirname {{0}}); echo {word} >> {{0}}".format
        choices = [
            f"if [ -s {file} ]; then sed -i '{dice.choice(['1', '$'])}s/$/ {word}/' {file}; else {append(file)}; fi",
            f"{append(file)}; sed -i '/^line {dice.randint(2, 11)}$/d' {file}",
            append(new),
            f"{append(new)}; grep -qs 'x$' {file} || rm -f {file}",
            f"{append(new)}; [ ! -e {file} ] || mv {file} {word}.moved",
            f"{append(new)}; [ ! -e d/e ] || mv d/e d/{word}",
            f"{append(new)}; chmod +x {file} 2>/dev/null || true",
            f"{append(file)}; git add -A; git commit -qm {word} || true",
        ]
        steps.append(dice.choice(choices))
    return "set -e; " + "; ".join(steps)


def words_in(folder):
    text = shell("grep -rh --exclude-dir=.git x .", folder, check=False)
    return {*re.findall(r"(?:agent|person)\d+x", text)}


def keep_both_sides(workspaces, workspace):
    """Settle each conflict as a person who wants to lose nothing would."""
    synced = workspaces.sync(workspace)
    shell("grep -rlZ --exclude-dir=.git '^<<<<<<<' . | xargs -0r sed -i '/^[<=>]\\{7\\}/d'", synced.location)
    # What is left is where one side deleted a file that the other changed, and the changed one is kept.
    left = [each.path for each in workspaces.sync(workspace).conflicts if not each.path.endswith(".git")]
    mine = [path for path in left if os.path.exists(path)]
    if left:
        workspaces.sync(workspace, mine, [path for path in left if path not in mine])


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 5))))
@pytest.mark.sampled
def test_no_edit_is_lost_and_undo_restores_the_tree(world, seed):
    dice, words, workspaces = random.Random(seed), [], world.operator.workspaces
    start_repository(world.folder, {name: f"{name}\n{LINES}" for name in FILES} | {f"m/{n}": f"{n}" for n in range(60)})
    # The first round makes the copy, and the second uses it again.
    for _ in range(2):
        person = edits(dice, "person", words)
        ran = wrap(world, edits(dice, "agent", words), lambda person=person: shell(person, world.folder))
        assert ran.exit_code == 0, ran.output
        assert (ran.error and ran.error.code) in (None, "conflict"), ran.error
        card = ran.card
        if ran.error or dice.random() < 0.3:
            keep_both_sides(workspaces, ran.workspace)
            card = workspaces.propose(ran.workspace)
        before = state(world.folder)
        world.apply(card)
        assert words_in(world.folder) == {*words}
        subjects = shell("git fsck --no-dangling; git log --all --format=%s", world.folder).split()
        assert {*re.findall(r"commit -qm (\w+)", person)} <= {*subjects}
        assert {commit.subject for ref in card.git for commit in ref.commits} <= {*subjects}
        undo = world.apply(world.review.undo(card.id))
        assert state(world.folder) == before
        world.apply(world.review.undo(undo.id))
        assert [each.state for each in workspaces.listed().workspaces] == ["clean"]
