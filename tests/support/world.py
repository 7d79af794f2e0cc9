"""A real store and an allowed folder, in a scratch home."""

import os
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest

from sayso.adapters.app.wiring import open_agent, open_operator, silent
from sayso.adapters.config.settings import load_settings
from sayso.adapters.store.sqlite import TRIGGERS, scratch_projections
from sayso.adapters.system.clock import system_clock
from sayso.engine.audit.replay import compare, replay
from sayso.engine.audit.verify import StoredLog
from sayso.engine.core.errors import SaysoError
from sayso.engine.core.record import Record
from sayso.engine.core.token import SECOND, Moment
from sayso.engine.propose.drafting import Request
from support import postgres, witness

# Put together here, so that no scanner takes this file for a leak.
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
        self.boot = None

    def __call__(self):
        now = system_clock()
        return Moment(now.wall + self.wall, self.boot or now.boot, now.uptime + self.uptime)

    def wait(self, seconds):
        self.wall += seconds * SECOND
        self.uptime += seconds * SECOND

    def set_back(self, seconds):
        self.wall -= seconds * SECOND


@contextmanager
def refused(code):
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


class World:
    def __init__(self, root):
        self.root = root
        self.home = root / "home"
        self.folder = self.home / "work"
        self.trash = self.home / ".local/share/Trash"
        self.clock = Clock()
        self._stack = ExitStack()

    def __enter__(self):
        self.open()
        self.operator.folders.allow(str(self.folder))
        return self

    def __exit__(self, *error):
        self.close()

    def open(self, progress=silent, effects=None):
        self.close()
        self.settings = load_settings()
        self.database = Path(self.settings.database)
        self.operator = self._stack.enter_context(
            open_operator(
                self.settings,
                clock=self.clock,
                progress=progress,
                catalogue=witness.catalogue(),
                effects=witness.effects() | (effects or {}),
            )
        )
        self.review, self.journal = self.operator.review, self.operator.bench.journal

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
        return self.operator.reads.read(tool, _plain(args), plan=plan).result

    def propose(self, action, *, plan=None, key=None, **args):
        [card] = self.operator.proposals.propose([Request(action, _plain(args), key)], plan=plan)
        return card

    def approved(self, action, **args):
        return self.review.approve(self.propose(action, **args).id)

    def run(self, card):
        return self.operator.executor.run(getattr(card, "id", card))

    def do(self, action, **args):
        """Propose, approve and run, expecting success."""
        return self.apply(self.propose(action, **args))

    def apply(self, card):
        report = self.run(self.review.approve(card.id))
        assert report.error is None, report.error
        return report.cards[0]

    def card(self, card):
        return self.operator.queries.card(card.id)

    def records(self):
        return self.operator.queries.events(0, 100_000)

    def types(self, card=None):
        return [record.type for record in self.records() if card is None or record.stream == card.id]

    def audit(self):
        """Verify and replay, and return how the stored projections differ."""
        self.journal.check_head()
        with self.journal.read() as log, scratch_projections() as rebuilt:
            replay(StoredLog(log.reader), rebuilt, silent)
            return compare(log.projections, rebuilt)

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
