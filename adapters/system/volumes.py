"""Mounts and free space."""

import os
import re

import psutil

from ...engine.core.values import Figures
from .files import nearest_existing


def mount_points() -> frozenset[str]:
    """Every mount point, including bind mounts: those share a device with their source, yet nothing can be renamed
    across them.
    """
    try:
        with open("/proc/self/mountinfo", "rb") as file:
            names = [line.split(b" ")[4] for line in file]
    except OSError:
        return frozenset(partition.mountpoint for partition in psutil.disk_partitions(all=True))
    return frozenset(
        os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda code: bytes([int(code[1], 8)]), name)) for name in names
    )


def volume_root(folder: str, mounts: frozenset[str]) -> str:
    """The mount point that a folder is under. A rename works only within one."""
    folder = nearest_existing(folder)
    while folder not in mounts and not os.path.ismount(folder):
        folder = os.path.dirname(folder)
    return folder


def is_full(volume: str) -> bool:
    usage = psutil.disk_usage(volume)
    return usage.total > 0 and usage.free < 32_768


def volume_figures(path: str) -> Figures:
    usage = psutil.disk_usage(nearest_existing(path))
    return {"volume_used_percent": usage.percent, "volume_free_bytes": usage.free}
