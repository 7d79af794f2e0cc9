import os
import signal

import pytest

from support.cli import SAYSO
from support.processes import in_namespaces
from support.world import refused

LISTEN = "import socket; s = socket.socket(type=socket.{}); s.bind(('127.0.0.1', 0)); {}; said = s.getsockname()[1]"


@pytest.mark.parametrize(
    ("protocol", "setup"), [("tcp", ("SOCK_STREAM", "s.listen()")), ("udp", ("SOCK_DGRAM", "pass"))]
)
def test_a_ports_owner_is_found_stopped_and_gone(world, children, protocol, setup):
    server = children.idle(LISTEN.format(*setup))
    [owner] = [each for each in world.read("port_owner", port=server.said)["owners"] if each["protocol"] == protocol]
    assert owner["pid"] == server.pid
    assert world.read("process_details", pid=server.pid)["listening_ports"] == [int(server.said)]
    assert f"listening on port {server.said}" in world.do("terminate", pid=server.pid).preview.impact
    assert server.pid not in [each["pid"] for each in world.read("port_owner", port=server.said)["owners"]]


def test_processes_are_listed_by_name_largest_first(world, children):
    small, large = children.idle("", str(world.root)), children.idle("held = b'x' * 50_000_000", str(world.root))
    found = world.read("list_processes", name=str(world.root).upper())["processes"]
    assert [each["pid"] for each in found] == [large.pid, small.pid]
    assert found[0]["memory_bytes"] > 50_000_000
    assert world.read("process_details", pid=small.pid)["parent_pid"] == os.getpid()


@pytest.mark.parametrize(("action", "sent"), [("terminate", signal.SIGTERM), ("kill", signal.SIGKILL)])
def test_the_signal_is_the_one_on_the_card(world, children, action, sent):
    child = children.idle()
    card = world.do(action, pid=child.pid)
    assert child.wait() == -sent
    assert sent.name in card.preview.steps[0]
    assert (card.outcome.before["running"], card.outcome.after["running"]) == (True, False)
    assert not card.preview.undoable
    assert any("unsaved work" in warning for warning in card.preview.warnings) == (action == "kill")


def test_a_process_that_ignores_the_request_is_not_reported_as_ended(world, children):
    child = children.idle("import signal; signal.signal(signal.SIGTERM, signal.SIG_IGN)")
    report = world.run(world.approved("terminate", pid=child.pid))
    assert (report.error.code, report.cards[0].status) == ("still_running", "failed")
    assert report.cards[0].outcome.after["running"] is True


def test_a_process_may_rename_itself_to_anything(world, children):
    child = children.idle("open('/proc/self/comm', 'wb').write(b'a) Z 1 \\xff\\n(')")
    assert world.do("terminate", pid=child.pid).status == "done"


def test_sayso_and_its_ancestors_get_no_card(world, children):
    follower = children.start([*SAYSO, "events", "--follow"])
    follower.stdout.readline()
    for pid in (os.getpid(), os.getppid(), follower.pid):
        with refused("denied"):
            world.propose("kill", pid=pid)


def test_nor_does_the_first_process_or_a_distant_ancestor():
    in_namespaces(
        """
        import psutil
        for _ in range(3):
            if child := os.fork():
                sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        with World(root) as world:
            for pid in (1, psutil.Process(os.getppid()).ppid()):
                with refused("denied"):
                    world.propose("kill", pid=pid)
        """,
        "--pid",
        "--fork",
        "--mount-proc",
    )


def test_a_thread_is_not_a_way_to_reach_its_process(world, children):
    child = children.idle("import threading as t; w = t.Timer(60, int); w.start(); said = w.native_id")
    with refused("denied"):
        world.propose("kill", pid=child.said)


@pytest.mark.parametrize("pid", [0, -1, True, 1.5, "abc", 2**31, None])
def test_only_a_real_pid_is_a_pid(world, pid):
    with refused("bad_argument"):
        world.propose("kill", pid=pid)


def test_an_ended_process_has_no_details_and_gets_no_card(world, children):
    child = children.idle()
    child.kill(), child.wait()
    with refused("process_not_found"):
        world.read("process_details", pid=child.pid)
    with refused("process_not_found"):
        world.propose("terminate", pid=child.pid)
