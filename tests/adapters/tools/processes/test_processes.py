import os
import signal

import pytest

from support.cli import SAYSO
from support.processes import in_namespaces, without_privileges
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
    assert f"listening on port {server.said}" in world.do("terminate", pid=server.pid).impact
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
    assert sent.name in card.steps[0]
    assert (card.outcome.before["running"], card.outcome.after["running"]) == (True, False)
    assert not card.undoable
    assert any("unsaved work" in warning for warning in card.warnings) == (action == "kill")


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


@pytest.mark.slow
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


def test_priority_changes_for_every_thread(world, children):
    child = children.idle("import threading as t; w = t.Timer(60, int); w.start(); said = w.native_id")
    before = os.getpriority(os.PRIO_PROCESS, child.pid)
    outcome = world.do("set_priority", pid=child.pid, nice=19).outcome
    assert (outcome.before, outcome.after) == ({"nice": before}, {"nice": 19})
    assert os.getpriority(os.PRIO_PROCESS, int(child.said)) == 19

    card = world.approved("set_priority", pid=child.pid, nice=19)
    child.kill(), child.wait()
    assert world.run(card).error.code == "process_not_found"


@pytest.mark.slow
def test_raising_a_priority_needs_root():
    without_privileges(
        """
        import resource
        from support.processes import Children
        resource.setrlimit(resource.RLIMIT_NICE, (0, 0))
        with World(root) as world, Children() as children:
            pid = children.idle().pid
            assert world.do("set_priority", pid=pid, nice=19).undo == "only root can change it back"
            with refused("permission_denied"):
                world.propose("set_priority", pid=pid, nice=0)
        """
    )


def test_sockets_and_the_overview_describe_the_live_system(world, cli, children):
    server = children.idle(LISTEN.format("SOCK_STREAM", "s.listen()"))
    sockets = world.read("list_sockets", limit=10_000)["sockets"]
    assert [each["port"] for each in sockets if each.get("pid") == server.pid] == [int(server.said)]
    overview = world.read("system_overview")
    assert (overview["cpus"], overview["memory_total_bytes"]) == (
        os.cpu_count(),
        os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
    )
    assert "memory available" in cli("read", "system-overview").out
