"""The parcels of cards that have yet to run, as plain files on the snapshots' volume."""

import json
import marshal
import os
import stat
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from functools import partial
from hashlib import sha256

from ...system.files import Stamp, file_stamp, is_resolved
from ...system.scratch_trees import remove_tree
from ...system.side_by_side import for_each
from ...system.syncing import start_syncing_volume, sync_volume
from ..parcels import Parcel, Stamps
from ..walking import Walker
from .digesting import copy_and_digest
from .repository import Batch, SnapshotRepository

_QUICKLY_SYNCED = 2_000  # The sync of so many paths is over too soon for a head start to matter.


class Stage:
    """It is named after an object of the snapshots, and lasts for as long as a card keeps that object."""

    def __init__(self, repository: SnapshotRepository, name: str) -> None:
        self.name, self._path = name, f"{repository.path}/parcels/{name}"
        self._tree, self._list, self._size = (f"{self._path}/{each}" for each in ("tree", "list.json", "size"))
        self._new_list = f"{self._list}.new"
        self._finish_syncing: Callable[[], None] | None = None  # There is none unless files have been copied.

    @classmethod
    def of(cls, batch: Batch, folders: Mapping[str, Stamps]) -> "Stage":
        """A refreshed card finds the same stamps, and so shares the stage of the card that it replaces."""
        # This is several times as quick as JSON. Only up to version 2 do equal values give equal bytes.
        return cls(batch.repository, batch.add(sha256(marshal.dumps(dict(folders), 2)).digest()))

    def parcels(
        self, tree: str, folders: Mapping[str, Stamps], walker: Walker, progress: Callable[[str], None]
    ) -> dict[str, Parcel]:
        """Copies of the folders under a tree. One that no longer has its stamps there is left out.

        They are not on disk until `seal` has returned.
        """
        with suppress(OSError, ValueError), open(self._list, "rb") as file:
            found = {folder: Parcel(*each) for folder, each in json.load(file).items()}
            if all(each.is_at(self._tree + folder, walker, untouched=True) for folder, each in found.items()):
                return {folder: each._replace(source=self._tree + folder) for folder, each in found.items()}
        remove_tree(self._path)
        try:
            found = self._copy(tree, folders, progress)
            with open(self._size, "w") as size, open(self._new_list, "w") as file:
                size.write(str(sum(stamp[1] for each in found.values() for stamp in each.files())))
                file.write(json.dumps(found))
        except BaseException:
            remove_tree(self._path)
            raise
        is_large = sum(map(len, folders.values())) > _QUICKLY_SYNCED
        self._finish_syncing = start_syncing_volume(self._path) if is_large else partial(sync_volume, self._path)
        return found

    def seal(self) -> None:
        """Sync the copies. Only then do they get their list, without which no later card reuses them."""
        if self._finish_syncing:
            self._finish_syncing()
            os.replace(self._new_list, self._list)

    def _copy(self, tree: str, folders: Mapping[str, Stamps], progress: Callable[[str], None]) -> dict[str, Parcel]:
        wanted = {folder + name: stamp for folder, stamps in folders.items() for name, stamp in stamps.items()}
        copies, files = dict[str, tuple[Stamp, str]](), list[str]()
        for folder in folders:
            os.makedirs(self._tree + folder, 0o700)
        for path, stamp in wanted.items():
            if stat.S_ISREG(stamp[0]):
                files.append(path)
            elif stat.S_ISDIR(stamp[0]):
                os.mkdir(self._tree + path)
                os.chmod(self._tree + path, stat.S_IMODE(stamp[0]))
                # A running program could have put a link in the place of a folder.
                if is_resolved(tree + path):
                    copies[path] = (stamp[0],), ""
            else:
                os.symlink(target := os.readlink(tree + path), self._tree + path)
                if file_stamp(os.lstat(tree + path)) == stamp:
                    copies[path] = file_stamp(os.lstat(self._tree + path)), target
        with closing(for_each(copy_and_digest, files, f"{tree}\0{self._tree}")) as results:
            for number, (path, result) in enumerate(results):
                if number % 500 == 0:
                    progress(f"Keeping what was installed or built: {number:,} of {len(files):,} files")
                if result and result[0] == wanted[path] and result[2]:
                    copies[path] = result[1], result[2]
        found: dict[str, Parcel] = {}
        for folder, names in folders.items():
            held = {name: copies[folder + name] for name in names if folder + name in copies}
            if len(held) == len(names) and is_resolved(tree + folder):
                contents = {name: content for name, (_, content) in held.items() if content}
                found[folder] = Parcel({name: each[0] for name, each in held.items()}, contents, self._tree + folder)
        return found

    @property
    def size_bytes(self) -> int:
        with suppress(OSError, ValueError), open(self._size) as file:
            return int(file.read())
        return 0

    def mark_taken(self) -> None:
        for file in (self._list, self._size):
            with suppress(FileNotFoundError):
                os.unlink(file)

    def remove(self) -> None:
        remove_tree(self._path)


def stages_in(repository: SnapshotRepository) -> list[Stage]:
    with suppress(FileNotFoundError):
        names = os.listdir(f"{repository.path}/parcels")
        return [Stage(repository, name) for name in names]
    return []
