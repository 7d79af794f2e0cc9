"""Carrying over the homes that format 4 kept for a folder. Each of that folder's workspaces gets a copy."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress

from ....engine.core.record import digest_of
from ...config.profiles import load_profile
from ...system.locks import locked
from ...system.private_trees import plain_file, put_link, way_to
from ...system.scratch_trees import remove_tree
from ...system.syncing import sync_volume
from ..copy.workspace import Workspace
from .outside import Outside


def carry_over(workspace: Workspace, of_its_folder: Iterable[Workspace]) -> None:
    settings = workspace.settings
    if not os.path.isdir(old := f"{settings.workspaces}/homes/{digest_of(ascii(workspace.folder))[:16]}"):
        return
    with locked(f"{settings.locks}/earlier-homes"), suppress(FileNotFoundError):
        # Where two homes have the same file, the one that was used last wins.
        homes = sorted(os.scandir(old), key=lambda each: each.stat().st_mtime_ns)
        for target in of_its_folder:
            for home in homes:
                profile = load_profile(settings, home.name.removeprefix("agent-"))
                _copy(home.path, Outside(target).home, profile.login if profile else ())
        sync_volume(old)
        remove_tree(old)


def _copy(source: str, target: str, logins: Iterable[str]) -> None:
    """Logins stay out, because `logins.json` holds them."""
    for folder, folders, files in os.walk(source):
        for path in (f"{folder}/{name}" for name in (*folders, *files)):
            if os.path.islink(path):
                put_link(target, os.path.relpath(path, source), os.readlink(path))
            elif (name := os.path.relpath(path, source)) not in logins and plain_file(source, name):
                with suppress(FileNotFoundError, IsADirectoryError):
                    os.unlink(way_to(target, name))
                shutil.copy2(path, way_to(target, name))
