"""A private copy of a folder, for a command that an overlay gets in the way of."""

import os
import shutil
import stat
from contextlib import suppress

from ....engine.core.errors import Refusal
from ....engine.core.wording import size
from ....engine.ports.tools import Context
from ...changes.file_view import FileView
from ...changes.nodes import metadata_of
from ...system.files import Stamp, clone_file, file_stamp, has_holes, kind_of
from ..folder_scan import FolderScan
from ..interface import WITHOUT_REHEARSAL
from .layer_entries import chunks_of, describe, make_mask, place

COPY_TAG = "user.sayso.copied"  # This attribute tells an entry that was there before from one that the command made.


class PrivateCopy:
    """The folder as a plan's waiting cards will leave it, with a mask in place of each hidden entry."""

    def __init__(self, top: str, view: FileView, scan: FolderScan, context: Context) -> None:
        self._top, self._view, self._root = top, view, scan.root
        self._stamps: dict[str, Stamp] = {}
        self._masks: dict[tuple[int, int, int], str] = {}
        entries = self._entries(scan)
        needed = sum(status.st_size for path, status in entries.items() if path not in scan.hidden)
        if needed > shutil.disk_usage(os.path.dirname(top)).free / 2:
            message = f"That must be rehearsed on a copy of {scan.root}, and there is no room for its {size(needed)}."
            raise Refusal("no_space", message, WITHOUT_REHEARSAL)
        for number, (path, status) in enumerate(entries.items()):
            if number % 500 == 499:
                context.progress(f"Copying: {number + 1:,} of {len(entries):,}")
            with suppress(FileNotFoundError):
                self._copy(path, status, is_hidden=path in scan.hidden)
        # A folder is given its mode and time last, because filling it needs the one and moves the other.
        for path, status in reversed(entries.items()):
            if stat.S_ISDIR(status.st_mode) and path not in scan.hidden:
                describe(self._place_of(path), view.planned.get(path) or metadata_of(path, status), {COPY_TAG: b""})

    def has_copied(self, path: str) -> bool:
        return path in self._stamps

    def mask_at(self, status: os.stat_result) -> str | None:
        """The hidden path whose mask has this status, wherever the command has moved it."""
        return self._masks.get((status.st_ino, status.st_size, status.st_mtime_ns))

    def is_untouched(self, path: str, status: os.stat_result) -> bool:
        return not stat.S_ISDIR(status.st_mode) and self._stamps.get(path) == file_stamp(status)

    def _place_of(self, path: str) -> str:
        return self._top + path[len(self._root) :]

    def _entries(self, scan: FolderScan) -> dict[str, os.stat_result]:
        """All that is to be copied, each folder before its contents."""
        found, paths = dict[str, os.stat_result](), [scan.root]
        for path in paths:
            status = self._view.status(path)
            if status and kind_of(status.st_mode) not in ("socket", "device"):
                found[path] = status
                if stat.S_ISDIR(status.st_mode) and path not in scan.hidden:
                    paths += (os.path.join(path, name) for name in self._view.names(path))
        return found

    def _copy(self, path: str, status: os.stat_result, *, is_hidden: bool) -> None:
        copy, planned = self._place_of(path), self._view.planned.get(path)
        node = planned or metadata_of(path, status)
        if is_hidden or (node.kind == "file" and not planned and not os.access(path, os.R_OK)):
            make_mask(copy, status)
        elif node.kind == "folder":
            os.mkdir(copy, 0o700)
        elif node.kind == "file" and not planned and not has_holes(status):
            clone_file(path, copy)
            describe(copy, node, {COPY_TAG: b""})
        else:
            node = node._replace(content=self._view.readlink(path)) if node.kind == "link" else node
            chunks = self._view.chunks(node) if planned else chunks_of(path)
            place(copy, node if planned else node._replace(sparse=True), chunks, {COPY_TAG: b""})
        self._stamps[path] = file_stamp(made := os.lstat(copy))
        if is_hidden:
            self._masks[made.st_ino, made.st_size, made.st_mtime_ns] = path
