"""The person's own set-up for an agent: instructions, settings, skills and MCP servers, with their secrets removed."""

import os
import re
import shlex
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, cast
from urllib.parse import urlsplit

from ....engine.core.errors import BadInput
from ....engine.core.hosts import NetworkHost, parse_host
from ....engine.core.path_policy import ADDED_BY_SETTINGS, Denylist, ancestors, is_within
from ...config.profiles import Profile
from ...sandbox.showing.installations import is_a_program
from ...sandbox.showing.logins import drop_secrets, parsed, table_without_secrets, text_without_secrets
from ...sandbox.showing.places import in_home
from ...sandbox.showing.tool_settings import read_small
from ...system.places import home, with_tilde
from .facts import Facts, filled, value_at

MOST_BYTES, MOST_FILES = 200_000_000, 20_000  # These limits are for each path that a profile brings.
_AN_IMPORT = re.compile(r"(?m)(?:^|\s)@([^\s`]+\.md)\b")


class Copy(NamedTuple):
    version: str  # This changes whenever the contents would.
    read: Callable[[], bytes]
    is_executable: bool = False
    keeps_edits: bool = False  # What a program has made of it stays, until the person's own changes.


class SetUp:
    def __init__(self, profile: Profile, facts: Facts, denylist: Denylist, taken_over: Collection[str]) -> None:
        """`taken_over` names the variables that Sayso sets, which the agent's settings must not set again."""
        self.brought: list[str] = []  # These are the paths as the person knows them.
        self.left_out: list[str] = []
        self.copies: dict[str, Copy] = {}  # The keys are the paths at which the agent looks.
        self.settings: dict[str, dict[str, Any]] = {}  # These take the place of whole files too, once they are merged.
        self.picked: dict[str, list[tuple[list[str], object]]] = {}  # These values go into the agent's own files.
        self.programs: list[str] = []  # Its hooks and MCP servers run these.
        self.hosts: list[NetworkHost] = []  # Its MCP servers are at these.
        self._profile, self._facts, self._denylist, self._taken_over = profile, facts, denylist, taken_over
        for name in profile.brings:
            self._bring(facts.source_of(name), in_home(name), name)
        above = [each for each in ancestors(facts.values["folder"]) if is_within(each, os.path.realpath(home()))]
        for path in (f"{folder}/{name}" for folder in above for name in profile.inherits):
            self._bring(path, path)
        for name, paths in profile.picks.items():
            self._pick(name, [filled(path.split("."), facts.values) for path in paths])

    def without_taken_over(self, name: str, settings: dict[str, Any]) -> bool:
        """Take out of a file's settings the variables that Sayso sets, and return whether there were any."""
        sources = (each.partition(":") for each in self._profile.variables_in)
        places = (value_at(settings, path.split(".")) for file, _, path in sources if file == name)
        tables = [cast("dict[str, Any]", each) for each in places if isinstance(each, dict)]
        return bool([table.pop(each) for table in tables for each in self._taken_over if each in table])

    def _is_denied(self, path: str) -> bool:
        return bool(self._denylist.why(path) or self._denylist.why(os.path.realpath(path)))

    def _bring(self, source: str, target: str, name: str = "") -> None:
        if not os.path.exists(source) or target in self.copies:
            return
        if self._is_denied(source):
            self.left_out.append(f"{with_tilde(source)}, which is denied")
            return
        if name and (settings := parsed(name, read_small(source) or b"") if os.path.isfile(source) else None):
            self.without_taken_over(name, settings)
            self.settings[target] = self._cleaned(source, settings)
        elif (copies := self._copies_of(source, target)) is None:
            self.left_out.append(f"{with_tilde(source)}, which is too large")
            return
        else:
            self.copies |= copies
        self.brought.append(with_tilde(source))
        for path in _AN_IMPORT.findall(os.fsdecode(read_small(source) or b"")) if source.endswith(".md") else ():
            places = (os.path.join(os.path.dirname(each), os.path.expanduser(path)) for each in (source, target))
            self._bring(*map(os.path.normpath, places))

    def _copies_of(self, source: str, target: str) -> dict[str, Copy] | None:
        found, total = dict[str, Copy](), 0
        for path, status in self._files_in(source, ()):
            version = f"{path} {status.st_ino} {status.st_size} {status.st_ctime_ns}"
            found[target + path.removeprefix(source)] = Copy(
                version, partial(_read, path), bool(status.st_mode & 0o100)
            )
            if (total := total + status.st_size) > MOST_BYTES or len(found) > MOST_FILES:
                return None
        return found

    def _files_in(self, path: str, above: tuple[str, ...]) -> Iterator[tuple[str, os.stat_result]]:
        """Links are followed, because people keep their set-up in a repository, and a copied link would dangle."""
        with suppress(OSError):
            if os.path.isfile(path):
                yield from [(path, os.stat(path))] if os.access(path, os.R_OK) else ()
            elif not any(
                is_within(each, real := os.path.realpath(path)) for each in (*above, os.path.realpath(home()))
            ):
                real, names = os.path.realpath(path), os.listdir(path)
                denied = self._denylist.among(real, names)
                for name in (each for each in names if each != ".git"):
                    if name in denied or (os.path.islink(inner := f"{path}/{name}") and self._is_denied(inner)):
                        self.left_out.append(f"{with_tilde(path)}/{name}, which is denied")
                    else:
                        yield from self._files_in(f"{path}/{name}", (*above, real))

    def _pick(self, name: str, paths: list[list[str]]) -> None:
        """The file also holds a login and other projects' history, so it is denied, and only these parts are taken."""
        if self._denylist.why(source := self._facts.source_of(name)) == ADDED_BY_SETTINGS:
            return
        settings = self._facts.settings_in(name)
        parts = [
            (path, {path[-1]: value}) for path in paths if (value := value_at(settings, path)) not in (None, {}, [])
        ]
        self.picked[in_home(name)] = [(path, self._cleaned(source, part).get(path[-1])) for path, part in parts]
        self.brought += [f"{with_tilde(source)} ({', '.join({path[-1]: 0 for path, _ in parts})})"] if parts else []

    def _cleaned(self, source: str, settings: dict[str, Any]) -> dict[str, Any]:
        self.left_out += (f"{each} in {with_tilde(source)}" for each in drop_secrets(settings))
        self._note_what_is_run(settings, is_of_mcp=False)
        return settings

    def _note_what_is_run(self, value: object, *, is_of_mcp: bool) -> None:
        if isinstance(value, list):
            for each in cast("list[object]", value):
                self._note_what_is_run(each, is_of_mcp=is_of_mcp)
        for name, each in cast("dict[str, object]", value).items() if isinstance(value, dict) else ():
            if name in ("command", "args", "notify"):
                self.programs += filter(is_a_program, map(os.path.expandvars, map(os.path.expanduser, _words(each))))
            if is_of_mcp and name in ("url", "httpUrl") and isinstance(each, str):
                with suppress(BadInput, ValueError):
                    self.hosts.append(parse_host(urlsplit(each).netloc).as_asked)
            self._note_what_is_run(each, is_of_mcp=is_of_mcp or name.startswith("mcp"))


def _words(command: object) -> list[str]:
    with suppress(ValueError):
        if isinstance(command, str):
            return [command, *shlex.split(command)]
    return (
        [each for each in cast("list[object]", command) if isinstance(each, str)] if isinstance(command, list) else []
    )


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        data = file.read()
    may_define_a_server = any(word in data for word in (b"mcp", b'"env"', b"[env"))
    return table_without_secrets(path, data) if may_define_a_server else text_without_secrets(data)
