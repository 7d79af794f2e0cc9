"""What a program has done in a workspace, as changes for a card."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from ....engine.core.card_lines import Note
from ....engine.core.errors import Refusal
from ....engine.core.path_policy import ancestors
from ....engine.ports.tools import Context
from ...changes.contents import KnownContents
from ...changes.databases import as_single_files, database_beside, folded_node, has_whole_pages, is_database
from ...changes.file_times import marking_fresh
from ...changes.file_view import FileView
from ...changes.git.branches import branches_around
from ...changes.git.change import RepositoryChange
from ...changes.git.crossing import cross
from ...changes.git.layout import git_folders_on_disk
from ...changes.git.measuring import Sides
from ...changes.git.packs import staged_blobs
from ...changes.git.tracking import tracked_among
from ...changes.left_out import LeftOut, Reason
from ...changes.net_result import NetResult
from ...changes.nodes import Edit, Node, identical, same
from ...changes.parcels import Parcel
from ...changes.rebuildable import is_environment, is_in_a_cache
from ...changes.renames import find_renames
from ...changes.similarity import similar_renames
from ...changes.snapshots.repository import Batch, SnapshotRepository
from ...changes.snapshots.staging import Stage
from ...changes.source import Changes, Choice
from ...sandbox.interface import PRIVATE_PLACES
from ...system.attributes import DEFAULT_ACL, mode_of_acl, read_attributes
from ...system.files import Stamp, kind_of, nearest_existing
from ...system.places import home
from .base import DIGEST, HIDDEN, UNKNOWN, Base, has_kind, is_folder, is_hidden, stamp_of
from .notes import BaseNote
from .placeholders import PLACEHOLDER_IDS, is_placeholder
from .stamps import ChangedStamp, real_differences
from .trees import BaseTree, CopyTree
from .workspace import Workspace

# What stays behind for one of these reasons is still work, which a later card may be able to take.
_STILL_WORK = {Reason.UNFINISHED, Reason.OF_THE_UNFINISHED, Reason.IGNORE_RULE, Reason.POWER_CUT}


class CopyWork:
    def __init__(self, workspace: Workspace, base: Base, differences: Sequence[ChangedStamp], context: Context) -> None:
        self.workspace, self.base, self.context = workspace, base, context
        self.contents = KnownContents()
        workspace.logins.follow(base.note(BaseNote.LINKED_SETTINGS) or ())
        self.base_tree, self.copy_tree = BaseTree(workspace, base, self.contents), CopyTree(workspace, self.contents)
        self.left_out = LeftOut()
        self.differences: list[ChangedStamp] = []  # These paths may have changed, and can be read.
        self._cleared: list[str] = []  # The program made these files, which are named like secrets.
        self.unseen: set[str] = set()  # These were hidden from the program, in folders that it removed.
        self._defaults: dict[str, int] = {}
        self.parcels: dict[str, Parcel] = {}  # `installs.pack` sets this and the next two.
        self.packed: dict[str, list[ChangedStamp]] = {}  # Each parcel stands for these differences.
        self.stage: Stage | None = None
        for each in sorted(differences):
            if each.entry and each.entry.source == HIDDEN and not each.stamp:
                self.unseen.add(each.path)
            elif why := self._why_left_out(each):
                self.left_out[each.path] = why
            else:
                self.differences.append(each)
        # The program has written these where no card may. A copy of a file that was denied later is not among them.
        denied = (each for each in differences if each.stamp and self.left_out.get(each.path) == Reason.DENIED)
        self.in_hidden_places = [each for each in denied if not (each.entry and each.entry.copy)]

    def _why_left_out(self, difference: ChangedStamp) -> Reason | None:
        path, entry, stamp = difference
        denylist = self.context.policy.denylist
        if stamp and (why := self.left_out.get(path.rpartition("/")[0])):
            return why
        if entry and entry.source == HIDDEN:
            return Reason.DENIED
        if stamp and kind_of(stamp[0]) not in ("file", "folder", "link"):
            return Reason.SPECIAL
        if stamp and not stat.S_ISLNK(stamp[0]) and ~stamp[0] & (0o500 if is_folder(stamp) else 0o400):
            needed = os.R_OK | (os.X_OK if is_folder(stamp) else 0)
            if not os.access(self.workspace.tree + path, needed):
                return Reason.UNREADABLE
        # A file that exists only in the workspace holds nothing that the program did not already know.
        if denylist.name_rule(path) and has_kind(stamp, stat.S_ISREG) and not os.path.lexists(path):
            self._cleared.append(path)
            denylist = denylist.exposing([path])
        return Reason.DENIED if denylist.why(path) else None

    @cached_property
    def unreadable(self) -> LeftOut:
        """The program has closed these paths of the copy, so nobody can tell what it has changed in them."""
        return LeftOut({path: why for path, why in self.left_out.items() if why == Reason.UNREADABLE})

    def leave_unread(self, paths: Sequence[str]) -> None:
        """Leave out what is at or under these paths, without reading it."""
        self.left_out.update(dict.fromkeys(paths, Reason.EXCLUDED))
        self.differences = [each for each in self.differences if not self.left_out.covers(each.path)]

    def _each_edit(self, differences: Sequence[ChangedStamp]) -> Iterator[Edit]:
        for number, (path, entry, stamp) in enumerate(differences):
            self.context.progress(f"Comparing: {number:,} of {len(differences):,} paths")
            edit = Edit(path, self.base_tree.node(path), self._in_copy(path, is_new=not entry) if stamp else None)
            if not identical(edit.before, edit.after):
                yield edit

    def _in_copy(self, path: str, *, is_new: bool) -> Node | None:
        try:
            node = self.copy_tree.node(path)
        except (Refusal, OSError):
            if not self.workspace.is_running():
                raise
            return Node("file", 0o644, f"changing:{path}") if os.path.lexists(self.workspace.tree + path) else None
        # With no time, a parcel cannot be taken for an empty folder that was renamed.
        if path in self.parcels:
            return node._replace(mtime_ns=0)
        return node._replace(mode=node.mode & self._widest_mode_in(os.path.dirname(path))) if is_new else node

    def _widest_mode_in(self, folder: str) -> int:
        """If the real folder has a default ACL that its copy lacks, what is made in the copy may be too open."""
        if folder not in self._defaults:
            places = nearest_existing(folder), self.workspace.tree + folder
            real, copied = (read_attributes(place).get(DEFAULT_ACL) for place in places)
            is_lacking = real and (not copied or mode_of_acl(copied) != mode_of_acl(real))
            self._defaults[folder] = mode_of_acl(real) | 0o7700 if real and is_lacking else 0o7777
        return self._defaults[folder]

    @cached_property
    def edits(self) -> list[Edit]:
        """The edits from the base to the copy, file by file, in git folders too."""
        return [*self._each_edit(self.differences)]

    @cached_property
    def since_ns(self) -> int:
        return self.base.note(BaseNote.SINCE) or os.stat(self.workspace.roots_file).st_mtime_ns

    def changes(self, batch: Batch, cautions: Sequence[Note] = ()) -> Changes:
        view, denylist = FileView(sealed=self.parcels), self.context.policy.denylist

        def is_hidden_file(path: str) -> bool:
            status = self.copy_tree.status(path)
            return (
                bool(status and is_placeholder(stamp_of(status))) or bool(denylist.why(path)) or self.base.hides(path)
            )

        edits = as_single_files(self.edits, lambda path: self._as_one_file(path, batch), self._is_database)
        crossing = cross(edits, Sides(self.base_tree, self.copy_tree, view, batch, is_hidden_file))
        left = LeftOut(crossing.left_out | self.left_out)
        denied = (path for path, why in self.left_out.items() if why == Reason.DENIED)
        left.update(dict.fromkeys(tracked_among(denied), Reason.HIDDEN_IN_GIT))
        left.add(self._moved_to_hidden_places(crossing.edits), Reason.TIED)
        left.update(dict.fromkeys(_staged_placeholders(crossing.git), Reason.DENIED))
        # The copy of such a file was stripped of its logins, so it must never replace the original, or be committed.
        written = [
            edit.path for edit in (*crossing.edits, *crossing.withheld) if edit.after or "/.git/" not in edit.path
        ]
        written += (f"{os.path.dirname(each.folder)}/{entry.path}" for each in crossing.git for entry in each.staging)
        left.add(filter(self.workspace.logins.holds_one, written), Reason.HAS_LOGINS)
        emptied: dict[str, list[int]] = self.base.note(BaseNote.EMPTIED) or {}
        left.add((path for path, _, stamp in self.differences if emptied.get(path) == [*stamp]), Reason.POWER_CUT)
        paths = [f"{self.workspace.folder}/", *(edit.path for edit in crossing.edits)]
        branches: dict[str, str] = self.base.note(BaseNote.BRANCHES) or {}
        return Changes(
            edits=marking_fresh(crossing.edits, self.since_ns),
            contents=self.contents,
            view=view,
            folder=self.workspace.folder,
            since_ns=self.since_ns,
            is_current=False,
            git=crossing.git,
            withheld=[edit for edit in crossing.withheld if not left.covers(edit.path)],
            left_out=left,
            cautions=[*cautions, *crossing.cautions],
            branches=branches | branches_around(paths, self.base_tree),
            restored=self._restored(),
            cleared=self._cleared,
            unseen=self.unseen,
            private_places=(*PRIVATE_PLACES, home(), os.path.realpath(home())),
            has_changed=self.person_has_changed,
            parcels=self.parcels,
            stage=self.stage.name if self.stage else "",
        )

    def _moved_to_hidden_places(self, edits: Sequence[Edit]) -> list[str]:
        """A card that deleted such a file would leave the person with neither of its names."""
        if not (self.in_hidden_places and (removed := [edit for edit in edits if not edit.after])):
            return []
        written: list[Edit] = []
        for path in (each.path for each in self.in_hidden_places if not is_folder(each.stamp)):
            # These go by their places in the copy, so that the comparison never opens the person's own.
            with suppress(PermissionError):
                written.append(Edit(self.workspace.tree + path, None, self._in_copy(path, is_new=False)))
        net = find_renames(sorted([*removed, *written]))
        return [*(similar_renames(net, self.contents) | net.origins).values()]

    def _restored(self) -> dict[str, int]:
        edited = {edit.path for edit in self.edits}
        files = ((path, entry, stamp) for path, entry, stamp in self.differences if has_kind(stamp, stat.S_ISREG))
        return {
            path: stamp[2]
            for path, entry, stamp in files
            if entry and path not in edited and entry.copy[2:3] != stamp[2:3]
        }

    def _is_database(self, path: str) -> bool:
        is_one = self.base_tree.had_database(path) or is_database(self.copy_tree, path)
        return is_one and not self.left_out.covers(path)

    def _as_one_file(self, path: str, batch: Batch) -> Edit:
        node = self._in_copy(path, is_new=not self.base.get(path)) if self.copy_tree.status(path) else None
        return Edit(path, self.base_tree.node(path), folded_node(self.copy_tree, path, node, batch))

    def person_has_changed(self, folder: str) -> bool:
        """Whether anything in a real folder differs from the base, apart from caches and hidden files."""
        if not os.path.isdir(folder):
            return self.base.get(folder) is not None
        disk = FileView()

        def has_changed(path: str, was: Stamp, now: Stamp) -> bool:
            # A package manager that links to a file moves its time of change, and nothing else.
            if was[:3] == now[:3]:
                return False
            is_known = was == UNKNOWN or ((entry := self.base.get(path)) and entry.source.startswith(DIGEST))
            return not (is_known and same(self.base_tree.node(path), disk.node(path)))

        differences = real_differences([folder], self.base, self.context)[0]
        found = (
            (path, entry.real if entry else (), now) for path, entry, now in differences if not is_in_a_cache(path)
        )
        return any(has_changed(path, was, now) for path, was, now in found if not (is_hidden(was) or is_hidden(now)))

    def holds_work(self, *, counting_what_stays: bool = False) -> bool:
        """Whether the copy has a change that the person's folder lacks, and that a card could take."""
        if any(map(self.base.get, self.unreadable)):
            return True
        disk, git_folders = FileView(), git_folders_on_disk()

        def is_plain(difference: ChangedStamp) -> bool:
            path, entry, stamp = difference
            is_new_or_edited = has_kind(stamp, stat.S_ISREG) and (not entry or has_kind(entry.copy, stat.S_ISREG))
            if not is_new_or_edited or has_whole_pages(stamp[1]) or database_beside(path):
                return False
            return not (
                git_folders.holding(path) or any(is_environment(self.copy_tree, each) for each in ancestors(path))
            )

        # One ordinary file usually settles it, so the rest are not read.
        for edit in (edit for each in self.differences if is_plain(each) for edit in self._each_edit([each])):
            with suppress(PermissionError):
                if same(disk.node(edit.path), edit.after):
                    continue
            return True
        if not self.edits:
            return False
        with SnapshotRepository(self.workspace.settings.snapshots).writing() as batch:
            result = NetResult(self.changes(batch), Choice(), batch, self.context)
        stays = bool(result.left or result.withheld) if counting_what_stays else _STILL_WORK & {*result.left.values()}
        return bool(result.conflicts or stays) or not result.is_empty


def _staged_placeholders(git: Sequence[RepositoryChange]) -> Iterator[str]:
    for change in git:
        for entry in change.staging:
            if not PLACEHOLDER_IDS.isdisjoint(staged_blobs([entry.new])):
                yield f"{os.path.dirname(change.folder)}/{entry.path}"
