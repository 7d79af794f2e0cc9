"""The calls that make, change or replace one entry, where systems differ in them."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress

from ..sharing import patiently
from ..status import is_link, lstat


def replace_keeping_a_backup(new: str, path: str, replace: Callable[[str], object]) -> None:
    """Call Windows' `ReplaceFileW`, which `replace` does with the name of a backup.

    That function moves the old file away before it moves the new one in, and can fail in between, with the error 1176
    or 1177. Given no backup's name, it has then deleted the old file or hidden it under a name of its own.
    """
    backup = f"{new}-old"
    try:
        replace(backup)
    except OSError:
        if os.path.lexists(backup) and not os.path.lexists(path):
            os.rename(backup, path)
        raise
    with suppress(OSError):
        os.unlink(backup)


if sys.platform == "win32":
    import _winapi

    from ..windows import api

    def make_link(target: str, path: str) -> None:
        # A symbolic link needs a privilege that most users lack. A junction needs none, but can only name a folder.
        plain = target.removeprefix("\\\\?\\")
        if plain[1:3] == ":\\" and os.path.isdir(plain):
            _winapi.CreateJunction(plain, path)
        else:
            os.symlink(target, path)

    def make_pipe(path: str) -> None:
        raise OSError(errno.ENOTSUP, "a folder on Windows cannot hold a pipe", path)

    def set_owner(path: str, user: int, group: int) -> None:
        """A file has no numeric owner here."""

    def set_modified(path: str, nanoseconds: int) -> None:
        # Python can set only the time of a link's target here.
        if not is_link(path):
            os.utime(path, ns=(nanoseconds, nanoseconds))

    def copy_mode_and_times(source: str, copy: str) -> None:
        if not is_link(copy):
            shutil.copystat(source, copy)

    def replace_contents(new: str, path: str) -> None:
        """Put a new file in the place of an old one, which hands on its ACL, its attributes and its other streams."""
        if is_link(new):
            return os.replace(new, path)
        old_mode, mode = lstat(path).st_mode, lstat(new).st_mode
        # Windows replaces no file if either is read-only.
        for each in (new, path):
            os.chmod(each, stat.S_IWRITE)
        try:
            replace_keeping_a_backup(
                new, path, lambda backup: patiently(api.ReplaceFile, path, new, backup, 0, None, None)
            )
        except OSError:
            with suppress(OSError):
                os.chmod(path, old_mode)
            raise
        return os.chmod(path, mode)

    @contextmanager
    def temporarily_writable(*paths: str) -> Generator[None]:
        """No folder is read-only here."""
        yield

else:

    def make_link(target: str, path: str) -> None:
        os.symlink(target, path)

    def make_pipe(path: str) -> None:
        os.mkfifo(path, 0o600)

    def set_owner(path: str, user: int, group: int) -> None:
        os.chown(path, user, group, follow_symlinks=False)

    def set_modified(path: str, nanoseconds: int) -> None:
        os.utime(path, ns=(nanoseconds, nanoseconds), follow_symlinks=False)

    def copy_mode_and_times(source: str, copy: str) -> None:
        shutil.copystat(source, copy, follow_symlinks=False)

    def replace_contents(new: str, path: str) -> None:
        os.replace(new, path)

    @contextmanager
    def temporarily_writable(*paths: str) -> Generator[None]:
        """Make our own read-only folders writable, as the command had to, and restore their modes afterwards."""
        with ExitStack() as stack:
            for path in paths:
                status = lstat(path)
                if stat.S_ISDIR(status.st_mode) and not os.access(path, os.W_OK):
                    # The mode is restored through a descriptor, because the folder may have been moved by then.
                    stack.callback(os.close, descriptor := os.open(path, os.O_RDONLY | os.O_NOFOLLOW))
                    os.fchmod(descriptor, stat.S_IMODE(status.st_mode) | 0o700)
                    stack.callback(os.fchmod, descriptor, stat.S_IMODE(status.st_mode))
            yield
