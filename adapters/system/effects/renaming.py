"""Renaming without ever overwriting."""

import ctypes
import errno
import os
import stat
import sys
from functools import cache

from ..sharing import patiently


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def rename_exclusively(source: str, destination: str) -> None:
    if sys.platform == "win32":
        # Windows never overwrites in a rename.
        return patiently(os.rename, source, destination)
    if hasattr(_libc(), "renameat2"):
        at_cwd, no_replace = -100, 1
        if _libc()["renameat2"](at_cwd, os.fsencode(source), at_cwd, os.fsencode(destination), no_replace) == 0:
            return None
        if (code := ctypes.get_errno()) not in (errno.EINVAL, errno.ENOSYS):
            raise OSError(code, os.strerror(code), destination)
    return rename_over_placeholder(source, destination)


def rename_over_placeholder(source: str, destination: str) -> None:
    """Rename without overwriting, on a system with no call for that.

    A placeholder takes the name first, and only it is replaced.
    """
    is_folder = stat.S_ISDIR(os.lstat(source).st_mode)
    if is_folder:
        os.mkdir(destination, 0o700)
    else:
        os.close(os.open(destination, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
    try:
        os.rename(source, destination)
    except OSError:
        (os.rmdir if is_folder else os.unlink)(destination)
        raise
