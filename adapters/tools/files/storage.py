"""The read `scan_storage`: where the space in a folder goes. Totals are disk use, as `du` counts it."""

import heapq
import os
import stat
from collections import Counter
from collections.abc import Iterable

from pydantic import Field, JsonValue

from ....engine.core.arguments import Target
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, size
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...changes.walking import ANOTHER_VOLUME, Walker
from ...system.files import Inode, disk_bytes
from ...system.status import Entry
from ...system.volumes import volume_figures
from ..arguments import Limit
from .listing import FolderArgs, check_folder
from .space import largeness


class ScanStorageArgs(FolderArgs):
    limit: Limit = Field(15, description="How many of the largest entries and files to return.")


class _Scan:
    def __init__(self, context: Context, limit: int) -> None:
        self.files = self.folders = self.size_bytes = 0
        self.largest: list[tuple[int, int, str]] = []  # This is a heap of each file's disk use, length and path.
        self.skipped: list[JsonValue] = []
        self._context = context
        self._limit = limit
        self._not_large = (-1, 0)  # A file whose disk use and length are no more than this is not among the largest.
        self._linked: set[Inode] = set()

    def disk_uses(self, root: str) -> dict[str, int]:
        """The disk use of each entry of a folder, under its path. All that is denied is summed up under no path."""
        uses = Counter[str]()
        own_uses: dict[str, int] = {}  # A folder's own disk space counts once it has been listed.
        for folder, entries, hidden, _ in Walker(self._context.policy.denylist).walk(root, self._skip):
            if folder != root:
                top = os.path.join(root, folder[len(root) :].lstrip(os.sep).partition(os.sep)[0])
                uses[top] += own_uses.pop(folder, 0) + self._contents(folder, entries, hidden, own_uses)
                self.folders += 1
                if self.folders % 200 == 0:
                    self._context.progress(f"Scanned {self.files:,} files, {size(self.size_bytes)}")
                continue
            for entry in entries:
                is_denied = hidden.get(entry.name, ANOTHER_VOLUME) != ANOTHER_VOLUME
                uses["" if is_denied else os.path.join(root, entry.name)] += self._contents(
                    root, [entry], hidden, own_uses
                )
        return uses

    def _contents(self, folder: str, entries: Iterable[Entry], hidden: dict[str, str], own_uses: dict[str, int]) -> int:
        """The disk use of the files among some entries."""
        total = 0
        for entry in entries:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError as error:
                self._skip(os.path.join(folder, entry.name), error)
                continue
            used = disk_bytes(status)
            if stat.S_ISDIR(status.st_mode):
                if why := hidden.get(entry.name):
                    self.skipped.append({"path": os.path.join(folder, entry.name), "why": why})
                own_uses[os.path.join(folder, entry.name)] = used
                continue
            self.files += 1
            if status.st_nlink > 1:
                if (inode := (status.st_dev, status.st_ino)) in self._linked:
                    continue
                self._linked.add(inode)
            self.size_bytes += status.st_size
            total += used
            if (used, status.st_size) > self._not_large and entry.name not in hidden:
                keep = heapq.heappush if len(self.largest) < self._limit else heapq.heappushpop
                keep(self.largest, (*largeness(status), os.path.join(folder, entry.name)))
                self._not_large = self.largest[0][:2] if len(self.largest) == self._limit else (-1, 0)
        return total

    def _skip(self, path: str, error: OSError) -> None:
        if not isinstance(error, FileNotFoundError):
            self.skipped.append({"path": path, "why": error.strerror})


def scan_storage(args: ScanStorageArgs, context: Context) -> Reading:
    check_folder(args.path, context)
    scan = _Scan(context, args.limit)
    uses = scan.disk_uses(args.path)
    total = disk_bytes(os.stat(args.path)) + sum(uses.values())
    open_to_us = [(use, path) for path, use in uses.items() if path]
    entries, files = heapq.nlargest(args.limit, open_to_us), sorted(scan.largest, reverse=True)
    result: JsonObject = {
        "path": args.path,
        "disk_bytes": total,
        "size_bytes": scan.size_bytes,
        "files": scan.files,
        "folders": scan.folders,
        **volume_figures(args.path),
        "largest_entries": [{"disk_bytes": use, "path": path} for use, path in entries],
        "largest_files": [{"disk_bytes": use, "size_bytes": length, "path": path} for use, length, path in files],
        "skipped_total": len(scan.skipped),
        "skipped": scan.skipped[: args.limit],
    }
    paths = dict.fromkeys([args.path, *(path for *_, path in (*entries, *files))])
    return Reading(result, f"{size(total)} in {counted(scan.files, 'file')}", [Target("path", path) for path in paths])
