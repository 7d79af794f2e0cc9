"""Watching a running command's time, processes, memory, output and disk."""

import shutil
import time
from contextlib import suppress

import psutil

from ...engine.core.wording import size
from ..config.settings import Settings
from ..system.files import bytes_under

MOST_PROCESSES = 1_024
_MOST_OUTPUT_BYTES = 1_000_000_000
# A command is stopped while this much disk is still free, so that its outcome can be recorded.
_RESERVE_BYTES = 20_000_000


class Limits:
    def __init__(self, settings: Settings, scratch: str, volume: str) -> None:
        self.began = time.monotonic()
        self._settings = settings
        self._scratch = scratch
        self._volume = volume
        self._free = shutil.disk_usage(volume).free

    def exceeded(self, pid: int, output_bytes: int) -> str | None:
        settings, processes = self._settings, list[psutil.Process]()
        if time.monotonic() - self.began > settings.command_seconds:
            return f"after {settings.command_seconds:g} seconds (command_seconds)"
        if output_bytes > _MOST_OUTPUT_BYTES:
            return f"for printing over {size(_MOST_OUTPUT_BYTES)}"
        with suppress(psutil.Error):
            processes = [leader := psutil.Process(pid), *leader.children(recursive=True)]
        if len(processes) > MOST_PROCESSES:
            return f"for starting over {MOST_PROCESSES:,} processes"
        if sum(map(memory_of, processes)) > settings.command_memory_mb * 1_000_000:
            return f"for using over {size(settings.command_memory_mb * 1_000_000)} of memory (command_memory_mb)"
        free = shutil.disk_usage(self._volume).free
        if free < min(_RESERVE_BYTES, self._free // 2):
            return "as the disk was nearly full"
        # Free space is quick to read but other programs use it too, so the scratch folder is measured before the
        # command is blamed.
        if self._free - free > settings.snapshot_max_bytes < bytes_under(self._scratch):
            return f"for writing over {size(settings.snapshot_max_bytes)} (snapshot_max_mb)"
        return None


def memory_of(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        used = process.memory_info()
        return used.rss - getattr(used, "shared", 0)
    return 0
