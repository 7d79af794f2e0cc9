"""All that the engine needs from outside."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from .core.arguments import Arguments, Target
from .core.card import Card, Status
from .core.contents import FinalStatus, Finding, Item, Outcome, Preview, Runner
from .core.errors import BadInput
from .core.policy import Policy
from .core.record import Head, HeadCopy, Record
from .core.token import Moment
from .core.values import Figures, JsonObject
from .projections.rows import (
    ActivityFilter,
    ActivityRow,
    CardRow,
    ConversationRow,
    MatchRow,
    PlanRow,
    RequestRow,
    Row,
    TokenRow,
)

T = TypeVar("T")
R = TypeVar("R", bound=Row)
Clock = Callable[[], Moment]
Progress = Callable[[str], None]


class Projections(Protocol):
    """Rows derived from events. They help to find a card; they never say what it holds."""

    def get(self, kind: type[R], key: str) -> R | None: ...
    def rows(self, kind: type[R]) -> Iterator[R]:
        """All of them, in the order of the events that made them."""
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
    def activity(self, wanted: ActivityFilter) -> list[ActivityRow]: ...
    def add(self, row: Row) -> None: ...
    def set_status(self, card: str, status: Status) -> None: ...
    def remove(self, kind: type[TokenRow | RequestRow], key: str) -> None: ...
    def clear(self) -> None: ...


class Reader(Protocol):
    """One unchanging view of the store."""

    @property
    def projections(self) -> Projections: ...
    def head(self) -> Head: ...
    def time(self) -> int | None:
        """The database's clock, where hosts share it."""
        ...

    def workers(self) -> dict[str, int]:
        """When each host's worker was last heard from. It is a hint for people, and no part of the log."""
        ...

    def omitted_through(self) -> int:
        """The last event whose attachments were left behind by the export that it came from."""
        ...

    def hash_at(self, position: int) -> str | None: ...
    def records(self, after: int = 0, limit: int | None = None) -> Iterator[Record]: ...
    def stream(self, name: str) -> list[tuple[Record, str | None]]:
        """A stream's records, each with the hash of the record just before it in the log."""
        ...

    def stream_hashes(self, name: str) -> list[str]: ...
    def last_sequence(self, stream: str) -> int: ...
    def attachment(self, digest: str) -> str | None: ...


class Writer(Reader, Protocol):
    """The only writer there is, until it is left. What it has not committed by then is dropped."""

    def append(self, record: Record) -> None: ...
    def move_head(self, head: Head) -> None: ...
    def note_worker(self, host: str, seen_at: int) -> None: ...
    def mark_omitted(self, through: int) -> None: ...
    def attach(self, digest: str, body: str) -> None: ...
    def erase(self, digest: str) -> None: ...
    def commit(self) -> None:
        """Returns once everything is on disk."""
        ...


class Store(Protocol):
    @property
    def id(self) -> str: ...
    def reading(self) -> AbstractContextManager[Reader]: ...
    def writing(self) -> AbstractContextManager[Writer]: ...
    def wait(self, position: int, seconds: float) -> None:
        """Returns once the log may have grown past that position, and after that long at the latest."""
        ...

    def faults(self) -> list[str]: ...
    def scrub(self) -> bool:
        """Remove the last traces of erased attachments. False if a reader was in the way."""
        ...

    def close(self) -> None: ...


class Anchor(Protocol):
    """The copy of the log's head that is kept outside the database."""

    def read(self) -> HeadCopy | None: ...
    def write(self, copy: HeadCopy, *, durable: bool) -> None: ...


class Host(Protocol):
    @property
    def name(self) -> str: ...
    def runner(self) -> Runner: ...
    def is_alive(self, runner: Runner) -> bool: ...
    def lock(self, name: str, progress: Progress) -> AbstractContextManager[object]:
        """Wait for a lock that holds across threads and processes, and ends when its holder does."""
        ...

    def try_lock(self, name: str) -> AbstractContextManager[bool]: ...


class Context(NamedTuple):
    policy: Policy
    progress: Progress
    find_card: Callable[[str], Card]
    undo_of: Callable[[str], str | None]  # the card, if any, that has acted to take this one back
    card: str = ""  # the id of the card being prepared
    earlier: Sequence["Layer"] = ()  # the plan's unapplied changes, in order
    # For an effect to call after slow preparation. It refuses if the card has expired or lost its folder meanwhile.
    confirm: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Layer:
    """A card whose changes the later cards of its plan see."""

    card: str
    builds_on: tuple[str, ...]
    work: JsonObject


@dataclass(frozen=True)
class Reading:
    result: JsonObject
    summary: str
    targets: Sequence[Target] = ()  # what this read grounds
    findings: Sequence[Finding] = ()
    bytes: int = 0  # of file contents read


@dataclass(frozen=True)
class ReadTool:
    name: str
    summary: str
    arguments: type[Arguments]
    run: Callable[[Any, Context], Reading]
    metered: bool = False  # it returns what files say, so it counts against the rate limit
    sees_plan: bool = False  # it is given `Context.earlier`
    is_custom: bool = False


@dataclass(frozen=True)
class Prepared:
    args: Arguments
    preview: Preview
    work: JsonObject
    owner: str = ""


class Probe(Protocol):
    """Looks at a card's target, and changes nothing."""

    def revalidate(self, work: JsonObject, context: Context) -> Figures:
        """The figures before acting, or a refusal if policy or the target has changed."""
        ...

    def measure(self, work: JsonObject, context: Context) -> Figures: ...
    def observe(self, work: JsonObject, context: Context) -> Sequence[Item]:
        """How far the work got, judging only by the target as it is now."""
        ...


@dataclass(frozen=True)
class Action:
    name: str
    summary: str
    arguments: type[Arguments]
    prepare: Callable[[Any, Context], Prepared | Reading]
    probe: Probe
    lock: str | None = None  # cards that share one exclude each other from claim to outcome
    sees_plan: bool = False  # it is given `Context.earlier`
    may_read: bool = False  # preparing it can show that it changes nothing, and then it was a read
    owner: str = ""  # tells a user's action from another program's of the same name


Effect = Callable[[JsonObject, Context], tuple[FinalStatus, Outcome]]


@dataclass(frozen=True)
class Catalogue:
    reads: dict[str, ReadTool]
    actions: dict[str, Action]

    def can_perform(self, action: str, owner: str) -> bool:
        candidates = list(self.actions.values()) if action == "undo" else [self.actions.get(action)]
        return not owner or any(each and each.owner == owner for each in candidates)

    def read(self, name: str) -> ReadTool:
        return _named(self.reads, name, "read")

    def action(self, name: str) -> Action:
        return _named(self.actions, name, "action")


def tool_name(written: str) -> str:
    return written.strip().replace("-", "_").lower()


def _named(tools: Mapping[str, T], name: str, kind: str) -> T:
    tool = tools.get(tool_name(name))
    if tool is None:
        raise BadInput(f"unknown_{kind}", f"There is no {kind} named {name!r}.", f"Use one of: {', '.join(tools)}.")
    return tool
