"""The refund service of docs/workflows.md as three replicas, which are killed and replaced as the database restarts.

The witness is outside Sayso: the shop's own files, and this test's list of what it approved.
"""

import os
import random
import socket
import subprocess
import time
from collections import Counter
from contextlib import ExitStack, suppress

import httpx2

from sayso.adapters.app.access_tokens import write_new_key
from sayso.engine.core.errors import SaysoError
from support import postgres
from support.documents import examples
from support.hosts import Team
from support.processes import python

REFUNDS, SEED = int(os.environ.get("REFUNDS", 24)), int(os.environ.get("SEED", 1))
AT_ONCE, KILLS = 12, max(2, REFUNDS // 100)
SHOP = """
import os, pathlib, time

HOME = pathlib.Path.home()

def note(*words):
    with (HOME / "witness").open("a") as file:
        file.write(" ".join(words) + "\\n")

def open_refund(order, cents): (HOME / "open" / order).touch()
def open_refunds(): return [(order, 500) for order in os.listdir(HOME / "open")]
def give_up(order, why): (HOME / "open" / order).unlink(missing_ok=True)
def paid(order): return f"1200 for {order}"
def find_receipt(order): return f"receipt-{order}"
def cancel_shipment(order): note("cancel_shipment", order)
def send_receipt(order, receipt): note("send_receipt", order), give_up(order, "")

def refund(order, cents, once):
    time.sleep(0.02), note("refund", order), time.sleep(0.02)
    return f"receipt-{order}"
"""
LAUNCH = """
    import uvicorn
    sys.path.insert(0, sys.argv[1])
    import sayso.engine.run.heartbeats as beats, sayso.engine.log.view as view
    beats.HEARTBEAT_SECONDS, beats.SILENT_AFTER_SECONDS, view.SILENT_AFTER_SECONDS = 1, 3, 3
    import refunds
    uvicorn.run(refunds.app, fd=int(sys.argv[2]), log_level="error")
"""


class Fleet(ExitStack):
    def __init__(self, root):
        super().__init__()
        self.root, self.started = root, 0
        self.listener = self.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.replicas = [self.start() for _ in range(3)]

    def start(self):
        self.started += 1
        own = {"SAYSO_HOME": f"{self.root}/state{self.started}", "SAYSO_HOST_NAME": f"pod{self.started}"}
        env, listener = os.environ | own | {"SAYSO_KEY_FILE": str(self.root / "key")}, self.listener.fileno()
        replica = self.enter_context(
            subprocess.Popen(python(LAUNCH, self.root, str(listener)), pass_fds=[listener], env=env)
        )
        self.callback(replica.kill)
        return replica

    def replace(self, number):
        self.replicas[number].kill()
        self.replicas[number] = self.start()

    def request(self, order):
        """It is sent twice, as by a client that retries, and the kernel chooses the replica each time."""
        for _ in range(2):
            with suppress(httpx2.HTTPError):
                url = f"http://127.0.0.1:{self.listener.getsockname()[1]}/refunds/{order}?cents=500"
                self.client.post(url, headers={"Connection": "close"})


def acts(root):
    return [tuple(line.split()) for line in (root / "home/witness").read_text().splitlines()]


def review(reviewer, root, approved, unwanted):
    """One pass over the queue, as a person would make it."""
    operator = reviewer.operator
    for card in operator.queue():
        act = card.action, card.args["order"]
        if card.lost_need or (act[0] == "refund" and act[1] in unwanted):
            operator.reject(card.id), (root / "home/open" / act[1]).unlink(missing_ok=True)
        elif card.status in ("pending", "expired"):
            approved.add(act)
            operator.approve(card.id) if card.status == "pending" else operator.approve_refreshed(card.id)
        elif card.status == "approved" and not card.requested and all(need.state == "done" for need in card.needed):
            operator.run(card.id)
    for card in operator.attention():
        if card.status == "refused":
            operator.refresh(card.id)
        elif (card.action, card.args["order"]) in acts(root):
            operator.resolve(card.id, "done", "The shop has it.")
            if card.action == "send_receipt":
                (root / "home/open" / card.args["order"]).unlink(missing_ok=True)
        else:
            operator.resolve(card.id, "failed", "The shop has not.")
            (root / "home/open" / card.args["order"]).unlink(missing_ok=True)
    for card in operator.queue():
        if card.failed_need:
            operator.reject(card.id)


def test_no_refund_is_made_unapproved_or_twice(cluster, scratch, monkeypatch):
    dice, approved = random.Random(SEED), set()
    orders = [f"A{number}" for number in range(REFUNDS)]
    unwanted, waiting = {*dice.sample(orders, REFUNDS // 8)}, orders[::-1]
    kills, restart = {*dice.sample(orders[AT_ONCE:], KILLS)}, orders[-REFUNDS // 3]
    (scratch / "home/open").mkdir(), (scratch / "home/witness").touch(), write_new_key(str(scratch / "key"))
    (scratch / "refunds.py").write_text(examples("workflows.md", "python")[0]), (scratch / "shop.py").write_text(SHOP)
    with postgres.Cluster() as database, Team(scratch) as team:
        monkeypatch.setenv("SAYSO_DATABASE_URL", database.new_database())
        reviewer = team.host("ann")
        team.host("admin", service="refunds", key_file=scratch / "key").trust(reviewer)
        with Fleet(scratch) as fleet, httpx2.Client(trust_env=False, timeout=60) as fleet.client:
            deadline = time.monotonic() + 90 + REFUNDS
            while (is_open := os.listdir(scratch / "home/open")) or waiting:
                assert time.monotonic() < deadline, is_open
                for order in [waiting.pop() for _ in range(min(len(waiting), AT_ONCE - len(is_open)))]:
                    (scratch / "home/open" / order).touch(), fleet.request(order)
                    if order in kills:
                        fleet.replace(dice.randrange(3))
                    if order == restart:
                        database.control("restart", "-m", "immediate")
                with suppress(SaysoError):
                    review(reviewer, scratch, approved, unwanted)
                time.sleep(0.1)
        made, tally = Counter(acts(scratch)), reviewer.operator.tally(0)
        refunded = {order for action, order in made if action == "refund"}
        print(f"{len(refunded)} refunded, {len(unwanted)} rejected, {KILLS} kills, cards {dict(tally.cards)}")
        assert (max(made.values()), made.keys() - approved, refunded & unwanted) == (1, set(), set())
        assert len(refunded) >= REFUNDS - len(unwanted) - tally.cards.get("failed", 0)
        assert reviewer.operator.replay().differences == []
