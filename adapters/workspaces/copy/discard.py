"""Removing a workspace. The files that it changed stay as plain files, for as long as a snapshot would."""

import os
import time
from contextlib import suppress

from ....engine.core.errors import Refusal
from ...config.settings import Settings
from ...system.scratch_trees import remove_tree
from .base import is_folder
from .work import CopyWork
from .workspace import discarded_in


def discard(work: CopyWork) -> tuple[str | None, str | None]:
    """Return the folder that holds the changed files, if there was any work, and the one with its home and `/tmp`."""
    workspace, base = work.workspace, work.base
    prune_discarded(workspace.settings)
    kept = workspace.discarded if _may_hold_work(work) else None
    if kept:
        os.makedirs(kept, 0o700, exist_ok=True)
        with open(f"{kept}/deleted.txt", "wb") as file:
            file.writelines(os.fsencode(f"{path}\n") for path, _, stamp in work.differences if not stamp)
    # From here on there is no such workspace. Its tree is moved whole, so that no crash can lose a changed file.
    os.unlink(workspace.roots_file)
    if kept:
        os.rename(workspace.tree, tree := f"{kept}/files")
        changed = {*work.left_out, *(each.path for each in work.differences)}
        unseen = tuple(f"{path}/" for path in work.left_out)
        # No link is followed below, because all that was under a folder that has become one is among the changed paths.
        for path, entry in reversed([each for root in workspace.roots for each in base.under(root)]):
            if path not in changed and not path.startswith(unseen):
                with suppress(OSError):
                    (os.rmdir if is_folder(entry.copy) else os.unlink)(tree + path)
    # The home can hold the only transcript of the agent's work.
    if homes := f"{workspace.discarded}/outside" if os.path.isdir(workspace.outside) else None:
        os.makedirs(workspace.discarded, 0o700, exist_ok=True)
        os.rename(workspace.outside, homes)
    remove_tree(workspace.path)
    return kept, homes


def _may_hold_work(work: CopyWork) -> bool:
    with suppress(Refusal, OSError):
        return bool(work.left_out) or work.holds_work(counting_what_stays=True)
    return True


def prune_discarded(settings: Settings) -> None:
    oldest = time.time() - settings.snapshot_days * 86_400
    with suppress(FileNotFoundError):
        for entry in list(os.scandir(discarded_in(settings))):
            if entry.stat().st_mtime < oldest:
                remove_tree(entry.path)
