"""The workspaces in this machine's state folder, behind the engine's `Copies` port."""

import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from glob import glob

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.path_policy import ancestors
from ....engine.ports.copies import Sides
from ....engine.ports.tools import Context
from ....engine.views.files import ChangedPath
from ....engine.views.steps import Blamed, Measured, Rewound
from ....engine.views.workspaces import Conflict, Discarded, Synced
from ...changes.changed_paths import changed_paths
from ...changes.git.crossing import by_git_folder
from ...changes.git.layout import part_of, repository_beside
from ...changes.git.tracking import ignored_among
from ...changes.net_change import NetChange
from ...changes.rebuildable import rebuildable_among
from ...changes.renames import find_renames, with_edited_renames
from ...changes.similarity import similar_renames
from ...changes.snapshots.repository import SnapshotRepository
from ...config.settings import Settings
from ...system.files import Stamp, bytes_under
from ...system.scratch_trees import remove_tree
from ..environment.earlier_homes import carry_over
from ..environment.logins import Logins
from ..environment.outside import Outside
from ..environment.pushes import forget_wishes, last_wish
from ..steps import reporting
from ..steps.checkpoints import by_the_person, catch_up, steps_of, steps_with
from ..steps.rewinding import rewind
from ..steps.store import StepStore
from .base import Base
from .card import keep_work_for_branches, settle_offers
from .conflicts import still_waiting, write_settled
from .control import asking, held_still
from .discard import discard, prune_discarded
from .durability import make_durable, this_process
from .installs import forget_rewrites
from .merging_sync import MergingSync
from .notes import BaseNote
from .stamps import copy_differences, stamp_at
from .sync import Sync
from .unreadable import as_edits, cannot_read
from .work import CopyWork
from .workspace import Workspace


@contextmanager
def _opened(workspace: Workspace, context: Context) -> Generator[Base]:
    for root in workspace.roots:
        context.policy.check_read(root)
    with workspace.opened() as base:
        settle_offers(base, context)
        yield base


@contextmanager
def work_in(workspace: Workspace, context: Context) -> Generator[CopyWork]:
    """What a workspace holds. Nothing else changes or starts it until the block ends, as its programs are paused."""
    with _opened(workspace, context) as base, held_still(workspace) as is_running:
        workspace.unlock_roots()
        if base.note(BaseNote.MIRRORING):
            _mirror(CopyWork(workspace, base, copy_differences(workspace, base, context), context))
        differences = copy_differences(workspace, base, context)
        if is_running:
            workspace.written.update(workspace.tree + path for path, _, _ in differences)
        else:
            make_durable(workspace, base, differences)
        forget_rewrites(work := CopyWork(workspace, base, differences, context))
        try:
            yield work
        except PermissionError as error:
            if work.unreadable:
                raise cannot_read(work) from error
            # The name of a file that was only looked for would say less than that of the folder that is closed.
            around = filter(os.path.isdir, ancestors(str(error.filename)))
            error.filename = next((each for each in around if not os.access(each, os.X_OK)), error.filename)
            raise


def fill(workspace: Workspace, roots: list[str], context: Context) -> None:
    workspace.make(roots)
    with workspace.opened() as base:
        _mirror(CopyWork(workspace, base, [], context))


def _as_it_is(workspace: Workspace, base: Base, context: Context) -> CopyWork:
    """What an interrupted mirroring left does not count as work."""
    differences = [] if base.note(BaseNote.MIRRORING) else copy_differences(workspace, base, context)
    return CopyWork(workspace, base, differences, context)


def _holds_work(work: CopyWork) -> bool:
    return not work.base.note(BaseNote.MIRRORING) and work.holds_work()


def _mirror(work: CopyWork) -> Sync:
    work.base.save({BaseNote.MIRRORING: True})
    (sync := Sync(work)).mirror()
    work.base.save({BaseNote.MIRRORING: None})
    return sync


def _forget_steps(workspace: Workspace) -> None:
    if os.path.exists(workspace.steps_file):
        with closing(StepStore(workspace)) as store:
            store.forget_task()


def _roots_for(folders: Sequence[str], context: Context) -> list[str]:
    """A linked worktree needs its repository too."""
    found = [*folders, *filter(None, (repository_beside(each, each, context.policy) for each in folders))]
    return [each for each in dict.fromkeys(found) if not any(each.startswith(f"{other}/") for other in found)]


class LocalCopies:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._just_made: set[str] = set()
        # For each workspace that is reserved here, this has its base's stamp once the copy has been seen to match that.
        self._seen_unchanged: dict[str, Stamp] = {}

    def _named(self, workspace: str) -> Workspace:
        return Workspace(self._settings, workspace)

    def _beside(self, workspace: Workspace) -> Iterator[Workspace]:
        yield from (self._named(each) for each, folder in self.folders().items() if folder == workspace.folder)

    def folders(self) -> dict[str, str]:
        found: list[tuple[int, str, str]] = []
        for workspace in map(self._named, glob("w???????", root_dir=self._settings.workspaces)):
            with suppress(FileNotFoundError, BadInput):
                found.append((os.stat(workspace.roots_file).st_mtime_ns, workspace.id, workspace.folder))
        return {workspace: folder for _, workspace, folder in sorted(found)}

    @contextmanager
    def reserved(self, workspace: str) -> Generator[bool]:
        with self._named(workspace).reserved() as is_free, ExitStack() as stack:
            if is_free:
                self._seen_unchanged[workspace] = ()
                stack.callback(self._seen_unchanged.pop, workspace)
            yield is_free

    def _as_it_was_left(self, workspace: Workspace, base: Base, context: Context) -> CopyWork:
        """The copy is walked once for each start, as the person may have opened it in an editor since its last card."""
        workspace.unlock_roots()
        stamp = stamp_at(workspace.base_file)
        if self._seen_unchanged.get(workspace.id) == stamp:
            self._seen_unchanged[workspace.id] = ()
            return CopyWork(workspace, base, [], context)
        differences = copy_differences(workspace, base, context)
        if not differences and workspace.id in self._seen_unchanged:
            self._seen_unchanged[workspace.id] = stamp
        return CopyWork(workspace, base, differences, context)

    def create(self, workspace: str, folders: Sequence[str], context: Context) -> None:
        prune_discarded(self._settings)
        new = self._named(workspace)
        try:
            fill(new, _roots_for(folders, context), context)
        except BaseException:
            remove_tree(new.path)
            raise
        self._just_made.add(workspace)

    def is_copy_of(self, workspace: str, folders: Sequence[str], context: Context) -> bool:
        return {*self._named(workspace).roots} == {*_roots_for(folders, context)}

    @contextmanager
    def running(self, workspace: str, context: Context) -> Generator[bool]:
        named, holds_work = self._named(workspace), False
        carry_over(named, self._beside(named))
        self.follow_final_ids(workspace, context)
        with ExitStack() as stack:
            with _opened(named, context) as base:
                keep_work_for_branches(base)
                if workspace in self._just_made:
                    self._just_made.remove(workspace)
                elif holds_work := _holds_work(work := self._as_it_was_left(named, base, context)):
                    make_durable(named, base, work.differences)
                    Sync(work).hide_denied()
                else:
                    _forget_steps(named)
                    forget_wishes(named)
                    _mirror(work)
                base.save({BaseNote.UNSYNCED: this_process(named)})
                stack.enter_context(named.running())
            yield holds_work

    def is_running(self, workspace: str) -> bool:
        return self._named(workspace).is_running()

    def holds_work(self, workspace: str, context: Context) -> bool:
        with _opened(named := self._named(workspace), context) as base:
            return _holds_work(self._as_it_was_left(named, base, context))

    def disk_bytes(self, workspace: str) -> int:
        return bytes_under(self._named(workspace).path)

    def changed_paths(self, workspace: str, context: Context) -> Sequence[ChangedPath]:
        with _opened(named := self._named(workspace), context) as base:
            work = _as_it_is(named, base, context)
            edits, in_git = by_git_folder(work.edits, work.base_tree, work.copy_tree)
            edits += as_edits(work)
        named_in_git = (each for names in in_git.values() for each in names.items())
        edits += (edit for name, edit in named_in_git if part_of(name) in ("hook", "settings", "unknown"))
        net, ignored = find_renames(edits), ignored_among(edits)
        net = with_edited_renames(net, similar_renames(net, work.contents, ignored), ())
        units = rebuildable_among(edits, work.copy_tree, context.policy)
        net = NetChange(net.edits, net.renames, {**ignored, **units}, {*units.values()})
        context.progress("Finding the step that wrote each line")
        with steps_of(named) as store:
            blame = [*reporting.blamed(store, net, work.contents)] if store else []
        return changed_paths(self._settings, net, source=work.contents, blame=blame, folder=named.folder)

    def measured(self, workspace: str) -> dict[int, Measured]:
        with steps_of(self._named(workspace)) as store:
            return reporting.measured(store) if store else {}

    def changed_by(self, workspace: str, step: int) -> Sequence[ChangedPath]:
        with steps_with(self._named(workspace), step) as store:
            return reporting.changed_by(self._settings, store, step)

    def blame(self, workspace: str, path: str) -> Blamed:
        with steps_of(named := self._named(workspace)) as store:
            if store:
                with store.changing():
                    catch_up(named, store)
            return reporting.blame_of(named, store, path)

    def rewind(self, workspace: str, to: int, applied: Mapping[str, int], context: Context) -> Rewound:
        with (
            _opened(named := self._named(workspace), context) as base,
            steps_with(named, to) as store,
            held_still(named),
        ):
            base.save({BaseNote.UNSYNCED: base.note(BaseNote.UNSYNCED) or this_process(named)})
            return rewind(named, store, to, applied, context.progress)

    def publish(self, workspace: str, port: int) -> None:
        with asking(self._named(workspace), "publish", port=port):
            pass

    def hand_over(self, workspace: str) -> None:
        with asking(self._named(workspace), "hand over"):
            pass

    def location(self, workspace: str) -> str:
        return (named := self._named(workspace)).tree + named.folder

    def sync(self, workspace: str, sides: Sides, context: Context) -> Synced:
        with work_in(named := self._named(workspace), context) as work, by_the_person(named):
            if sides.edited:
                write_settled(work, sides.edited)
                work = CopyWork(named, work.base, copy_differences(named, work.base, context), context)
            # A mirroring that is cut off would have all that a running program does next count as no work.
            if sides.mine or sides.theirs or named.is_running() or work.holds_work():
                writer = work.base.note(BaseNote.UNSYNCED)
                work.base.save({BaseNote.UNSYNCED: writer or this_process(named)})
                with SnapshotRepository(self._settings.snapshots).writing() as batch:
                    (merging := MergingSync(sync := Sync(work), batch)).run(sides.mine, sides.theirs)
                conflicts = sorted(merging.conflicts, key=lambda each: each.path)
                said = {each.path: each.message for each in conflicts if each.needs_settling}
                work.base.save({BaseNote.UNSYNCED: writer, BaseNote.CONFLICTS: said})
            else:
                sync, conflicts = _mirror(work), []
        conflicts += sync.kept_out()
        return Synced(workspace=workspace, paths=sync.paths, conflicts=conflicts, location=self.location(workspace))

    def follow_final_ids(self, workspace: str, context: Context) -> None:
        with _opened(named := self._named(workspace), context) as base:
            if not base.note(BaseNote.HAS_OLD_IDS):
                return
        with suppress(Refusal), work_in(named, context) as work, by_the_person(named):
            writer = work.base.note(BaseNote.UNSYNCED)
            work.base.save({BaseNote.HAS_OLD_IDS: None, BaseNote.UNSYNCED: writer or this_process(named)})
            if named.is_running() or work.holds_work():
                with SnapshotRepository(self._settings.snapshots).writing() as batch:
                    MergingSync(Sync(work), batch).run((), (), only_if_clean=True)
            work.base.save({BaseNote.UNSYNCED: writer})

    def wished_push(self, workspace: str) -> dict[str, object] | None:
        return wish._asdict() if (wish := last_wish(self._named(workspace))) else None

    def conflicts(self, workspace: str) -> list[Conflict]:
        with (named := self._named(workspace)).opened() as base:
            return [*still_waiting(named, base)]

    def discard(self, workspace: str, context: Context) -> Discarded:
        """This needs no allowed folder, because a workspace must be removable once its folder is gone or disallowed."""
        named = self._named(workspace)
        with named.opened() as base:
            settle_offers(base, context)
            named.unlock_roots()
            carry_over(named, self._beside(named))
            Logins(self._settings).take_back(Outside(named))
            kept_in, homes_in = discard(_as_it_is(named, base, context))
        days = self._settings.snapshot_days
        return Discarded(workspace=workspace, kept_in=kept_in, homes_in=homes_in, retention_days=days)
