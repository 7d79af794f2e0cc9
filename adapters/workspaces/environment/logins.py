"""Sharing an agent's sign-in between its private homes. The person's own login is never read."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress

from ...config.settings import Settings
from ...store.state_file import StateFile
from ...system.files import open_plain, path_of_open_file

_MOST_BYTES = 256 * 1024


class Logins:
    """The shared copy changes only when a program has changed its own, so that an older one never replaces a newer."""

    def __init__(self, settings: Settings, agent: str, home: str, names: Sequence[str]) -> None:
        self._file = StateFile(settings.home, "logins", dict[str, str])
        self._agent, self._home, self._names = agent, home, names
        self._at_start: dict[str, str | None] = {}

    def to_write(self) -> dict[str, str]:
        """The shared files that this home lacks, or has an older version of."""
        shared, found = self._file.read(), dict[str, str]()
        for name in self._names:
            own, text = self._read(name), shared.get(self._key(name))
            # A newer file of the home's own is left by a run that was killed, or by one that is still going.
            if text is not None and own != text and (own is None or not self._is_newer_than_shared(name)):
                found[name] = text
            self._at_start[name] = text
        return found

    def share(self) -> None:
        changed = {name: text for name in self._names if (text := self._read(name)) != self._at_start.get(name)}
        if changed:
            with self._file.changing() as shared:
                for name, text in changed.items():
                    shared.pop(self._key(name), None)
                    shared.update({} if text is None else {self._key(name): text})

    def _key(self, name: str) -> str:
        return f"{self._agent}/{name}"

    def _is_newer_than_shared(self, name: str) -> bool:
        return os.lstat(f"{self._home}/{name}").st_mtime_ns > os.stat(self._file.path).st_mtime_ns

    def _read(self, name: str) -> str | None:
        path = f"{self._home}/{name}"
        with suppress(OSError, UnicodeError), open_plain(path) as file:
            # A program can put a link anywhere on the way, even at this moment, to have another file read for it.
            is_in_home = path_of_open_file(file, path) == path
            if (
                is_in_home
                and stat.S_ISREG((status := os.fstat(file.fileno())).st_mode)
                and status.st_size < _MOST_BYTES
            ):
                return file.read(_MOST_BYTES).decode()
        return None
