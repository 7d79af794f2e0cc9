"""Making one file, link, folder or pipe from a snapshot, and giving an entry its owner, attributes and mode."""

import os
import stat
from contextlib import suppress

from ...system.attributes import is_set_by_users, read_attributes, write_attributes
from ...system.effects.entries import make_link, make_pipe, set_modified, set_owner
from ...system.files import write_with_holes
from ...system.status import lstat
from ...system.syncing import sync_file
from ..nodes import Edit, Node, metadata_of, rebased
from ..snapshots.repository import SnapshotRepository


def create(path: str, node: Node, repository: SnapshotRepository, *, sync: bool = False) -> None:
    """Create one entry, which is private until `set_metadata` has been called on it."""
    if node.kind == "link":
        make_link(node.content, path)
    elif node.kind == "folder":
        os.mkdir(path, 0o700)
    elif node.kind == "pipe":
        make_pipe(path)
    else:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            chunks = repository.chunks(node.content)
            write_with_holes(file, chunks) if node.sparse else file.writelines(chunks)
            file.flush()
            if sync:
                sync_file(file.fileno())


def set_metadata(path: str, node: Node, old: Edit | None = None) -> list[str]:
    """Give an entry a node's metadata, and return the names of whatever it would not take.

    `old` says where the entry's earlier state is, and what the card saw there. Only what the card changes is then
    changed, so an attribute that another program has added since stays.
    """
    labels: dict[str, bytes] = {}
    if old and old.before:
        node = rebased(old.before, node, metadata_of(old.path, lstat(old.path)))
        labels = {name: value for name, value in read_attributes(old.path).items() if not is_set_by_users(name)}
    status = lstat(path)
    missed = [] if _change_owner(path, status, node) else ["group"]
    if node.kind != "link":
        missed += [] if node.packed_attributes is None else write_attributes(path, labels | node.attributes)
        # A needless chmod would fail on another user's file, and can clear a folder's setgid bit.
        if _mode_of(path) != node.mode:
            os.chmod(path, node.mode)
            missed += [] if _mode_of(path) == node.mode else ["mode"]
    if node.mtime_ns and status.st_mtime_ns != node.mtime_ns:
        set_modified(path, node.mtime_ns)
    return missed


def _mode_of(path: str) -> int:
    return stat.S_IMODE(lstat(path).st_mode)


def _change_owner(path: str, status: os.stat_result, node: Node) -> bool:
    """Return whether the entry ends up in the node's group. Only root can change the user, and the card has said so."""
    if node.user is None or node.group is None:
        return True
    for owner in ((node.user, node.group), (status.st_uid, node.group)):
        with suppress(OSError):
            if owner != (status.st_uid, status.st_gid):
                set_owner(path, *owner)
            return True
    return False
