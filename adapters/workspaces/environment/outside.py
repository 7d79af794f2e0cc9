"""The files that a workspace has beside its copy, and which of them its programs have changed."""

import json
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ....engine.core.record import digest_of
from ...sandbox.showing.stores import WRITTEN_BY_TOOLS
from ...system.places import with_tilde
from ...system.private_trees import put_file
from ..copy.workspace import Workspace

# Programs fill these as they run, and nobody would miss them.
_HOUSEKEEPING = re.compile(
    rf"~/(?:{'|'.join(map(re.escape, WRITTEN_BY_TOOLS))})/(?!bin$|config|settings|gradle\.properties)[^/]+"
    r"|~/\.(?:pki|java|dotnet|mamba|config/(?:go/telemetry|chromium|google-chrome|configstore)|\w*_history|lesshst)"
    r"|/tmp/(?:node-compile-cache|\.bun-.*|(?:claude|codex|gemini|opencode|hsperfdata|pytest-of|tmux|v8-compile-cache)\b.*|hsperfdata_.*)"
    r"|/var/tmp/\.sayso-pushes|.*/__pycache__|.*\.lock"
)
_MOST_DEPTH = {"~": 3, "/tmp": 1, "/var/tmp": 1}  # A change below this is named by the folder that it is in.


class Outside:
    def __init__(self, workspace: Workspace) -> None:
        self.path = workspace.outside
        self.home = f"{self.path}/home"

    def temporary(self, name: str) -> str:
        return f"{self.path}/{name}"

    def folder_for(self, kind: str, path: str) -> str:
        return f"{self.path}/{kind}/{digest_of(ascii(path))[:16]}"

    def read(self, name: str) -> Any:
        with suppress(FileNotFoundError, ValueError), open(f"{self.path}/{name}.json", "rb") as file:
            return json.load(file)
        return {}

    def write(self, name: str, value: object) -> None:
        put_file(self.path, f"{name}.json", json.dumps(value).encode())

    def copied(self) -> dict[str, list[Any]]:
        """This maps each file that Sayso has copied in to its version, and to the copy's stamp."""
        return {f"{self.path}/{name}": entry for name, entry in self.read("copied").items()}

    def save_copied(self, copied: Mapping[str, list[Any]]) -> None:
        self.write("copied", {file.removeprefix(f"{self.path}/"): entry for file, entry in copied.items()})

    def begin(self, places: Mapping[str, str], saysos: Sequence[str], agents: Sequence[str], *, resumes: bool) -> None:
        """Note a run's start.

        `saysos` are the paths that Sayso makes, and `agents` those where an agent keeps its state.
        """
        earlier: dict[str, Any] = self.read("watched") if resumes else {}
        self.write("start", None)
        watched = {
            "since": earlier.get("since") or os.stat(f"{self.path}/start.json").st_ctime_ns,
            "places": {
                **earlier.get("places", {}),
                **{path: os.path.relpath(at, self.path) for path, at in places.items()},
            },
            "saysos": [*{*earlier.get("saysos", ()), *saysos}],
            "agents": [*{*earlier.get("agents", ()), *agents}],
        }
        self.write("watched", watched)

    def changed(self) -> list[str]:
        """What has been written since the workspace last started with no unapplied work."""
        if not (watched := self.read("watched")):
            return []
        found: set[str] = set()
        copied, saysos, agents = self.copied(), {*watched["saysos"]}, {*watched["agents"]}

        def walk(folder: str, seen: str, depth: int) -> Iterator[str]:
            with suppress(OSError):
                for entry in [*os.scandir(folder)]:
                    path, status = f"{seen}/{entry.name}", entry.stat(follow_symlinks=False)
                    if path in agents or _HOUSEKEEPING.fullmatch(with_tilde(path)):
                        continue
                    if stat.S_ISDIR(status.st_mode):
                        inner = walk(entry.path, path, depth - 1)
                        yield from inner if depth > 1 else [path] if next(inner, None) else ()
                    elif status.st_ctime_ns > watched["since"] and entry.path not in copied and path not in saysos:
                        yield from [path] if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode) else ()

        for place, name in watched["places"].items():
            found.update(walk(folder := f"{self.path}/{name}", place, _MOST_DEPTH.get(with_tilde(place), 2)))
            edited = (
                file
                for file, entry in copied.items()
                if file.startswith(f"{folder}/") and _differs(file, entry, watched["since"])
            )
            found.update(place + file.removeprefix(folder) for file in edited)
        return sorted(map(with_tilde, found))


def _differs(file: str, entry: list[Any], since: int) -> bool:
    with suppress(OSError):
        status = os.lstat(file)
        return status.st_ctime_ns > since and [status.st_ino, status.st_size, status.st_ctime_ns] != entry[1]
    return False
