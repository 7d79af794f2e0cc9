"""Reading what a rehearsal changed out of the overlay's upper layer, or out of a private copy."""

import errno
import os
import stat
from collections.abc import Mapping, Sequence

from ....engine.core.card_lines import naming
from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import ancestors, is_within
from ....engine.ports.tools import Context
from ...changes.change_set import check_can_apply, check_size
from ...changes.databases import databases_among, side_files
from ...changes.file_view import FileView
from ...changes.left_out import LeftOut, Reason
from ...changes.nodes import Edit, Node, identical, is_a, node_of
from ...changes.rebuildable import is_rebuildable
from ...changes.renames import find_renames
from ...config.settings import Settings
from ...system.files import kind_of
from ..folder_scan import FolderScan
from .counting import fewest_changes
from .overlay import is_opaque
from .ownership import RealOwnership, may_be_another_link, with_tagged_owner, without_inherited_setgid
from .private_copy import PrivateCopy


class FolderChanges:
    def __init__(
        self,
        upper: str,
        copy: PrivateCopy | None,
        scan: FolderScan,
        view: FileView,
        context: Context,
        settings: Settings,
    ) -> None:
        """`upper` is the overlay's upper layer or, if there is a `copy`, the top of that."""
        self._copy = copy
        self.cleared: list[str] = []
        self._edits: list[Edit] = []
        self.left_out = LeftOut()
        self.restored: dict[str, int] = {}
        self._hidden_gone: set[str] = set()  # These were in folders that are gone.
        self._hidden_moved: set[str] = set()
        self._linked: list[str] = []
        self._unreadable: list[tuple[str, os.stat_result]] = []
        self._upper, self._scouted = upper, scan
        root = scan.root
        self._root, self._view, self._context = root, view, context
        self._most_bytes, self._bytes = settings.snapshot_max_bytes, [0, 0]
        if not identical(view.node(root), self._copied_node(root, os.stat(upper))):
            message = f"That changes the mode or attributes of {root}, an allowed folder."
            raise Refusal("not_allowed", message, "Do that yourself.")
        # Some of the differences from the real folder may be the plan's earlier changes, and not this command's.
        check_size(fewest_changes(upper, copy, scan) - len(view.planned), 0, self._most_bytes)
        pending = [(root, copy is not None)]
        while pending:
            pending += self._visit(*pending.pop())
        # Unreadable entries are reported last. If one is the mask of a denied file that the command moved, the denial
        # is then reported first, whatever the order of the listing.
        for path, status in self._unreadable:
            check_can_apply(Edit(path, None, Node(kind_of(status.st_mode))))
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
        self._check_hidden_files_stay_or_move()
        # What the command did to one file of a database rests on all of them.
        for database in databases_among(self._edits):
            for path in (database, *side_files(database)[:2]):
                self._check_at_rest(path)
        self.never_renamed = self._linked_and_altered(edits := without_inherited_setgid(self._edits))
        ownership = RealOwnership(find_renames(edits, never=self.never_renamed), view, self.copy_of, scan.shared)
        self.edits: Sequence[Edit] = ownership.net.edits
        # Git links an object to a second name as it stores it, and never writes to it again.
        split = [path for path in self._linked if path not in ownership.net.origins and "/objects/" not in path]
        self.cautions = [*ownership.warnings(), *naming("Hard links become separate files", split, 10)]

    def copy_of(self, path: str) -> str:
        return self._upper + path[len(self._root) :]

    def _linked_and_altered(self, edits: Sequence[Edit]) -> set[str]:
        """A hard-linked file is renamed only if nothing else about it changes, as its other names would change too."""
        net = find_renames(edits)
        pairs = ((net.by_path[old], net.by_path[new].after) for new, old in net.renames.items())
        altered = [old.path for old, new in pairs if old.before and new and new.kind == "file" and old.before != new]
        return {path for path in altered if self._view.lstat(path).st_nlink > 1}

    def _check_hidden_files_stay_or_move(self) -> None:
        """A denied file can move with its folder, and stays if a rebuildable folder goes. No command removes one."""
        for path in self._hidden_gone - self._hidden_moved:
            if not any(
                is_rebuildable(self._view, folder) for folder in ancestors(path) if is_within(folder, self._root)
            ):
                self._check_not_denied(path, None)

    def _copied_node(self, path: str, status: os.stat_result) -> Node:
        return with_tagged_owner(node_of(self.copy_of(path), status), self.copy_of(path))

    def _visit(self, folder: str, is_replaced: bool) -> list[tuple[str, bool]]:
        """Compare one folder.

        Return its subfolders, each with whether it replaces the old folder and so hides all that was in it.
        """
        self._context.progress(f"Comparing: {len(self._edits):,} changes")
        entries = {entry.name: entry.stat(follow_symlinks=False) for entry in os.scandir(self.copy_of(folder))}
        for name in self._view.names(folder) if is_replaced and self._view.is_folder(folder) else ():
            if name not in entries and (not self._copy or self._copy.has_copied(os.path.join(folder, name))):
                self._record(os.path.join(folder, name), None)
        inside: list[tuple[str, bool]] = []
        for name, status in entries.items():
            path, kind = os.path.join(folder, name), kind_of(status.st_mode)
            if self._copy and self._copy.is_untouched(path, status):
                continue
            if self._copy and (old := self._copy.mask_at(status)) and os.path.basename(old) == name and old != path:
                self._hidden_moved.add(old)
                continue
            if kind in ("socket", "device"):
                is_deletion = kind == "device" and not status.st_rdev
                self.left_out.add([] if is_deletion else [path], Reason.SPECIAL)
                self._record(path, None)
                continue
            if not os.access(self.copy_of(path), os.R_OK, follow_symlinks=False):
                self._check_not_denied(path, status)
                self._unreadable.append((path, status))
                continue
            self._record(path, status)
            if kind == "folder":
                inside.append((path, is_replaced or is_opaque(self.copy_of(path))))
        return inside

    def _record(self, path: str, status: os.stat_result | None) -> None:
        pending = [(path, status)]
        while pending:
            path, status = pending.pop()
            edit = self._compare(path, status)
            if identical(edit.before, edit.after) and not may_be_another_link(edit):
                if (
                    edit.before
                    and edit.after
                    and edit.after.kind == "file"
                    and edit.after.mtime_ns != edit.before.mtime_ns
                ):
                    self.restored[path] = edit.after.mtime_ns
                continue
            self._check_at_rest(path)
            self._edits.append(edit)
            if status and edit.after and edit.after.kind == "file" and status.st_nlink > 1:
                self._linked.append(path)
            if edit.removes and is_a(edit.before, "folder"):
                inside = [os.path.join(path, name) for name in self._view.names(path)]
                self._hidden_gone.update(each for each in inside if each in self._scouted.hidden)
                pending += [(each, None) for each in inside if each not in self._scouted.hidden]

    def _compare(self, path: str, status: os.stat_result | None) -> Edit:
        # The denylist is checked before anything is read, from either the real file or its copy.
        self._check_not_denied(path, status)
        for side, each in enumerate((self._view.status(path), status)):
            self._bytes[side] += each.st_size if each and stat.S_ISREG(each.st_mode) else 0
        # What the snapshot must hold is known only once renames are found. Until then, each side has the whole limit.
        check_size(len(self._edits), max(self._bytes), self._most_bytes)
        return Edit(path, self._view.node(path), status and self._copied_node(path, status))

    def _check_not_denied(self, path: str, status: os.stat_result | None) -> None:
        denylist = self._context.policy.denylist
        # A file that exists only in rehearsals holds nothing that the command did not already know.
        is_file = status is None or stat.S_ISREG(status.st_mode)
        if denylist.name_rule(path) and is_file and not self._view.real_status(path):
            self.cleared.append(path)
            denylist = denylist.exposing([path])
        if why := denylist.why(path) or self._scouted.hidden.get(path):
            message = f"In its rehearsal the command touched {path}, which is off limits ({why}). All of it is denied."
            if denylist.exposing([path]).why(path) or not denylist.name_rule(path):
                raise Refusal("denied", message, "Nothing real happened. Have the command leave that path alone.")
            raise Refusal("denied", message, suggest("Nothing real happened. To let commands use it", "expose", path))

    def _check_at_rest(self, path: str) -> None:
        """Refuse if the real path changed during the rehearsal, because the card's diff would then not start from what
        the command saw.
        """
        if path in self._view.planned:
            return
        folder, name = os.path.split(path)
        now, parent = self._view.real_status(path), self._view.real_status(folder)
        inode, names = self._scouted.folders.get(folder, (None, set[str]()))
        if now is None:
            is_unchanged = name not in names
        else:
            is_unchanged = (
                name in names and parent and parent.st_ino == inode and now.st_ctime_ns <= self._scouted.began
            )
        if not is_unchanged:
            message = f"File changed. {path} was changed by something else during the rehearsal."
            raise Refusal("file_changed", message, "Propose the command again.")


class JoinedChanges:
    """The changes in several folders, none of which is inside another."""

    def __init__(self, parts: Mapping[str, FolderChanges]) -> None:
        self._parts = parts
        self.edits: Sequence[Edit] = sorted(edit for part in parts.values() for edit in part.edits)
        self.never_renamed = {path for part in parts.values() for path in part.never_renamed}
        self.left_out = LeftOut(each for part in parts.values() for each in part.left_out.items())
        self.restored = {path: at for part in parts.values() for path, at in part.restored.items()}
        self.cleared = [path for part in parts.values() for path in part.cleared]
        self.cautions = [caution for part in parts.values() for caution in part.cautions]

    def copy_of(self, path: str) -> str:
        return next(part for folder, part in self._parts.items() if is_within(path, folder)).copy_of(path)
