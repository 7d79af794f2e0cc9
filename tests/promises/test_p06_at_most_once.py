import json
import os
import signal
import subprocess

import pytest

from support import witness
from support.processes import python

RUNNER = """
    import json
    from pathlib import Path
    from support import witness
    from support.world import World

    def wait_for_a_line(work, context):
        print("acting", flush=True)
        sys.stdin.readline()
        return witness.tally(work, context)

    world = World(Path.home().parent)
    world.open(effects={"tally": wait_for_a_line} if "slowly" in sys.argv else None)
    print("ready", flush=True)
    sys.stdin.readline()
    print(json.dumps(world.run(sys.argv[1]).ran))
"""


def start_runners(children, count, *arguments):
    runners = [children.start(python(RUNNER, *arguments)) for _ in range(count)]
    for runner in runners:
        assert runner.stdout.readline() == "ready\n"
    for runner in runners:
        print(file=runner.stdin, flush=True)
    return runners


@pytest.mark.sampled
def test_eight_processes_running_one_plan_act_once(world, children):
    plan = world.approved("trash", paths=[world.file()]).plan
    for number in range(10):
        world.approved("tally", line=str(number), plan=plan)
    claimed = [card for runner in start_runners(children, 8, plan) for card in json.loads(runner.communicate()[0])]
    assert len(claimed) == len(set(claimed)) == 11
    assert witness.lines() == [str(number) for number in range(10)]
    assert os.listdir(world.trash / "files") == ["a.txt"]
    assert world.audit() == []


@pytest.mark.parametrize("locks_removed", [False, True])
def test_a_live_claim_is_left_alone_and_a_dead_one_becomes_unknown(world, children, locks_removed):
    card = world.approved("tally")
    [runner] = start_runners(children, 1, card.id, "slowly")
    assert runner.stdout.readline() == "acting\n"
    for lock in (world.root / "state/locks").iterdir() if locks_removed else ():
        lock.unlink()
    world.operator.catch_up()
    assert world.card(card).status == "running"

    runner.kill(), runner.wait()
    assert world.run(card).error.code == "token_used"
    settled = world.card(card)
    assert (settled.status, settled.outcome.after) == ("unknown", {"lines": 0})
    assert witness.lines() == []


def test_our_own_live_claim_is_left_alone(world):
    def sweeping(work, context):
        world.operator.catch_up()
        return witness.tally(work, context)

    world.open(effects={"tally": sweeping})
    assert world.do("tally").status == "done"


def test_the_claim_is_on_disk_before_the_effect_starts(world, cli):
    seen = []

    def look(work, context):
        seen.extend(event["type"] for event in cli.json("events")["events"])
        return witness.tally(work, context)

    world.open(effects={"tally": look})
    world.do("tally")
    assert seen[-2:] == ["card.claimed", "card.revalidated"]


@pytest.mark.parametrize("error", [RuntimeError("boom"), KeyboardInterrupt()])
def test_an_effect_that_breaks_off_is_unknown_and_is_not_retried(world, error):
    def breaking(work, context):
        witness.tally(work, context)
        raise error

    world.open(effects={"tally": breaking})
    card = world.approved("tally")
    try:
        assert world.run(card).error.code == "unknown"
    except KeyboardInterrupt:
        assert isinstance(error, KeyboardInterrupt)
    outcome = world.card(card).outcome
    assert (outcome.code, outcome.before, outcome.after) == ("unknown", {"lines": 0}, {"lines": 1})
    assert world.run(card).error.code == "token_used"
    assert witness.lines() == ["ran"]


@pytest.mark.slow
@pytest.mark.parametrize(("action", "on_postgres"), [("tally", True), ("trash", False), ("move", False)])
@pytest.mark.sampled
def test_sigkill_at_every_line_of_a_run(request, action, on_postgres):
    if on_postgres:
        request.getfixturevalue("shared")
    done = subprocess.run(python("from support.crashes import main; main()", action), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert results["killed_by"] == [signal.SIGKILL]
    # The kills fell on both sides of the claim, of the effect and of the outcome.
    assert {"approved/untouched", "unknown/untouched", "unknown/acted", "done/acted"} <= set(results["seen"])
