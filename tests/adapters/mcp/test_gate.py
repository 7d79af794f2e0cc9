import base64
import random
import sys

import pytest

from support import upstream
from support.mcp import REVISIONS, connected
from support.processes import python
from support.world import SECRET

GATE = ("mcp", "gate", "--name", "notes", "--read", "echo", "--", sys.executable, "-P", upstream.__file__)
FULL_AT_FIRST = """
    import errno
    from sayso.adapters.cli.main import main
    from sayso.engine.api.operator import Operator
    errands = Operator.errands

    def fail_once(operator, **options):
        Operator.errands = errands
        raise OSError(errno.ENOSPC, "No space left on device")

    Operator.errands = fail_once
    main()
"""


def calls(world):
    return [line for line in (world.folder / "calls").read_text().splitlines() if not line.startswith("echo")]


def finish(world, mcp, card):
    world.review.approve(card["id"])
    assert "the MCP gate notes" in world.run(card["id"]).requested[card["id"]]
    return mcp.card("wait_for_card", card=card["id"])


@pytest.mark.parametrize("revision", REVISIONS)
def test_reads_pass_and_all_else_is_a_card_that_is_forwarded_once(world, cli, revision):
    with connected(*GATE, revision=revision) as mcp:
        action, read = (mcp.tools()[name].annotations for name in ("add-note", "echo"))
        assert (action.read_only_hint, action.destructive_hint, action.open_world_hint) == (False, False, False)
        assert (read.read_only_hint, read.open_world_hint) == (True, True)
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


@pytest.mark.parametrize("reads", ["echo", "picture"], ids=["card", "read"])
def test_an_image_is_passed_on_unless_redacting_has_broken_it(world, reads):
    def picture(data):
        (world.folder / "picture").write_bytes(base64.b64decode(data))
        result = mcp.raw("picture", text="picture")
        if reads == "picture":
            return result.content[1:]
        [card] = result.structured_content["cards"]
        assert finish(world, mcp, card)["status"] == "done"
        return mcp.raw("wait_for_card", card=card["id"]).content[1:]

    large, like_a_key = base64.b64encode(random.Random(0).randbytes(900_000)).decode(), "abc/AKIA" + "Q7" * 8 + "/abc"
    with connected(*(reads if each == "echo" else each for each in GATE)) as mcp:
        mcp("list_gated_tools")
        assert [(each.type, each.mime_type, each.data == large) for each in picture(large)] == [
            ("image", "image/png", True)
        ]
        assert [each.text for each in picture(like_a_key)] == ["(image withheld: part of it looks like a secret)"]


@pytest.mark.slow
def test_cards_are_still_forwarded_after_an_os_error(world):
    with connected(*GATE, program=python(FULL_AT_FIRST)) as mcp:
        mcp("list_gated_tools")
        assert finish(world, mcp, mcp.card("add_note", text="x"))["status"] == "done"


def test_a_server_that_does_not_start_is_an_error(cli):
    assert "did not answer" in cli("mcp", "gate", "--", "./absent", status=3).err
