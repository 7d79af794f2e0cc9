"""`wrap` and `workspace` as commands: on a terminal, in pipes, and given bad input."""

import os
import re
import signal
import socket
import subprocess
import time

import pexpect
import pytest

from sayso.adapters.workspaces.terminal.relayed_streams import handling
from support.cli import SAYSO, in_process_of_its_own, on_terminal
from support.sandbox import confines, needs
from support.workspaces import Wrapper, host_card, web_server, wrap

pytestmark = confines
slow = pytest.mark.slow


def on_a_terminal(script):
    return on_terminal("wrap", "--", "bash", "-c", script)


def press(terminal, key):
    terminal.expect("left > ")
    terminal.send(key)


def status_of(terminal):
    terminal.expect(pexpect.EOF)
    terminal.close()
    return terminal.exitstatus


@slow
def test_the_program_has_a_terminal_with_resize_and_ctrl_c_and_its_exit_leads_into_review(world):
    traps = "trap 'stty size' WINCH; trap 'echo $line > a; exit 7' INT"
    terminal = on_a_terminal(f"{traps}; stty size; read line < /dev/tty; echo ready; while sleep .05; do :; done")
    terminal.expect("50 200"), terminal.send("typed\r"), terminal.expect("ready")
    terminal.setwinsize(30, 100), terminal.expect("30 100")
    terminal.sendintr()
    press(terminal, "g")
    assert (status_of(terminal), (world.folder / "a").read_text()) == (7, "typed\n")


@slow
def test_ctrl_z_does_not_leave_the_program_stopped_for_good(world):
    terminal = on_a_terminal("echo ready; read line; echo got $line")
    terminal.expect("ready"), terminal.sendcontrol("z"), time.sleep(0.2), terminal.send("more\r")
    terminal.expect("got more")
    assert status_of(terminal) == 0


@slow
def test_the_terminal_is_reset_and_its_late_replies_decide_nothing(world):
    terminal = on_a_terminal(r"touch a; printf '\033[?1049h\033[8m\033]11;?\007'")
    terminal.expect_exact("\x1b[?1049l")
    terminal.expect(r"\x1b\[\?(\d+)\$p")
    # One reply comes before the terminal has answered Sayso's own question, and another long after, byte by byte.
    terminal.send("g"), time.sleep(0.5), terminal.send(f"g\x1b[?{terminal.match[1]};0$y\x1b[?1c")
    terminal.expect("left > ")
    for byte in "\x1b]11;rgb:aaaa/aaaa\x1b\\":
        terminal.send(byte)
    assert [card.status for card in world.operator.queue()] == ["pending"]
    terminal.send("r"), terminal.expect("Reason"), terminal.sendline("Not like that")
    terminal.expect(r"To go on with it: sayso wrap --resume\s+To drop it: sayso workspace discard (\w+)\s")
    assert wrap(world, "ls", workspace=terminal.match[1]).output == "a\n"
    assert status_of(terminal) == 0


@slow
@needs("curl")
def test_a_new_host_rings_the_bell(world):
    with web_server() as server:
        terminal = on_a_terminal(f"curl -sS {server.host}")
        terminal.expect(f"\a.*allow {re.escape(server.host)}")
        world.review.approve(host_card(world).id)
        terminal.expect("hello")
        assert status_of(terminal) == 0


@slow
def test_in_a_pipe_only_the_programs_bytes_pass_and_its_status_is_the_commands(world):
    data, script = os.urandom(300_000), "tee copy; echo warning >&2; exit 5"
    ran = subprocess.run([*SAYSO, "wrap", "sh", "-c", script], input=data, capture_output=True)
    assert (ran.returncode, ran.stdout == data) == (5, True)
    assert [each in ran.stderr for each in (b"warning", b"Sees", b"sayso review")] == [True] * 3
    closed = subprocess.run(f"{' '.join(SAYSO)} wrap -- yes | head -1", shell=True, capture_output=True, timeout=60)
    assert closed.stdout == b"y\n"


@slow
def test_a_signal_goes_to_the_program_and_there_is_still_a_card(world):
    with Wrapper("touch a; echo ready; sleep 600") as wrapper:
        wrapper.wait_for("ready")
        wrapper.terminate()
        ran = wrapper.finish()
    assert (wrapper.returncode, ran["exit_code"], ran["plan"]) == (143, 128 + signal.SIGTERM, ran["cards"][0]["plan"])


def test_a_signal_that_comes_as_the_program_starts_goes_to_it_too(world, monkeypatch):
    def receive_and_be_signalled(*arguments, receive=socket.recv_fds):
        received = receive(*arguments)
        signal.raise_signal(signal.SIGTERM)
        return received

    monkeypatch.setattr(socket, "recv_fds", receive_and_be_signalled)
    with handling({signal.SIGTERM}, lambda number, frame: pytest.fail("Sayso would have been killed")):
        assert wrap(world, "sleep 20").exit_code == 128 + signal.SIGTERM


@slow
def test_a_refused_card_still_names_the_workspace_and_the_exit_code(world):
    world.configure("snapshot_max_mb = 0.001")
    ran = in_process_of_its_own("wrap", "--json", "--", "sh", "-c", "seq 1000 > a")
    assert (ran.status, ran.json["exit_code"], ran.json["error"]["code"]) == (3, 0, "too_large")
    assert ran.json["workspace"] in ran.json["error"]["hint"]


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["--folder", "..", "--", "true"], "not_allowed"),
        (["--folder", "absent", "--", "true"], "bad_argument"),
        (["--", "no-such-program"], "bad_argument"),
        (["--workspace", "wabsent", "--", "true"], "unknown_id"),
        (["--host", "https://example.org", "--", "true"], "bad_argument"),
        (["--port", "80", "--", "true"], "bad_argument"),
        (["--port", "5000", "--publish", "5000", "--", "true"], "bad_usage"),
        (["--publish", "7297", "--", "true"], "bad_argument"),
        ([], "bad_usage"),
    ],
)
def test_bad_input_is_refused_before_anything_is_copied(world, cli, arguments, code):
    assert cli("wrap", "--json", *arguments, status=None).json["error"]["code"] == code
    assert not os.path.exists(world.settings.workspaces)


@pytest.mark.parametrize("text", ['flag = "-x"', 'login = "../../key"', 'refuse = "*.a"', "flags = ['\u2013x']", "a ="])
def test_a_faulty_profile_is_named(world, cli, text):
    (world.root / "state/agents").mkdir(), (profile := world.root / "state/agents/true.toml").write_text(text)
    assert str(profile) in cli("wrap", "--", "true", status=2).err


def test_it_first_says_what_the_agent_sees_and_reaches_and_the_flags_that_it_adds(world, cli, monkeypatch):
    (agent := world.home / "claude").write_text(
        '#!/bin/sh\necho "$@" $ANTHROPIC_AUTH_TOKEN > given; cp ~/.claude.json seen'
    )
    agent.chmod(0o755)
    monkeypatch.setenv("ANTHROPIC_API_KEY", "a key that is long")
    said = cli("wrap", "--host", "example.org", "--", agent, "-p", "hello").err
    assert "Reaches https://api.anthropic.com (Sayso adds your ANTHROPIC_API_KEY), example.org." in said
    assert "Flags   --dangerously-skip-permissions" in said
    assert "+--dangerously-skip-permissions -p hello sayso-dummy-key" in said
    assert f'"{world.folder}": {{' in said


def test_the_workspace_commands(world, cli):
    workspace = wrap(world, "echo 1 > a; echo 2 > b").workspace
    assert [(each["id"], each["state"]) for each in cli.json("workspace", "list")["workspaces"]] == [
        (workspace, "unapplied")
    ]
    assert ("+1" in (diff := cli("workspace", "diff", workspace, "a").out), "+2" in diff) == (True, False)
    world.file("a", "mine\n")
    assert cli.error("workspace", "propose", workspace, status=3)["code"] == "conflict"
    assert len(cli.card("workspace", "propose", workspace, "--exclude", "a")["changes"]) == 1
    assert "with 1 conflict" in cli("workspace", "sync", workspace).out
    assert "stay in" in cli("workspace", "discard", workspace).out
    assert cli.json("allow", "--host", "Example.org")["hosts"] == ["example.org"]
    assert cli.json("allow", "--host", "example.org", "--remove")["hosts"] == []
