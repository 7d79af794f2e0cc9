"""Snapshots of a whole folder, which read only what changed since the last one, and the edits between two."""

import json
import marshal
import os
import stat
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from typing import IO, Any

from ...engine.core.errors import Refusal
from ...engine.core.wording import size
from ...engine.ports import Context
from ..inspect.files.volumes import mount_points
from .nodes import Edit, Node, is_a, node_of, same
from .objects import Batch, Shadow, hash_file

CACHES = "caches"
_FOLDER_FLAGS = os.O_RDONLY | getattr(os, "O_DIRECTORY", 0) | getattr(os, "O_NOFOLLOW", 0)
_IS_FOLDER = stat.S_IFDIR
_SECOND = 1_000_000_000

_Stamp = tuple[str, int, int, int, int, int]  # name, mode, size, inode, mtime and ctime
# By folder: its stamps and their nodes, both marshalled so that an unchanged folder's are never unpacked;
# its subfolders' trees; and its own tree.
_Cache = dict[str, tuple[bytes, bytes, list[str], str]]


@dataclass(frozen=True)
class _Listing:
    folder: str
    stamps: list[_Stamp]
    subfolders: list[str]


def _listings(root: str, context: Context) -> Iterator[_Listing]:
    """Each folder before those in it. Denied entries and other volumes are left out, unread."""
    inner_mounts = [os.path.split(mount) for mount in mount_points() if mount.startswith(root + os.sep)]
    pending = [root]
    while pending:
        folder = pending.pop()
        descriptor = os.open(folder, _FOLDER_FLAGS)
        try:
            names = os.listdir(descriptor)
            left_out = {*context.policy.denylist.among(folder, names), *(n for f, n in inner_mounts if f == folder)}
            stamps = [
                (name, found.st_mode, found.st_size, found.st_ino, found.st_mtime_ns, found.st_ctime_ns)
                for name in (sorted({*names} - left_out) if left_out else names)
                for found in (os.lstat(name, dir_fd=descriptor),)
            ]
        except OSError as error:
            raise OSError(error.errno, error.strerror, os.path.join(folder, str(error.filename))) from error
        finally:
            os.close(descriptor)
        subfolders = [os.path.join(folder, stamp[0]) for stamp in stamps if stamp[1] & 0o170000 == _IS_FOLDER]
        yield _Listing(folder, stamps, subfolders)
        pending += subfolders


def measure(root: str, context: Context) -> tuple[int, int]:
    """How many files a snapshot would hold, and their size."""
    sizes = [stamp[2] for each in _listings(root, context) for stamp in each.stamps if stat.S_ISREG(stamp[1])]
    return len(sizes), sum(sizes)


def too_large(root: str, most: int) -> Refusal:
    return Refusal(
        "too_large",
        f"A snapshot of {root} would be over {size(most)}, and nothing runs without one.",
        "Allow the folder that the command works in, which then counts instead, or raise snapshot_max_mb.",
    )


class _Taking:
    def __init__(self, batch: Batch, context: Context, cache: _Cache, room: int) -> None:
        self.room = room  # below zero, files are hashed and no longer kept
        self.cache: _Cache = {}
        self._batch = batch
        self._context = context
        self._old = cache
        self._began = time.time_ns()

    def take(self, root: str) -> str:
        for listing in reversed(list(_listings(root, self._context))):
            packed, trees = marshal.dumps(listing.stamps, 2), [self.cache[each][3] for each in listing.subfolders]
            old = self._old.get(listing.folder)
            is_unchanged = old and old[0] == packed and old[2] == trees
            self.cache[listing.folder] = old if old and is_unchanged else self._read(listing, trees)
        return self.cache[root][3]

    def _read(self, listing: _Listing, trees: list[str]) -> tuple[bytes, bytes, list[str], str]:
        self._context.progress(f"Taking a snapshot of {listing.folder}")
        old = self._old.get(listing.folder)
        known = dict(zip(marshal.loads(old[0]), marshal.loads(old[1]), strict=True)) if old else {}
        nodes: dict[str, Node] = {}
        for stamp in listing.stamps:
            path = os.path.join(listing.folder, stamp[0])
            if stat.S_ISDIR(stamp[1]):
                nodes[stamp[0]] = Node("folder", stat.S_IMODE(stamp[1]), self.cache[path][3])
            else:
                nodes[stamp[0]] = Node(*known[stamp]) if stamp in known else node_of(path, os.lstat(path), self._keep)
        blobs = {name: node.content for name, node in nodes.items() if node.kind == "file"}
        tree = self._batch.add_tree(
            json.dumps(nodes, sort_keys=True).encode(),
            blobs if self.room >= 0 else {name: each for name, each in blobs.items() if self._batch.has(each)},
            {name: node.content for name, node in nodes.items() if node.kind == "folder"},
        )
        stamps = [(*stamp[:5], -1) if self._could_change_unseen(stamp[5]) else stamp for stamp in listing.stamps]
        return marshal.dumps(stamps, 2), marshal.dumps([*map(tuple, nodes.values())]), trees, tree

    def _could_change_unseen(self, ctime: int) -> bool:
        # A second write within one tick of the file system's clock leaves the same stamp.
        return ctime > self._began - (_SECOND // 50 if ctime % _SECOND else 2 * _SECOND)

    def _keep(self, file: IO[bytes], length: int) -> str:
        self.room -= length
        return self._batch.add_file(file, length) if self.room >= 0 else hash_file(file, length)


def snapshot(shadow: Shadow, ref: tuple[str, str], root: str, context: Context, most: int, *, whole: bool) -> str:
    """Returns its tree. Past `most` new bytes it refuses or, if it need not be `whole`, keeps only digests."""
    place = os.path.join(shadow.path, CACHES, sha256(os.fsencode(root)).hexdigest()[:32])
    with shadow.writing() as batch:
        taking = _Taking(batch, context, _load(place), most)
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
            # Truncating it instead would make ext4 write it out at once.
            os.unlink(place)
        with open(place, "wb") as file:
            file.writelines((zlib.crc32(data).to_bytes(4), data))


def edits_between(shadow: Shadow, root: str, first: str, second: str) -> list[Edit]:
    def nodes_in(node: Node | None) -> dict[str, Node]:
        listed: dict[str, list[Any]] = (
            json.loads(shadow.manifest(node.content)) if node and node.kind == "folder" else {}
        )
        return {name: Node(*fields) for name, fields in listed.items()}

    edits: list[Edit] = []
    pending: list[Edit] = [Edit(root, Node("folder", 0, first), Node("folder", 0, second))]
    while pending:
        folder = pending.pop()
        old, new = nodes_in(folder.before), nodes_in(folder.after)
        for name in old.keys() | new.keys():
            edit = Edit(os.path.join(folder.path, name), old.get(name), new.get(name))
            if not same(edit.before, edit.after):
                pending.append(edit)
                sides = [node._replace(content="") if node and is_a(node, "folder") else node for node in edit[1:]]
                if not same(*sides):
                    edits.append(Edit(edit.path, *sides))
    return sorted(edits)
