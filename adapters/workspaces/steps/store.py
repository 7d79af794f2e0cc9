"""A workspace's record of its steps: each version of each path that they changed. It also keeps the masked secrets."""

import json
import os
import secrets
import sqlite3
import threading
import zlib
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal, NamedTuple

from ....engine.core.errors import Failure, Refusal
from ...changes.snapshots.repository import blob_digest
from ...system.files import Stamp
from ..copy.workspace import Workspace

_OF_A_TASK = {
    "steps": "step INTEGER PRIMARY KEY, first_change INTEGER, rewinds_to INTEGER, overlaps INTEGER",
    "changes": "id INTEGER PRIMARY KEY, step INTEGER, path BLOB, before TEXT, after TEXT",
    "known": "folder BLOB, name BLOB, version TEXT, stamp TEXT, PRIMARY KEY (folder, name)",
    "contents": "digest TEXT PRIMARY KEY, data BLOB",
    "notices": "id INTEGER PRIMARY KEY, text TEXT, place INTEGER, digest TEXT",
    "open_step": "step INTEGER",
}
_TABLES = _OF_A_TASK | {"secrets": "placeholder TEXT PRIMARY KEY, secret TEXT"}
_WAIT_SECONDS = 600
_KEY = "key"
IN_THE_REAL_FOLDER = "real"  # One of git's objects never changes, so the person's own stands for its contents.


class Version(NamedTuple):
    kind: Literal["", "file", "folder", "link", "rebuildable"] = ""  # It is empty if nothing is there.
    mode: int = 0
    content: str = ""  # This is a link's target, or a file's digest. It is empty for a file that is not held.
    size: int = 0


ABSENT = Version()


class Change(NamedTuple):
    id: int
    step: int | None  # A change that no step made is the person's, as by a sync.
    path: str
    before: Version
    after: Version


class StepRow(NamedTuple):
    step: int
    first_change: int
    rewinds_to: int | None
    overlaps: bool


class StepStore:
    """It is safe to share between threads, and a transaction also keeps other processes out."""

    def __init__(self, workspace: Workspace) -> None:
        self.file, self._lock = workspace.steps_file, threading.RLock()
        with self._explaining():
            self._database = sqlite3.connect(self.file, _WAIT_SECONDS, isolation_level=None, check_same_thread=False)
            if not self._database.execute("SELECT 1 FROM sqlite_master WHERE name = 'secrets'").fetchone():
                tables = "".join(f"CREATE TABLE IF NOT EXISTS {name} ({columns});" for name, columns in _TABLES.items())
                index = "CREATE INDEX IF NOT EXISTS of_a_path ON changes (path)"
                self._database.executescript(
                    f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; BEGIN; {tables} {index}; COMMIT"
                )
            self._database.execute("PRAGMA synchronous = FULL")

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def _explaining(self) -> Generator[None]:
        try:
            yield
        except sqlite3.Error as error:
            code = "disk_full" if getattr(error, "sqlite_errorname", "") == "SQLITE_FULL" else "store_error"
            raise Failure(code, f"Cannot use {self.file} ({error}).", "Check that disk, and try again.") from error

    @contextmanager
    def changing(self) -> Generator[None]:
        """What is written in the block is on the disk once it has ended."""
        with self._lock, self._explaining(), self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._lock, self._explaining():
            return self._database.execute(query, values).fetchall()

    def forget_task(self) -> None:
        with self.changing():
            for table in _OF_A_TASK:
                self._rows(f"DELETE FROM {table}")

    def steps(self) -> dict[int, StepRow]:
        return {row[0]: StepRow(*row) for row in self._rows("SELECT * FROM steps ORDER BY step")}

    def open_step(self) -> int | None:
        """The step that whatever changes now belongs to. There is none between runs."""
        return next((row[0] for row in self._rows("SELECT step FROM open_step")), None)

    def set_open_step(self, step: int | None) -> None:
        self._rows("DELETE FROM open_step")
        self._rows("INSERT INTO open_step VALUES (?)", step)

    def add_step(self, *, rewinds_to: int | None = None, overlaps: bool = False) -> int:
        first_change = "(SELECT coalesce(max(id), 0) + 1 FROM changes)"
        self._rows(f"INSERT INTO steps VALUES (NULL, {first_change}, ?, ?)", rewinds_to, overlaps)
        return self._rows("SELECT max(step) FROM steps")[0][0]

    def mark_overlapping(self, step: int) -> None:
        self._rows("UPDATE steps SET overlaps = 1 WHERE step = ?", step)

    def known_in(self, folder: str) -> dict[str, tuple[Version, Stamp]]:
        """The entries of a folder that have changed in this task, as they were last seen."""
        rows = self._rows("SELECT name, version, stamp FROM known WHERE folder = ?", os.fsencode(folder))
        return {os.fsdecode(name): (_version(version), tuple(json.loads(stamp))) for name, version, stamp in rows}

    def known(self, path: str) -> tuple[Version, Stamp] | None:
        rows = self._rows("SELECT version, stamp FROM known WHERE folder = ? AND name = ?", *_split(path))
        return next(((_version(version), tuple(json.loads(stamp))) for version, stamp in rows), None)

    def known_folders(self) -> set[str]:
        return {os.fsdecode(row[0]) for row in self._rows("SELECT DISTINCT folder FROM known")}

    def known_paths(self) -> list[str]:
        """Every path that has been written in this task, even with the contents that it had."""
        rows: list[tuple[bytes, bytes]] = self._rows("SELECT folder, name FROM known")
        return [os.fsdecode(os.path.join(folder, name)) for folder, name in rows]

    def note(self, path: str, version: Version, stamp: Stamp) -> None:
        self._rows("REPLACE INTO known VALUES (?, ?, ?, ?)", *_split(path), json.dumps(version), json.dumps(stamp))

    def add_change(self, step: int | None, path: str, before: Version, after: Version) -> None:
        values = step, os.fsencode(path), json.dumps(before), json.dumps(after)
        self._rows("INSERT INTO changes VALUES (NULL, ?, ?, ?, ?)", *values)

    def changes(self, since: int = 0, path: str | None = None) -> list[Change]:
        of_one, values = (" AND path = ?", [os.fsencode(path)]) if path else ("", [])
        rows = self._rows(f"SELECT * FROM changes WHERE id >= ?{of_one} ORDER BY id", since, *values)
        return [
            Change(number, step, os.fsdecode(at), _version(old), _version(new)) for number, step, at, old, new in rows
        ]

    def keep(self, data: bytes) -> str:
        if not self.has(digest := blob_digest(data)):
            self._rows("INSERT INTO contents VALUES (?, ?)", digest, zlib.compress(data, 1))
        return digest

    def has(self, digest: str) -> bool:
        return bool(self._rows("SELECT 1 FROM contents WHERE digest = ?", digest))

    def contents(self, digest: str) -> bytes | None:
        return next(
            (zlib.decompress(row[0]) for row in self._rows("SELECT data FROM contents WHERE digest = ?", digest)), None
        )

    def add_notice(self, text: str) -> None:
        self._rows("INSERT INTO notices VALUES (NULL, ?, NULL, NULL)", json.dumps(text))

    def notices(self, place: tuple[int, str] | None) -> list[tuple[int, str, str]]:
        """What the agent is to be told, each with its place in the conversation. A new one is given this place.

        There is no place in a conversation that is only beginning, which has nothing to unlearn.
        """
        if (place is None or place[0] >= 0) and self._rows("SELECT 1 FROM notices WHERE place IS NULL"):
            self._rows("UPDATE notices SET place = ?, digest = ? WHERE place IS NULL", *(place or (-1, "")))
        rows = self._rows("SELECT place, digest, text FROM notices WHERE place IS NOT NULL ORDER BY place, id")
        return [(at, digest, json.loads(text)) for at, digest, text in rows]

    def secrets(self) -> tuple[bytes, dict[str, str]]:
        """The workspace's key for placeholders, and each secret by its placeholder."""
        self._rows("INSERT OR IGNORE INTO secrets VALUES (?, ?)", _KEY, secrets.token_hex(32))
        found: dict[str, str] = dict(self._rows("SELECT * FROM secrets"))
        return found.pop(_KEY).encode(), found

    def has_secrets(self) -> bool:
        return bool(self._rows("SELECT 1 FROM secrets LIMIT 1"))

    def save_secrets(self, found: Mapping[str, str]) -> None:
        if found:
            with self.changing():
                self._database.executemany("INSERT OR IGNORE INTO secrets VALUES (?, ?)", found.items())


class HeldContents:
    """The contents in a store, for a diff that is worked out once the store has been closed."""

    def __init__(self, file: str) -> None:
        self._file = file

    def has(self, digest: str) -> bool:
        return bool(self._rows(digest))

    def chunks(self, digest: str) -> Iterator[bytes]:
        if not (rows := self._rows(digest)):
            raise Refusal("file_changed", "Those contents are not held.", "Look at a later step.")
        yield zlib.decompress(rows[0][0])

    def _rows(self, digest: str) -> list[tuple[bytes]]:
        with suppress(sqlite3.Error), closing(sqlite3.connect(self._file, _WAIT_SECONDS)) as database:
            return database.execute("SELECT data FROM contents WHERE digest = ?", [digest]).fetchall()
        return []


def _split(path: str) -> tuple[bytes, bytes]:
    return os.path.split(os.fsencode(path))


def _version(stored: str) -> Version:
    return Version(*json.loads(stored))
