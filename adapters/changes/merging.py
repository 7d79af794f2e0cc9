"""Merging a net change, three ways, with what a person has changed on the disk since it was prepared."""

import os
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from ..system.files import open_plain
from .contents import Source, Unreadable, contents_of
from .file_view import FileView
from .line_matching import replacements
from .net_change import NetChange
from .nodes import Edit, Node, identical, is_a, rebased, same
from .snapshots.repository import Batch

CONFLICT_MARKER = b"<<<<<<< workspace"


class _Change(NamedTuple):
    start: int
    end: int
    new: list[str]
    side: int


class Merge:
    """`edits` lead from the disk as it is now to the merged state. They are good only if there are no `conflicts`."""

    def __init__(
        self,
        net: NetChange,
        origins: Mapping[str, str],
        unmergeable: Collection[str],
        batch: Batch,
        source: Source,
        databases: Mapping[str, Node | None],
    ) -> None:
        """`origins` gives the old path of each file that is renamed, whether or not it is edited too.

        `databases` gives the present state of those that have side files, which their own files do not tell.
        """
        self.conflicts: list[str] = []
        self.merged: list[str] = []  # These paths were changed on both sides, and now hold both changes.
        self._batch, self._source, self._disk, self._databases = batch, source, FileView(), databases
        wanted = self._following_renames(net, origins)
        # Where a renamed file replaces another, the two have no history in common to merge by.
        unmergeable = {*unmergeable, *origins}
        edits = (self._merged(edit, can_merge=edit.path not in unmergeable) for edit in wanted)
        self.edits = [edit for edit in edits if not identical(edit.before, edit.after)]

    def _now(self, path: str) -> Node | None:
        return self._databases[path] if path in self._databases else self._disk.node(path)

    def _following_renames(self, net: NetChange, origins: Mapping[str, str]) -> list[Edit]:
        """The edits, changed so that a person's edit of a file that is to be renamed goes along with that file."""
        edits = dict(net.by_path)
        for new, old in origins.items():
            base, wanted = net.by_path[old].before, net.by_path[new].after
            if not (base and wanted and base.kind == "file") or same(now := self._now(old), base):
                continue
            # If the person has made the same rename, there is nothing to follow.
            if not now and same(self._disk.node(new), wanted):
                continue
            if not now or old in self._databases or not (both := self._both(old, base, wanted, now)):
                self.conflicts.append(old)
                continue
            with open_plain(old) as file:
                self._batch.add_file(file, now.size)
            self.merged.append(old)
            edits[old], edits[new] = edits[old]._replace(before=now), edits[new]._replace(after=both)
        return [*edits.values()]

    def _merged(self, edit: Edit, *, can_merge: bool) -> Edit:
        path, base, wanted = edit
        now = self._now(path)
        if same(now, base):
            return Edit(
                path, now, rebased(base, wanted, now) if base and wanted and now and not edit.removes else wanted
            )
        # If both sides made the same change, or both made a folder, there is nothing left to do here.
        if same(now, wanted) or (not base and is_a(now, "folder") and is_a(wanted, "folder")):
            return Edit(path, now, now)
        if can_merge and base and wanted and now and (both := self._both(path, base, wanted, now)):
            self.merged.append(path)
            return Edit(path, now, both)
        self.conflicts.append(path)
        return Edit(path, now, now)

    def _both(self, path: str, base: Node, wanted: Node, now: Node) -> Node | None:
        if not base.kind == wanted.kind == now.kind or len({base.mode, wanted.mode, now.mode}) == 3:
            return None
        both = rebased(base, wanted, now)._replace(mode=now.mode if wanted.mode == base.mode else wanted.mode)
        if now.content in (base.content, wanted.content):
            return both
        if wanted.content == base.content:
            if now.kind == "file":
                with open_plain(path) as file:
                    self._batch.add_file(file, now.size)
            return both._replace(
                content=now.content, size=now.size, mtime_ns=now.mtime_ns, sparse=now.sparse, is_fresh=False
            )
        with suppress(Unreadable):
            texts = [contents_of(node, self._source, (path,)) for node in (base, wanted, now)]
            if base.kind == "file" and (text := merged_text(*texts)) is not None:
                content = self._batch.add(text)
                return both._replace(content=content, size=len(text), mtime_ns=time.time_ns(), is_fresh=True)
        return None


def misplaced(edits: Sequence[Edit], view: FileView, moving: Collection[str]) -> Iterator[str]:
    """The paths whose folder has gone, and those that have appeared in a folder that is to go and are not `moving`."""
    by_path = {edit.path: edit for edit in edits}
    for edit in edits:
        parent = os.path.dirname(edit.path)
        if edit.after and parent not in by_path and not view.is_folder(parent):
            yield edit.path
        if edit.removes and is_a(edit.before, "folder"):
            inside = (os.path.join(edit.path, name) for name in view.names(edit.path))
            yield from (path for path in inside if path not in by_path and path not in moving)


def merged_text(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Both sides' changes to a text, or None if they conflict. As in git, changes to neighbouring lines do."""
    if base in (ours, theirs):
        return theirs if base == ours else ours
    if b"\0" in base + ours + theirs:
        return None
    pieces = [*_pieces(base, ours, theirs)]
    return None if any(one != other for one, other in pieces) else b"".join(one for one, _ in pieces)


def marked_text(base: bytes, workspace: bytes, yours: bytes) -> bytes:
    """Both sides' changes to a text, with git's markers around the two versions of each conflict."""
    end = b"\r\n" if b"\r\n" in workspace else b"\n"

    def marked(one: bytes, other: bytes) -> bytes:
        lines = (CONFLICT_MARKER, one, b"=======", other, b">>>>>>> yours")
        return b"".join(each if each.endswith(b"\n") or not each else each + end for each in lines)

    return b"".join(one if one == other else marked(one, other) for one, other in _pieces(base, workspace, yours))


def text_preferring(base: bytes, preferred: bytes, other: bytes) -> bytes:
    """Both sides' changes to a text, with only the preferred version of each conflict."""
    return b"".join(one for one, _ in _pieces(base, preferred, other))


def _pieces(base: bytes, ours: bytes, theirs: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The merged text in pieces, each as both sides would have it. The two differ only where there is a conflict."""
    lines, regions, done = _lines(base), list[list[_Change]](), -1
    for change in sorted([*_changes(lines, _lines(ours), 0), *_changes(lines, _lines(theirs), 1)]):
        if change.start > done:
            regions.append([])
        regions[-1].append(change)
        done = max(done, change.end)
    done = 0
    for region in regions:
        yield (unchanged := _joined(lines[done : region[0].start])), unchanged
        done, sides = max(change.end for change in region), sorted({change.side for change in region})
        versions = [_version(lines, region, side, done) for side in sides]
        yield versions[0], versions[-1]
    yield (unchanged := _joined(lines[done:])), unchanged


def _version(lines: list[str], region: list[_Change], side: int, end: int) -> bytes:
    pieces, done = list[str](), region[0].start
    for change in (each for each in region if each.side == side):
        pieces += (*lines[done : change.start], *change.new)
        done = change.end
    return _joined([*pieces, *lines[done:end]])


def _joined(lines: list[str]) -> bytes:
    return "".join(lines).encode("latin-1")


def _lines(data: bytes) -> list[str]:
    # Latin-1 gives each byte a character of its own, so any encoding that shares ASCII's line ends passes unchanged.
    return [line.decode("latin-1") for line in data.splitlines(keepends=True)]


def _changes(base: list[str], lines: list[str], side: int) -> Iterator[_Change]:
    for each in replacements(base, lines):
        yield _Change(each.old_start, each.old_end, lines[each.new_start : each.new_end], side)
