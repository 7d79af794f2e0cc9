"""The part of applying a change set that brings its parcels."""

import os
import stat

from ....engine.ports.tools import Context
from ...system.effects.entries import set_modified, temporarily_writable
from ...system.effects.renaming import rename_exclusively
from ...system.syncing import sync_all
from ..change_set import ChangeSet
from ..file_times import set_back
from ..probe import check_parcels
from ..snapshots.repository import SnapshotRepository
from ..snapshots.staging import Stage


class Arrivals:
    def __init__(self, changes: ChangeSet, context: Context) -> None:
        self._changes, self._context = changes, context

    def prepare(self, unseen_ns: int | None) -> None:
        """What a tool built keeps its times, unless it would then look newer than a source that the tool never saw."""
        changes = self._changes
        if not changes.stage:
            return
        coming = {folder: parcel for folder, parcel in changes.parcels.items() if parcel.source}
        check_parcels(changes, coming, self._context)
        Stage(SnapshotRepository(changes.shadow), changes.stage).mark_taken()
        if unseen_ns is None and changes.restored is None:
            return
        times = {
            parcel.source + name: stamp[2]
            for parcel in coming.values()
            for name, stamp in parcel.stamps.items()
            if stat.S_ISREG(stamp[0]) and stamp[2] >= changes.since_ns
        }
        for path, at in (earlier := set_back(times, unseen_ns, changes.restored)).items():
            set_modified(path, at)
        sync_all(earlier)

    def bring(self, folder: str) -> None:
        # An undo's parcel is in the Trash, where anyone may have changed it.
        if not self._changes.stage:
            check_parcels(self._changes, [folder], self._context)
        source = self._changes.parcels[folder].source
        with temporarily_writable(os.path.dirname(folder), os.path.dirname(source), source):
            rename_exclusively(source, folder)
