"""Files' contents, found by their digests wherever they are."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from ...engine.core.errors import Refusal
from ...engine.core.limits import MAX_EDITED_BYTES
from .nodes import Node, is_closed
from .snapshots.repository import blob_digest, verified_chunks


class Source(Protocol):
    def has(self, digest: str) -> bool: ...

    def chunks(self, digest: str) -> Iterator[bytes]:
        """The contents in pieces. By the last piece, this has refused unless they have that digest."""
        ...


class KnownContents:
    """Contents that have been seen in some file or in memory, together with those of other sources."""

    def __init__(self, *others: Source) -> None:
        self._others = others
        self._places: dict[str, tuple[str, int]] = {}
        self._data: dict[str, bytes] = {}

    def found_at(self, place: str, node: Node) -> Node:
        if node.kind == "file":
            self._places.setdefault(node.content, (place, node.size))
        return node

    def place_of(self, digest: str) -> str | None:
        """A file that has these contents as they are, if one has been seen."""
        if digest in self._places:
            return self._places[digest][0]
        return next(
            (place for each in self._others if isinstance(each, KnownContents) and (place := each.place_of(digest))),
            None,
        )

    def add(self, data: bytes) -> str:
        self._data[digest := blob_digest(data)] = data
        return digest

    def has(self, digest: str) -> bool:
        return digest in self._places or digest in self._data or any(each.has(digest) for each in self._others)

    def chunks(self, digest: str) -> Iterator[bytes]:
        if digest in self._data:
            yield self._data[digest]
        elif source := next((each for each in self._others if each.has(digest)), None):
            yield from source.chunks(digest)
        elif digest in self._places:
            yield from verified_chunks(*self._places[digest], digest)
        elif self._others:
            yield from self._others[0].chunks(digest)
        else:
            raise Refusal("file_changed", "A file's earlier contents are no longer held.", "Try again.")


class Unreadable(Exception):
    """A file's contents cannot be compared. The exception's message gives the reason, such as "binary"."""


def contents_of(node: Node, source: Source, places: tuple[str, ...] = (), most_bytes: int = MAX_EDITED_BYTES) -> bytes:
    """A file's contents, from the source or else from one of the paths where it may be."""
    if node.size > most_bytes:
        raise Unreadable("too large")
    for chunks in (source.chunks(node.content), *(verified_chunks(at, node.size, node.content) for at in places)):
        with suppress(OSError, Refusal):
            return b"".join(chunks)
    raise Unreadable("unreadable" if is_closed(node) else "no longer held")
