"""The state of one path, and a change from one state to another."""

import os
import stat
from collections.abc import Callable
from typing import IO, NamedTuple

from ...engine.core.errors import Refusal
from ..system.files import kind_of, open_plain
from .snapshots.repository import hash_file

Hasher = Callable[[IO[bytes], int], str]


class Node(NamedTuple):
    kind: str  # The kind is file, folder, link, pipe, socket or device.
    mode: int = 0
    content: str = ""  # This is a file's digest, or a link's target.
    size: int = 0
    mtime_ns: int = 0  # The time is restored with the file, but two states that differ only in it count as the same.


class Edit(NamedTuple):
    path: str
    before: Node | None
    after: Node | None

    @property
    def removes(self) -> bool:
        """Whether this edit sends what is at the path to the Trash."""
        return self.before is not None and (self.after is None or self.after.kind != self.before.kind)


def same(one: Node | None, other: Node | None) -> bool:
    return (one and one[:3]) == (other and other[:3])


def is_a(node: Node | None, kind: str) -> bool:
    return node is not None and node.kind == kind


def node_of(path: str, status: os.stat_result, hasher: Hasher = hash_file) -> Node:
    kind, mode = kind_of(status.st_mode), stat.S_IMODE(status.st_mode)
    if kind == "link":
        return Node(kind, 0, os.readlink(path), 0, status.st_mtime_ns)
    if kind != "file":
        return Node(kind, mode)
    with open_plain(path) as file:
        if not os.path.samestat(os.fstat(file.fileno()), status):
            raise Refusal("file_changed", f"{path} was replaced while it was being read.", "Try again.")
        return Node(kind, mode, hasher(file, status.st_size), status.st_size, status.st_mtime_ns)
