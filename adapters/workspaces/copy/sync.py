"""Bringing the person's changes into a workspace."""

import os
import stat
import time
from collections.abc import Iterable

from ....engine.core.path_policy import ancestors
from ....engine.views.workspaces import Conflict
from ...changes.databases import database_beside
from ...changes.git.branches import branches_around
from ...changes.git.layout import git_folders, git_folders_on_disk, part_of
from ...changes.git.tracking import by_work_tree
from ...changes.trees import DISK
from ...sandbox.project_logins import refuse_logins_in_reftables
from ...system.files import Stamp
from .base import HIDDEN, UNKNOWN, has_kind, is_folder, is_hidden
from .filler import Filler
from .notes import BaseNote
from .stamps import real_differences
from .unmarked import VERSIONS
from .work import CopyWork

_OF_EARLIER_WORK = (
    BaseNote.MARKED,
    BaseNote.BESIDE,
    BaseNote.EXCLUDED,
    BaseNote.HUNKS,
    BaseNote.OWN_TIPS,
    BaseNote.HAS_OLD_IDS,
    BaseNote.CONFLICTS,
    BaseNote.EMPTIED,
    BaseNote.UNSYNCED,
)


def hold_back(path: str, wanted: dict[str, Stamp]) -> None:
    """Leave a path's base as it is. The removal of a folder around it waits too, or no later walk would get to it."""
    for each in (path, *(folder for folder in ancestors(path) if _is_removed(wanted.get(folder)))):
        wanted.pop(each, None)


def _is_removed(stamp: Stamp | None) -> bool:
    return stamp is not None and not (is_folder(stamp) or is_hidden(stamp))


class Sync:
    """What the person has changed, and the ways of bringing that in which need no merging."""

    def __init__(self, work: CopyWork) -> None:
        self.work, self._base, self._began = work, work.base, time.time_ns()
        differences, hidden = real_differences(work.workspace.roots, work.base, work.context)
        new_links = (path for path, _, stamp in differences if has_kind(stamp, stat.S_ISLNK))
        if linked := [*filter(work.workspace.logins.may_hold_one, new_links)]:
            work.workspace.logins.follow(linked)
            work.base.save_notes(
                {BaseNote.LINKED_SETTINGS: [*{*linked, *(work.base.note(BaseNote.LINKED_SETTINGS) or ())}]}
            )
        self.filler = Filler(work.workspace, work.base, work.context, hidden)
        self.stamps = {path: stamp for path, _, stamp in differences}  # These are the real paths that have changed.
        self.paths = len(self.stamps)
        self._kept_out: list[str] = []
        # Git's index says which tracked files are hidden, so it is out of date once a file is denied or exposed.
        flipped = [path for path, old, now in differences if old and now and is_hidden(old.real) != is_hidden(now)]
        indexes = (f"{git_folders(top)[0]}/index" for top in by_work_tree(flipped))
        self.stamps |= self.real_stamps(filter(self._base.get, indexes))
        self.stamps |= self.with_databases(self.stamps)

    def mirror(self) -> None:
        """Make the copy the same as the folder. It must hold no work, though what no card could take stays."""
        work, git = self.work, git_folders_on_disk()
        # The next program must not inherit the last one's hooks or identity.
        for path, _, stamp in work.differences:
            name = git.name_of(path) if has_kind(stamp, stat.S_ISREG) else None
            if name and part_of(name) in ("hook", "settings", "unknown"):
                self.filler.take_out(path, f"{work.workspace.discarded}/left")
        self.bring(self.with_databases(self.real_stamps(each.path for each in work.differences)) | self.stamps)
        for name in VERSIONS:
            sources: dict[str, str] = self._base.note(name) or {}
            for source in sources.values():
                self._base.release(source)
        self.save({**dict.fromkeys((*_OF_EARLIER_WORK, *VERSIONS)), BaseNote.SINCE: self._began})

    def hide_denied(self) -> None:
        """Remove only the files that have been denied since they were copied."""
        denylist = self.work.context.policy.denylist
        newly = {path for path, stamp in self.stamps.items() if is_hidden(stamp) and denylist.why(path)}
        inside = tuple(f"{path}/" for path in newly)
        self.bring({path: stamp for path, stamp in self.stamps.items() if path in newly or path.startswith(inside)})
        self.work.workspace.sync_written()
        self._base.save()

    def save(self, notes: dict[str, object]) -> None:
        """The base must never describe a file that a power cut could still empty."""
        workspace = self.work.workspace
        workspace.sync_written()
        self._base.save({**notes, BaseNote.BRANCHES: branches_around([f"{workspace.folder}/"], DISK)})

    def kept_out(self) -> list[Conflict]:
        message = "The program has made this place unreadable. Sync again once it is readable, to bring yours in."
        return [Conflict(path=path, message=message, needs_settling=False) for path in sorted(self._kept_out)]

    def real_stamps(self, paths: Iterable[str]) -> dict[str, Stamp]:
        def real_stamp(path: str) -> Stamp:
            entry = self._base.get(path)
            return self.stamps.get(path, entry.real if entry and entry.real != UNKNOWN else ())

        return {path: real_stamp(path) for path in paths}

    def with_databases(self, stamps: dict[str, Stamp]) -> dict[str, Stamp]:
        """A database has changed if one of its side files has."""
        mains = (main for main in map(database_beside, stamps) if main and self.work.base_tree.had_database(main))
        return self.real_stamps(mains) | stamps

    def bring(self, wanted: dict[str, Stamp]) -> None:
        left_out, unreadable, workspace = self.work.left_out, self.work.unreadable, self.work.workspace
        for path in [path for path in wanted if path in left_out or unreadable.covers(path)]:
            if self._was_copied_and_is_denied(path):
                self.filler.take_out(path, f"{workspace.discarded}/denied")
            elif unreadable.covers(path) and not self.work.context.policy.denylist.why(path):
                # The base stays as it was, so the two changes are merged once the program's can be read.
                hold_back(path, wanted)
                self._kept_out.append(path)
                continue
            # What the program made here is on no card, so the copy is the only place that has it.
            if os.path.lexists(workspace.tree + path):
                self.filler.adopt(path, wanted.pop(path))
        refuse_logins_in_reftables(wanted)
        self.filler.bring(wanted)

    def _was_copied_and_is_denied(self, path: str) -> bool:
        entry = self._base.get(path)
        was_copied = entry is not None and entry.source != HIDDEN and not is_folder(entry.copy)
        return was_copied and bool(self.work.context.policy.denylist.why(path))
