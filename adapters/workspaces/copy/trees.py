"""The base and the copy as trees of files, and the state of each changed path in them."""

import os
import stat
from collections.abc import Iterator
from typing import IO

from ....engine.core.errors import file_changed
from ....engine.core.limits import MAX_EDITED_BYTES
from ...changes.contents import KnownContents
from ...changes.file_view import FileView
from ...changes.nodes import Node, node_of, status_of
from ...changes.trees import DISK, is_file
from ...system.files import is_resolved, kind_of, open_plain
from .base import DATABASE, DIGEST, IN_GIT, LINK, Base, Entry, is_folder
from .repositories import contents_in_git
from .stamps import stamp_at
from .workspace import Workspace


class CopyTree:
    """The copy, by the paths of the real files."""

    def __init__(self, workspace: Workspace, contents: KnownContents) -> None:
        self._top, self._contents = os.path.realpath(workspace.tree), contents
        self._disk = FileView()

    def status(self, path: str) -> os.stat_result | None:
        try:
            return self._disk.real_status(self._top + path)
        except PermissionError:
            return None

    def names(self, folder: str) -> list[str]:
        return self._disk.names(self._top + folder)

    def open(self, path: str) -> IO[bytes]:
        return open_plain(self._top + path)

    def not_on_disk(self, folder: str) -> Iterator[tuple[str, str]]:
        """Only the files in a folder's subfolders are looked for, which is where git keeps its objects."""
        for inner in (f"{folder}/{name}" for name in self.names(folder)):
            for name in {*self.names(inner)} - {*DISK.names(inner)}:
                if is_file(self, path := f"{inner}/{name}"):
                    yield path, self._top + path

    def node(self, path: str) -> Node:
        node, folder = _read(self._top + path, self._contents), os.path.dirname(path)
        # A program that is still running could have put a link in place of a folder since the copy was walked.
        if not is_resolved(self._top + folder):
            raise file_changed(f"{folder} has become a link in the workspace.")
        return node


class BaseTree:
    """The base. It has the contents of every file of a git folder but the objects, and of some others."""

    def __init__(self, workspace: Workspace, base: Base, contents: KnownContents) -> None:
        self._roots, self._base, self._contents = workspace.roots, base, contents

    def status(self, path: str) -> os.stat_result | None:
        entry = Entry((), (stat.S_IFDIR,)) if path in self._roots else self._base.get(path)
        if not (entry and entry.copy):
            return None
        mode, size, mtime_ns, *_ = *entry.copy, 0, 0
        return status_of(Node(kind_of(mode), stat.S_IMODE(mode), "", size, mtime_ns))

    def names(self, folder: str) -> list[str]:
        return sorted(self._base.entries(folder))

    def open(self, path: str) -> IO[bytes]:
        entry = self._base.get(path)
        return open_plain((entry and self._base.kept_file(entry)) or path)

    def not_on_disk(self, folder: str) -> tuple[()]:
        return ()

    def had_database(self, path: str) -> bool:
        return (entry := self._base.get(path)) is not None and entry.source.startswith(DATABASE)

    def node(self, path: str) -> Node | None:
        if (entry := self._base.get(path)) is None or not entry.copy:
            return None
        mode = stat.S_IMODE(entry.copy[0])
        if is_folder(entry.copy):
            return Node("folder", mode)
        if entry.source.startswith(LINK):
            return Node("link", 0, entry.source.removeprefix(LINK))
        # No file has these contents, so if they cannot be recovered, any change by the person is a conflict.
        node = Node("file", mode, f"unknown:{path}", entry.copy[1], entry.copy[2])
        if entry.source.startswith(DATABASE):
            return node._replace(content=entry.source.removeprefix(DATABASE))
        if kept := self._base.kept_file(entry):
            found = _read(kept, self._contents)
            return node._replace(content=found.content, size=found.size)
        if stamp_at(path) == entry.real:
            return _read(path, self._contents)
        if entry.source.startswith(DIGEST):
            return node._replace(content=entry.source.removeprefix(DIGEST))
        in_git = entry.source.startswith(IN_GIT) and node.size <= MAX_EDITED_BYTES
        if in_git and (data := contents_in_git(path, entry.source.removeprefix(IN_GIT), node.size)) is not None:
            return node._replace(content=self._contents.add(data))
        return node


def _read(place: str, contents: KnownContents) -> Node:
    node = contents.found_at(place, node_of(place, os.lstat(place)))
    # A copy has no owners or attributes of the person's. Leaving them unrecorded keeps the real ones as they are.
    return node._replace(user=None, group=None, packed_attributes=None)
