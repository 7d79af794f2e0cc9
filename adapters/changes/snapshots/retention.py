"""Listing snapshots, and letting old ones go."""

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ....engine.core import events
from ....engine.core.card import ACTED, OPEN, Card
from ....engine.core.errors import Refusal, SaysoError
from ....engine.core.token import SECOND
from ....engine.log.journal import SYSTEM
from ....engine.log.runtime import Workbench
from ....engine.log.view import LogView
from ....engine.ports.rows import CardRow
from ...config.settings import Settings
from ...sandbox.scratch import clear_abandoned
from ...system.files import disk_bytes
from .repository import Shadow
from .saving import AFTER, BEFORE
from .whole_folder import CACHES

_HOUR = 3_600 * SECOND
_DAY = 24 * _HOUR


@dataclass(frozen=True)
class Snapshot:
    id: str
    card: Card | None  # none if it belongs to another log, or to one that a restore cut short
    time: int
    disk_bytes: int
    own_bytes: int  # what no other snapshot shares


@dataclass(frozen=True)
class Pruned:
    cards: list[str]
    freed_bytes: int


def _card(log: LogView, name: str) -> Card | None:
    return log.card(name) if log.projections.get(CardRow, name) else None


def _time_of(shadow: Shadow, kind: str, name: str, card: Card | None) -> int:
    return card.changed_at if card else os.stat(shadow.place_of_ref(kind, name)).st_mtime_ns // 1000


def _reachable(shadow: Shadow, names: Iterable[str]) -> set[str]:
    commits = {commit for name in names for kind in (BEFORE, AFTER) if (commit := shadow.commit_at(kind, name))}
    found, trees = set(commits), [shadow.tree_of(commit) for commit in commits]
    while trees:
        if (tree := trees.pop()) not in found:
            found.add(tree)
            for _, is_tree, digest in shadow.entries(tree):
                trees.append(digest) if is_tree else found.add(digest)
    return found


def _objects(shadow: Shadow) -> dict[str, int]:
    return {
        os.path.basename(folder) + name: disk_bytes(os.lstat(os.path.join(folder, name)))
        for folder, _, names in os.walk(os.path.join(shadow.path, "objects"))
        for name in names
    }


def list_snapshots(bench: Workbench, settings: Settings) -> tuple[list[Snapshot], int]:
    """Oldest first, and the size of the whole repository."""
    shadow = Shadow(settings.snapshots)
    with shadow.locked(), bench.journal.read() as log:
        sizes, held = _objects(shadow), {name: set[str]() for name in shadow.refs(BEFORE)}
        for name in held:
            with suppress(Refusal):
                held[name] = _reachable(shadow, [name]) & sizes.keys()
        uses = Counter(digest for digests in held.values() for digest in digests)
        found = [
            Snapshot(
                name,
                card := _card(log, name),
                _time_of(shadow, BEFORE, name, card),
                sum(sizes[digest] for digest in digests),
                sum(sizes[digest] for digest in digests if uses[digest] == 1),
            )
            for name, digests in held.items()
        ]
    return sorted(found, key=lambda each: each.time), sum(sizes.values())


def prune(bench: Workbench, settings: Settings, before: int | None = None, actor: str | None = None) -> Pruned:
    """Drop the snapshots older than `before`, or than the retention, and what cards that never ran had staged."""
    clear_abandoned(settings)
    shadow = Shadow(settings.snapshots)
    with shadow.locked():
        with bench.journal.write() as entry:
            now = entry.now.wall
            before = now - int(settings.snapshot_days * _DAY) if before is None else before
            snapshots, old, unused = set(shadow.refs(BEFORE)), list[str](), list[str]()
            for name in sorted(snapshots.union(shadow.refs(AFTER))):
                card = _card(entry, name)
                if card and card.status in OPEN:
                    continue
                if name not in snapshots:
                    # With no card yet, it may be one that is being proposed.
                    if card or _time_of(shadow, AFTER, name, None) < now - _HOUR:
                        unused.append(name)
                elif _time_of(shadow, BEFORE, name, card) < before:
                    old.append(name)
                    # On record first, so that no card claims an undo that is gone.
                    if card and card.status in ACTED and not card.pruned:
                        entry.record(events.SnapshotPruned(card=name), actor=actor)
        for name in (*old, *unused):
            for kind in (BEFORE, AFTER):
                with suppress(FileNotFoundError):
                    os.unlink(shadow.place_of_ref(kind, name))
        return Pruned(old, _sweep(shadow))


def _sweep(shadow: Shadow) -> int:
    kept = _reachable(shadow, {*shadow.refs(BEFORE), *shadow.refs(AFTER)})
    unreachable = {digest: size for digest, size in _objects(shadow).items() if digest not in kept}
    if unreachable:
        # First, since a cache vouches for the objects that it names.
        with suppress(FileNotFoundError):
            shutil.rmtree(os.path.join(shadow.path, CACHES))
    for digest in unreachable:
        os.unlink(shadow.place_of(digest))
    return sum(unreachable.values())


def prune_if_due(bench: Workbench, settings: Settings) -> None:
    """Once a day at most. A failure here must not spoil the run that it follows."""
    if not os.path.isdir(snapshots := settings.snapshots):
        return
    marker, now = os.path.join(snapshots, "pruned"), bench.journal.clock().wall
    with suppress(OSError, SaysoError):
        if not os.path.exists(marker) or abs(now - os.stat(marker).st_mtime_ns // 1000) > _DAY:
            with open(marker, "w"):
                os.utime(marker, ns=(now * 1000, now * 1000))
            prune(bench, settings, actor=SYSTEM)
