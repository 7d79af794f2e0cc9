"""Applying equals running, and whatever a crash leaves can be undone."""

import os
from itertools import count

import pytest

from support.crashes import die_at_call
from support.processes import in_a_team
from support.sandbox import needs, rehearses
from support.world import tree

pytestmark = rehearses
SEEDS = int(os.environ.get("SEEDS", 20))
# With 158, `mv` replaces a link with an equal one of another group. With 166, a file and a folder swap names.
PAST_FAILURES = [158, 166]


@needs("setfacl")
@needs("setfattr")
@pytest.mark.parametrize("first", range(2))
@pytest.mark.sampled
def test_rehearse_apply_and_undo_as_an_ordinary_user(first):
    in_a_team(f"""
        from support.equivalence import check
        os.environ["SAYSO_READS_PER_MINUTE"] = "10000"
        with World(root) as world:
            counts = [check(world, seed, team) for seed in {[*range(SEEDS), *PAST_FAILURES][first::2]}]
        cards, renames, admissions = map(sum, zip(*counts))
        assert renames >= cards / 10 and admissions <= cards / 4, (cards, renames, admissions)
    """)


SCRIPTS = [
    "echo > edited; rm -r folder was-a-file; mkdir was-a-file; ln -s edited was-a-file/link",
    "mv edited t; mv was-a-file edited; mv t was-a-file; mv folder/inner out; rm -r folder; chmod 600 out",
    "mkdir new; mv folder new/; mv edited was-a-file",
]


def in_the_trash(world):
    return map(str, world.trash.glob("files/*"))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.sampled
def test_a_crash_at_any_point_leaves_what_undo_restores(world, script):
    world.file("edited", "1"), world.file("was-a-file", "2"), world.file("folder/inner", "3"), world.file("folder/x")
    before, undone = tree(world.folder), 0
    for last in count(1):
        card, earlier = world.approved("command", command=script), {*in_the_trash(world)}
        if die_at_call(world, card, last, world.folder) == 0:
            break
        listed = [each.location for each in world.operator.trash(100).items if each.card == card.id]
        assert world.card(card).status == "unknown" or (world.card(card).status, undone) == ("approved", 0)
        assert sorted(listed) == sorted({*in_the_trash(world)} - earlier)
        if tree(world.folder) != before:
            world.do("undo", card=card.id)
            undone += 1
        assert tree(world.folder) == before
    assert (world.card(card).status, undone > 2) == ("done", True)
