"""Holding a wrapped program to its limits on memory, processes and disk. Only the offender is ended."""

import os
import shutil
import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import psutil

from ...engine.core.errors import SaysoError
from ...engine.core.wording import size
from ..config.settings import Settings
from ..sandbox.limits import memory_of
from ..system.files import bytes_under

TICK_SECONDS = 0.25
_RESERVE_BYTES = 500_000_000  # This much of the disk is kept free, for the card and for the person's other programs.
_HEAVY_WRITE_BYTES = 1_000_000  # Past the limit, a process that writes less in one tick may go on, and so can clean up.


class Offence(NamedTuple):
    setting: str
    program: str
    message: str


class _Watch:
    def __init__(self, settings: Settings, folder: str, processes: Callable[[], list[psutil.Process]]) -> None:
        self._settings, self._folder, self._processes = settings, folder, processes
        self._free = self._free_when_measured = shutil.disk_usage(folder).free
        self._is_over = False
        self._written: dict[psutil.Process, tuple[int, int]] = {}
        self._last_free, self._lately_used = self._free, 0
        self._agent_was_heavy = False

    def check(self) -> Offence | None:
        """The first of the processes is the program itself."""
        settings, processes = self._settings, self._processes()
        if len(processes) > settings.workspace_processes:
            return _end(
                _crowd(processes), "workspace_processes", f"there were over {settings.workspace_processes:,} processes"
            )
        used, most = {each: memory_of(each) for each in processes}, int(settings.workspace_memory_mb * 1_000_000)
        if sum(used.values()) > most:
            return _end(
                [max(used, key=used.__getitem__)], "workspace_memory_mb", f"over {size(most)} of memory was in use"
            )
        if not (why := self._lack_of_room()):
            self._written = {}
            return None
        return _end(writer, "workspace_disk_mb", why) if (writer := self._heaviest_writer(processes)) else None

    def _lack_of_room(self) -> str | None:
        free, most = shutil.disk_usage(self._folder).free, int(self._settings.workspace_disk_mb * 1_000_000)
        self._last_free, self._lately_used = free, self._last_free - free
        if free < min(_RESERVE_BYTES, self._free // 2):
            return "the disk was nearly full"
        # Free space is quick to read, but other programs use it too. So the workspace is measured before it is blamed.
        if self._free - free <= most:
            self._is_over = False
        elif abs(self._free_when_measured - free) > most // 10:
            self._is_over, self._free_when_measured = bytes_under(self._folder) > most, free
        return f"the workspace had grown by over {size(most)}" if self._is_over else None

    def _heaviest_writer(self, processes: list[psutil.Process]) -> list[psutil.Process]:
        earlier, self._written = self._written, {each: _bytes_written(each) for each in processes}
        to_disk, to_anything = (
            {each: counts[kind] - earlier.get(each, (0, 0))[kind] for each, counts in self._written.items() if earlier}
            for kind in (0, 1)
        )
        # Writes to a volume in memory are counted only together with those to pipes and sockets.
        is_uncounted = self._lately_used > _HEAVY_WRITE_BYTES >= max(to_disk.values(), default=0)
        lately = to_anything if is_uncounted else to_disk
        heavy = sorted((each for each in lately if lately[each] > _HEAVY_WRITE_BYTES), key=lately.__getitem__)
        # A process is credited with the writes of each child that it has waited for, so one tick cannot convict the
        # agent.
        was_heavy, self._agent_was_heavy = self._agent_was_heavy, heavy == processes[:1]
        return [each for each in heavy if each != processes[0] or was_heavy][-1:]


def _crowd(processes: list[psutil.Process]) -> list[psutil.Process]:
    """Agents give each command a process group of its own. Without one, the crowd is known by its name."""
    groups: defaultdict[object, list[psutil.Process]] = defaultdict(list)
    with suppress(psutil.Error, OSError):
        own = os.getpgid(processes[0].pid)
        for each in processes[1:]:
            with suppress(psutil.Error, OSError):
                groups[each.name() if (group := os.getpgid(each.pid)) == own else group].append(each)
    largest = max(groups.values(), key=len, default=list[psutil.Process]())
    return largest if len(largest) > len(processes) // 10 else processes[len(processes) // 2 :]


def _bytes_written(process: psutil.Process) -> tuple[int, int]:
    """What a process has written to disks, and what it has written to anything."""
    with suppress(psutil.Error):
        counters: Any = process.io_counters()
        return counters.write_bytes, counters.write_chars
    return 0, 0


def _end(processes: Iterable[psutil.Process], setting: str, why: str) -> Offence | None:
    name = None
    for each in processes:
        with suppress(psutil.Error):
            name = each.name()
            each.kill()
    return None if name is None else Offence(setting, name, f"{name} was ended, because {why} ({setting})")


@contextmanager
def watching(
    settings: Settings, folder: str, processes: Callable[[], list[psutil.Process]], report: Callable[[Offence], None]
) -> Generator[None]:
    watch, stopping = _Watch(settings, folder, processes), threading.Event()

    def run() -> None:
        while not stopping.wait(TICK_SECONDS):
            with suppress(OSError, SaysoError):
                if offence := watch.check():
                    report(offence)

    (thread := threading.Thread(target=run, daemon=True)).start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
