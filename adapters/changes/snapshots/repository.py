"""A bare SHA-256 git repository, written as loose objects.

Git can read it, but is not used to write it: git would apply the user's filters and settings, and cannot
make a whole batch durable with one sync.
"""

import os
import re
import secrets
import time
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from hashlib import sha256
from itertools import chain, count
from typing import IO
from urllib.parse import quote

from ....engine.core.errors import Refusal
from ...system.files import open_plain
from ...system.locks import locked
from ...system.sharing import patiently
from ...system.syncing import make_folders, sync_all, sync_folder, write_privately

_CHUNK = 1024 * 1024
_READ = 64 * 1024  # Most objects are small, and a larger buffer would cost more to set up than they take to read.
_CONFIG = """[core]
\trepositoryformatversion = 1
\tbare = true
[extensions]
\tobjectformat = sha256
\tpreciousobjects = true
"""
# No file can have this name in a tree, because file names are stored with their percent signs quoted.
MANIFEST = "%manifest"


def _header(kind: str, size: int) -> bytes:
    return f"{kind} {size}\0".encode()


def blob_digest(data: bytes) -> str:
    return sha256(_header("blob", len(data)) + data).hexdigest()


def hash_file(file: IO[bytes], size: int) -> str:
    digest = sha256(_header("blob", size))
    for chunk in _chunks_of(file, size):
        digest.update(chunk)
    return digest.hexdigest()


def verified_chunks(path: str, size: int, digest: str) -> Iterator[bytes]:
    """A file's contents, in pieces. Once the last has been read, this refuses unless they have the given digest."""
    check = sha256(_header("blob", size))
    with open_plain(path) as file:
        for chunk in _chunks_of(file, size):
            check.update(chunk)
            yield chunk
    if check.hexdigest() != digest:
        raise Refusal("file_changed", f"{path} has changed since a card saw it.", "Refresh the plan.")


def _chunks_of(file: IO[bytes], size: int) -> Iterator[bytes]:
    while size >= 0 and (chunk := file.read(min(_CHUNK, size + 1))):
        size -= len(chunk)
        yield chunk
    if size:
        message = f"{file.name} changed while it was being read."
        raise Refusal("file_changed", message, "Try again once nothing is writing to it.")


class SnapshotRepository:
    def __init__(self, path: str) -> None:
        self.path = path

    def place_of(self, digest: str) -> str:
        return f"{self.path}/objects/{digest[:2]}/{digest[2:]}"

    def has(self, digest: str) -> bool:
        return os.access(self.place_of(digest), os.F_OK)

    def chunks(self, digest: str, place: str | None = None) -> Iterator[bytes]:
        """An object's contents, in pieces.

        They are verified against the digest only once the last piece has been read.
        """
        check, is_first = sha256(), True
        with suppress(FileNotFoundError, zlib.error), open(place or self.place_of(digest), "rb", 0) as file:
            stream = zlib.decompressobj()
            while not stream.eof and (chunk := stream.decompress(stream.unconsumed_tail or file.read(_READ), _CHUNK)):
                check.update(chunk)
                yield chunk.partition(b"\0")[2] if is_first else chunk
                is_first = False
        if check.hexdigest() != digest:
            hint = "Sayso writes no contents that it cannot verify. Propose the change again, or restore that folder."
            raise Refusal("snapshot_damaged", f"Object {digest[:12]} is missing from {self.path}, or is damaged.", hint)

    def read(self, digest: str) -> bytes:
        return b"".join(self.chunks(digest))

    def refs(self, kind: str) -> list[str]:
        folder = f"{self.path}/refs/{kind}"
        return sorted(name for name in os.listdir(folder) if name.isalnum()) if os.path.isdir(folder) else []

    def place_of_ref(self, kind: str, name: str) -> str:
        return f"{self.path}/refs/{kind}/{name}"

    def commit_at(self, kind: str, name: str) -> str | None:
        with suppress(FileNotFoundError), open(self.place_of_ref(kind, name), "rb") as file:
            # A damaged ref is read as the digest of an object that never exists, so it is reported as a missing object.
            return found[0].decode() if (found := re.match(rb"[0-9a-f]{64}$", file.read(100))) else "0" * 64
        return None

    def tree_of(self, commit: str) -> str:
        return self.read(commit)[5:69].decode()

    def entries(self, tree: str) -> Iterator[tuple[str, bool, str]]:
        """Each entry's name, whether it is a tree, and its digest."""
        data, start = self.read(tree), 0
        while start < len(data):
            end = data.index(0, start)
            mode, _, name = data[start:end].decode().partition(" ")
            yield name, mode == "40000", data[end + 1 : end + 33].hex()
            start = end + 33

    def manifest(self, tree: str) -> bytes:
        return self.read(next(digest for name, _, digest in self.entries(tree) if name == MANIFEST))

    @contextmanager
    def locked(self) -> Generator[None]:
        """Lock the repository, creating it if need be.

        The lock stops a prune from deleting objects that have no ref yet.
        """
        make_folders(self.path, 0o700)
        with locked(f"{self.path}/sayso.lock"):
            if not os.path.exists(f"{self.path}/HEAD"):
                for folder in ("objects", "refs", "incoming"):
                    os.makedirs(f"{self.path}/{folder}", mode=0o700, exist_ok=True)
                for name, text in (("config", _CONFIG), ("HEAD", "ref: refs/heads/none\n")):
                    write_privately(f"{self.path}/{name}", text.encode())
            yield

    @contextmanager
    def writing(self) -> Generator["Batch"]:
        with self.locked():
            batch = Batch(self)
            try:
                yield batch
            finally:
                batch.discard()


class Batch:
    """Objects that are written together.

    Each is renamed into place only once it is on disk, so none is ever seen half written.
    """

    def __init__(self, repository: SnapshotRepository) -> None:
        self.repository = repository
        self._waiting: dict[str, str] = {}  # This maps the digest of each uncommitted object to its temporary file.
        prefix = f"{repository.path}/incoming/{secrets.token_hex(8)}"
        self._temporaries = (f"{prefix}-{number}" for number in count())

    def add(self, data: bytes, kind: str = "blob") -> str:
        whole = _header(kind, len(data)) + data
        digest = sha256(whole).hexdigest()
        return digest if self.has(digest) else self._write([whole])

    def add_file(self, file: IO[bytes], size: int) -> str:
        return self.add_chunks(_chunks_of(file, size), size)

    def add_chunks(self, chunks: Iterable[bytes], size: int) -> str:
        return self.add(b"".join(chunks)) if size <= _CHUNK else self._write(chain([_header("blob", size)], chunks))

    def has(self, digest: str) -> bool:
        return digest in self._waiting or self.repository.has(digest)

    def chunks(self, digest: str) -> Iterator[bytes]:
        return self.repository.chunks(digest, self._waiting.get(digest))

    def add_tree(self, manifest: bytes, blobs: Mapping[str, str], trees: Mapping[str, str]) -> str:
        """Add a tree of files.

        Its manifest holds what git's format would lose: modes, times, links and empty folders.
        """
        entries = [(MANIFEST, "100644", self.add(manifest))]
        entries += [(_entry_name(name), "100644", digest) for name, digest in blobs.items()]
        entries += [(_entry_name(name) + "/", "40000", digest) for name, digest in trees.items()]
        rows = (f"{mode} {name.rstrip('/')}\0".encode() + bytes.fromhex(each) for name, mode, each in sorted(entries))
        return self.add(b"".join(rows), "tree")

    def commit(self, kind: str, name: str, tree: str) -> None:
        """Commit a tree under a ref, and return once the tree, its objects and the ref are on disk."""
        author = f"Sayso <> {int(time.time())} +0000"
        commit = self.add(f"tree {tree}\nauthor {author}\ncommitter {author}\n\n{kind}/{name}\n".encode(), "commit")
        ref, temporary = self.repository.place_of_ref(kind, name), next(self._temporaries)
        with open(temporary, "w", newline="\n") as file:
            file.write(f"{commit}\n")
        moves = {source: self.repository.place_of(digest) for digest, source in self._waiting.items()}
        sync_all([*moves, temporary])
        folders = {os.path.dirname(place) for place in moves.values()}
        for folder in folders:
            os.makedirs(folder, mode=0o700, exist_ok=True)
        for source, place in moves.items():
            patiently(os.replace, source, place)
        self._waiting.clear()
        sync_all(folders | {os.path.dirname(folder) for folder in folders})
        # The ref comes last, so that a power cut cannot leave it pointing at objects that are missing.
        make_folders(os.path.dirname(ref), 0o700)
        patiently(os.replace, temporary, ref)
        sync_folder(os.path.dirname(ref))

    def discard(self) -> None:
        """Delete the temporary files that this batch did not commit, and any that a killed process left."""
        for entry in list(os.scandir(f"{self.repository.path}/incoming")):
            os.unlink(entry.path)

    def _write(self, chunks: Iterable[bytes]) -> str:
        check, stream, temporary = sha256(), zlib.compressobj(1), next(self._temporaries)
        with open(os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            for chunk in chunks:
                check.update(chunk)
                file.write(stream.compress(chunk))
            file.write(stream.flush())
        if not self.has(digest := check.hexdigest()):
            self._waiting[digest] = temporary
        return digest


def _entry_name(name: str) -> str:
    # Dots and tildes are quoted, because git gives a special meaning to `.git` and to its short form on Windows,
    # `git~1`. Slashes are done apart, as `quote` is far quicker when it finds nothing to do.
    quoted = quote(os.fsencode(name), safe=" /").replace("/", "%2F").replace("~", "%7E")
    return f"%2E{quoted[1:]}" if quoted.startswith(".") else quoted
