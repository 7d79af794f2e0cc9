"""Making one file, link, folder or pipe from a snapshot, even in a folder that is read-only."""

import os
import shutil
import stat
from collections.abc import Generator
from contextlib import ExitStack, contextmanager, suppress

from ..nodes import Node
from ..snapshots.repository import SnapshotRepository


def create(
    path: str, node: Node, repository: SnapshotRepository, *, like: str | None = None, sync: bool = False
) -> None:
    """Create one entry. `like` is the file that it will replace, whose owner and extended attributes it takes."""
    if node.kind == "link":
        os.symlink(node.content, path)
    elif node.kind == "folder":
        os.mkdir(path, 0o700)
    elif node.kind == "pipe":
        os.mkfifo(path, 0o600)
    else:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(repository.chunks(node.content))
            file.flush()
            if sync:
                os.fsync(file.fileno())
    _inherit(path, like)
    if node.kind != "link":
        os.chmod(path, node.mode)
    if node.mtime_ns:
        os.utime(path, ns=(node.mtime_ns, node.mtime_ns), follow_symlinks=False)


def _inherit(path: str, like: str | None) -> None:
    # Failures are ignored, because only root can change a file's owner and some file systems have no attributes.
    if like:
        with suppress(OSError):
            owner = os.lstat(like)
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)
        with suppress(OSError):
            shutil.copystat(like, path, follow_symlinks=False)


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
