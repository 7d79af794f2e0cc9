"""A workspace's own home, `/tmp` and other places beside its folder. They last for as long as it does."""

import json
import os
import secrets
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from typing import Any, cast

from ....engine.core.path_policy import is_within
from ...sandbox.interface import ELSEWHERE_HOME
from ...sandbox.showing.logins import parsed, written
from ...sandbox.showing.shown import Shown
from ...sandbox.showing.tool_settings import read_small
from ...system.places import home as persons_home
from ...system.private_trees import plain_file, put_file
from ..copy.workspace import Workspace
from .outside import Outside
from .set_up import Copy


def copy_of(data: bytes, *, keeps_edits: bool = True) -> Copy:
    return Copy(sha256(data).hexdigest(), lambda: data, keeps_edits=keeps_edits)


def merged(old: Any, new: Any) -> Any:
    if {type(old), type(new)} != {dict}:
        return new
    return old | {name: merged(old.get(name), value) for name, value in new.items()}


class Home:
    def __init__(self, workspace: Workspace, shown: Shown) -> None:
        self._workspace, self._shown = workspace, shown
        self.outside = Outside(workspace)
        # Tools write the home's path into a project, so it is the real one, unless the folder that is copied is there.
        self._is_displaced = shown.is_in_a_root(shown.home)
        self.path = ELSEWHERE_HOME if self._is_displaced else persons_home()
        self._real = ELSEWHERE_HOME if self._is_displaced else shown.home
        moved = (each for each in shown.written if not is_within(each, shown.home))
        # This maps each place that the program can write to the folder of Sayso's that is mounted there.
        self.places = {each: self.outside.folder_for("places", each) for each in moved}
        self.places |= {self._real: self.outside.home, "/tmp": self.outside.temporary("tmp")}
        self.places["/var/tmp"] = self.outside.temporary("var-tmp")

    def seen(self, path: str) -> str:
        """The real path, inside the sandbox, of something that the person has in their home."""
        if self._is_displaced:
            return path.replace(persons_home(), ELSEWHERE_HOME, 1) if is_within(path, persons_home()) else path
        return self._shown.links.inside(path)

    def locate(self, path: str) -> tuple[str, str] | None:
        """The folder of Sayso's that holds a path, and its name there, unless something else is mounted over it."""
        shown, path = self._shown, self.seen(path)
        place = max((each for each in self.places if is_within(path, each) and path != each), key=len, default=None)
        is_covered = any(is_within(path, each) for each in (*shown.roots, *shown.read, *shown.tools, *shown.stores))
        # What is beside a folder under /tmp is not in the workspace's own /tmp.
        if not place or is_covered or place in ("/tmp", "/var/tmp"):
            return None
        return self.places[place], path.removeprefix(f"{place}/")

    def place_copies(self, copies: Mapping[str, Copy]) -> None:
        """Make these files the same as the person's. What a program has made of an earlier copy is put aside."""
        earlier, now = self.outside.copied(), dict[str, list[Any]]()
        for path, copy in copies.items():
            if where := self.locate(path):
                file = "/".join(where)
                if (
                    (entry := earlier.pop(file, None))
                    and copy.keeps_edits
                    and entry[0] == copy.version
                    and _stamp(where)
                ):
                    now[file] = entry
                    continue
                if entry != [copy.version, _stamp(where)]:
                    data = copy.read()
                    self._put_aside_if_changed(where, entry, data)
                    put_file(*where, data, 0o700 if copy.is_executable else 0o600)
                now[file] = [copy.version, _stamp(where)]
        for file, entry in earlier.items():
            where = self.outside.path, file.removeprefix(f"{self.outside.path}/")
            if entry[1] and entry[1] == _stamp(where):
                os.unlink(file)
        self.outside.save_copied(now)

    def _put_aside_if_changed(self, where: tuple[str, str], entry: list[Any] | None, data: bytes) -> None:
        if (
            (file := plain_file(*where))
            and not (entry and entry[1] == _stamp(where))
            and read_small(file) not in (data, b"")
        ):
            os.renames(file, f"{self._workspace.discarded}/replaced/{where[1]}.{secrets.token_hex(3)}")

    def update(self, path: str, picked: list[tuple[list[str], object]], settings: dict[str, Any]) -> None:
        """Change some values in a file that is otherwise the agent's own."""
        if not (where := self.locate(path)):
            return
        old: dict[str, Any] = {}
        with suppress(OSError), open(plain_file(*where) or os.devnull, "rb") as file:
            old = parsed(path if path.endswith(".toml") else ".json", file.read()) or {}
        new = merged(json.loads(json.dumps(old, default=str)), settings)
        for names, value in picked:
            table = new
            for name in names[:-1]:
                table[name] = cast("dict[str, Any]", table[name]) if isinstance(table.get(name), dict) else {}
                table = table[name]
            table[names[-1]] = value
        if new != old:
            put_file(*where, written(path, new))


def _stamp(where: tuple[str, str]) -> list[int] | None:
    status = os.stat(file) if (file := plain_file(*where)) else None
    return status and [status.st_ino, status.st_size, status.st_ctime_ns]
