"""Removing a temporary folder of Sayso's own, whatever a command or a copy has left in it."""

import os
import shutil
import subprocess


def remove_tree(folder: str) -> None:
    try:
        shutil.rmtree(folder)
    except (OSError, RecursionError):
        # A command can leave folders that are unreadable, or too deep for Python. `chmod -R` and `rm -rf` cope, and
        # follow no link.
        for tool in (["chmod", "-R", "u+rwX"], ["rm", "-rf"]):
            subprocess.run([*tool, folder], env={"PATH": os.defpath}, check=False, stderr=subprocess.DEVNULL)
