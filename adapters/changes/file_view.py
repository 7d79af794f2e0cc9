"""The file system as it will be once a plan's earlier change sets have run."""

import errno
import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import takewhile
from typing import IO

from ...engine.core.path_policy import ancestors, is_within
from ...engine.core.values import JsonObject
from ...engine.ports.tools import Layer
from ..system.files import is_resolved, open_plain
from ..system.spelling import with_true_name
from ..system.status import lstat
from .change_set import ChangeSet
from .contents import KnownContents
from .inheritance import new_entry
from .nodes import Edit, Node, is_a, node_of, status_of
from .snapshots.repository import SnapshotRepository


class FileView:
    """The disk, with a plan's waiting change sets laid over it.

    It caches which folders exist, so make a new one to look again.
    """

    def __init__(self, layers: Sequence[Layer] = (), *, sealed: Collection[str] = ()) -> None:
        self.sealed = sealed  # These folders are parcels, and look empty.
        self.planned: dict[str, Node | None] = {}
        self.carried: dict[str, str] = {}  # This maps where each hidden entry will be to where it is on the disk.
        self._layers = [(layer, layer.work) for layer in layers if isinstance(layer.work, ChangeSet)]
        # The files of these repositories' git folders do not show these changes. `git/layers.py` adds them.
        self.planned_repositories = [change for _, changes in self._layers for change in changes.git]
        self._names: dict[str, set[str]] = {}
        self._is_real_folder: dict[str, bool] = {}
        self.contents = KnownContents(*(SnapshotRepository(changes.shadow) for _, changes in self._layers[:1]))
        for _, changes in self._layers:
            # Renamed contents are in no snapshot, and stay at their old paths until the cards run.
            for new, old in changes.net.origins.items():
                if node := changes.net.before_rename(new):
                    self.contents.found_at(old, node)
            for place, node in changes.net.waiting_files():
                self.contents.found_at(place, node)
            self._lay(changes.net.unpacked.edits)
            self._lay(changes.withheld)
            for old, new in changes.hidden_moves:
                self.carried[new] = self.carried.pop(old, old)

    def _lay(self, edits: Iterable[Edit]) -> None:
        for path, _, after in edits:
            self.planned[path] = after
            folder, name = os.path.split(path)
            self._names.setdefault(folder, set()).add(name)

    def with_edits(self, edits: Iterable[Edit], contents: KnownContents) -> "FileView":
        """The same view with more edits laid over it. They include whatever is planned for its repositories."""
        view = copy(self)
        view.planned, view._names = dict(self.planned), {folder: {*names} for folder, names in self._names.items()}
        view.contents, view.planned_repositories = contents, []
        view._lay(edits)
        return view

    @property
    def since_ns(self) -> int | None:
        """When the first of the waiting cards was begun, if there is one."""
        return min((changes.since_ns for _, changes in self._layers), default=None)

    def cards_under(self, *paths: str) -> tuple[str, ...]:
        """The waiting cards that change one of these paths, something in it or a folder above it, and the cards they
        build on.
        """
        if not self._layers:
            return ()
        around = {place for path in paths for place in (path, *ancestors(path))}
        inside, found = tuple(os.path.join(path, "") for path in paths), set[str]()
        for layer, changes in reversed(self._layers):
            if layer.card not in found and any(path in around or path.startswith(inside) for path in changes.places):
                found.add(layer.card)
            if layer.card in found:
                found.update(layer.builds_on)
        return tuple(layer.card for layer, _ in self._layers if layer.card in found)

    def topmost(self, cards: Sequence[str]) -> tuple[str, ...]:
        """Those of some waiting cards that none of the others builds on."""
        among = {*cards}
        lower = {base for layer, _ in self._layers if layer.card in among for base in layer.builds_on}
        return tuple(card for card in cards if card not in lower)

    def note_on(self, path: str) -> JsonObject:
        """A field for a read's result, naming the cards whose changes the read shows although they have not run."""
        return {"includes_unapplied": [*cards]} if (cards := self.cards_under(path)) else {}

    def planned_under(self, root: str) -> list[tuple[str, Node | None]]:
        return sorted((path, node) for path, node in self.planned.items() if is_within(path, root))

    def real_status(self, path: str) -> os.stat_result | None:
        """The status of a path on the disk itself, or None if it is missing or a folder above it is a link."""
        parent = os.path.dirname(path)
        if parent not in self._is_real_folder:
            self._is_real_folder[parent] = os.path.isdir(parent) and is_resolved(parent)
        try:
            # Windows would also find an entry whose name is in another case, and that is another path to a card.
            return lstat(path) if self._is_real_folder[parent] and with_true_name(path) == path else None
        except (FileNotFoundError, NotADirectoryError):
            return None

    def status(self, path: str) -> os.stat_result | None:
        if path in self.carried:
            return self.real_status(self.carried[path])
        if path not in self.planned:
            is_cut_off = self.planned and any(
                place in self.planned and not is_a(self.planned[place], "folder") for place in ancestors(path)
            )
            return None if is_cut_off else self.real_status(path)
        return (node := self.planned[path]) and status_of(node)

    def lstat(self, path: str) -> os.stat_result:
        if (status := self.status(path)) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return status

    def is_folder(self, path: str) -> bool:
        return (status := self.status(path)) is not None and stat.S_ISDIR(status.st_mode)

    def node(self, path: str) -> Node | None:
        if path in self.planned:
            return self.planned[path]
        return None if (status := self.status(path)) is None else node_of(path, status)

    def names(self, folder: str) -> list[str]:
        real = None if folder in self.sealed else self.real_status(folder)
        names = set(os.listdir(folder) if real and stat.S_ISDIR(real.st_mode) else ())
        planned = self._names.get(folder, set())
        names.update(os.path.basename(path) for path in self.carried if os.path.dirname(path) == folder)
        return sorted((names - planned) | {name for name in planned if self.planned[os.path.join(folder, name)]})

    def tree(self, path: str) -> Iterator[tuple[str, Node]]:
        """The state of a path and of everything under it."""
        pending = [path]
        while pending:
            if node := self.node(path := pending.pop()):
                yield path, node
                pending += (os.path.join(path, name) for name in (self.names(path) if node.kind == "folder" else ()))

    def readlink(self, path: str) -> str:
        return node.content if (node := self.planned.get(path)) else os.readlink(path)

    def chunks(self, node: Node) -> Iterator[bytes]:
        """The contents of a planned file."""
        return self.contents.chunks(node.content)

    def open(self, path: str) -> IO[bytes]:
        if not (node := self.planned.get(path)):
            return open_plain(path)
        file = tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(self.chunks(node))
        file.seek(0)
        return file

    def not_on_disk(self, folder: str) -> Iterator[tuple[str, str]]:
        for path, node in self.planned_under(folder):
            if node and (place := self.contents.place_of(node.content)) and not os.path.lexists(path):
                yield path, place

    def missing_folders(self, path: str) -> tuple[list[Edit], Node]:
        """The folders that must be made to hold a path, and the state of the folder that it will then be in."""
        missing = list(takewhile(lambda folder: not self.status(folder), ancestors(path)))
        nearest = os.path.dirname(missing[-1] if missing else path)
        if not self.is_folder(nearest) or not (folder := self.node(nearest)):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), nearest)
        return [Edit(place, None, folder := new_entry("folder", folder)) for place in reversed(missing)], folder
