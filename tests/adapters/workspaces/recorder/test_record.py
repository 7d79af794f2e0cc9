"""What is recorded of a wrapped agent, and where that shows."""

import json
import signal
from pathlib import Path

import atif
import pytest

from support import shell_model
from support.processes import until
from support.sandbox import confines, needs
from support.shell_model import END, FORMATS, as_stream
from support.workspaces import web_server

pytestmark = [confines, needs("git")]


@pytest.mark.parametrize("wire", FORMATS)
def test_each_prompt_call_result_and_cost_is_recorded_once(world, agent, cli, wire):
    answer = agent("echo one > c; echo said", "rm b", END, "true", wire=wire, prompts=["Add c.", "Look again."])
    log = cli.json("workspace", "log")
    seen = [
        (each["step"], each["prompt"], each["calls"][0]["arguments"], each["calls"][0]["result"])
        for each in log["steps"]
    ]
    assert seen == [
        (1, "Add c.", {"command": "echo one > c; echo said"}, "said\n"),
        (2, "Add c.", {"command": "rm b"}, ""),
        (3, "Look again.", {"command": "true"}, ""),
    ]
    changes = [[(Path(each["path"]).name, each["kind"]) for each in step["changes"]] for step in log["steps"]]
    assert changes == [[("c", "added")], [("b", "deleted")], []]
    price = 0.0045 if wire == "anthropic" else 0.00225
    assert [(each["tokens"], each["dollars"]) for each in log["steps"]] == [(1_100, pytest.approx(price))] * 3
    assert log["dollars"] == pytest.approx(5 * price)

    [card] = answer["cards"]
    assert (card["title"], card["passages"][-1]) == (
        "Add c.",
        {"kind": "claim", "text": "All done.", "title": "python3"},
    )
    assert f"took     3 steps · 5,500 tokens, ${5 * price:.2f}" in card["steps"]


def test_the_record_is_in_conversations_activity_receipts_and_atif_and_can_be_erased(world, agent, cli, scratch):
    [card] = agent("echo quokka > /dev/null; echo c > c", prompts=["Feed the wombat."])["cards"]
    [listed] = cli.json("conversations")["conversations"]
    assert (listed["goal"], "quokka" in cli("conversations", listed["id"]).out) == ("Feed the wombat.", True)
    assert "Step 1: shell" in cli("activity", "--action", "step").out
    trajectory = atif.Trajectory.model_validate(cli("workspace", "log", "--format", "atif").json)
    assert [each.source for each in trajectory.steps] == ["user", "agent", "agent"]
    assert not any("wombat" in each.data or "quokka" in each.data for each in world.records())

    world.apply(world.operator.card(card["id"]))
    (receipt := scratch / "receipt.json").write_text(cli("audit", "receipt", card["id"]).out)
    assert "model.replied" in [each["type"] for each in json.loads(receipt.read_text())["events"]]
    cli("audit", "verify", receipt)
    agent("true", prompts=["Another task."])
    assert [each["prompt"] for each in cli.json("workspace", "log")["steps"]] == ["Another task."]
    [earlier] = cli.json("workspace", "log", card["id"])["steps"]
    assert [Path(each["path"]).name for each in earlier["changes"]] == ["c"]

    cli("audit", "erase", "--card", card["id"])
    shown = cli("workspace", "log", card["id"]).out + cli("show", card["id"]).out + cli("conversations").out
    assert ("wombat" in shown, "quokka" in shown, "Step 1" in shown) == (False, False, True)
    cli("audit", "replay")


def test_a_reply_that_cannot_be_read_is_passed_on_after_a_checkpoint(world, agent, cli):
    events = [*shell_model.anthropic(1, "Next.", "shell", {"command": "echo 1 > c"})]
    [card] = agent(as_stream([{"type": "something_new"}, *events]), "echo 2 > d")["cards"]
    steps = cli.json("workspace", "log")["steps"]
    assert [(each["is_unparsed"], len(each["changes"])) for each in steps] == [(True, 1), (False, 1)]
    assert "The record of its steps is incomplete: Sayso could not read 1 reply" in card["warnings"]


@pytest.mark.parametrize("way", ["port", "host"])
def test_the_card_says_if_a_model_was_reached_in_another_way(agent, way):
    with web_server(address="127.0.0.1" if way == "port" else "127.0.0.2") as other:
        options = ["--port", str(other.server_port)] if way == "port" else ["--host", other.host]
        call = f"curl -s -d {{}} http://{other.host}/v1/chat/completions > c"
        [card] = agent(call, options=options)["cards"]
    assert any(each.startswith("The record of its steps may be incomplete") for each in card["warnings"])


def test_a_request_that_is_too_large_or_compressed_is_refused(agent, cli):
    post = 'curl -s -o /dev/null -w "%{http_code}" -d x $MODEL/v1/messages -H'
    agent(f"{post} 'Content-Length: 100000001'", f"{post} 'Content-Encoding: gzip'")
    assert [each["calls"][0]["result"] for each in cli.json("workspace", "log")["steps"]] == ["413", "415"]
    assert len(agent.model.bodies) == 3


@pytest.mark.parametrize("calls", [1, 4, 9])
def test_after_a_kill_every_call_that_reached_the_agent_is_on_record(world, agent, cli, calls):
    agent.start(*(f"touch made-{number}" for number in range(1, 200)))
    until(lambda: len(agent.model.bodies) > calls)
    agent.process.send_signal(signal.SIGKILL)
    agent.process.communicate()
    made = {Path(each["path"]).name for each in cli.json("workspace", "diff", "--names")["changes"]}
    steps = cli.json("workspace", "log")["steps"]
    assert len(made) >= calls
    assert made == {Path(change["path"]).name for each in steps for change in each["changes"]}
    assert made <= {each["calls"][0]["arguments"]["command"].removeprefix("touch ") for each in steps}


def test_at_the_budget_a_request_waits_for_a_card_and_rejecting_that_keeps_the_work(world, agent, cli):
    def waiting():
        agent.wait_for("spend $0.50 more?")
        [card] = [each for each in world.operator.queue() if each.status == "pending"]
        assert (card.action, card.risks) == ("extend_budget", ("spend",))
        return card.id

    agent.start(*(f"touch made-{number}" for number in range(9)), options=["--budget", "0.5"], tokens=100_000)
    first = waiting()
    assert len(agent.model.bodies) == 2
    cli("approve", first)
    second = waiting()
    assert len(agent.model.bodies) == 4
    cli("reject", second)
    [card] = agent.finish()["cards"]
    assert (len(agent.model.bodies), len(card["changes"])) == (4, 4)
    assert "402 Sayso: This run has spent its budget" in agent.printed


@pytest.mark.parametrize("budget", ["0", "-1", "nan", "inf", "lots"])
def test_a_budget_must_be_a_number_of_dollars(world, cli, budget):
    cli("wrap", "--budget", budget, "--", "true", status=2)


def test_usage_is_asked_for_where_the_budget_needs_it_and_an_agent_without_tools_has_steps(agent, cli):
    body = json.dumps({"model": "gpt-5", "stream": True, "messages": [{"role": "user", "content": "Go."}]})
    agent.start(program=["-c", f"import os; os.system({f'curl -s -d {body!r} $MODEL/v1/chat/completions > c'!r})"])
    agent.finish()
    assert json.loads(agent.model.bodies[0])["stream_options"] == {"include_usage": True}
    [step] = cli.json("workspace", "log")["steps"]
    assert (step["tokens"], step["calls"], len(step["changes"])) == (1_100, [], 1)
    assert "prompt_tokens" not in cli("workspace", "diff").out
