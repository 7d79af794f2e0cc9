"""The three sources of changes, behind one call, for tests of what must hold for them all."""

import pytest

from support.repositories import AT_ONE_TIME, propose_steps
from support.workspaces import wrap


def by_workspace(world, script, meanwhile=lambda: None, *, exclude=(), include=()):
    ran = wrap(world, f"set -e; {script}", meanwhile)
    assert ran.exit_code == 0, ran.output
    if exclude or include:
        return world.operator.workspaces.propose(ran.workspace, [*exclude], [*include])
    if ran.error:
        raise ran.error
    assert ran.card, ran
    return ran.card


def by_plan(world, script, meanwhile=lambda: None, *, exclude=(), include=()):
    cards = propose_steps(world, f"set -e; {script}", "echo second > second-step", "rm second-step")
    meanwhile()
    return world.operator.combine(cards[0].plan, [*exclude], [*include])[0]


def by_command(world, script, *, include=()):
    card = world.propose("command", command=f"set -e; {AT_ONE_TIME}{script}", include=[*include])
    assert hasattr(card, "id"), card.result
    return card


every_source = pytest.mark.parametrize("card_from", [by_workspace, by_plan, by_command])
# These merge their work with what the person has done meanwhile, and can leave paths out.
merging_sources = pytest.mark.parametrize("card_from", [by_workspace, by_plan])


def said(card):
    return "\n".join([*card.steps, *card.warnings])
