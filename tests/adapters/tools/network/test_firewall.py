"""Real nftables, and only ever inside a network namespace that the test made."""

import os
import shutil
import textwrap

import pytest

from support.processes import in_namespaces

PRELUDE = """
import socket
subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
server = socket.create_server(("127.0.0.1", 0))
port = server.getsockname()[1]

def connect(source="127.0.0.2"):
    try:
        return socket.create_connection(("127.0.0.1", port), 0.5, (source, 0))
    except OSError:
        return None

def do(action, **args):
    card = world.propose(action, **args)
    report = world.run(world.review.approve(card.id, confirm=card.target))
    assert report.error is None, report.error
    return report.cards[0]

def nft(*arguments):
    return subprocess.run(["nft", *arguments], capture_output=True, text=True, check=True).stdout

world = World(root).__enter__()
"""


@pytest.fixture
def in_own_network(monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin:/sbin")
    if not (shutil.which("nft") and shutil.which("ip")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs nftables and iproute2")
    return lambda code: in_namespaces(PRELUDE + textwrap.dedent(code), "--net")


def test_an_address_is_really_blocked_and_unblocked(in_own_network):
    in_own_network(
        """
        nft("add table inet theirs; add chain inet theirs input { type filter hook input priority 0; }")
        theirs = nft("list", "table", "inet", "theirs")
        client, (served, _) = connect(), server.accept()
        card = do("block_address", address="127.0.0.2")
        assert "cuts 1 live connection;" in card.impact and f"PID {os.getpid()}" in card.steps[1]
        assert (card.outcome.before["blocked"], card.outcome.after["blocked"]) == (False, True)
        assert not connect() and connect("127.0.0.3")
        client.send(b"x"), served.settimeout(0.3)
        import select
        assert not select.select([served], [], [], 0.3)[0]
        [rule] = world.read("list_firewall_rules")["rules"]
        assert rule["rule"] == "127.0.0.2" and rule["packets_dropped"] > 0

        do("unblock", rule="127.0.0.2")
        assert connect() and world.read("list_firewall_rules")["rules"] == []
        assert nft("list", "table", "inet", "theirs") == theirs
        """
    )


def test_a_port_is_blocked_only_once_its_number_is_typed(in_own_network):
    in_own_network(
        """
        card = world.propose("block_port", port=port)
        with refused("confirmation_needed"):
            world.review.approve(card.id)
        assert world.run(card).error.code == "undecided" and connect() and nft("list", "ruleset") == ""
        world.run(world.review.approve(card.id, confirm=str(port)))
        assert not connect()
        do("unblock", rule=port)
        assert connect()
        """
    )


def test_a_rule_is_never_added_twice_or_removed_unseen(in_own_network):
    in_own_network(
        """
        early = world.propose("block_address", address="2001:DB8::/32")
        world.review.approve(early.id, confirm="2001:db8::/32")
        do("block_address", address="2001:db8::/32")
        assert world.run(early).error.code == "rule_changed"
        with refused("already_blocked"):
            world.propose("block_address", address="2001:db8:0::/32")
        assert nft("list", "ruleset").count("drop") == 2
        with refused("rule_not_found"):
            world.propose("unblock", rule="22")
        """
    )


def test_an_agent_must_have_seen_the_address_and_a_cut_ssh_session_is_flagged(in_own_network):
    in_own_network(
        """
        client = connect()
        os.environ["SSH_CONNECTION"] = "127.0.0.2 50000 127.0.0.1 22"
        with world.agent().turn("Block whoever is connected.") as turn:
            turn.read("list_sockets", {}), turn.read("port_owner", {"port": 22})
            turn.next_reply()
            for action, args in (("block_address", {"address": "127.0.0.9"}), ("block_port", {"port": 22})):
                with refused("ungrounded"):
                    turn.propose(action, args)
            assert "SSH session" in turn.propose("block_address", {"address": "127.0.0.2"}).warnings[0]
        """
    )


def test_without_privileges_it_says_so(in_own_network):
    in_own_network(
        """
        from support.cli import SAYSO
        from support.processes import AS_A_USER
        powerless = [*AS_A_USER, *SAYSO]
        for command in (["read", "list-firewall-rules"], ["plan", "block-port", str(port)]):
            done = subprocess.run([*powerless, *command], capture_output=True, text=True)
            assert done.returncode == 3 and "needs root" in done.stderr, done
        """
    )


def test_only_an_address_is_an_address(in_own_network):
    in_own_network(
        """
        for address in ("example.org", "0.0.0.0/0", "10.0.0.1/8", "fe80::1%x accept", "1.2.3.4; add table x", 5, ""):
            with refused("bad_argument"):
                world.propose("block_address", address=address)
        assert world.propose("block_address", address="::ffff:127.0.0.0/104").target == "127.0.0.0/8"
        """
    )


def test_elsewhere_than_linux_it_refuses(in_own_network):
    in_own_network(
        """
        sys.platform = "darwin"
        with refused("unsupported"):
            world.propose("block_port", port=port)
        """
    )
