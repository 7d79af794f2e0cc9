"""Volumes of awkward kinds, for code that runs `in_namespaces`."""

import subprocess
import tempfile
from pathlib import Path


def mount(kind, target):
    """Cover a folder with an overlay of itself, or with a ramfs, which has no extended attributes."""
    target.mkdir(0o700, exist_ok=True)
    options = "mode=700"
    if kind == "overlay":
        upper, work = (tempfile.mkdtemp(dir=Path.home().parent) for _ in range(2))
        options = f"lowerdir={target},upperdir={upper},workdir={work},userxattr"
    subprocess.run(["mount", "-t", kind, "-o", options, kind, target], check=True)


def mount_small(target, kilobytes):
    """Cover a folder with an empty, private volume that can be filled."""
    target.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={kilobytes}k,mode=700", "none", target], check=True)
