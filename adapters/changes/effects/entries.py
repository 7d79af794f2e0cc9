"""Making one file, link, folder or pipe from a snapshot, and giving an entry its owner, attributes and mode."""

import os
import stat
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress

from ...system.attributes import is_set_by_users, read_attributes, write_attributes
from ...system.files import write_with_holes
from ..nodes import Edit, Node, metadata_of, rebased
from ..snapshots.repository import SnapshotRepository


def create(path: str, node: Node, repository: SnapshotRepository, *, sync: bool = False) -> None:
    """Create one entry, which is private until `set_metadata` has been called on it."""
    if node.kind == "link":
        os.symlink(node.content, path)
    elif node.kind == "folder":
        os.mkdir(path, 0o700)
    elif node.kind == "pipe":
        os.mkfifo(path, 0o600)
    else:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            chunks = repository.chunks(node.content)
            write_with_holes(file, chunks) if node.sparse else file.writelines(chunks)
            file.flush()
            if sync:
                os.fsync(file.fileno())


def set_metadata(path: str, node: Node, old: Edit | None = None) -> list[str]:
    """Give an entry a node's metadata, and return the names of whatever it would not take.

    `old` says where the entry's earlier state is, and what the card saw there. Only what the card changes is then
    changed, so an attribute that another program has added since stays.
    """
    labels: dict[str, bytes] = {}
    if old and old.before:
        node = rebased(old.before, node, metadata_of(old.path, os.lstat(old.path)))
        labels = {name: value for name, value in read_attributes(old.path).items() if not is_set_by_users(name)}
    missed = [] if _change_owner(path, node) else ["group"]
    if node.kind != "link":
        missed += [] if node.packed_attributes is None else write_attributes(path, labels | node.attributes)
        # A needless chmod would fail on another user's file, and can clear a folder's setgid bit.
        if _mode_of(path) != node.mode:
            os.chmod(path, node.mode)
            missed += [] if _mode_of(path) == node.mode else ["mode"]
    if node.mtime_ns and os.lstat(path).st_mtime_ns != node.mtime_ns:
        os.utime(path, ns=(node.mtime_ns, node.mtime_ns), follow_symlinks=False)
    return missed


def _mode_of(path: str) -> int:
    return stat.S_IMODE(os.lstat(path).st_mode)


def _change_owner(path: str, node: Node) -> bool:
    """Return whether the entry ends up in the node's group. Only root can change the user, and the card has said so."""
    status = os.lstat(path)
    if node.user is None or node.group is None:
        return True
    for owner in ((node.user, node.group), (status.st_uid, node.group)):
        with suppress(OSError):
            if owner != (status.st_uid, status.st_gid):
                os.chown(path, *owner, follow_symlinks=False)
            return True
    return False


@contextmanager
def temporarily_writable(*paths: str) -> Generator[None]:
    """Make our own read-only folders writable, as the command had to, and restore their modes afterwards."""
    with ExitStack() as stack:
        for path in paths:
            status = os.lstat(path)
            if stat.S_ISDIR(status.st_mode) and not os.access(path, os.W_OK):
                # The mode is restored through a descriptor, because the folder may have been moved by then.
                stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY | os.O_NOFOLLOW))
                os.fchmod(descriptor, stat.S_IMODE(status.st_mode) | 0o700)
                stack.callback(os.fchmod, descriptor, stat.S_IMODE(status.st_mode))
        yield
