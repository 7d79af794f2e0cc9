"""The read `scan_storage`: where the space in a folder goes. Totals are disk use, as `du` counts it."""

import heapq
import os
import stat

from pydantic import Field, JsonValue

from ....engine.core.arguments import Target
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, size
from ....engine.ports import Context, Reading
from ..arguments import Limit
from .listing import FolderArgs, check_folder
from .survey import Inode, disk_bytes
from .volumes import mount_points, volume_figures


class ScanStorageArgs(FolderArgs):
    limit: Limit = Field(15, description="How many of the largest entries and files to return.")


class _Scan:
    def __init__(self, context: Context, limit: int) -> None:
        self.files = self.folders = self.size_bytes = 0
        self.largest: list[tuple[int, str]] = []
        self.skipped: list[JsonValue] = []
        self._context = context
        self._limit = limit
        self._not_large = -1  # a file of this size would not be among the largest
        self._mounts = mount_points()
        self._linked: set[Inode] = set()

    def disk_use(self, top: os.DirEntry[str]) -> int:
        total, pending = 0, [top]
        while pending:
            entry = pending.pop()
            try:
                status = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(status.st_mode):
                    total += self._folder(entry, status, pending)
                elif status.st_nlink == 1 and status.st_size <= self._not_large:
                    # Nearly every file, so it is spared a call.
                    self.files += 1
                    self.size_bytes += status.st_size
                    total += disk_bytes(status)
                else:
                    total += self._file(entry, status)
            except FileNotFoundError:
                continue
            except OSError as error:
                self.skipped.append({"path": entry.path, "why": error.strerror})
        return total

    def _folder(self, entry: os.DirEntry[str], status: os.stat_result, pending: list[os.DirEntry[str]]) -> int:
        why = self._context.policy.denylist.why_entry(entry.path, entry.name)
        if why or entry.path in self._mounts:
            self.skipped.append({"path": entry.path, "why": why or "another volume"})
            return 0
        with os.scandir(entry.path) as children:
            pending += children
        self.folders += 1
        if self.folders % 200 == 0:
            self._context.progress(f"Scanned {self.files:,} files, {size(self.size_bytes)}")
        return disk_bytes(status)

    def _file(self, entry: os.DirEntry[str], status: os.stat_result) -> int:
        self.files += 1
        if status.st_nlink > 1:
            if (inode := (status.st_dev, status.st_ino)) in self._linked:
                return 0
            self._linked.add(inode)
        self.size_bytes += status.st_size
        if status.st_size > self._not_large and not self._context.policy.denylist.why_entry(entry.path, entry.name):
            keep = heapq.heappush if len(self.largest) < self._limit else heapq.heappushpop
            keep(self.largest, (status.st_size, entry.path))
            self._not_large = self.largest[0][0] if len(self.largest) == self._limit else -1
        return disk_bytes(status)


def scan_storage(args: ScanStorageArgs, context: Context) -> Reading:
    check_folder(args.path, context)
    scan = _Scan(context, args.limit)
    with os.scandir(args.path) as listing:
        uses = [(scan.disk_use(entry), entry.path, entry.name) for entry in sorted(listing, key=lambda e: e.name)]
    total = disk_bytes(os.stat(args.path)) + sum(use for use, _, _ in uses)
    open_to_us = [(use, path) for use, path, name in uses if not context.policy.denylist.why_entry(path, name)]
    entries, files = heapq.nlargest(args.limit, open_to_us), sorted(scan.largest, reverse=True)
    result: JsonObject = {
        "path": args.path,
        "disk_bytes": total,
        "size_bytes": scan.size_bytes,
        "files": scan.files,
        "folders": scan.folders,
        **volume_figures(args.path),
        "largest_entries": [{"disk_bytes": use, "path": path} for use, path in entries],
        "largest_files": [{"size_bytes": length, "path": path} for length, path in files],
        "skipped_total": len(scan.skipped),
        "skipped": scan.skipped[: args.limit],
    }
    paths = dict.fromkeys([args.path, *(path for _, path in (*entries, *files))])
    return Reading(result, f"{size(total)} in {counted(scan.files, 'file')}", [Target("path", path) for path in paths])
