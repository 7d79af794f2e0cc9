"""The walk before a command runs: what to hide from it, and what was there when it began."""

import os
import time
from dataclasses import dataclass, field

from ...engine.ports.tools import Context
from ..system.volumes import mount_points


@dataclass
class Scouted:
    root: str
    began: int = field(default_factory=time.time_ns)
    hidden: dict[str, str] = field(default_factory=dict[str, str])  # and why
    channels: list[str] = field(default_factory=list[str])  # sockets, pipes and devices
    folders: dict[str, tuple[int, set[str]]] = field(default_factory=dict[str, tuple[int, set[str]]])  # inode, names


def scout(root: str, context: Context) -> Scouted:
    found, pending, mounts = Scouted(root), [root], mount_points() - {root}
    found.hidden = {mount: "another volume" for mount in mounts if mount.startswith(os.path.join(root, ""))}
    while pending:
        folder = pending.pop()
        if len(found.folders) % 200 == 199:
            context.progress(f"Looking for denylisted files: {len(found.folders):,} folders")
        try:
            inode, entries = os.lstat(folder).st_ino, list(os.scandir(folder))
        except PermissionError:
            # What cannot be listed could still be opened by name.
            if folder == root:
                raise
            found.hidden[folder] = "unreadable"
            continue
        except (FileNotFoundError, NotADirectoryError):
            continue
        names = {entry.name for entry in entries}
        found.folders[folder] = inode, names
        denied = context.policy.denylist.among(folder, names)
        found.hidden |= {os.path.join(folder, name): why for name, why in denied.items()}
        for entry in entries:
            if entry.is_file(follow_symlinks=False) or entry.is_symlink() or entry.path in found.hidden:
                continue
            (pending if entry.is_dir(follow_symlinks=False) else found.channels).append(entry.path)
    found.hidden = {path: why for path, why in found.hidden.items() if os.path.dirname(path) in found.folders}
    return found
