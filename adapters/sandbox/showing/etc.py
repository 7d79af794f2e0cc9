"""The system's settings. A sandbox sees what any user may read of `/etc`, less the denylist and any logins."""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ....engine.core.errors import SaysoError
from ....engine.core.path_policy import Denylist
from ...store.state_file import StateFile
from .logins import drop_secrets, parsed, text_without_secrets, written
from .tool_settings import OF_A_PACKAGE_MANAGER, certificates_named_in, for_a_sandbox, read_small

ETC = "/etc"
# These name the account database in a way that looks like a password, or hold only public certificates.
_HOLD_NO_LOGIN = ("/nsswitch.conf", "/passwd", "/group", ".crt")
_ANYONE_LISTS = stat.S_IROTH | stat.S_IXOTH


class _Judged(NamedTuple):
    stamp: tuple[int, int, int]
    replacement: str | None  # Bytes are held as Latin-1. There is none if the file can be shown as it is.
    certificates: tuple[str, ...]


_judged_here: dict[str, _Judged] = {}


class Etc:
    def __init__(self, denylist: Denylist, state_folder: str) -> None:
        """Searching every file takes a third of a second, so what was found is kept until the file changes."""
        self.hidden: list[str] = []
        self._denylist = denylist
        cache, stored = StateFile(state_folder, "etc", dict[str, _Judged]), None
        judged: dict[str, _Judged] = {}
        for path, stamp in self._files_in(ETC):
            if not ((known := _judged_here.get(path)) and known.stamp == stamp):
                stored = _read(cache) if stored is None else stored
                known = known if (known := stored.get(path)) and known.stamp == stamp else _judge(path, stamp)
            judged[path] = _judged_here[path] = known
        if stored is not None and stored != judged:
            with suppress(OSError, SaysoError), cache.changing() as entries:
                entries.clear()
                entries.update(judged)
        found = {path: each.replacement for path, each in judged.items()}
        self.copies = {path: text.encode("latin-1") for path, text in found.items() if text is not None}
        self.certificates = [path for each in judged.values() for path in each.certificates]

    def _files_in(self, folder: str) -> Iterator[tuple[str, tuple[int, int, int]]]:
        with suppress(OSError), os.scandir(folder) as listing:
            entries = [each for each in listing if not each.is_symlink()]
            denied = self._denylist.among(folder, [each.name for each in entries])
            for entry in entries:
                mode = (status := entry.stat()).st_mode
                if stat.S_ISDIR(mode) and mode & _ANYONE_LISTS == _ANYONE_LISTS and entry.name not in (*denied, ".git"):
                    yield from self._files_in(entry.path)
                elif stat.S_ISREG(mode) and mode & stat.S_IROTH and entry.name not in denied:
                    yield entry.path, (status.st_ino, status.st_size, status.st_ctime_ns)
                elif os.access(entry.path, os.X_OK if stat.S_ISDIR(mode) else os.R_OK):
                    self.hidden.append(entry.path)


def _read(cache: StateFile[_Judged]) -> dict[str, _Judged]:
    with suppress(OSError, SaysoError):
        return cache.read()
    return {}


def _judge(path: str, stamp: tuple[int, int, int]) -> _Judged:
    if path.endswith(_HOLD_NO_LOGIN) or (data := read_small(path)) is None:
        return _Judged(stamp, None, ())
    if is_of_a_manager := path.endswith(OF_A_PACKAGE_MANAGER):
        shown = for_a_sandbox(data)
    elif (settings := parsed(path, data)) is not None:
        shown = text_without_secrets(written(path, settings) if drop_secrets(settings) else data)
    else:
        shown = text_without_secrets(data)
    certificates = tuple(certificates_named_in(data)) if is_of_a_manager else ()
    return _Judged(stamp, None if shown == data else shown.decode("latin-1"), certificates)
