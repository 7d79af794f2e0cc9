"""Sharing between workspaces a sign-in that was made inside one. The person's own login is never copied."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import sha256

from ...config.settings import Settings
from ...store.state_file import StateFile
from ...system.private_trees import plain_file, put_file
from .outside import Outside

_MOST_BYTES = 256 * 1024


class Logins:
    """A login is in a workspace's home only while its agent runs, so no other program there can read it."""

    def __init__(self, settings: Settings) -> None:
        self._file = StateFile(settings.home, "logins", dict[str, str])

    def of(self, agent: str, names: Sequence[str]) -> dict[str, str]:
        shared = self._file.read()
        return {name: shared[f"{agent}/{name}"] for name in names if f"{agent}/{name}" in shared}

    def lend(self, agent: str, places: Mapping[str, tuple[str, str]], outside: Outside) -> None:
        """`places` has the folder and the name at which the agent looks for each of its login's files."""
        self.take_back(outside)
        shared, lent = self.of(agent, [*places]), dict[str, tuple[str, str]]()
        for name, where in places.items():
            file = put_file(*where, shared[name].encode()) if name in shared else "/".join(where)
            lent[f"{agent}/{name}"] = os.path.relpath(file, outside.path), _digest(shared.get(name))
        outside.write("lent", lent)

    def take_back(self, outside: Outside) -> None:
        """The shared login changes only if the agent has changed its own, so an older one never replaces a newer.

        After a killed run, the next start or the discard does this.
        """
        lent: dict[str, list[str]] = outside.read("lent")
        files = {key: plain_file(outside.path, name) for key, (name, _) in lent.items()}
        changed = {key: text for key, file in files.items() if _digest(text := _read(file)) != lent[key][1]}
        if changed:
            with self._file.changing() as shared:
                for key, text in changed.items():
                    # Signing out counts only if no other workspace has signed in again meanwhile.
                    if text is not None:
                        shared[key] = text
                    elif _digest(shared.get(key)) == lent[key][1]:
                        del shared[key]
        if lent:
            outside.write("lent", {})
        for file in filter(None, files.values()):
            os.unlink(file)


def _digest(text: str | None) -> str:
    return "" if text is None else sha256(text.encode()).hexdigest()


def _read(file: str | None) -> str | None:
    with suppress(OSError, UnicodeError):
        if file and os.path.getsize(file) < _MOST_BYTES:
            with open(file, "rb") as opened:
                return opened.read().decode()
    return None
