"""Measuring and dropping snapshots, behind the engine's `Snapshots` port. The engine decides which ones go."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress

from ....engine.core.errors import Refusal
from ....engine.core.token import SECOND
from ....engine.ports.files import StoredSnapshot
from ...config.settings import Settings
from ...system.files import bytes_under, disk_bytes
from ...system.freeing import Freeing
from ...system.scratch_trees import remove_tree
from .repository import SnapshotRepository
from .saving import AFTER, BEFORE, KINDS
from .staging import stages_in
from .whole_folder import CACHES

_DAY = 86_400 * SECOND


class StoredSnapshots:
    def __init__(self, settings: Settings, clear_leftovers: Callable[[], None]) -> None:
        """`clear_leftovers` removes what killed commands left behind. It is called with each prune."""
        self.retention_days = settings.snapshot_days
        self._repository = SnapshotRepository(settings.snapshots)
        self._keep = settings.keep  # What is kept in place of the Recycle Bin counts as part of its card's snapshot.
        self._clear_leftovers = clear_leftovers
        self._count = os.path.join(self._repository.path, "staged")

    def locked(self) -> AbstractContextManager[object]:
        return self._repository.locked()

    def stored(self) -> list[StoredSnapshot]:
        repository = self._repository
        kinds = dict.fromkeys(repository.refs(AFTER), AFTER) | dict.fromkeys(repository.refs(BEFORE), BEFORE)
        places = {card: repository.place_of_ref(kind, card) for card, kind in kinds.items()}
        places = {card: self._keep.folder_of(card) for card in self._keep.cards()} | places
        return [
            StoredSnapshot(card, os.stat(place).st_mtime_ns // 1000, kinds.get(card) == AFTER)
            for card, place in sorted(places.items())
        ]

    def sizes(self) -> tuple[dict[str, tuple[int, int]], int]:
        sizes, held = _objects(self._repository), {card: set[str]() for card in self._repository.refs(BEFORE)}
        for card in held:
            with suppress(Refusal):
                held[card] = _reachable(self._repository, [card]) & sizes.keys()
        uses = Counter(digest for digests in held.values() for digest in digests)
        by_card = {
            card: (sum(sizes[each] for each in digests), sum(sizes[each] for each in digests if uses[each] == 1))
            for card, digests in held.items()
        }
        kept = {card: bytes_under(self._keep.folder_of(card)) for card in self._keep.cards()}
        for card, size in kept.items():
            whole, own = by_card.get(card, (0, 0))
            by_card[card] = whole + size, own + size
        return by_card, sum(sizes.values()) + sum(kept.values())

    def drop(self, cards: Iterable[str]) -> int:
        self._clear_leftovers()
        freed = 0
        for card in cards:
            for kind in KINDS:
                with suppress(FileNotFoundError):
                    os.unlink(self._repository.place_of_ref(kind, card))
            if os.path.isdir(kept := self._keep.folder_of(card)):
                freed += bytes_under(kept)
                remove_tree(kept)
        with suppress(FileNotFoundError):
            os.unlink(self._count)
        return freed + _sweep(self._repository)

    def unstage(self, cards: Iterable[str]) -> None:
        places = (self._repository.place_of_ref(AFTER, card) for card in cards)
        if refs := [place for place in places if os.path.exists(place)]:
            with self.locked():
                for ref in refs:
                    os.unlink(ref)
                _sweep(self._repository)

    def staged_bytes(self, card: str) -> int:
        with suppress(Refusal, FileNotFoundError):
            objects = _reachable(self._repository, [card])
            parcels = sum(stage.size_bytes for stage in stages_in(self._repository) if stage.name in objects)
            return parcels + sum(disk_bytes(os.lstat(self._repository.place_of(each))) for each in objects)
        return 0

    def count_staged(self, added: int) -> int:
        # The count is not synced, because losing it only puts off a prune.
        with suppress(FileNotFoundError, ValueError), open(self._count) as file:
            added += int(file.read())
        with open(self._count, "w") as file:
            file.write(str(added))
        return added

    def begin_daily_prune(self, now: int) -> bool:
        if not os.path.isdir(self._repository.path) and not self._keep.cards():
            return False
        os.makedirs(self._repository.path, mode=0o700, exist_ok=True)
        marker = os.path.join(self._repository.path, "pruned")
        if is_due := not os.path.exists(marker) or abs(now - os.stat(marker).st_mtime_ns // 1000) > _DAY:
            with open(marker, "w"):
                os.utime(marker, ns=(now * 1000, now * 1000))
        return is_due


def _reachable(repository: SnapshotRepository, names: Iterable[str]) -> set[str]:
    commits = {commit for name in names for kind in KINDS if (commit := repository.commit_at(kind, name))}
    found, trees = set(commits), [repository.tree_of(commit) for commit in commits]
    while trees:
        if (tree := trees.pop()) not in found:
            found.add(tree)
            for _, is_tree, digest in repository.entries(tree):
                trees.append(digest) if is_tree else found.add(digest)
    return found


def _objects(repository: SnapshotRepository) -> dict[str, int]:
    """The size of each object, together with that of any stage which is named after it."""
    sizes = {
        os.path.basename(folder) + name: disk_bytes(os.lstat(os.path.join(folder, name)))
        for folder, _, names in os.walk(os.path.join(repository.path, "objects"))
        for name in names
    }
    return sizes | {
        each.name: sizes[each.name] + each.size_bytes for each in stages_in(repository) if each.name in sizes
    }


def _sweep(repository: SnapshotRepository) -> int:
    kept = _reachable(repository, {*repository.refs(BEFORE), *repository.refs(AFTER)})
    unreachable = {digest: size for digest, size in _objects(repository).items() if digest not in kept}
    if unreachable:
        # The caches go first, because a later snapshot would trust that the objects they name still exist.
        with suppress(FileNotFoundError):
            shutil.rmtree(os.path.join(repository.path, CACHES))
    for stage in stages_in(repository):
        if stage.name not in kept:
            stage.remove()
    with Freeing() as freeing:
        for place in map(repository.place_of, unreachable):
            freeing.hold(place)
            os.unlink(place)
    return sum(unreachable.values())
