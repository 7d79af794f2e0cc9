"""Makes a frozen export of a shared store, with the events that only replicas and a hub write.

.venv-test/bin/python tests/compatibility/freeze_shared.py NAME
"""

import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from sayso.adapters.app.worker import keep_working
from sayso.engine.core.arguments import Request

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.cli import SAYSO
from support.hosts import Team
from support.postgres import Cluster
from support.processes import until
from support.world import Clock, isolate


def fill(team, clock):
    """An agent proposes at the hub. The replica falls silent, and its card is resolved and then proposed again."""
    (nothing := team.root / "nothing.py").write_text("from sayso import read\n@read\ndef nothing(): pass")
    replica, hub, stop = team.replica("one"), team.host("hub", modules=nothing), threading.Event()
    agent = hub.operator.session("agent:support")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(keep_working, replica.operator, stop.is_set, at_once=2)
        try:
            replica.trust(hub), until(agent.offered_tools), agent.read("ticket", {"number": 7})
            [card] = agent.propose([Request("refund", {"order": "A7", "cents": 5, "hold": True})])
            hub.approve_and_run(card), until(team.marks), clock.wait(30), hub.operator.catch_up()
            hub.operator.resolve(card.id, "failed", "It is not on the statement.")
            replica.review.refresh(card.id)
        finally:
            stop.set(), (team.root / "home/release").touch()
    return hub


if __name__ == "__main__":
    output, clock = Path(__file__).resolve().with_name(f"{sys.argv[1]}.jsonl"), Clock()
    with tempfile.TemporaryDirectory() as root, Cluster() as cluster, pytest.MonkeyPatch.context() as patch:
        isolate(Path(root), patch), patch.setenv("SAYSO_DATABASE_URL", cluster.new_database())
        patch.setattr("sayso.adapters.store.postgres.PostgresReader.time", lambda reader: clock().wall)
        patch.setattr("sayso.engine.run.heartbeats.HEARTBEAT_SECONDS", 3_600)
        with Team(Path(root)) as team:
            hub = fill(team.with_a_shop(), clock)
            subprocess.run([*SAYSO, "audit", "export", "--output", output], env=hub.env, check=True)
