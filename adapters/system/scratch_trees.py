"""Removing a temporary folder of Sayso's own, whatever a command or a copy has left in it."""

import os
import shutil
import stat
import subprocess
import sys
from contextlib import suppress

from .freeing import Freeing
from .sharing import patiently
from .status import entries_of, is_link


def remove_tree(folder: str) -> None:
    try:
        if sys.platform == "linux":
            _remove_files(folder)
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        if sys.platform == "win32":
            _remove_one_by_one(folder)
            return
        # A command can leave folders that are unreadable, or too deep for Python. `chmod -R` and `rm -rf` cope, and
        # follow no link.
        for tool in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*tool, folder], env={"PATH": os.defpath}, check=False, stderr=subprocess.DEVNULL)


def _remove_files(top: str) -> None:
    with Freeing() as freeing:
        for _, _, names, folder in os.fwalk(top):
            for name in names:
                freeing.hold(name, folder)
                os.unlink(name, dir_fd=folder)


def remove_file(path: str) -> None:
    """Remove a file or a link, even one that is read-only, which Windows would refuse."""
    if sys.platform == "win32" and not is_link(path) and not os.access(path, os.W_OK):
        os.chmod(path, stat.S_IWRITE)
    patiently(os.unlink, path)


def _remove_one_by_one(top: str) -> None:
    folders = [] if is_link(top) else [top]
    for folder in folders:
        with suppress(OSError):
            for entry in entries_of(folder):
                with suppress(OSError):
                    (folders.append if entry.is_dir(follow_symlinks=False) else remove_file)(entry.path)
    for folder in reversed(folders):
        with suppress(OSError):
            os.chmod(folder, stat.S_IWRITE)
            os.rmdir(folder)
