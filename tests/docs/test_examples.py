"""Every code block of the integration docs."""

import json
import os
import shlex
import subprocess
import sys
import time
import tomllib

import pytest

from support.documents import blocks
from support.mcp import connected
from support.processes import python
from support.sandbox import needs
from support.web import Server, ok

(_, FIRST), (_, SHOP), (_, CONFIG), (_, LANGGRAPH), (_, PYDANTIC_AI) = blocks("reference/python.md")
*CLIENTS, (_, TOKEN), (_, REMOTE), (_, GATE), _ = blocks("mcp.md")


@pytest.fixture(autouse=True)
def _programs_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.path.dirname(sys.executable)}:{os.environ['PATH']}")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")


def add_shop(world):
    (world.home / "shop.py").write_text(SHOP)
    (world.root / "state/config.toml").write_text(CONFIG)


@pytest.mark.parametrize("code", [FIRST, LANGGRAPH, PYDANTIC_AI], ids=["first", "langgraph", "pydantic-ai"])
def test_a_program_acts_once(world, children, code):
    if code != FIRST:
        add_shop(world)
    program = children.start(python(code))
    while program.poll() is None:
        for card in world.operator.queue():
            if card.status == "pending":
                world.run(world.review.approve(card.id))
        time.sleep(0.05)
    assert (program.returncode, program.stdout.read().count("refunded A1")) == (0, 1)
    assert world.types().count("card.proposed") == 1


def test_a_module_joins_the_cli_the_agent_the_web_app_and_mcp(world, cli):
    add_shop(world)
    assert ("refund" in cli("plan", "--help").out, cli.json("read", "list-orders")["result"]["B2"]) == (True, 800)
    card = cli.card("plan", "refund", "B2", "--cents", 100)
    cli("approve", card["id"])
    assert cli.card("run", card["id"])["outcome"]["after"] == {"paid_cents": 700}
    calls = [{"name": "list_orders"}, {"name": "refund", "arguments": {"order": "A1", "cents": 1}}]
    script = world.file("script.json", json.dumps({"replies": [*({"calls": [each]} for each in calls), {"text": "."}]}))
    [card] = cli.json("agent", "--goal", "Refund.", "--model", f"scripted:{script}")["cards"]
    with Server(world) as server, connected("mcp") as mcp:
        client = server.client("reviewer")
        assert 'name="cents"' in client.get(f"{server.url}/new/refund").text
        ok(client.post(f"/cards/{card['id']}/approve"))
        assert ok(client.post(f"/cards/{card['id']}/run"))["cards"][0]["status"] == "done"
        assert mcp.tools()["refund"].input_schema["required"] == ["order", "cents"]


def start(settings, **replaced):
    [server] = settings.get("mcpServers", settings.get("mcp_servers")).values()
    return connected(*(replaced.get(each, each) for each in server["args"]), program=[server["command"]])


def test_each_clients_settings(world):
    for language, text in CLIENTS:
        settings = (json if language == "json" else tomllib).loads(text)
        if language == "json" and "permissions" in settings:
            assert settings["permissions"]["deny"][0] in ("Bash", "Shell(*)")
        else:
            with start(settings) as mcp:
                assert str(world.folder) in mcp.client.instructions


def test_the_set_up_through_a_server(world):
    (world.home / ".sayso-token").write_bytes(subprocess.check_output(shlex.split(TOKEN)))
    with Server(world) as server, start(json.loads(REMOTE), **{"http://127.0.0.1:7297": server.url}) as mcp:
        mcp("list_folder", path=world.folder)
        assert world.records()[-1].actor == "agent:coder"


@needs("git")
def test_the_gate_on_the_mcp_projects_git_server(world):
    def staged():
        return subprocess.check_output(["git", "ls-files"], text=True)

    subprocess.run(["git", "init", "-q"], check=True), world.file()
    with start(json.loads(GATE)) as mcp:
        assert "a.txt" in mcp.raw("git_status", repo_path=world.folder).content[0].text
        card = mcp.card("git_add", repo_path=world.folder, files=["a.txt"])
        assert staged() == ""
        world.run(world.review.approve(card["id"]))
        assert (mcp.card("wait_for_card", card=card["id"])["status"], staged()) == ("done", "a.txt\n")
