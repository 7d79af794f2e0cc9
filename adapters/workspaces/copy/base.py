"""What a workspace and its folder last had in common, in a small SQLite file with one row for each folder."""

import json
import os
import sqlite3
import stat
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, Literal, NamedTuple

from ....engine.core.errors import Failure
from ....engine.core.path_policy import ancestors
from ...system.files import Stamp, file_stamp
from ...system.glancing import digest_of

Side = Literal["real", "copy"]
UNKNOWN: Stamp = (0,)  # No path has this stamp, so the path is always looked at.
HIDDEN, LINK, KEPT, IN_GIT, DIGEST, DATABASE = "hidden", "link:", "kept:", "git:", "digest:", "database:"
# With less than EXTRA, a power cut can take back the last commit, and with it a note that the copy is not synced.
_SCHEMA = """
PRAGMA synchronous = EXTRA;
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, real INTEGER, copy INTEGER, entries TEXT);
CREATE INDEX IF NOT EXISTS digests ON folders (path, real, copy);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, value TEXT);
"""


class Entry(NamedTuple):
    """A path at the base. A stamp is empty where the path is missing, and for a folder it is only the mode."""

    real: Stamp
    copy: Stamp
    # This is `HIDDEN`, or says where the base's contents are: `LINK` and a target, `KEPT` and a file's name, or
    # `IN_GIT` and an object's id. After `DIGEST`, they can be recognised but not read, and likewise after `DATABASE`,
    # with its side files folded in. If it is empty, they are known only for as long as the real file is unchanged.
    source: str = ""


def stamp_of(status: os.stat_result) -> Stamp:
    return (status.st_mode,) if stat.S_ISDIR(status.st_mode) else file_stamp(status)


def hidden(stamp: Stamp) -> Stamp:
    """The stamp of a real path that a workspace must not have. Being denied or exposed thus counts as a change."""
    return (-stamp[0], *stamp[1:3])


def is_hidden(stamp: Stamp) -> bool:
    return bool(stamp) and stamp[0] < 0


def has_kind(stamp: Stamp, is_kind: Callable[[int], bool]) -> bool:
    return bool(stamp) and stamp[0] > 0 and is_kind(stamp[0])


def is_folder(stamp: Stamp) -> bool:
    return has_kind(stamp, stat.S_ISDIR)


def entry_from(stored: list[Any]) -> Entry:
    return Entry(tuple(stored[0]), tuple(stored[1]), stored[2])


class Base:
    """Changes are held in memory until `save`, which writes all of them or none."""

    def __init__(self, file: str, kept: str, unsaved: list[str]) -> None:
        """`unsaved` holds the files that have been kept since the last save, and that nothing stored refers to."""
        self._unsaved = unsaved
        self._database = sqlite3.connect(file)
        self._database.executescript(_SCHEMA)
        self._kept = kept
        self._folders: dict[str, dict[str, Entry]] = {}
        self._changed: set[str] = set()
        self._needless: list[str] = []

    def close(self) -> None:
        self._database.close()
        _remove(self._unsaved)

    def digests(self, side: Side) -> dict[str, int]:
        return {os.fsdecode(path): each for path, each in self._database.execute(f"SELECT path, {side} FROM folders")}

    def entries(self, folder: str) -> dict[str, Entry]:
        if (found := self._folders.get(folder)) is None:
            row = self._database.execute("SELECT entries FROM folders WHERE path = ?", [os.fsencode(folder)]).fetchone()
            stored: dict[str, list[Any]] = json.loads(row[0]) if row else {}
            found = self._folders[folder] = {name: entry_from(each) for name, each in stored.items()}
        return found

    def get(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        return self.entries(folder).get(name)

    def hides(self, path: str) -> bool:
        """Whether a path, or a folder around it, was kept out of the copy."""
        return any(entry.source == HIDDEN for entry in filter(None, map(self.get, (path, *ancestors(path)))))

    def under(self, folder: str) -> Iterator[tuple[str, Entry]]:
        """All that a folder holds, each folder before its contents."""
        pending = [folder]
        for each in pending:
            for name, entry in self.entries(each).items():
                yield (path := f"{each}/{name}"), entry
                if is_folder(entry.copy) and entry.source != HIDDEN:
                    pending.append(path)

    def links_and_hidden(self) -> tuple[list[str], list[str]]:
        """The paths of the real folder's links, and of what was kept out of the copy."""
        query = "SELECT path FROM folders WHERE entries GLOB ? OR entries GLOB ?"
        rows = self._database.execute(query, [f'*],"{LINK}*', f'*],"{HIDDEN}"]*']).fetchall()
        folders = (os.fsdecode(path) for (path,) in rows)
        found = [
            (f"{folder}/{name}", entry.source) for folder in folders for name, entry in self.entries(folder).items()
        ]
        return [path for path, how in found if how.startswith(LINK)], [path for path, how in found if how == HIDDEN]

    def set(self, path: str, entry: Entry | None) -> None:
        folder, _, name = path.rpartition("/")
        entries = self.entries(folder)
        self._changed.add(folder)
        if old := entries.pop(name, None):
            self.release(old.source)
        if entry:
            entries[name] = entry

    def kept_file(self, entry: Entry) -> str | None:
        return self.kept_at(entry.source)

    def kept_at(self, source: str) -> str | None:
        return f"{self._kept}/{source.removeprefix(KEPT)}" if source.startswith(KEPT) else None

    def release(self, source: str) -> None:
        """Have the next save delete any contents that were kept under this source."""
        self._needless += filter(None, [self.kept_at(source)])

    def restamp(self, path: str, copy: Stamp) -> None:
        """Note that a path's copy has another stamp, although it still stands for the base."""
        folder, _, name = path.rpartition("/")
        if entry := self.entries(folder).get(name):
            self._folders[folder][name] = entry._replace(copy=copy)
            self._changed.add(folder)

    def notes(self, prefix: str) -> dict[str, Any]:
        rows = self._database.execute("SELECT name, value FROM notes WHERE name GLOB ? ORDER BY rowid", [f"{prefix}*"])
        return {name.removeprefix(prefix): json.loads(value) for name, value in rows}

    def note(self, name: str) -> Any:
        return self.notes(name).get("")

    def save(self, notes: Mapping[str, object] = {}) -> None:
        """Write the changed entries, together with some notes. A note of None is deleted."""
        with self._database as database:
            self._write_notes(notes)
            for folder in self._changed:
                if entries := self._folders[folder]:
                    real = digest_of({name: entry.real for name, entry in entries.items() if entry.real})
                    copy = digest_of({name: entry.copy for name, entry in entries.items() if entry.copy})
                    row = os.fsencode(folder), real, copy, json.dumps(entries, separators=(",", ":"))
                    database.execute("REPLACE INTO folders VALUES (?, ?, ?, ?)", row)
                else:
                    database.execute("DELETE FROM folders WHERE path = ?", [os.fsencode(folder)])
        self._unsaved.clear()
        self._changed.clear()
        _remove(self._needless)

    def save_notes(self, notes: Mapping[str, object]) -> None:
        """Write some notes, and leave the changed entries for a later save."""
        with self._database:
            self._write_notes(notes)

    def _write_notes(self, notes: Mapping[str, object]) -> None:
        for name, value in notes.items():
            if value is None:
                self._database.execute("DELETE FROM notes WHERE name = ?", [name])
            else:
                self._database.execute("REPLACE INTO notes VALUES (?, ?)", [name, json.dumps(value)])


def _remove(files: list[str]) -> None:
    for file in filter(os.path.lexists, files):
        os.unlink(file)
    files.clear()


@contextmanager
def open_base(file: str, kept: str, unsaved: list[str]) -> Generator[Base]:
    try:
        with closing(Base(file, kept, unsaved)) as base:
            yield base
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_FULL":
            raise
        hint = "The workspace's files are kept. Free some space there and try again."
        raise Failure("disk_full", f"Cannot write to {file}: the disk is full.", hint) from error
