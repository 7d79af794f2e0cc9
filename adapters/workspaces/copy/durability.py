"""Keeping a power cut from turning into work. It can leave empty any file that was written and not yet synced."""

import os
import stat
from collections.abc import Sequence

from ...system.clock import system_clock
from .base import Base, has_kind
from .notes import BaseNote
from .stamps import ChangedStamp
from .workspace import Workspace


def this_process(workspace: Workspace) -> dict[str, object]:
    """Who lets the copy change, and on what. No power cut can have happened for as long as all of this is the same."""
    return {"pid": os.getpid(), "boot": system_clock().boot, "device": os.stat(workspace.path).st_dev}


def make_durable(workspace: Workspace, base: Base, differences: Sequence[ChangedStamp]) -> None:
    """Sync what has been written. If that is not this process's doing, first note the files that are empty."""
    if not (writer := base.note(BaseNote.UNSYNCED)):
        return
    emptied: dict[str, Sequence[int]] = base.note(BaseNote.EMPTIED) or {}
    now = this_process(workspace)
    if writer != now:
        # Programs often make a new file empty, so that is doubted only if the machine is known to have stopped.
        has_restarted = (writer["boot"], writer["device"]) != (now["boot"], now["device"])
        for path, entry, stamp in differences:
            had_contents = entry is not None and has_kind(entry.copy, stat.S_ISREG) and entry.copy[1] > 0
            if has_kind(stamp, stat.S_ISREG) and not stamp[1] and (had_contents or has_restarted):
                emptied[path] = stamp
    workspace.written.update(workspace.tree + path for path, _, _ in differences)
    workspace.sync_written()
    base.save({BaseNote.UNSYNCED: None, BaseNote.EMPTIED: emptied or None})
