"""Several hosts on one database. Each has a state folder and a name of its own."""

import os
import subprocess
from contextlib import ExitStack

from sayso.adapters.app.access_tokens import write_new_key
from sayso.adapters.app.journal import person
from sayso.adapters.app.wiring import build_operator, open_runtime
from sayso.adapters.config.settings import load_settings
from sayso.adapters.system.clock import system_clock
from sayso.engine.core.arguments import Request
from support.cli import SAYSO
from support.world import Review, World

# This module's action notes in a file, outside Sayso, each time that it runs and on which host.
MODULE = """
import os, time
from sayso import action

@action
def mark(label: str, hold: bool = False):
    with open(os.path.expanduser("~/marks"), "a") as file:
        print(label, os.environ.get("SAYSO_HOST_NAME"), file=file)
    while hold and not os.path.exists(os.path.expanduser("~/release")):
        time.sleep(0.01)
"""
SHOP = """
import os, pathlib, time
from sayso import IdempotencyKey, action, read

HOME = pathlib.Path.home()

@read(targets=lambda found: {"order": [found["order"]]})
def ticket(number: int):
    return {"order": f"A{number}", "text": f"Ticket {number} asks for a refund. " + "Please. " * 200}

@action(title="Refund {order}", fingerprint=lambda order: (HOME / order).exists(), targets=["order"], risks=["spend"])
def refund(order: str, cents: int, once: IdempotencyKey, hold: bool = False):
    with open(HOME / "marks", "a") as file:
        print(order, once, file=file)
    while hold and not (HOME / "release").exists():
        time.sleep(0.01)
    if (HOME / "declined").exists():
        raise ValueError("the gateway declined")
    (HOME / order).touch()
    return {"refund": f"re_{order}", "api_key": "hunter2hunter2"}
"""


class Host:
    def __init__(self, team, name, clock, settings):
        self.name, self.team = name, team
        own = {"SAYSO_HOME": str(team.root / name), "SAYSO_HOST_NAME": name, "SAYSO_MODULES": str(team.module)}
        self.env = os.environ | own | {f"SAYSO_{name.upper()}": str(value) for name, value in settings.items()}
        self.progress = []
        settings = self.settings = load_settings(self.env)
        self.runtime = team.enter_context(open_runtime(settings, person(), clock, self._tell))
        self.operator, self.journal = build_operator(settings, self.runtime), self.runtime.journal
        self.review, self.key = Review(self.operator), self.journal.reviewer_key
        self.card, self.run = self.operator.card, self.operator.run

    folded = World.folded

    def _tell(self, message):
        for listener in self.progress:
            listener(message)

    def trust(self, *others):
        for other in others:
            self.operator.trust(other.name, other.key)

    def propose(self, action="mark", plan=None, needs=None, key=None, **args):
        return self.operator.propose([Request(action, args, key, needs=[needs] if needs else [])], plan=plan)[0]

    def approve_and_run(self, card):
        self.review.approve(card.id)
        return self.run(card.id)

    def start_worker(self, *options):
        worker = self.team.enter_context(subprocess.Popen([*SAYSO, "worker", *options], env=self.env))
        self.team.callback(worker.kill)
        return worker


class Team(ExitStack):
    def __init__(self, root):
        super().__init__()
        self.root, self.module = root, root / "marking.py"
        self.module.write_text(MODULE)

    def host(self, name, clock=system_clock, **settings):
        return Host(self, name, clock, settings)

    def replica(self, name, clock=system_clock, **settings):
        """A replica of the service `shop`."""
        if not (key := self.root / "shop.key").exists():
            write_new_key(str(key))
        return self.host(name, clock, **{"service": "shop", "key_file": key} | settings)

    def with_a_shop(self):
        self.module.write_text(MODULE + SHOP)
        return self

    def marks(self):
        path = self.root / "home/marks"
        return [tuple(line.split()) for line in path.read_text().splitlines()] if path.exists() else []
