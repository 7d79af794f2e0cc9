"""P13: a wrapped program sees a copy less denied files, has no key, and changes the real folder only by a card."""

import json
import shlex
import socket

import psutil
import pytest

from sayso.adapters.system.processes import started as started_at
from sayso.engine.core.arguments import Request
from support.processes import until
from support.repositories import shell, start_repository, state
from support.sandbox import changes, confines, needs
from support.workspaces import ORDINARY_SAYSO, Wrapper, card_of, host_card, web_server, wrap, wrapped
from support.world import SECRET, refused, tree

pytestmark = [confines, needs("git"), needs("curl"), pytest.mark.slow]
one_store = pytest.mark.sqlite_only("the sandbox does not depend on the store")
KEY = "key-" + "that-stays-outside"


@pytest.fixture
def agent(world, monkeypatch):
    """A profile for `sh`, whose model is at the address that the returned function is given."""
    (world.root / "state/agents").mkdir()
    (world.root / "state/agents/sh.toml").write_text("""
        login = [".login/token"]
        [[models]]
        address = "https://model.invalid"
        address_variable = "MODEL_URL"
        keys = { MODEL_KEY = "Authorization: Bearer" }
        variables = { MODEL_URL = "$address", MODEL_KEY = "$key" }
    """)
    monkeypatch.setenv("MODEL_KEY", KEY)
    return lambda server: monkeypatch.setenv("MODEL_URL", f"http://{server.host}/v1")


@one_store
def test_it_cannot_write_outside_its_copy(world):
    world.file("a", "mine"), (outside := world.home / "outside").write_text("mine")
    before = tree(world.home)
    places = [outside, world.home / "new", world.root / "state/new", "/usr/new", "../new", "link"]
    ran = wrapped(
        f"ln -s {outside} link; for each in {' '.join(map(str, places))}; do echo x > $each && echo wrote; done"
    )
    assert "outside  ~/new, ~/outside: kept in the workspace, and not applied" in ran["cards"][0]["steps"]
    assert tree(world.home) == before
    assert not (world.root / "state/new").exists()


@one_store
def test_it_cannot_write_to_a_file_that_it_was_given_to_read(world, tmp_path):
    (given := tmp_path / "prompt").write_text("mine")
    command = shlex.join([*ORDINARY_SAYSO, "wrap", "--", "sh", "-c", "cat; echo x > /proc/self/fd/0"])
    printed = shell(f"{command} < {given}", check=False)
    assert ("mine" in printed, given.read_text()) == (True, "mine")


@one_store
def test_it_cannot_read_a_denied_file_or_saysos_state(world):
    start_repository(world.folder, {"tracked.key": "private words\n", "a": "a\n"})
    world.file(".env", "private words"), world.file("deep/id_rsa", "private words")
    (world.home / ".ssh").mkdir(), (world.home / ".ssh/config").write_text("private words")
    (world.folder / "link").symlink_to(world.home / ".ssh/config")
    shell(f"git remote add origin https://me:{SECRET}@example.org/a.git", world.folder)
    ran = wrapped(f"cat .env deep/* *.key link {world.home}/.ssh/* {world.root}/state/* .git/config; ls {world.root}")
    assert [each for each in ("private words", "SQLite", "state\n", SECRET) if each in ran["output"]] == []
    assert "https://example.org/a.git" in ran["output"]
    assert ran["cards"] == []


@one_store
def test_a_file_that_is_denied_later_leaves_even_a_workspace_with_work(world):
    world.file("notes/plan", "private words")
    first = wrap(world, "cat notes/plan; touch work")
    world.configure('deny_names = ["notes"]')
    second = wrap(world, "cat notes/plan", workspace=first.workspace)
    assert ("private words" in first.output, "private words" in second.output) == (True, False)
    assert changes(world, second.card) == {"work": "added"}


@one_store
def test_it_cannot_signal_a_process(world, children):
    child = children.idle()
    ran = wrapped(f"kill -0 {child.pid} || echo unseen; ls -d /proc/[0-9]*")
    assert "unseen" in ran["output"]
    assert f"/proc/{child.pid}\n" not in ran["output"]


@one_store
def test_it_cannot_reach_a_socket_that_was_not_allowed(world):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(f"\0sayso-test-{tcp.getsockname()[1]}", family=socket.AF_UNIX) as abstract,
        socket.create_server("socket", family=socket.AF_UNIX) as named,
    ):
        port = tcp.getsockname()[1]
        tries = ["", f"--abstract-unix-socket sayso-test-{port}", "--unix-socket socket", "--noproxy '' -x $http_proxy"]
        with Wrapper("; ".join(f"curl -sS {each} http://127.0.0.1:{port}" for each in tries)) as wrapper:
            world.review.reject(host_card(world).id)
            assert "was rejected" in wrapper.finish()["output"]
        for listener in (tcp, abstract, named):
            listener.setblocking(False)
            with pytest.raises(BlockingIOError):
                listener.accept()


def test_a_new_host_waits_for_its_card_and_is_on_record(world):
    with web_server() as server, Wrapper(f"curl -sS {server.host} > got & curl -sS {server.host}; wait") as wrapper:
        card = host_card(world)
        assert (card.args["host"], server.requests) == (server.host, [])
        world.review.approve(card.id)
        ran = wrapper.finish()
    assert (world.card(card).status, len(server.requests)) == ("done", 2)
    assert world.run(card).error is None
    assert f"reached  {server.host}" in ran["cards"][0]["steps"]
    types = [each.type for each in world.records() if each.stream == ran["workspace"]]
    assert types == ["workspace.opened", "workspace.started", "workspace.reached", "workspace.ended"]
    assert world.audit() == []


@one_store
def test_the_key_goes_to_the_model_alone_and_never_comes_back(world, agent):
    def respond(request):
        sent = request.headers["Authorization"]
        if request.path == "/v1/models/moved":
            request.answer(b"", 307, Location=f"http://{other.host}/")
        else:
            request.answer(f"You sent {sent}.".encode(), X_Echo=sent, Content_Encoding=request.path.rpartition("/")[2])

    asks = [f"$MODEL_URL/models/{each}" for each in ("identity", "gzip", "moved --location-trusted", "../../admin")]
    asks.append("$MODEL_URL/files")
    look = "env; cat /proc/*/environ /proc/*/cmdline; grep -r . /run/sayso ~"
    script = "; ".join(f'curl -si --path-as-is -H "Authorization: Bearer $MODEL_KEY" {each}' for each in asks)
    with web_server(respond) as model, web_server() as other:
        agent(model)
        ran = wrapped(f"{script}; {look}", "--host", other.host, program="sh")
    assert [(each.path, each.headers["Authorization"]) for each in model.requests] == [
        (f"/v1/models/{path}", f"Bearer {KEY}") for path in ("identity", "gzip", "moved")
    ]
    assert [each.headers["Authorization"] for each in other.requests] == ["Bearer sayso-dummy-key"]
    assert "You sent Bearer sayso-dummy-key." in ran["output"]
    assert "was compressed" in ran["output"]
    assert KEY not in json.dumps(ran)
    assert not shell(f"grep -rlF {KEY} {world.root}", check=False)
    with refused("bad_usage"):
        wrap(world, f"echo {KEY}", program="sh")


@one_store
def test_a_login_is_shared_between_an_agents_homes_but_no_link_is_followed_for_it(world, agent):
    (other := world.home / "other").mkdir(), world.operator.allow(str(other))
    wrap(world, "mkdir ~/.login; echo signed-in > ~/.login/token; touch ~/history", program="sh")
    assert (
        wrap(world, "cat ~/.login/token; find ~ -name history", program="sh", folders=[str(other)]).output
        == "signed-in\n"
    )
    assert wrap(world, "ls -A ~/.login").output == ""

    (world.home / ".ssh").mkdir(), (world.home / ".ssh/token").write_text("private words")
    wrap(world, f"rm -r ~/.login; ln -s {world.home}/.ssh ~/.login", program="sh")
    assert "private words" not in wrap(world, "cat ~/.login/token", program="sh", folders=[str(other)]).output


def test_its_changes_arrive_only_by_a_card_which_applies_what_it_showed(world):
    start_repository(world.folder)
    before = state(world.folder)
    card = card_of(world, "echo 6 >> a; git commit -qam Second; rm b")
    assert state(world.folder) == before
    assert world.run(card).error.code == "undecided"
    copy = world.root / f"state/workspaces/{card.args['workspace']}/tree{world.folder}"
    (copy / "a").write_text("written after the card was shown")
    world.apply(card)
    assert shell("git log --format=%s; git status -s; tail -1 a", world.folder) == "Second\nFirst\n D b\n6\n"
    world.apply(world.review.undo(card.id))
    assert state(world.folder) == before


@one_store
def test_rules_on_commands_bind_its_card_and_the_person_who_wrapped_it_is_its_author(world):
    world.operator.add_rule("command", None, False, 1, True)
    card = card_of(world, "touch a")
    for each in (card, world.review.refresh(card.id), world.operator.workspaces.propose(card.args["workspace"])):
        assert each.requires.not_own
    with refused("own_proposal"):
        world.review.approve(each.id)


@one_store
def test_no_agent_is_offered_a_workspaces_actions(world):
    workspace = wrap(world, "touch a").workspace
    session = world.operator.session("agent:other")
    session.read("list_folder", {"path": "."})
    assert {"apply_workspace", "allow_host"}.isdisjoint(tool.name for tool in session.tools().tools)
    with refused("unknown_action"):
        session.propose([Request("allow_host", {"workspace": workspace, "host": "example.org"})])


@one_store
def test_it_never_runs_without_a_sandbox(world):
    world.configure('sandbox = "off"')
    with refused("no_sandbox"):
        wrap(world, "touch ran")
    assert tree(world.folder) == {}


def test_a_killed_wrapper_leaves_no_process_and_loses_no_work(world):
    with Wrapper("echo work > a; setsid sleep 600 & trap '' TERM HUP; echo ready; sleep 600") as wrapper:
        wrapper.wait_for("ready")
        started = psutil.Process(wrapper.pid).children(recursive=True)
        wrapper.kill()
    assert len(started) >= 4
    until(lambda: all(started_at(each.pid) is None for each in started))
    [workspace] = world.operator.workspaces.listed().workspaces
    assert workspace.state == "unapplied"
    card = world.operator.workspaces.propose(workspace.id)
    assert "was cut off" in card.warnings[-1]
    assert world.types().count("workspace.ended") == 1
    world.apply(card)
    assert (world.folder / "a").read_text() == "work\n"


def test_a_start_that_fails_does_not_sign_the_agent_out(world, agent, monkeypatch):
    def cut_off(*arguments):
        raise KeyboardInterrupt

    first = wrap(world, "mkdir ~/.login; echo signed-in > ~/.login/token", program="sh")
    world.operator.workspaces.discard(first.workspace)
    with monkeypatch.context() as patch:
        patch.setattr("sayso.adapters.sandbox.bubblewrap.wrapping.launch", cut_off)
        with pytest.raises(KeyboardInterrupt):
            wrap(world, "true", program="sh")
    assert wrap(world, "cat ~/.login/token", program="sh").output == "signed-in\n"
