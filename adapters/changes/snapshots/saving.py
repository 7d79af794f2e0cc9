"""Keeping the two sides of a change set. Each is a commit, under a ref named after the card."""

import json
from collections.abc import Iterable

from ....engine.core.errors import file_changed
from ...system.files import open_plain
from ..net_change import NetChange
from ..nodes import Node
from .repository import Batch, SnapshotRepository

# A card has a ref of each of these kinds: for its files before the change, and for them after it.
BEFORE, AFTER = "before", "after"
SEEN = "seen"  # An unrehearsed command has this ref too, if it changed more than the log lists.
KINDS = (BEFORE, AFTER, SEEN)


def save_after(batch: Batch, card: str, net: NetChange, others: Iterable[str]) -> None:
    """Commit a change set's new contents, and keep the `others` with them. All are in the batch or the repository."""
    _commit(batch, AFTER, card, {edit.path: edit.after for edit in net.edits}, others)


def save_before(repository: SnapshotRepository, card: str, net: NetChange, others: Iterable[str] = ()) -> None:
    with repository.writing() as batch:
        for path, before, _ in (*net.steps, *net.renamed_and_edited):
            if before and before.kind == "file" and not batch.has(before.content):
                with open_plain(path) as file:
                    if batch.add_file(file, before.size) != before.content:
                        raise file_changed(f"{path} is changing right now.")
        _commit(batch, BEFORE, card, {edit.path: edit.before for edit in net.edits}, others)


def save_signed(batch: Batch, card: str, packs: Iterable[str]) -> None:
    """Keep the packs of signed commits until `save_before` takes them over."""
    _commit(batch, BEFORE, card, {}, packs)


def save_seen(repository: SnapshotRepository, card: str, manifest: bytes) -> str:
    """Keep the list of all that a command changed, and return its digest."""
    with repository.writing() as batch:
        _commit(batch, SEEN, card, {}, [digest := batch.add(manifest)])
    return digest


def _commit(batch: Batch, kind: str, card: str, nodes: dict[str, Node | None], others: Iterable[str] = ()) -> None:
    blobs = {path: node.content for path, node in nodes.items() if node and node.kind == "file"}
    blobs |= {digest: digest for digest in others}
    # A renamed file is in the manifest alone, because its contents are not copied.
    blobs = {path: digest for path, digest in blobs.items() if batch.has(digest)}
    batch.commit(kind, card, batch.add_tree(json.dumps(nodes).encode(), blobs, {}))
