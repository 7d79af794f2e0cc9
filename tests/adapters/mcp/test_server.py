import os
import subprocess
from contextlib import closing

import httpx2
import pytest

from sayso.adapters.mcp.backends import Remote
from support.cli import SAYSO
from support.mcp import REVISIONS, connected
from support.processes import python
from support.sandbox import rehearses
from support.web import Server
from support.world import SECRET, refused, tree

NO_EXECUTOR = """
    from sayso.adapters.cli.main import main
    from sayso.engine.run import executor
    executor.run = None
    main()
"""
FULL_DISK = """
    import errno
    from sayso.adapters.cli.main import main
    from sayso.engine.api.agent import Session
    from support.patches import raising
    Session.read = raising(OSError(errno.ENOSPC, "No space left on device"))
    main()
"""


@pytest.mark.parametrize("revision", REVISIONS)
def test_reading_proposing_and_waiting(world, revision):
    path, other = world.file("caf\udce9", SECRET), world.file("other")
    with connected("mcp", "--name", "Some-Client", revision=revision, program=python(NO_EXECUTOR)) as mcp:
        catalogue = world.runtime.catalogue
        assert mcp.tools().keys() == {*catalogue.reads, *catalogue.actions, "wait_for_card"} - {"tally"}
        assert mcp("trash", paths=[other])["error"]["code"] == "ungrounded"
        assert [mcp(name)["error"]["code"] for name in ("approve", "run", "trash")][1:] == [
            "unknown_tool",
            "bad_argument",
        ]
        listed = mcp("list_folder", path=world.folder)["result"]["entries"][0]["path"]
        assert mcp("read_file", path=listed)["result"]["text"] == "[redacted]"
        answer = mcp("trash", paths=[listed], reason="old")
        [card] = answer["cards"]
        assert ("NOT run" in answer["note"], f"sayso review {card['plan']}" in answer["note"]) == (True, True)
        assert (card["proposed_by"], path.exists()) == ("agent:some_client", True)
        assert mcp.card("wait_for_card", card=card["id"], seconds=0)["status"] == "pending"

        world.run(world.review.approve(world.review.edit(card["id"], {"paths": [str(other)]}).id, note="this one"))
        done = mcp.card("wait_for_card", card=card["id"])
        assert (done["status"], done["note"], done["args"]) == ("done", "this one", {"paths": [str(other)]})
        assert mcp.card("trash", paths=[listed])["plan"] != card["plan"]
    assert (world.types()[-1], world.audit()) == ("turn.finished", [])


@rehearses
@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")
def test_through_a_server_as_a_user_who_cannot_reach_the_state(world):
    # It loads its code first, as that user may not be able to read this checkout either.
    as_nobody = """
        import os, sayso.adapters.cli.app, sayso.adapters.cli.output, sayso.adapters.cli.commands.mcp
        import sayso.adapters.mcp.server, anyio._backends._asyncio, encodings.idna
        from sayso.adapters.cli.main import main
        from sayso.adapters.mcp import stdio
        from sayso.adapters.mcp.backends import Remote
        Remote(sys.argv[-1], os.environ["SAYSO_TOKEN"]).tools()
        stdio.version = lambda name: "0"
        os.chown("/proc/self/fd/0", 65534, 65534), os.chown("/proc/self/fd/1", 65534, 65534)
        os.setgroups([]), os.setgid(65534), os.setuid(65534)
        assert not os.access(os.environ["SAYSO_HOME"], os.R_OK)
        main()
    """
    world.file(text="one")
    before = tree(world.folder)
    with Server(world) as server:
        env = {"SAYSO_TOKEN": server.credentials.create("coder", "agent")}
        with connected("mcp", "--url", server.url, program=python(as_nobody), env=env) as mcp:
            assert mcp("edit_file", path="a.txt", old="one", new="two")["error"]["code"] == "ungrounded"
            mcp("list_folder", path=world.folder)
            answer = mcp("edit_file", path=world.folder / "a.txt", old="one", new="two")
            assert f"{server.url}/plans/{answer['plan']}" in answer["note"]
            assert mcp("command", command="cat a.txt", cwd=world.folder)["result"]["output"] == "two"
            assert tree(world.folder) == before
            card = world.apply(world.operator.queue()[0])
            assert mcp.card("wait_for_card", card=card.id)["proposed_by"] == "agent:coder"
        env = os.environ | {"SAYSO_TOKEN": server.credentials.create("boss", "reviewer")}
        refusal = subprocess.run([*SAYSO, "mcp", "--url", server.url], env=env, input=b"", capture_output=True)
        assert (refusal.returncode, refusal.stdout) == (3, b"")


def test_no_built_in_tool_has_hints_that_make_a_client_ask_the_person_too(world):
    with connected("mcp") as mcp:
        hints = [tool.annotations for tool in mcp.tools().values()]
    found = {(each.read_only_hint, each.destructive_hint, each.open_world_hint) for each in hints}
    assert found == {(True, None, False), (False, False, False)}


def test_a_token_is_never_sent_beyond_loopback_in_the_clear():
    # Making one connects to nothing.
    with refused("bad_argument"):
        Remote("http://sayso.invalid", "token")
    Remote("https://sayso.invalid", "token").close()


@pytest.mark.parametrize(("role", "power"), [("reviewer", "approve"), ("service", "run")])
def test_a_token_that_can_do_more_than_an_agents_is_refused_by_its_own_role(server, role, power):
    with (
        closing(Remote(server.url, server.credentials.create("other", role))) as remote,
        refused("forbidden") as caught,
    ):
        remote.tools()
    assert caught.value.message == f"That is a {role}'s token, and whoever holds it can {power} cards."


@pytest.mark.slow
def test_an_error_of_the_system_has_a_code_and_a_next_step(world):
    with connected("mcp", program=python(FULL_DISK)) as mcp:
        error = mcp("list_folder", path=world.folder)["error"]
    assert (error["code"], error["hint"]) == ("disk_full", "Free some space and try again.")


@pytest.mark.parametrize("text", ["null", '["error"]', "{}", '{"error": "Not found"}', '{"error": {"code": 404}}'])
def test_json_from_another_kind_of_server_is_no_usable_answer(monkeypatch, text):
    monkeypatch.setattr(httpx2.Client, "request", lambda *args, **options: httpx2.Response(200, text=text))
    with closing(Remote("http://127.0.0.1:1", "token")) as remote:
        for call in (remote.tools, lambda: remote.card("c"), lambda: remote.plan_status("p")):
            with refused("server_unreachable"):
                call()
