"""Finding the other programs that Sayso runs."""

import os
import shutil
import sys
from collections.abc import Iterator

from ...engine.core.path_policy import ancestors
from .users import is_ours, is_root

_SYSTEM_FOLDERS = ("/usr/bin", "/bin", "/usr/local/bin")


def find_program(name: str) -> str | None:
    return next(all_programs(name), None)


def all_programs(name: str) -> Iterator[str]:
    on_path = filter(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep))
    if sys.platform == "win32":
        # There `shutil.which` looks in the current folder first, where a card could have put a program of that name.
        return filter(os.path.isfile, (os.path.join(folder, f"{name}.exe") for folder in on_path))
    # System folders are searched first, because a folder on PATH may be one that cards can write to.
    return filter(None, (shutil.which(name, path=folder) for folder in (*_SYSTEM_FOLDERS, *on_path)))


def find_installations(name: str) -> list[str]:
    """Each installation of a program that may be tried, for a caller that picks the best. They are real paths.

    Trying one runs it. So one that a card could have written is returned only if the system has none of its own.
    """
    found = filter(None, (shutil.which(name, path=folder) for folder in _SYSTEM_FOLDERS))
    paths = [*filter(_belongs_to_the_system, found)] or filter(None, [find_program(name)])
    return [*dict.fromkeys(map(os.path.realpath, paths))]


def _belongs_to_the_system(path: str) -> bool:
    if not (real := os.path.realpath(path)).startswith(("/usr/", "/bin/")):
        return False
    # Root can change every file, so all that counts for root is that no link leads out of the system's folders.
    on_the_way = (real, *ancestors(real), *ancestors(path))
    return is_root() or not any(is_ours(os.stat(each)) or os.access(each, os.W_OK) for each in on_the_way)
