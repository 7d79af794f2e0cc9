"""The scan of a folder before a command runs in it: what to hide, and what was there at the start."""

import os
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from ...engine.ports.tools import Context
from ..changes.walking import Walker
from ..system.status import Entry
from ..system.users import group_id, user_id


@dataclass
class FolderScan:
    root: str
    began: int = field(default_factory=time.time_ns)
    # This maps each path that the command must not see to the reason.
    hidden: dict[str, str] = field(default_factory=dict[str, str])
    # These are sockets, pipes and devices, through which a command could reach outside.
    channels: list[str] = field(default_factory=list[str])
    links: list[str] = field(default_factory=list[str])
    # These entries can be changed by this user, but have another owner or group than the user's own.
    shared: dict[str, os.stat_result] = field(default_factory=dict[str, os.stat_result])
    # This maps each folder to its inode and the names in it.
    folders: dict[str, tuple[int, set[str]]] = field(default_factory=dict[str, tuple[int, set[str]]])


def scan_folder(
    root: str, context: Context, *, find_shared: bool = False, skipping: Collection[str] = ()
) -> FolderScan:
    found = FolderScan(root)

    def cannot_list(folder: str, error: OSError) -> None:
        # A folder that cannot be listed is hidden, because a denied file in it could still be opened by name.
        if isinstance(error, PermissionError):
            found.hidden[folder] = "unreadable"
        elif not isinstance(error, FileNotFoundError | NotADirectoryError):
            raise error

    for folder, entries, hidden, subfolders in Walker(context.policy.denylist).walk(root, cannot_list):
        if len(found.folders) % 200 == 199:
            context.progress(f"Looking for denylisted files: {len(found.folders):,} folders")
        with suppress(FileNotFoundError):
            found.folders[folder] = os.lstat(folder).st_ino, {entry.name for entry in entries}
        found.hidden |= {os.path.join(folder, name): why for name, why in hidden.items()}
        shown = [entry for entry in entries if entry.name not in hidden] if hidden else entries
        if find_shared:
            found.shared |= _shared(folder, shown)
        others = (each.name for each in shown if not (each.is_file(follow_symlinks=False) or each.is_symlink()))
        found.channels += (os.path.join(folder, name) for name in {*others}.difference(subfolders))
        found.links += (os.path.join(folder, each.name) for each in shown if each.is_symlink())
        if skipping:
            subfolders[:] = [name for name in subfolders if os.path.join(folder, name) not in skipping]
    return found


def _shared(folder: str, entries: Iterable[Entry]) -> dict[str, os.stat_result]:
    found: dict[str, os.stat_result] = {}
    user, group = user_id(), group_id()
    for entry in entries:
        with suppress(FileNotFoundError):
            status = entry.stat(follow_symlinks=False)
            if status.st_uid == user:
                if status.st_gid != group:
                    found[os.path.join(folder, entry.name)] = status
            elif entry.is_dir(follow_symlinks=False) and os.access(path := os.path.join(folder, entry.name), os.W_OK):
                found[path] = status
    return found
