"""Snapshots of a whole folder, and the edits between two of them. A snapshot reads only what changed since the last."""

import json
import marshal
import os
import stat
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from operator import attrgetter
from typing import IO, NamedTuple

from ....engine.core.errors import Refusal
from ....engine.core.wording import size
from ....engine.ports.tools import Context
from ...system.status import lstat
from ..nodes import Edit, Node, identical, is_a, node_of, status_of
from ..walking import Walker
from .repository import Batch, SnapshotRepository, hash_file

CACHES = "caches"
_STAMP = attrgetter("st_mode", "st_size", "st_ino", "st_mtime", "st_ctime")

_Stamp = tuple[int, int, int, float, float]
# For each folder, the cache holds its packed listing, its subfolders' trees and its own tree.
_Cache = dict[str, tuple[bytes, list[str], str]]


class _Listing(NamedTuple):
    folder: str
    # The entries' names and metadata stay packed as bytes, and are unpacked only if the folder has changed.
    packed: bytes
    subfolders: list[str]


def _pack(names: list[str], stamps: list[_Stamp]) -> bytes:
    # Version 2 of marshal's format has no back references, so equal values always give equal bytes.
    return marshal.dumps(("/".join(names), stamps), 2)


def _unpack(packed: bytes) -> dict[str, _Stamp]:
    names, stamps = marshal.loads(packed)
    return dict(zip(names.split("/"), stamps, strict=False))


def _listings(root: str, context: Context) -> Iterator[_Listing]:
    """A listing of every folder, each before its subfolders. Denied entries and other volumes are left out, unread."""
    for folder, entries, hidden, subfolders in Walker(context.policy.denylist).walk(root, _give_up):
        entries = [entry for entry in entries if entry.name not in hidden] if hidden else entries
        try:
            stamps: list[_Stamp] = [_STAMP(entry.stat(follow_symlinks=False)) for entry in entries]
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.path.join(folder, str(error.filename))) from error
        packed = _pack([entry.name for entry in entries], stamps)
        yield _Listing(folder, packed, [os.path.join(folder, name) for name in subfolders])


def _give_up(folder: str, error: OSError) -> None:
    raise error


def measure(root: str, context: Context) -> tuple[int, int]:
    """How many files a snapshot would hold, and their size."""
    stamps = (stamp for each in _listings(root, context) for stamp in _unpack(each.packed).values())
    sizes = [stamp[1] for stamp in stamps if stat.S_ISREG(stamp[0])]
    return len(sizes), sum(sizes)


def too_large(root: str, most: int) -> Refusal:
    return Refusal(
        "too_large",
        f"A snapshot of {root} would be over {size(most)}, and nothing runs without one.",
        "Allow just the folder that the command works in, so that only that is snapshotted, or raise snapshot_max_mb.",
    )


class _SnapshotWriter:
    def __init__(self, batch: Batch, context: Context, cache: _Cache, room: int) -> None:
        self.room = room  # This many more bytes may be stored. Once it is negative, files are only hashed.
        self.cache: _Cache = {}
        self._batch = batch
        self._context = context
        self._old = cache
        self._began = time.time()

    def take(self, root: str) -> str:
        for listing in reversed(list(_listings(root, self._context))):
            trees, old = [self.cache[each][2] for each in listing.subfolders], self._old.get(listing.folder)
            is_unchanged = old and old[0] == listing.packed and old[1] == trees
            self.cache[listing.folder] = old if old and is_unchanged else self._read(listing, trees)
        return self.cache[root][2]

    def _still_valid(self, folder: str, stamps: dict[str, _Stamp]) -> dict[str, Node]:
        """What the last snapshot found, for the entries that have not changed since."""
        if old := self._old.get(folder):
            with suppress(Refusal):
                was, nodes = _unpack(old[0]), _nodes_in(self._batch.repository, old[2])
                return {name: node for name, node in nodes.items() if was[name] == stamps.get(name)}
        return {}

    def _read(self, listing: _Listing, trees: list[str]) -> tuple[bytes, list[str], str]:
        self._context.progress(f"Taking a snapshot of {listing.folder}")
        stamps = _unpack(listing.packed)
        nodes = self._still_valid(listing.folder, stamps)
        for name, (mode, *_) in stamps.items():
            path = os.path.join(listing.folder, name)
            if name not in nodes:
                nodes[name] = node_of(path, lstat(path), self._keep)
            if stat.S_ISDIR(mode):
                nodes[name] = nodes[name]._replace(content=self.cache[path][2])
        blobs = {name: node.content for name, node in nodes.items() if node.kind == "file"}
        tree = self._batch.add_tree(
            json.dumps(nodes, sort_keys=True).encode(),
            blobs if self.room >= 0 else {name: each for name, each in blobs.items() if self._batch.has(each)},
            {name: node.content for name, node in nodes.items() if node.kind == "folder"},
        )
        trusted = [(*stamp[:4], -1.0) if self._could_change_unseen(stamp[4]) else stamp for stamp in stamps.values()]
        return _pack([*stamps], trusted), trees, tree

    def _could_change_unseen(self, ctime: float) -> bool:
        # A file changed very recently must be read again next time: a second write within one tick of the file system's
        # clock would leave its metadata the same.
        return ctime > self._began - (0.02 if ctime % 1 else 2)

    def _keep(self, file: IO[bytes], length: int) -> str:
        self.room -= length
        return self._batch.add_file(file, length) if self.room >= 0 else hash_file(file, length)


def snapshot(
    repository: SnapshotRepository, ref: tuple[str, str], root: str, context: Context, most: int, *, whole: bool
) -> str:
    """Take a snapshot and return its tree.

    If that needs more than `most` new bytes, a `whole` snapshot is refused, and any other keeps only digests for the
    rest.
    """
    # The cache's name depends on what a node records, so that one from a release that recorded less is not used.
    place = os.path.join(repository.path, CACHES, sha256(os.fsencode(f"{Node._fields}{root}")).hexdigest()[:32])
    with repository.writing() as batch:
        taking = _SnapshotWriter(batch, context, _load(place), most)
        tree = taking.take(root)
        if taking.room < 0 and whole:
            raise too_large(root, most)
        batch.commit(*ref, tree)
        if taking.room >= 0:
            _save(place, taking.cache)
    return tree


def _load(place: str) -> _Cache:
    with suppress(OSError, ValueError, EOFError), open(place, "rb") as file:
        check, data = file.read(4), file.read()
        if zlib.crc32(data).to_bytes(4) == check:
            return marshal.loads(data)
    return {}


def _save(place: str, cache: _Cache) -> None:
    data = marshal.dumps(cache)
    with suppress(OSError):
        os.makedirs(os.path.dirname(place), exist_ok=True)
        with suppress(FileNotFoundError):
            # The old cache is deleted and not truncated, because ext4 syncs a truncated file as soon as it is closed.
            os.unlink(place)
        with open(place, "wb") as file:
            file.writelines((zlib.crc32(data).to_bytes(4), data))


def _nodes_in(repository: SnapshotRepository, tree: str) -> dict[str, Node]:
    return {name: Node(*fields) for name, fields in json.loads(repository.manifest(tree)).items()}


class SnapshotTree:
    """A whole folder as a snapshot has it."""

    def __init__(self, repository: SnapshotRepository, root: str, tree: str) -> None:
        self._repository, self._root = repository, root
        self._folders = {root: _nodes_in(repository, tree)}

    def _nodes(self, folder: str) -> dict[str, Node]:
        if folder not in self._folders:
            node = self._node(folder)
            self._folders[folder] = _nodes_in(self._repository, node.content) if node and node.kind == "folder" else {}
        return self._folders[folder]

    def _node(self, path: str) -> Node | None:
        folder, name = os.path.split(path)
        return self._nodes(folder).get(name) if len(path) > len(self._root) else None

    def status(self, path: str) -> os.stat_result | None:
        return (node := self._node(path)) and status_of(node)

    def names(self, folder: str) -> list[str]:
        return sorted(self._nodes(folder))

    def open(self, path: str) -> IO[bytes]:
        node, file = self._node(path), tempfile.TemporaryFile()  # noqa: SIM115
        file.writelines(self._repository.chunks(node.content) if node else ())
        file.seek(0)
        return file

    def not_on_disk(self, folder: str) -> Iterator[tuple[str, None]]:
        for name, node in self._nodes(folder).items():
            if node.kind == "folder":
                yield from self.not_on_disk(f"{folder}/{name}")
            elif not os.path.lexists(f"{folder}/{name}"):
                yield f"{folder}/{name}", None


def edits_between(repository: SnapshotRepository, root: str, first: str, second: str) -> list[Edit]:
    def nodes_in(node: Node | None) -> dict[str, Node]:
        return _nodes_in(repository, node.content) if node and node.kind == "folder" else {}

    edits: list[Edit] = []
    pending: list[Edit] = [Edit(root, Node("folder", 0, first), Node("folder", 0, second))]
    while pending:
        folder = pending.pop()
        old, new = nodes_in(folder.before), nodes_in(folder.after)
        for name in old.keys() | new.keys():
            edit = Edit(os.path.join(folder.path, name), old.get(name), new.get(name))
            if not identical(edit.before, edit.after):
                pending.append(edit)
                sides = [node._replace(content="") if node and is_a(node, "folder") else node for node in edit[1:]]
                if not identical(*sides):
                    edits.append(Edit(edit.path, *sides))
    return sorted(edits)
