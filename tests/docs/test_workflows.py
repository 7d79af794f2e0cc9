"""The examples of docs/workflows.md. The service runs under uvicorn, and the reviewer uses the CLI."""

import socket
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
from freezegun import freeze_time

from support.documents import examples
from support.processes import python, until

SERVICE, FIXTURES = examples("workflows.md", "python")
# The shop keeps all that it knows in one file, which outlasts the service. An order's name says how it goes wrong.
SHOP = """
import os, pathlib

LEDGER = pathlib.Path.home() / "ledger"

def note(*words):
    with LEDGER.open("a") as file:
        print(*words, file=file)

def lines(kind): return [each.split()[1:] for each in LEDGER.read_text().splitlines() if each.startswith(kind)]
def open_refund(order, cents): note("open", order, cents)
def open_refunds(): return [(order, int(cents)) for order, cents in lines("open")]
def give_up(order, why): note("gave_up", why)
def paid(order): return 1200
def find_receipt(order): return f"found-{order}"
def send_receipt(order, receipt): note("sent", receipt)

def cancel_shipment(order):
    if order == "shipped":
        raise ValueError("it has left the warehouse")

def refund(order, cents, once):
    note("refunded", order)
    if order == "crash":
        os._exit(9)
    return f"receipt-{order}"
"""
LAUNCH = """
    import datetime, sys, freezegun, uvicorn
    sys.path.insert(0, sys.argv[1])
    import refunds
    now = datetime.datetime.now(datetime.UTC) + datetime.timedelta(hours=int(sys.argv[3]))
    with freezegun.freeze_time(now, tick=True, real_asyncio=True):
        uvicorn.run(refunds.app, fd=int(sys.argv[2]), log_level="error")
"""


@pytest.fixture
def deploy(world):
    @contextmanager
    def running(release, hours_later=0):
        (folder := world.root / release).mkdir(exist_ok=True), (world.home / "ledger").touch()
        (folder / "refunds.py").write_text(SERVICE), (folder / "shop.py").write_text(SHOP)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            command = python(LAUNCH, folder, str(listener.fileno()), str(hours_later))
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with subprocess.Popen(command, pass_fds=[listener.fileno()]) as service:
                service.request = lambda order: httpx2.post(
                    f"{url}/refunds/{order}?cents=500", trust_env=False, timeout=60
                )
                try:
                    httpx2.get(url, trust_env=False, timeout=60)
                    yield service
                    service.terminate(), service.wait(30)
                finally:
                    service.kill()

    return running


def ledger(world, kind):
    return [line.split()[1] for line in (world.home / "ledger").read_text().splitlines() if line.startswith(kind)]


def waiting(cli, *actions):
    until(lambda: [card["action"] for card in cli.json("queue")["cards"]] == [*actions])
    return cli.json("queue")["cards"]


def approve_and_run(cli, cards, *options):
    for card in cards:
        cli("approve", card["id"], *options)
    cli("run", cards[0]["plan"])


def test_a_failed_first_step_stops_the_refund(world, deploy, cli):
    with deploy("one") as service:
        service.request("shipped")
        approve_and_run(cli, cards := waiting(cli, "cancel_shipment", "refund"))
        until(lambda: "request.answered" in world.types() and ledger(world, "gave_up") == ["base_not_run"])
    first, second = cli.json("show", cards[0]["plan"])["cards"]
    assert (first["status"], "left the warehouse" in first["outcome"]["traceback"]) == ("failed", True)
    assert (second["status"], ledger(world, "refunded")) == ("approved", [])


def test_an_approver_who_is_three_hours_late_and_a_deploy_to_a_new_path(world, deploy, cli):
    with deploy("one") as service:
        service.request("A1")
        waiting(cli, "cancel_shipment", "refund")
    with deploy("two", hours_later=3), freeze_time(datetime.now(UTC) + timedelta(hours=3), tick=True):
        cards = waiting(cli, "cancel_shipment", "refund")
        assert cli.error("approve", cards[0]["id"], status=3)["code"] == "expired"
        approve_and_run(cli, cards, "--refresh")
        approve_and_run(cli, waiting(cli, "send_receipt"))
        waiting(cli)
    assert (ledger(world, "refunded"), ledger(world, "sent")) == (["A1"], ["receipt-A1"])


def test_a_crash_in_mid_call_is_resolved_by_hand_and_nothing_is_done_or_proposed_twice(world, deploy, cli):
    with deploy("one") as service:
        service.request("crash")
        approve_and_run(cli, waiting(cli, "cancel_shipment", "refund"))
        assert service.wait(60) == 9
    with deploy("one") as service:
        until(lambda: cli.json("queue")["attention"])
        cli("resolve", cli.json("queue")["attention"][0]["id"], "--as", "done", "--note", "The gateway has it.")
        cards = waiting(cli, "send_receipt")
        service.kill()
    with deploy("two"):
        approve_and_run(cli, cards)
        waiting(cli)
    assert (ledger(world, "refunded"), ledger(world, "sent")) == (["crash"], ["found-crash"])
    assert (world.types().count("card.proposed"), world.audit()) == (3, [])


def test_the_fixtures_work_in_a_users_own_tests_and_leave_their_store_alone(scratch):
    (scratch / "test_refunds.py").write_text(FIXTURES)
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=scratch, capture_output=True, text=True)
    assert ("1 passed" in done.stdout, (scratch / "state").exists()) == (True, False), done.stdout


def test_the_first_action_makes_the_card_that_is_shown(world, cli):
    # Its block is marked `py`, so that the service stays the page's first block of `python`.
    [module] = examples("workflows.md", "py")
    (world.home / "shop.py").write_text(module)
    (world.root / "state/config.toml").write_text('modules = ["~/shop.py"]')
    command, _title, *shown, _left_out = examples("workflows.md", "console")[0].splitlines()
    printed = cli(*command.removeprefix("$ sayso ").split()).out
    assert "\n".join(shown) in printed
