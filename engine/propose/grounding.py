"""Gathering, from a conversation's events, what an agent had been shown when it made a proposal."""

import threading
from collections import deque
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from ..core import events
from ..core.arguments import COUNTED, Arguments, Target
from ..core.errors import SaysoError, refusing_os_errors
from ..core.grounding import Evidence, check_grounded
from ..core.path_policy import is_within
from ..log.bookmark import Bookmark
from ..log.journal import Journal
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView

# A card keeps the reads that gave its targets, and the last reads before it, up to this many of each.
_MOST_CITED = 20


class _Read(NamedTuple):
    turn: int
    reply: int
    position: int


@dataclass(frozen=True)
class AgentReply:
    """The model's reply in which a proposal is made."""

    grounds: "Grounds"
    during: events.TurnRef
    unanswered: Collection[int] = ()  # These are earlier replies whose results the agent had not yet received.

    def check_grounded(
        self, unit: UnitOfWork, action: str, args: Arguments, *, is_matched: bool = False
    ) -> tuple[int, ...]:
        """Refuse any target that the agent had not been shown by this reply. Return the reads to keep with the card."""
        with refusing_os_errors():
            targets = [replace(each, is_matched=True) for each in args.targets()] if is_matched else args.targets()
        with unit.read() as log:
            evidence = self.grounds.evidence(log, self, targets)
        check_grounded(action, targets, evidence)
        return evidence.reads

    def follows(self, turn: int, reply: int) -> bool:
        """Whether the agent had the results of that other reply when it made this one."""
        return (turn, reply) < (self.during.turn, self.during.reply) and reply not in self.unanswered


class Grounds:
    """What the person has said in a conversation, and what its reads have returned. Each event is folded in once."""

    def __init__(self, conversation: str, also_by: str | None = None) -> None:
        self.conversation = conversation
        self._also_by = also_by
        self._lock = threading.Lock()
        self._start_over()

    def _start_over(self) -> None:
        self._bookmark = Bookmark(self.conversation, self._also_by)
        self._words: dict[int, str] = {}
        self._reads: dict[int, set[int]] = {}  # For each turn, this has the replies that made a read.
        self._first_seen: dict[str, _Read] = {}  # This maps a target's key to the read that first gave it.
        self._latest = deque[_Read](maxlen=2 * _MOST_CITED)

    def take_in(self, journal: Journal) -> None:
        """Call this after a read, so that it grounds proposals even once its attachments are too old to be kept."""
        with journal.read() as log, self._lock:
            self._catch_up(log)

    def _catch_up(self, log: LogView) -> None:
        if not self._bookmark.holds(log):
            self._start_over()
        try:
            for position, event in self._bookmark.advance(log).items():
                self._fold(log, position, event)
        except BaseException:
            self._start_over()  # The bookmark has passed events that were not folded.
            raise

    def _fold(self, log: LogView, position: int, event: events.Event) -> None:
        if isinstance(event, events.TurnStarted):
            self._words[event.turn] = log.attachment(event, "request") or ""
        elif isinstance(event, events.ReadDone) and (then := event.during):
            self._reads.setdefault(then.turn, set()).add(then.reply)
            self._latest.append(when := _Read(then.turn, then.reply, position))
            for key in log.attachment(event, "targets") or ():
                # Two processes can take turns at once, so an earlier turn's read can be recorded after a later one's.
                if key not in self._first_seen or then.turn < self._first_seen[key].turn:
                    self._first_seen[key] = when

    def evidence(self, log: LogView, reply: AgentReply, targets: Sequence[Target]) -> Evidence:
        """As much of what the agent had been shown as bears on these targets."""
        now = reply.during
        with self._lock:
            self._catch_up(log)
            reads = self._reads.get(now.turn, set())
            giving = {read.position for target in targets for read in islice(self._reads_of(reply, target), 1)}
            latest = [read.position for read in self._latest if reply.follows(read.turn, read.reply)]
            return Evidence(
                reads=tuple(sorted({*sorted(giving)[:_MOST_CITED], *latest[-_MOST_CITED:]})),
                read_this_turn=any(reply.follows(now.turn, each) for each in reads),
                seen=frozenset(target.key for target in targets if self._was_seen(log, reply, target)),
                words=tuple(words for turn, words in self._words.items() if turn <= now.turn),
                read_in_this_reply=not reads.isdisjoint((now.reply, *reply.unanswered)),
            )

    def _was_seen(self, log: LogView, reply: AgentReply, target: Target) -> bool:
        # An agent counts as having seen the cards that it proposed in this conversation.
        if target.kind == "card" and log.has_card(target.value):
            then = log.card(target.value).proposal.during
            if then and then.conversation == self.conversation:
                return True
        return any(self._reads_of(reply, target))

    def _reads_of(self, reply: AgentReply, target: Target) -> Iterator[_Read]:
        reads = (self._first_seen[key] for key in self._keys_for(target))
        return (read for read in reads if reply.follows(read.turn, read.reply))

    def _keys_for(self, target: Target) -> Iterator[str]:
        """The keys that would ground a target: its own and, if it is in a project, that of any path in there."""
        if target.key in self._first_seen:
            yield target.key
        if target.is_matched and (counted := Target(COUNTED, target.value).key) in self._first_seen:
            yield counted
        if project := target.project:
            paths = (key for key in reversed(self._first_seen) if key.startswith("path:"))
            yield from (key for key in paths if is_within(key.removeprefix("path:"), project))


@contextmanager
def redacting_errors() -> Generator[None]:
    try:
        yield
    except SaysoError as error:
        raise error.redacted() from None
