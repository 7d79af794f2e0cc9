"""The read `list_folder`."""

import os
import stat

from pydantic import Field, JsonValue

from ....engine.core.arguments import Arguments, Target
from ....engine.core.errors import BadInput
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, timestamp
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...changes.file_view import FileView
from ...system.files import kind_of
from ..arguments import FollowedPath, Limit


class FolderArgs(Arguments):
    path: FollowedPath = Field(description="A folder.")


class ListFolderArgs(FolderArgs):
    limit: Limit = Field(1_000, description="The most entries to return.")
    offset: int = Field(0, ge=0, description="How many entries to skip.")


def check_folder(path: str, context: Context) -> None:
    context.policy.check_read(path)
    if not stat.S_ISDIR(FileView(context.earlier).lstat(path).st_mode):
        raise BadInput("bad_argument", f"{path} is not a folder.", "Give the folder that holds it.")


def list_folder(args: ListFolderArgs, context: Context) -> Reading:
    check_folder(args.path, context)
    view = FileView(context.earlier)
    names = view.names(args.path)
    entries: list[JsonValue] = []
    targets = [Target("path", args.path)]
    for name in names[args.offset : args.offset + args.limit]:
        path = os.path.join(args.path, name)
        entry: JsonObject = {"name": name, "path": path}
        if why := context.policy.denylist.why_entry(path, name):
            entries.append(entry | {"kind": "protected", "note": why})
            continue
        try:
            entries.append(entry | _describe(path, view))
        except FileNotFoundError:
            continue
        targets.append(Target("path", path))
    result: JsonObject = {
        "path": args.path,
        "total": len(names),
        "omitted": len(names) - len(entries),
        **view.note_on(args.path),
        "entries": entries,
    }
    return Reading(result, counted(len(names), "entry", "entries"), targets)


def _describe(path: str, view: FileView) -> JsonObject:
    status = view.lstat(path)
    kind = kind_of(status.st_mode)
    # A file's time can be set to anything, even a year that a date cannot hold.
    is_date = status.st_mtime_ns != 0 and -(2**35) < status.st_mtime_ns / 1e9 < 2**37
    entry: JsonObject = {"kind": kind, "modified_at": timestamp(status.st_mtime_ns // 1000) if is_date else None}
    if kind == "file":
        entry["size_bytes"] = status.st_size
    if kind == "link":
        entry["note"] = f"to {view.readlink(path)}"
    return entry
