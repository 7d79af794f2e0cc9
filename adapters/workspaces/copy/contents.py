"""The states and contents of changed paths, at the base and in the copy."""

import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO

from ....engine.core.errors import Refusal, file_changed
from ....engine.core.limits import MAX_EDITED_BYTES
from ...changes.file_view import FileView
from ...changes.nodes import Node, node_of
from ...changes.snapshots.repository import blob_digest, verified_chunks
from ...system.files import open_plain
from .base import DIGEST, HIDDEN, IN_GIT, LINK, Base, Entry, is_folder
from .repositories import contents_in_git
from .walking import stamp_at
from .workspace import Workspace


class Contents:
    """It remembers where it found each file's contents, and gives them again by their digest."""

    def __init__(self, workspace: Workspace, base: Base) -> None:
        self._workspace, self._base = workspace, base
        self._readers: dict[str, Callable[[], Iterator[bytes]]] = {}

    def has(self, digest: str) -> bool:
        return digest in self._readers

    def chunks(self, digest: str) -> Iterator[bytes]:
        if not self.has(digest):
            raise Refusal("file_changed", "A file's earlier contents are no longer held.", "Try again.")
        yield from self._readers[digest]()

    def in_copy(self, path: str) -> Node:
        node, folder = self._read(self._workspace.tree + path), os.path.dirname(path)
        # A program that is still running could have put a link in place of a folder since the copy was walked.
        if os.path.realpath(self._workspace.tree + folder) != os.path.realpath(self._workspace.tree) + folder:
            raise file_changed(f"{folder} has become a link in the workspace.")
        return node

    def at_base(self, path: str, entry: Entry | None) -> Node | None:
        if entry is None:
            return None
        mode = stat.S_IMODE(entry.copy[0])
        if is_folder(entry.copy):
            return Node("folder", mode)
        if entry.source.startswith(LINK):
            return Node("link", 0, entry.source.removeprefix(LINK))
        # No file has these contents, so if they cannot be recovered, any change by the person is a conflict.
        node = Node("file", mode, f"unknown:{path}", entry.copy[1], entry.copy[2])
        if kept := self._base.kept_file(entry):
            return node._replace(content=self._read(kept).content)
        if stamp_at(path) == entry.real:
            return self._read(path)
        if entry.source.startswith(DIGEST):
            return node._replace(content=entry.source.removeprefix(DIGEST))
        in_git = entry.source.startswith(IN_GIT) and node.size <= MAX_EDITED_BYTES
        if in_git and (data := contents_in_git(path, entry.source.removeprefix(IN_GIT), node.size)) is not None:
            self._readers[digest := blob_digest(data)] = partial(iter, [data])
            return node._replace(content=digest)
        return node

    def _read(self, place: str) -> Node:
        node = node_of(place, os.lstat(place))
        if node.kind == "file":
            self._readers[node.content] = partial(verified_chunks, place, node.size, node.content)
        # A copy has no owners or attributes of the person's. Leaving them unrecorded keeps the real ones as they are.
        return node._replace(user=None, group=None, packed_attributes=None)


class BaseView(FileView):
    """The git folders as they were at the base, which keeps all of their files but the objects."""

    def __init__(self, workspace: Workspace, base: Base) -> None:
        super().__init__()
        self._roots, self._base = workspace.roots, base

    def status(self, path: str) -> os.stat_result | None:
        entry = Entry((), (stat.S_IFDIR,)) if path in self._roots else self._base.get(path)
        return os.stat_result((entry.copy[0], *[0] * 9)) if entry and entry.source != HIDDEN else None

    def names(self, folder: str) -> list[str]:
        return sorted(self._base.entries(folder))

    def open(self, path: str) -> IO[bytes]:
        entry = self._base.get(path)
        return open_plain((entry and self._base.kept_file(entry)) or path)
