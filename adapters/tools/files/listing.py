"""The read `list_folder`."""

import math
import os
import stat
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from pydantic import Field, JsonValue

from ....engine.core.arguments import COUNTED, Arguments, Target
from ....engine.core.errors import BadInput
from ....engine.core.limits import MAX_PATHS_PER_JOB
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, timestamp
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...changes.file_view import FileView
from ...system.files import kind_of
from ..arguments import FollowedPath, Limit
from .file_types import category
from .patterns import NamePattern, matcher

_MOST_WITHOUT_SUMMARY = 20
_NO_MATCH = "No name passes the filter. Leave it out to see all, or use search_files to look inside files."


class FolderArgs(Arguments):
    path: FollowedPath = Field(description="A folder.")


class ListFolderArgs(FolderArgs):
    limit: Limit = Field(1_000, description="The most entries to return.")
    offset: int = Field(0, ge=0, description="How many entries to skip.")
    pattern: NamePattern | None = Field(None, description="Only names like *.pdf or *.{jpg,png}.")
    older_than_days: int | None = Field(None, ge=0, le=100_000, description="Only if unchanged this long.")
    sort: Literal["name", "size", "newest", "oldest"] = Field("name", description="The order.")


class _Entry(NamedTuple):
    name: str
    protected: str | None  # This says why the entry is on the denylist, in which case it has no status.
    status: os.stat_result | None

    @property
    def size_bytes(self) -> int:
        return self.status.st_size if self.status and stat.S_ISREG(self.status.st_mode) else 0

    @property
    def modified(self) -> float:
        return self.status.st_mtime if self.status else math.inf


_ORDERS: dict[str, Callable[[_Entry], float]] = {
    "name": lambda entry: 0,
    "size": lambda entry: -entry.size_bytes,
    "newest": lambda entry: -entry.modified if entry.status else math.inf,
    "oldest": lambda entry: entry.modified,
}


def check_folder(path: str, context: Context) -> None:
    context.policy.check_read(path)
    if not stat.S_ISDIR(FileView(context.earlier).lstat(path).st_mode):
        raise BadInput("bad_argument", f"{path} is not a folder.", "Give the folder that holds it.")


def list_folder(args: ListFolderArgs, context: Context) -> Reading:
    check_folder(args.path, context)
    view = FileView(context.earlier)
    found = sorted(_matching(args, view, context), key=_ORDERS[args.sort])
    end = args.offset + args.limit
    shown = {os.path.join(args.path, entry.name): entry for entry in found[args.offset : end]}
    result: JsonObject = {
        "path": args.path,
        "total": len(found),
        "omitted": len(found) - len(shown),
        "next_offset": end if end < len(found) else None,
        **({"note": _NO_MATCH} if not found and (args.pattern or args.older_than_days) else {}),
        **view.note_on(args.path),
        **({"types": _by_type(found)} if len(found) > _MOST_WITHOUT_SUMMARY else {}),
        "entries": [{"name": entry.name, "path": path} | _describe(path, entry, view) for path, entry in shown.items()],
    }
    targets = [Target("path", path) for path in (args.path, *(path for path, entry in shown.items() if entry.status))]
    left_out = (os.path.join(args.path, entry.name) for entry in found[end:MAX_PATHS_PER_JOB] if entry.status)
    targets += (Target(COUNTED, path) for path in left_out)
    return Reading(result, counted(len(found), "entry", "entries"), targets)


def _matching(args: ListFolderArgs, view: FileView, context: Context) -> Iterator[_Entry]:
    names = list(filter(matcher(args.pattern) if args.pattern else None, view.names(args.path)))
    denied = context.policy.denylist.among(args.path, names)
    newest = math.inf if args.older_than_days is None else time.time() - args.older_than_days * 86_400
    for name in names:
        with suppress(FileNotFoundError):
            entry = _Entry(
                name, denied.get(name), None if name in denied else view.lstat(os.path.join(args.path, name))
            )
            if entry.modified <= newest:
                yield entry


def _by_type(entries: Sequence[_Entry]) -> list[JsonValue]:
    types = defaultdict[str, list[_Entry]](list)
    for entry in entries:
        if entry.status:
            types["Folders" if stat.S_ISDIR(entry.status.st_mode) else category(entry.name)].append(entry)
    return [
        {"type": name, "entries": len(some), "size_bytes": sum(entry.size_bytes for entry in some)}
        for name, some in sorted(types.items())
    ]


def _describe(path: str, found: _Entry, view: FileView) -> JsonObject:
    if not (status := found.status):
        return {"kind": "protected", "note": found.protected}
    kind = kind_of(status.st_mode)
    # A file's time can be set to anything, even a year that a date cannot hold.
    is_date = status.st_mtime_ns != 0 and -(2**35) < status.st_mtime_ns / 1e9 < 2**37
    entry: JsonObject = {"kind": kind, "modified_at": timestamp(status.st_mtime_ns // 1000) if is_date else None}
    if kind == "file":
        entry["size_bytes"] = status.st_size
    if kind == "link":
        entry["note"] = f"to {view.readlink(path)}"
    return entry
