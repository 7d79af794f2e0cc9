"""An agent whose loop is not ours: over HTTP or MCP, or in a user's program. It can read and propose, and no more."""

import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from ..core import events
from ..core.card import Card
from ..core.errors import BadInput
from ..core.token import SECOND
from ..log.runtime import Workbench, new_id
from ..ports.rows import CardFilter, PlanRow
from ..ports.tools import Reading
from ..propose.drafting import Request
from ..propose.grounding import redacting_errors, vet
from ..propose.proposals import AgentReply, Proposals
from ..propose.reads import Reads
from ..propose.turns import AgentHandle, confined
from .observer import Page, Queries

IDLE_SECONDS = 30 * 60
MOST_READS = 500  # every proposal goes through its turn's reads


class Session:
    """Sayso cannot see this agent's turns, so a turn is a run of calls with no long pause. Safe across threads."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = confined(bench)
        self._actor = bench.journal.actor
        handle = AgentHandle(bench, self._actor)
        self.tools, self.allowed_folders, self._card = handle.tools, handle.allowed_folders, handle.card
        self._given: set[str] = set()  # others' cards that it was handed, being identical to its proposals
        self._lock = threading.Lock()
        self._conversation: str | None = None
        self._calls = self._reads = self._last_call = 0
        self._unanswered: set[int] = set()

    def read(self, tool: str, args: Mapping[str, Any], plan: str | None = None) -> Reading:
        with self._call(is_read=True) as (during, _):
            return Reads(self._bench).read(tool, args, during, self._own_plan(plan))

    def propose(
        self, requests: Sequence[Request], *, plan: str | None = None, title: str = "", key: str | None = None
    ) -> list[Card | Reading]:
        with self._call(is_read=False) as (during, unanswered):
            reply = AgentReply(during, partial(vet, self._bench, during, unanswered))
            made = Proposals(self._bench).propose(
                requests, plan=self._own_plan(plan), title=title, reply=reply, key=key
            )
        self._given.update(each.id for each in made if isinstance(each, Card) and each.proposal.during != during)
        return made

    def card(self, card_id: str) -> Card:
        card = self._card(card_id)
        self._given.update([card.id] if card.proposal.supersedes in self._given else ())
        if card.id not in self._given and not self._is_own(card.plan):
            raise BadInput("unknown_id", f"There is no card {card_id!r}.", "Give its whole id.")
        return card

    def cards(self, wanted: CardFilter) -> Page:
        """Only those of its own plans."""
        self._own_plan(wanted.plan)
        return Queries(self._bench.journal).page(wanted._replace(plans_by=self._actor))

    def plan(self, plan: str) -> list[Card]:
        self._own_plan(plan)
        return Queries(self._bench.journal).plan(plan)

    def end_turn(self) -> None:
        """What was read before this grounds nothing after it."""
        with self._lock:
            self._finish()

    def _is_own(self, plan: str) -> bool:
        with self._bench.journal.read() as log:
            row = log.projections.get(PlanRow, plan) if plan.isascii() and plan.isalnum() else None
        return row is not None and row.proposed_by == self._actor

    def _own_plan(self, plan: str | None) -> str | None:
        if plan is not None and not self._is_own(plan):
            raise BadInput("unknown_id", f"You have no plan {plan[:100]!r}.", "Give its whole id, or leave it out.")
        return plan

    @contextmanager
    def _call(self, *, is_read: bool) -> Generator[tuple[events.TurnRef, frozenset[int]]]:
        with self._lock:
            now = self._bench.journal.clock().uptime
            if now - self._last_call > IDLE_SECONDS * SECOND or (is_read and self._reads >= MOST_READS):
                self._finish()
            self._conversation = self._conversation or self._start()
            self._calls, self._reads, self._last_call = self._calls + 1, self._reads + is_read, now
            during = events.TurnRef(conversation=self._conversation, turn=1, reply=self._calls)
            unanswered = frozenset(self._unanswered)
            self._unanswered.add(during.reply)
        try:
            with redacting_errors():
                yield during, unanswered
        finally:
            with self._lock:
                self._unanswered.discard(during.reply)

    def _start(self) -> str:
        with self._bench.journal.write() as entry:
            conversation = new_id("t", entry.reader.last_sequence)
            entry.append(conversation, events.TurnStarted(conversation=conversation, turn=1, outside=True))
        return conversation

    def _finish(self) -> None:
        if conversation := self._conversation:
            with self._bench.journal.write() as entry:
                entry.append(conversation, events.TurnFinished(conversation=conversation, turn=1, outcome="completed"))
        self._conversation, self._reads = None, 0
