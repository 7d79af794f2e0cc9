"""Sending to the Trash what a snapshot has the only copy of, before that snapshot is pruned."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ....engine.core.card import Card
from ....engine.core.errors import Refusal
from ....engine.core.wording import folder_around
from ....engine.ports.tools import Context
from ...config.settings import Settings
from ...system.effects import trash
from ...system.files import nearest_existing
from ...system.scratch_trees import remove_tree
from ...system.syncing import sync_all
from ...system.trash import trash_for
from ...system.volumes import mount_points
from ..change_set import partial_name
from ..databases import SIDES_WITH_DATA
from ..file_view import FileView
from ..git.layout import git_folders_on_disk
from ..git.tracking import held_by_git
from ..net_change import NetChange
from ..nodes import Node, is_a, same
from ..rebuildable import rebuildable_among
from ..snapshots.repository import SnapshotRepository
from ..trees import DISK
from .entries import create, set_metadata


def salvage(
    settings: Settings, net_of: Callable[[Card, Any], NetChange], card: Card, work: Any, context: Context
) -> None:
    """Put the contents that a card overwrote in the Trash as one folder, unless git or a tool can bring them back."""
    repository = SnapshotRepository(settings.snapshots)
    if not (files := _only_in(repository, net_of(card, work), context)):
        return
    top = folder_around([*files])
    original = os.path.join(top, f"Overwritten by card {card.id}")
    can = trash_for(os.path.join(nearest_existing(top), "item"), mount_points(), settings.trash, settings.keep)
    os.makedirs(can.folder, mode=0o700, exist_ok=True)
    if os.path.lexists(staging := partial_name(can.folder, card.id)):
        remove_tree(staging)
    try:
        places = {
            os.path.join(staging, os.path.basename(original), path[len(top) :]): node for path, node in files.items()
        }
        for place, node in places.items():
            os.makedirs(os.path.dirname(place), 0o700, exist_ok=True)
            create(place, node, repository)
            set_metadata(place, node._replace(mode=node.mode & 0o700 | 0o600, user=None, packed_attributes=None))
        sync_all([*places, *{*map(os.path.dirname, places)}])
        copy = os.path.join(staging, os.path.basename(original))
        # On Windows, what the Recycle Bin does not take is kept under a card's id, and this card's is about to go.
        context = context._replace(card=f"{card.id}x")
        trash.put(copy, can, context, []) if can.keep else trash.put_copy(copy, original, can, context)
    finally:
        remove_tree(staging)


def _only_in(repository: SnapshotRepository, net: NetChange, context: Context) -> dict[str, Node]:
    overwritten = [step for step in net.steps if is_a(step.before, "file") and is_a(step.after, "file")]
    edits = [*overwritten, *net.renamed_and_edited]
    rebuildable, git_folders, disk = rebuildable_among(edits, DISK, context.policy), git_folders_on_disk(), FileView()

    def is_back(path: str, node: Node) -> bool:
        with suppress(OSError, Refusal):
            context.policy.denylist.check(path)
            now = disk.node(path)
            return same(now and now._replace(mode=node.mode), node)
        return False

    files = {
        path: before
        for path, before, _ in edits
        if before and before.size and repository.has(before.content) and not is_back(path, before)
        if not (path in rebuildable or net.is_rebuildable(path) or git_folders.holding(path))
    }
    in_git = held_by_git(files, repository)
    # Rows can wait in a database's side files, so those go along with it.
    sides = (net.by_path.get(path + suffix) for path in files for suffix in SIDES_WITH_DATA)
    kept = {side.path: side.before for side in sides if side and side.before and repository.has(side.before.content)}
    return kept | {
        path: node
        for path, node in files.items()
        if path not in in_git or any(path + side in kept for side in SIDES_WITH_DATA)
    }
