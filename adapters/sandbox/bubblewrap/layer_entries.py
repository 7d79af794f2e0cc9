"""Writing one entry of an overlay's layer or of a private copy, or a mask in its place."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from ...changes.nodes import Node
from ...system.attributes import write_attributes
from ...system.files import open_plain, write_with_holes
from ...system.users import group_id, user_id

# The sandbox knows one user and one group, and cannot change an entry that has any other. Such an entry gets a stand-in
# of our own, which keeps the real owner in this attribute, as `USER:GROUP`.
OWNER_TAG = "user.sayso.owner"
_CHUNK = 1024 * 1024


def chunks_of(path: str) -> Iterator[bytes]:
    with open_plain(path) as file:
        yield from iter(partial(file.read, _CHUNK), b"")


def place(copy: str, node: Node, chunks: Iterable[bytes], notes: Mapping[str, bytes] = {}) -> None:
    if node.kind == "link":
        os.symlink(node.content, copy)
    elif node.kind == "pipe":
        os.mkfifo(copy)
    else:
        with open(copy, "xb") as file:
            write_with_holes(file, chunks) if node.sparse else file.writelines(chunks)
    describe(copy, node, notes)


def describe(copy: str, node: Node, notes: Mapping[str, bytes] = {}) -> None:
    """Give an entry the attributes, mode and time of the real one, and some notes as attributes."""
    if node.kind != "link":
        is_ours = node.group is None or (node.user, node.group) == (user_id(), group_id())
        write_attributes(
            copy, {**node.attributes, **notes} | ({} if is_ours else {OWNER_TAG: f"{node.user}:{node.group}".encode()})
        )
        os.chmod(copy, node.mode)
    if node.mtime_ns:
        os.utime(copy, ns=(node.mtime_ns, node.mtime_ns), follow_symlinks=False)


def make_mask(copy: str, like: os.stat_result | None) -> None:
    """Make an unreadable, empty stand-in for a denied file.

    It has the real file's size and time, so git sees no change.
    """
    with open(os.open(copy, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0), "wb") as file:
        if like and stat.S_ISREG(like.st_mode):
            file.truncate(like.st_size)
            os.chmod(copy, like.st_mode & stat.S_IXUSR)
            os.utime(copy, ns=(like.st_mtime_ns, like.st_mtime_ns))
