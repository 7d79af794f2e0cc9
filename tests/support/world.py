"""A real store and an allowed folder, in a scratch home."""

import atexit
import os
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from sayso.adapters.app.journal import person, silent
from sayso.adapters.app.wiring import build_operator, open_agent, open_runtime
from sayso.adapters.config.settings import load_settings
from sayso.adapters.python.values import need_list
from sayso.adapters.store.sqlite import TRIGGERS, SqliteStore
from sayso.adapters.system.clock import system_clock
from sayso.engine.api.observer import Observer
from sayso.engine.core.arguments import Request
from sayso.engine.core.errors import SaysoError
from sayso.engine.core.record import Record
from sayso.engine.core.token import SECOND, Moment
from sayso.engine.log.unit_of_work import UnitOfWork
from support import postgres, witness

# The secret is put together here, so that no scanner takes this file for a leak.
SECRET = "ghp_" + "a1B2" * 9
_SETTINGS = ("SAYSO_", "XDG_", "EDITOR", "VISUAL", "SSH_", "OLLAMA_", "OPENAI_", "ANTHROPIC_", "GEMINI_", "GOOGLE_")


def isolate(root, monkeypatch):
    for name in os.environ:
        if name.upper().startswith(_SETTINGS) or name.upper().endswith(("_PROXY", "_COLOR", "UNBUFFERED")):
            monkeypatch.delenv(name)
    for name in ("home/work", "tmp"):
        (root / name).mkdir(parents=True)
    monkeypatch.setenv("HOME", str(root / "home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(root / "home/.local/share"))
    monkeypatch.setenv("SAYSO_HOME", str(root / "state"))
    monkeypatch.setenv("TMPDIR", str(root / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.chdir(root / "home/work")


class Clock:
    """The real clock, plus whatever the test has added."""

    def __init__(self):
        self.wall = self.uptime = 0
        self.boot = self._stopped_at = None

    def __call__(self):
        now = self._stopped_at or system_clock()
        return Moment(now.wall + self.wall, self.boot or now.boot, now.uptime + self.uptime)

    def stop(self):
        self._stopped_at = system_clock()

    def wait(self, seconds):
        self.wall += seconds * SECOND
        self.uptime += seconds * SECOND

    def set_back(self, seconds):
        self.wall -= seconds * SECOND


@contextmanager
def refused(code):
    # Child processes import this module too, and pytest is slow to load.
    import pytest

    with pytest.raises(SaysoError) as caught:
        yield caught
    assert caught.value.code == code, caught.value
    assert caught.value.hint


def tree(folder):
    """Everything under a folder that a person would call its contents."""
    found = {}
    for path in Path(folder).rglob("*"):
        content = os.readlink(path) if path.is_symlink() else path.read_bytes() if path.is_file() else None
        found[str(path.relative_to(folder))] = (content, path.lstat().st_mode)
    return found


@cache
def _scratch_store():
    atexit.register((store := SqliteStore("")).close)
    return store


@contextmanager
def _empty_projections():
    """Projections to replay into. They are rolled back afterwards, so one store serves every replay in a process."""
    with _scratch_store().writing() as writer:
        yield writer.projections


class Review:
    """The operator's decisions, each returning only its own card and not those that build on it."""

    def __init__(self, operator):
        self.approve, self.undo, self._operator = operator.approve, operator.undo, operator

    def reject(self, card, reason=""):
        return self._operator.reject(card, reason=reason)[0]

    def edit(self, card, changes):
        return self._operator.edit(card, changes)[0]

    def refresh(self, card):
        return self._operator.refresh(card)[0]


class World:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.folder = self.home / "work"
        self.trash = self.home / ".local/share/Trash"
        self.clock = Clock()
        self._stack = ExitStack()

    def lending_its_clock(self, monkeypatch):
        """The test's clock stands in for PostgreSQL's too."""
        monkeypatch.setattr("sayso.adapters.store.postgres.PostgresReader.time", lambda reader: self.clock().wall)
        return self

    def __enter__(self):
        self.open()
        self.operator.allow(str(self.folder))
        return self

    def __exit__(self, *error):
        self.close()

    def open(self, progress=silent, effects=None):
        self.close()
        self.settings = load_settings()
        self.database = Path(self.settings.database)
        opened = open_runtime(self.settings, person(), self.clock, progress, witness.catalogue(effects))
        self.runtime = self._stack.enter_context(opened)
        self.operator, self.journal = build_operator(self.settings, self.runtime), self.runtime.journal
        self.review = Review(self.operator)

    def configure(self, toml):
        (self.root / "state/config.toml").write_text(toml)
        self.open()

    def close(self):
        self._stack.close()

    def agent(self, name="test"):
        return self._stack.enter_context(open_agent(self.settings, name, clock=self.clock))

    def file(self, name="a.txt", text="contents"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def read(self, tool, *, plan=None, **args):
        return self.operator.read(tool, _plain(args), plan=plan).result

    def propose(self, action, *, plan=None, key=None, needs=(), **args):
        [card] = self.operator.propose([Request(action, _plain(args), key, need_list(needs))], plan=plan)
        return card

    def approved(self, action, **args):
        return self.review.approve(self.propose(action, **args).id)

    def run(self, card):
        return self.operator.run(getattr(card, "id", card))

    def do(self, action, **args):
        """Propose, approve and run, expecting success."""
        return self.apply(self.propose(action, **args))

    def apply(self, card):
        report = self.run(self.review.approve(card.id))
        assert report.error is None, report.error
        return report.cards[0]

    def crashed(self, card):
        """Approve and run a card whose effect is cut off, which leaves its outcome unknown."""

        def cut_off(work, context):
            raise RuntimeError("cut off")

        catalogue = witness.catalogue({card.action: cut_off})
        build_operator(self.settings, replace(self.runtime, catalogue=catalogue)).run(self.review.approve(card.id).id)
        return self.card(card)

    def card(self, card):
        return self.operator.card(card.id)

    def folded(self, card):
        """The card's state as the engine holds it, with its work."""
        with self.journal.read() as log:
            return log.card(card.id)

    def probe(self, action):
        """The probe that checks an action's cards, for a test to put a fault in."""
        return self.runtime.catalogue.action(action).handler.probe

    def context(self):
        return UnitOfWork(self.runtime).current_context()

    def records(self):
        return self.operator.events(0, 100_000)

    def types(self, card=None):
        return [record.type for record in self.records() if card is None or record.stream == card.id]

    def audit(self):
        """Verify and replay, and return how the stored projections differ."""
        return Observer(self.journal, _empty_projections, silent).replay().differences

    def tamper(self, statement, *values):
        if self.settings.is_shared:
            with postgres.connect(self.settings.database_url) as connection:
                connection.execute("ALTER TABLE events DISABLE TRIGGER USER")
                assert connection.execute(statement.replace("?", "%s"), values).rowcount
            return
        with closing(sqlite3.connect(self.database)) as connection, connection:
            for trigger in TRIGGERS:
                connection.execute(f"DROP TRIGGER IF EXISTS {trigger}")
            assert connection.execute(statement, values).rowcount

    def forge(self, position, **changes):
        """Rewrite one event and give it a hash that fits."""
        earlier, record = self.records()[position - 2 : position]
        forged = record._replace(**changes)
        forged = forged.chained_to(earlier.hash)
        columns = ", ".join(f"{name} = ?" for name in Record._fields)
        self.tamper(f"UPDATE events SET {columns} WHERE position = ?", *forged, position)

    def backup(self):
        if self.settings.is_shared:
            return postgres.dump(self.settings.database_url)
        self.close()
        copy = self.database.read_bytes()
        self.open()
        return copy

    def restore(self, copy):
        if self.settings.is_shared:
            postgres.load(self.settings.database_url, copy)
            return
        self.close()
        self.database.write_bytes(copy)
        self.open()


def _plain(value):
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
