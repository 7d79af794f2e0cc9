"""The database that holds the log, and the copy of its head."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, TypeVar

from ..core.record import Head, HeadCopy, Record
from ..core.transitions import Status
from .rows import CardRow, ConversationRow, FacetRow, MatchRow, MoveRow, PathRow, PlanRow, RequestRow, Row, TokenRow

R = TypeVar("R", bound=Row)


class Indexes(Protocol):
    """The projections that answer questions about the past. A call's cost follows the size of its answer."""

    def entries(self, facet: int | None, span: range) -> Iterator[int]:
        """The positions of Activity's entries, of one facet or of all. A span with a step of -1 goes backwards."""
        ...

    def entry_times(self, facet: int, span: range) -> Iterator[int]: ...
    def oldest_card_active_since(self, position: int) -> int | None:
        """The position of the oldest card that has an entry at or after that position."""
        ...

    def touches(self, path: str, span: range) -> Iterator[int]:
        """The positions of the cards that have a `TouchRow` with exactly this path."""
        ...

    def paths_named(self, name: str, most: int) -> list[str]:
        """The paths of cards that end in this name. Unlike the rest, this looks through the whole index."""
        ...

    def moves(self, path: str) -> list[MoveRow]:
        """What cards move into or out of this path, or to or from it or a folder above it."""
        ...

    def refusals(self, after: int) -> dict[str, int]:
        """How many refusals there have been with each code, since that position."""
        ...

    def waits(self, after: int) -> list[tuple[str, int]]:
        """Each approval and rejection since that position, with the time since its card was first proposed."""
        ...


class Projections(Indexes, Protocol):
    """Rows derived from events. They are used to find a card, and never to decide what it says."""

    def get(self, kind: type[R], key: str) -> R | None: ...
    def rows(self, kind: type[R]) -> Iterator[R]:
        """Every row of one kind, in the order of their events. Rows about paths are in the order of the paths."""
        ...

    def ids(self, kind: type[CardRow | PlanRow | ConversationRow | MatchRow], prefix: str, limit: int) -> list[str]: ...
    def cards(
        self,
        *,
        plan: str | None = None,
        key: str | None = None,
        statuses: Sequence[Status] = (),
        actions: Sequence[str] = (),
        newest: int | None = None,
        before: int | None = None,
        plans_by: str | None = None,
    ) -> list[CardRow]: ...
    def plans(self, newest: int, before: int | None = None) -> list[PlanRow]: ...
    def conversations(self, newest: int) -> list[ConversationRow]: ...
    def statuses(self) -> dict[Status, int]: ...
    def add(self, row: Row) -> None: ...
    def add_entry(self, facet: FacetRow, time: int, card: int | None) -> None:
        """List the event at `facet.position` in Activity, adding its facet unless one has that id already."""
        ...

    def add_paths(self, rows: Collection[PathRow]) -> None: ...
    def remove_paths(self, rows: Collection[PathRow]) -> None: ...
    def set_status(self, card: str, status: Status) -> None: ...
    def remove(self, kind: type[TokenRow | RequestRow], key: str) -> None: ...
    def clear(self) -> None: ...


class Reader(Protocol):
    """A read transaction. It sees the store as it was when the transaction began."""

    @property
    def projections(self) -> Projections: ...
    def head(self) -> Head: ...
    def time(self) -> int | None:
        """The database's clock on a shared store, and None on any other."""
        ...

    @property
    def era(self) -> object:
        """The same object in two transactions, unless someone else may have changed the store between them."""
        ...

    def workers(self) -> dict[str, int]:
        """When each host's worker was last heard from. This is only shown to people, and is not part of the log."""
        ...

    def up_since(self) -> int:
        """When a shared store's server last started."""
        ...

    def omitted_through(self) -> int:
        """The position of the last imported event whose export did not include its attachments."""
        ...

    def hash_at(self, position: int) -> str | None: ...
    def time_at(self, position: int) -> int:
        """The time of an event, or 0 if there is none at that position."""
        ...

    def records(self, after: int = 0, limit: int | None = None) -> Iterator[Record]: ...
    def stream(self, name: str) -> list[tuple[Record, str | None]]:
        """A stream's records, each with the hash of the record just before it in the log."""
        ...

    def stream_end(self, name: str, most: int) -> list[tuple[Record, str | None]]:
        """The same for only its last few records, the newest first."""
        ...

    def stream_hashes(self, name: str) -> list[str]: ...
    def last_sequence(self, stream: str) -> int: ...
    def attachment(self, digest: str) -> str | None: ...


class Writer(Reader, Protocol):
    """A write transaction, of which there is only one at a time. Leaving it without a commit drops its writes."""

    def append(self, record: Record) -> None: ...
    def move_head(self, head: Head) -> None: ...
    def note_worker(self, host: str, seen_at: int) -> None: ...
    def forget_worker(self, host: str) -> None: ...
    def mark_omitted(self, through: int) -> None: ...
    def attach(self, digest: str, body: str) -> None: ...
    def erase(self, digest: str) -> None: ...
    def commit(self) -> None:
        """Commit, and return once everything is on disk."""
        ...


class Expected(NamedTuple):
    """What a transaction will probably read, besides the head, the policy and the cards that are live or running.

    A distant store fetches all this as the transaction begins. A wrong guess costs only time.
    """

    ids: Sequence[str] = ()  # These are the ids of cards and plans, which need not exist.
    hashes: Sequence[int] = ()  # These are the positions of events whose hashes are wanted.
    after: int | None = None  # The events after this position are wanted.


class Store(Protocol):
    @property
    def id(self) -> str: ...
    def reading(self, expected: Expected | None = None) -> AbstractContextManager[Reader]: ...
    def writing(self, expected: Expected | None = None) -> AbstractContextManager[Writer]: ...
    def wait(self, position: int, seconds: float) -> None:
        """Return once the log may have grown past that position, or when the time is up."""
        ...

    def try_lock(self, name: str) -> AbstractContextManager[bool]:
        """A lock against other processes that use this store from any machine.

        It is lost with the connection, so it may only spare them work, and must never guard a promise.
        """
        ...

    def check_reachable(self) -> None:
        """Raise at once if the store is down, where a transaction would wait for it to come back."""
        ...

    def faults(self) -> list[str]: ...
    def scrub(self) -> bool:
        """Remove the last traces of erased attachments from the disk. Return False if another reader prevented that."""
        ...

    def close(self) -> None: ...


ScratchProjections = Callable[[], AbstractContextManager[Projections]]  # It opens empty projections to replay into.


class HeadCopyStore(Protocol):
    """The copy of the log's head that is kept outside the database."""

    def read(self) -> HeadCopy | None: ...
    def write(self, copy: HeadCopy, *, durable: bool) -> None: ...
