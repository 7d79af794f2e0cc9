"""Finding the other programs that Sayso runs."""

import os
import shutil


def find_program(name: str) -> str | None:
    # System folders are searched first, because a folder on PATH may be one that cards can write to.
    on_path = filter(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep))
    return shutil.which(name, path=os.pathsep.join(["/usr/bin", "/bin", "/usr/local/bin", *on_path]))
