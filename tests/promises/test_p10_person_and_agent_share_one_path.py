import subprocess

import pytest

from sayso.adapters.app.journal import actor_name, person
from sayso.adapters.app.wiring import build_operator
from sayso.engine.log.runtime import Runtime
from sayso.engine.propose.turns import for_an_agent
from support import witness
from support.processes import python
from support.world import refused


@pytest.fixture
def turn(world):
    world.file()
    with world.agent().turn(f"Look at {world.file('.env')} and {world.home}.") as started:
        started.read("list_folder", {"path": "."})
        started.next_reply()
        yield started


def test_both_get_the_same_card_and_the_same_read(world, turn):
    theirs, mine = turn.propose("trash", {"paths": ["a.txt"]}), world.propose("trash", paths=["a.txt"])
    for field in ("action", "args", "work"):
        assert getattr(world.folded(theirs).proposal, field) == getattr(world.folded(mine).proposal, field)
    assert (theirs.proposed_by, mine.proposed_by) == tuple(
        actor_name(each, world.settings) for each in ("agent:test", person())
    )
    assert turn.read("list_folder", {"path": "."}).result == world.read("list_folder", path=".")


def test_both_meet_the_same_policy(world, turn):
    with refused("denied"):
        turn.propose("trash", {"paths": [".env"]})
    with refused("not_allowed"):
        turn.propose("trash", {"paths": ["."]})


@pytest.mark.parametrize("name", ["actor", "proposed_by", "status"])
def test_no_argument_sets_the_actor_or_the_decision(turn, name):
    with refused("bad_argument"):
        turn.propose("trash", {"paths": ["a.txt"], name: "approved"})


@pytest.mark.parametrize("name", ["approve", "run", "allow"])
def test_no_tool_decides_runs_or_allows(turn, name):
    with refused("unknown_action"):
        turn.propose(name, {})


def test_even_an_operator_built_on_an_agents_runtime_cannot_approve_or_claim(world, turn):
    runtime = for_an_agent(world.runtime)
    assert [each.journal.permitted for each in vars(turn).values() if isinstance(each, Runtime)] == [
        runtime.journal.permitted
    ]
    with pytest.raises(PermissionError):
        build_operator(world.settings, runtime).approve(turn.propose("trash", {"paths": ["a.txt"]}).id)
    with pytest.raises(PermissionError):
        build_operator(world.settings, runtime).run(world.approved("tally").id)
    assert witness.lines() == []


@pytest.mark.slow
def test_a_process_that_serves_an_agent_loads_no_effect():
    script = """
        from sayso.adapters.config.settings import load_settings
        from sayso.adapters.app.wiring import open_agent
        with open_agent(load_settings(), "test") as agent, agent.turn("Look.") as turn:
            turn.read("port_owner", {"port": 1})
        print(*sys.modules)
    """
    loaded = subprocess.run(python(script), capture_output=True, text=True, check=True).stdout.split()
    assert "sayso.engine.propose.turns" in loaded
    assert [name for name in loaded if "effects" in name or "send2trash" in name] == []


def test_a_refresh_keeps_the_proposer_and_an_edit_does_not_put_words_in_its_mouth(world, turn):
    refreshed = world.review.refresh(turn.propose("trash", {"paths": ["a.txt"], "reason": "old"}).id)
    assert (refreshed.proposed_by, refreshed.reason_by) == (
        actor_name("agent:test", world.settings),
        actor_name("agent:test", world.settings),
    )
    edited = world.review.edit(refreshed.id, {"paths": [str(world.file("b"))], "reason": "mine"})
    assert (edited.proposed_by, edited.reason_by) == (
        actor_name(person(), world.settings),
        actor_name(person(), world.settings),
    )


def test_one_proposers_key_does_not_fetch_anothers_card(world, turn):
    assert world.propose("tally", key="k").id != turn.propose("trash", {"paths": ["a.txt"]}, key="k").id
