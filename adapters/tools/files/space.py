"""The reads `find_large_files` and `find_duplicates`. Space is disk use, and hard links to one file count once."""

import hashlib
import heapq
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from pydantic import Field

from ....engine.core.arguments import Target
from ....engine.core.card_contents import Finding
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, size, some
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...system.files import Inode, disk_bytes
from ..arguments import Limit
from .listing import FolderArgs, check_folder
from .opening import open_regular
from .walking import Entry, Walk

_FIRST_BYTES = 4096


class RankedArgs(FolderArgs):
    limit: Limit = Field(20, description="The most to return, largest first.")


def inode_of(status: os.stat_result) -> Inode:
    return status.st_dev, status.st_ino


def largeness(status: os.stat_result) -> tuple[int, int]:
    """What files are ranked by: disk use, and then length. A sparse file can be long and yet take no space."""
    return disk_bytes(status), status.st_size


def once_each(files: Iterable[Entry]) -> Iterator[Entry]:
    seen: set[Inode] = set()
    for path, status in files:
        if inode_of(status) not in seen:
            yield path, status
            if status.st_nlink > 1:
                seen.add(inode_of(status))


def find_large_files(args: RankedArgs, context: Context) -> Reading:
    check_folder(args.path, context)
    walk = Walk(context)
    largest = heapq.nlargest(args.limit, once_each(walk.files(args.path)), key=lambda file: largeness(file[1]))
    total = sum(disk_bytes(status) for _, status in largest)
    result: JsonObject = {
        "path": args.path,
        "total_bytes": total,
        "files": [
            {"disk_bytes": disk_bytes(status), "size_bytes": status.st_size, "links": status.st_nlink, "path": path}
            for path, status in largest
        ],
    }
    findings = [
        Finding(severity="info", kind="large_file", subject=path, evidence=size(disk_bytes(status)))
        for path, status in largest
    ]
    targets = [Target("path", path) for path in (args.path, *(path for path, _ in largest))]
    summary = f"the {counted(len(largest), 'largest file')}: {size(total)}"
    return Reading(result | walk.skipped(), summary, targets, findings)


class Duplicates:
    """Groups of files with the same bytes, each with the copy to keep first."""

    def __init__(self, files: Iterable[Entry], walk: Walk, context: Context) -> None:
        self.bytes = 0
        self._walk = walk
        self._context = context
        groups = _split([file for file in once_each(files) if file[1].st_size], lambda file: file[1].st_size)
        groups = [part for group in groups for part in _split(group, lambda file: self._digest(file, _FIRST_BYTES))]
        groups = [part for group in groups for part in _split(group, lambda file: self._digest(file, None))]
        # The copy to keep is a hard-linked one, because removing one of its names frees nothing. Failing that, it is
        # the oldest.
        ordered = (
            sorted(group, key=lambda file: (file[1].st_nlink == 1, file[1].st_mtime_ns, file[0])) for group in groups
        )
        self.groups = sorted(ordered, key=reclaimable, reverse=True)

    def _digest(self, entry: Entry, most: int | None) -> bytes | None:
        path, status = entry
        self._context.progress(f"Comparing {path}")
        with self._walk.skipping(path), open_regular(path, self._context) as file:
            self.bytes += min(most or status.st_size, status.st_size)
            return (
                hashlib.sha256(file.read(most)) if most else hashlib.file_digest(cast("Any", file), "sha256")
            ).digest()
        return None


def _split(files: list[Entry], key: Callable[[Entry], object]) -> list[list[Entry]]:
    groups: defaultdict[object, list[Entry]] = defaultdict(list)
    for file in files:
        groups[key(file)].append(file)
    return [group for value, group in groups.items() if value is not None and len(group) > 1]


def reclaimable(group: list[Entry]) -> int:
    return sum(disk_bytes(status) for _, status in group[1:] if status.st_nlink == 1)


def find_duplicates(args: RankedArgs, context: Context) -> Reading:
    check_folder(args.path, context)
    walk = Walk(context)
    found = Duplicates(walk.files(args.path), walk, context)
    shown, total = found.groups[: args.limit], sum(map(reclaimable, found.groups))
    result: JsonObject = {
        "path": args.path,
        "total": len(found.groups),
        "omitted": len(found.groups) - len(shown),
        "reclaimable_bytes": total,
        "groups": [
            {
                "size_bytes": group[0][1].st_size,
                "reclaimable_bytes": reclaimable(group),
                "paths": [path for path, _ in group],
            }
            for group in shown
        ],
    }
    findings = [
        Finding(
            severity="info",
            kind="duplicate",
            subject=group[0][0],
            evidence=f"{size(group[0][1].st_size)}, the same bytes as {some([path for path, _ in group[1:]])}",
        )
        for group in shown
    ]
    targets = [Target("path", path) for path in (args.path, *(path for group in shown for path, _ in group))]
    summary = f"{counted(len(found.groups), 'set')} of identical files, {size(total)} in spare copies"
    return Reading(result | walk.skipped(), summary, targets, findings, found.bytes)
