import sys

import pytest

from support import upstream
from support.mcp import REVISIONS, connected
from support.world import SECRET

GATE = ("mcp", "gate", "--name", "notes", "--read", "echo", "--", sys.executable, "-P", upstream.__file__)


def calls(world):
    return [line for line in (world.folder / "calls").read_text().splitlines() if not line.startswith("echo")]


def finish(world, mcp, card):
    world.review.approve(card["id"])
    assert "the MCP gate notes" in world.run(card["id"]).requested[card["id"]]
    return mcp.card("wait_for_card", card=card["id"])


@pytest.mark.parametrize("revision", REVISIONS)
def test_reads_pass_and_all_else_is_a_card_that_is_forwarded_once(world, cli, revision):
    with connected(*GATE, revision=revision) as mcp:
        assert not mcp.tools()["add-note"].annotations.read_only_hint
        assert mcp("add-note", text="a")["error"]["code"] == "ungrounded"
        assert mcp.raw("echo", text=f"see {SECRET}").content[0].text == "see [redacted]"
        assert mcp("add-note", text=1)["error"]["code"] == "bad_argument"
        card, twin = (
            mcp.card(name, text=f"{'long ' * 500}{SECRET}", reason="theirs") for name in ("add-note", "add_note")
        )
        shown = cli("show", card["id"]).out
        assert (f"{'long ' * 500}{SECRET}" in shown, "unconfined" in shown, calls(world)) == (True, True, [])
        assert card["id"] != twin["id"]

        world.review.reject(twin["id"])
        edited = cli.card("edit", card["id"], "--set", f'arguments={{"text": "{SECRET}", "reason": "theirs"}}')
        done = finish(world, mcp, edited)
        assert (done["status"], done["outcome"]["output"]) == ("done", "[redacted]")
        assert world.run(edited["id"]).error.code == "token_used"
        assert calls(world) == [f"add-note {{'reason': 'theirs', 'text': '{SECRET}'}}"]
    assert (SECRET in cli("events").out, world.audit()) == (False, [])


def test_errors_a_death_mid_call_and_a_changed_schema(world):
    with connected(*GATE) as mcp:
        assert mcp("list_gated_tools")["reads"] == ["echo"]
        failing, crashing, stale = (mcp.card(name, text="x") for name in ("fail", "crash", "add_note"))
        assert [finish(world, mcp, card)["status"] for card in (failing, crashing)] == ["failed", "unknown"]
        assert mcp.raw("echo", text="back").content[0].text == "back"
        world.file("upgraded")
        assert finish(world, mcp, stale)["outcome"]["code"] == "tool_changed"
    assert [line.split()[0] for line in calls(world)] == ["fail", "crash"]


def test_a_server_that_does_not_start_is_an_error(cli):
    assert "did not answer" in cli("mcp", "gate", "--", "./absent", status=3).err
