"""Reading what a rehearsal changed out of the overlay's upper layer."""

import errno
import os
import stat
from contextlib import suppress

from ....engine.core.errors import Refusal
from ....engine.ports.tools import Context
from ...changes.change_set import check_can_apply, check_size
from ...changes.file_view import FileView
from ...changes.nodes import Edit, Node, is_a, node_of, same
from ...config.settings import Settings
from ...system.files import kind_of
from ..folder_scan import FolderScan


class OverlayChanges:
    def __init__(self, upper: str, scan: FolderScan, view: FileView, context: Context, settings: Settings) -> None:
        self.edits: list[Edit] = []
        self.left_out: list[str] = []
        self.linked: list[str] = []
        self._unreadable: list[tuple[str, os.stat_result]] = []
        self._upper, self._scouted = upper, scan
        root = scan.root
        self._root, self._view, self._context = root, view, context
        self._most_bytes, self._bytes = settings.snapshot_max_bytes, 0
        if stat.S_IMODE(os.stat(self._upper).st_mode) != stat.S_IMODE(view.lstat(root).st_mode):
            raise Refusal("not_allowed", f"That changes the mode of {root}, an allowed folder.", "Do that yourself.")
        pending = [(root, False)]
        while pending:
            pending += self._visit(*pending.pop())
        # Unreadable entries are reported last. If one is the mask of a denied file that the command moved, the denial
        # is then reported first, whatever the order of the listing.
        for path, status in self._unreadable:
            check_can_apply(Edit(path, None, Node(kind_of(status.st_mode))))
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)

    def copy_of(self, path: str) -> str:
        return self._upper + path[len(self._root) :]

    def _visit(self, folder: str, is_replaced: bool) -> list[tuple[str, bool]]:
        """Compare one folder.

        Return its subfolders, each with whether it replaces the old folder and so hides all that was in it.
        """
        self._context.progress(f"Comparing: {len(self.edits):,} changes")
        entries = {entry.name: entry.stat(follow_symlinks=False) for entry in os.scandir(self.copy_of(folder))}
        for name in self._view.names(folder) if is_replaced and self._view.is_folder(folder) else ():
            if name not in entries:
                self._record(os.path.join(folder, name), None)
        inside: list[tuple[str, bool]] = []
        for name, status in entries.items():
            path, kind = os.path.join(folder, name), kind_of(status.st_mode)
            if kind in ("socket", "device"):
                is_deletion = kind == "device" and not status.st_rdev
                self.left_out += [] if is_deletion else [path]
                self._record(path, None)
                continue
            if not os.access(self.copy_of(path), os.R_OK, follow_symlinks=False):
                self._check_not_denied(path)
                self._unreadable.append((path, status))
                continue
            self._record(path, status)
            if kind == "folder":
                inside.append((path, is_replaced or _is_opaque(self.copy_of(path))))
        return inside

    def _record(self, path: str, status: os.stat_result | None) -> None:
        pending = [(path, status)]
        while pending:
            path, status = pending.pop()
            edit = self._compare(path, status)
            if same(edit.before, edit.after):
                continue
            self._check_at_rest(path)
            self.edits.append(edit)
            if status and edit.after and edit.after.kind == "file" and status.st_nlink > 1:
                self.linked.append(path)
            if edit.removes and is_a(edit.before, "folder"):
                pending += [(os.path.join(path, name), None) for name in self._view.names(path)]

    def _compare(self, path: str, status: os.stat_result | None) -> Edit:
        # The denylist is checked before anything is read, from either the real file or its copy.
        self._check_not_denied(path)
        sides = (self._view.status(path), status)
        self._bytes += sum(each.st_size for each in sides if each and stat.S_ISREG(each.st_mode))
        check_size(len(self.edits), self._bytes, self._most_bytes)
        return Edit(path, self._view.node(path), status and node_of(self.copy_of(path), status))

    def _check_not_denied(self, path: str) -> None:
        if why := self._context.policy.denylist.why(path) or self._scouted.hidden.get(path):
            message = f"In its rehearsal the command touched {path}, which is off limits ({why}). All of it is denied."
            raise Refusal("denied", message, "Nothing real happened. Have the command leave that path alone.")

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


def _is_opaque(folder: str) -> bool:
    with suppress(OSError):
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False
