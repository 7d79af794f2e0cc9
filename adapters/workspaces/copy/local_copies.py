"""The workspaces in this machine's state folder, behind the engine's `Copies` port."""

import os
from collections.abc import Generator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from glob import glob

from ....engine.core.errors import BadInput
from ....engine.ports.tools import Context
from ....engine.views.files import ChangedPath
from ....engine.views.workspaces import Discarded, Synced
from ...changes.changed_paths import changed_paths
from ...changes.git.ignoring import with_ignored
from ...changes.git.layout import repository_beside
from ...changes.git.measuring import split_off_bookkeeping
from ...changes.renames import find_renames
from ...config.settings import Settings
from ...system.files import bytes_under
from ...system.scratch_trees import remove_tree
from .base import Base
from .contents import BaseView
from .discarding import discard, prune_discarded
from .offering import settle_offers
from .survey import Survey
from .syncing import Sync
from .walking import ChangedStamp, copy_differences
from .workspace import Workspace

# This note holds the copy's differences as its last card found them, which spares the next start a walk.
_SURVEYED = "surveyed"
# This note is there once a sync has told the person where the copy is. From then on it can change with no program.
_SHOWN = "shown"
# This note is there while a copy with no work is being brought up to date, so a crash then leaves no false work.
_MIRRORING = "mirroring"


@contextmanager
def _opened(workspace: Workspace, context: Context) -> Generator[Base]:
    for root in workspace.roots:
        context.policy.check_read(root)
    with workspace.opened() as base:
        settle_offers(base, context)
        yield base


@contextmanager
def surveyed(workspace: Workspace, context: Context, exclude: Sequence[str] = ()) -> Generator[Survey]:
    """What an idle workspace holds. Nothing else changes or starts it until the block ends."""
    with _opened(workspace, context) as base:
        workspace.check_idle()
        workspace.unlock_roots()
        if base.note(_MIRRORING):
            _mirror(Survey(workspace, base, copy_differences(workspace, base, context), context))
        differences = copy_differences(workspace, base, context)
        base.save({_SURVEYED: {path: stamp for path, _, stamp in differences}})
        yield Survey(workspace, base, differences, context, exclude)


def _last_survey(workspace: Workspace, base: Base, context: Context) -> Survey:
    stamps: dict[str, list[int]] | None = base.note(_SURVEYED)
    if stamps is None or base.note(_SHOWN):
        workspace.unlock_roots()
        return Survey(workspace, base, copy_differences(workspace, base, context), context)
    found = (ChangedStamp(path, base.get(path), tuple(stamp)) for path, stamp in stamps.items())
    # What has been applied since is part of the base now.
    left = [each for each in found if (each.stamp or None) != (each.entry and each.entry.copy)]
    return Survey(workspace, base, left, context)


def _survey_of_work(workspace: Workspace, base: Base, context: Context) -> Survey:
    """A fresh survey, in which what an interrupted mirroring left does not count as work."""
    differences = [] if base.note(_MIRRORING) else copy_differences(workspace, base, context)
    return Survey(workspace, base, differences, context)


def _holds_work(survey: Survey) -> bool:
    return not survey.base.note(_MIRRORING) and survey.holds_work()


def _mirror(survey: Survey) -> Sync:
    survey.base.save({_MIRRORING: True, _SURVEYED: None})
    (sync := Sync(survey)).mirror()
    survey.base.save({_MIRRORING: None})
    return sync


class LocalCopies:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._just_made: set[str] = set()

    def _named(self, workspace: str) -> Workspace:
        return Workspace(self._settings, workspace)

    def folders(self) -> dict[str, str]:
        found: list[tuple[int, str, str]] = []
        for workspace in map(self._named, glob("w???????", root_dir=self._settings.workspaces)):
            with suppress(FileNotFoundError, BadInput):
                found.append((os.stat(workspace.roots_file).st_mtime_ns, workspace.id, workspace.folder))
        return {workspace: folder for _, workspace, folder in sorted(found)}

    def reserved(self, workspace: str) -> AbstractContextManager[bool]:
        return self._named(workspace).reserved()

    def create(self, workspace: str, folder: str, context: Context) -> None:
        prune_discarded(self._settings)
        new = self._named(workspace)
        try:
            new.make([folder, *filter(None, [repository_beside(folder, folder, context.policy)])])
            with new.opened() as base:
                _mirror(Survey(new, base, [], context))
        except BaseException:
            remove_tree(new.path)
            raise
        self._just_made.add(workspace)

    @contextmanager
    def running(self, workspace: str, context: Context) -> Generator[bool]:
        named, holds_work = self._named(workspace), False
        with ExitStack() as stack:
            with _opened(named, context) as base:
                if workspace in self._just_made:
                    self._just_made.remove(workspace)
                elif holds_work := _holds_work(survey := _last_survey(named, base, context)):
                    base.save({_SURVEYED: None})
                    Sync(survey).hide_denied()
                else:
                    _mirror(survey)
                stack.enter_context(named.running())
            yield holds_work

    def is_running(self, workspace: str) -> bool:
        return self._named(workspace).is_running()

    def holds_work(self, workspace: str, context: Context) -> bool:
        with _opened(named := self._named(workspace), context) as base:
            return _holds_work(_last_survey(named, base, context))

    def disk_bytes(self, workspace: str) -> int:
        return bytes_under((named := self._named(workspace)).path) + bytes_under(named.homes)

    def changed_paths(self, workspace: str, context: Context) -> Sequence[ChangedPath]:
        with _opened(named := self._named(workspace), context) as base:
            survey = _survey_of_work(named, base, context)
            edits = split_off_bookkeeping(survey.edits, BaseView(named, base))[0]
        return changed_paths(self._settings, with_ignored(find_renames(edits)), source=survey.contents)

    def sync(self, workspace: str, context: Context) -> Synced:
        with surveyed(named := self._named(workspace), context) as survey:
            survey.base.save({_SHOWN: True})
            if survey.holds_work():
                survey.base.save({_SURVEYED: None})
                (sync := Sync(survey)).merge()
            else:
                sync = _mirror(survey)
        conflicts = sorted(sync.conflicts, key=lambda each: each.path)
        return Synced(workspace=workspace, paths=sync.paths, conflicts=conflicts, location=named.tree + named.folder)

    def discard(self, workspace: str, context: Context) -> Discarded:
        """This needs no allowed folder, because a workspace must be removable once its folder is gone or disallowed."""
        named = self._named(workspace)
        with named.opened() as base:
            settle_offers(base, context)
            named.unlock_roots()
            kept_in = discard(_survey_of_work(named, base, context))
        if named.folder not in self.folders().values():
            remove_tree(named.homes)
        return Discarded(workspace=workspace, kept_in=kept_in, retention_days=self._settings.snapshot_days)
