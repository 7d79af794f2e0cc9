"""The facade for looking at the log. It writes nothing, and answers for the time of asking."""

from collections import Counter
from collections.abc import Collection, Generator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile
from typing import Any

from ..audit.activity import find_activity
from ..audit.evidence import with_evidence
from ..audit.export import Export
from ..audit.past_state import state_at
from ..audit.replay import replay
from ..audit.verify import StoredLog, verify
from ..core import events
from ..core.actors import names_of
from ..core.card import OPEN, plan_status
from ..core.errors import unknown_name
from ..core.redaction import redact_all
from ..core.token import SECOND
from ..core.transitions import Status
from ..log.card_views import view_attention, view_card, view_cards, view_page, view_plan, view_unknown
from ..log.journal import Journal
from ..log.schedules import last_firing, schedules
from ..log.transcript import transcript
from ..log.view import LogView
from ..ports.host import Progress
from ..ports.rows import CardRow, ConversationRow, PlanRow, TokenRow
from ..ports.store import R, ScratchProjections
from ..run.heartbeats import runner_of
from ..views.audit import Replay, Verification
from ..views.cards import NEEDS_A_PERSON, CardPage, CardView, PlanCards, Plans, PlanView
from ..views.history import (
    Activity,
    ActivityFilter,
    CardFilter,
    Conversations,
    ConversationView,
    HostView,
    PastState,
    Point,
    QueueFilter,
    Scope,
    Tally,
)
from ..views.schedules import FiringView
from ..views.turns import ERASED, TurnRecord
from .feed import Feed

_ALL, _WHOLE = QueueFilter(), slice(None)
_QUEUE_ORDER: tuple[Status, ...] = ("pending", "approved", "running", "unknown", "refused", "expired")
_LONGEST_RUN = 86_400 * SECOND


class Observer(Feed):
    def __init__(self, journal: Journal, scratch: ScratchProjections, progress: Progress) -> None:
        self.actor = journal.actor
        self.store_id = journal.store.id
        self.is_shared = journal.trust is not None  # Several hosts use this store.
        self.clock = journal.clock  # This is the machine's clock. Deadlines go by `now`, which can be a database's.
        self.now = journal.now
        self._journal = journal
        self._scratch = scratch
        self._progress = progress

    def card(self, card: str) -> CardView:
        with self._journal.read() as log:
            return view_card(log, log.card_id(card))

    def card_with_evidence(self, card: str) -> CardView:
        with self._journal.read() as log:
            return with_evidence(log, view_card(log, log.card_id(card)))

    def whole_id(self, plan_or_card: str) -> str:
        with self._journal.read() as log:
            return log.any_id(plan_or_card)

    def cards(self, plan_or_card: str) -> list[CardView]:
        with self._journal.read() as log:
            return view_cards(log, log.any_id(plan_or_card))

    def plan(self, plan: str) -> PlanCards:
        with self._journal.read() as log:
            return view_plan(log, plan)

    def page(self, wanted: CardFilter) -> CardPage:
        with self._journal.read() as log:
            return view_page(log, wanted)

    def queue(
        self, most_expired: int | None = None, wanted: QueueFilter = _ALL, part: slice = _WHOLE
    ) -> list[CardView]:
        """The open cards plan by plan, and each plan in its running order.

        Expired cards pile up until someone deals with them, so a caller can ask for only the newest of those.
        """
        self.check_action(wanted.action)
        with self._journal.read() as log:
            return [view_card(log, row.id) for row in _queued(log, OPEN, most_expired, wanted)[part]]

    def queued_plans(self, wanted: QueueFilter = _ALL) -> list[str]:
        """The plans that have an open, unknown or refused card, in the queue's order."""
        self.check_action(wanted.action)
        with self._journal.read() as log:
            rows = _queued(log, (*OPEN, "unknown", "refused"), None, wanted)
            doubted = [card.plan for card in view_unknown(log)] if wanted == _ALL else []
            return [*dict.fromkeys([*(row.plan for row in rows), *doubted])]

    def check_action(self, name: str | None) -> None:
        """Refuse a name that is no tool here, and that the log does not have."""
        if name and name not in self._tool_names():
            self.activity(ActivityFilter(1, action=name))

    def not_done_since(self, time: int, most: int) -> list[CardView]:
        """Of the newest cards that failed or were refused, those that ended after a time."""
        with self._journal.read() as log:
            rows = log.projections.cards(statuses=["failed", "refused"], newest=most)
            # A card ends within minutes of its proposal, unless its action takes very long.
            recent = takewhile(lambda row: log.reader.time_at(row.position) > time - _LONGEST_RUN, reversed(rows))
            return [card for card in (view_card(log, row.id) for row in recent) if card.changed_at > time]

    def has_more_expired_than(self, count: int) -> bool:
        with self._journal.read() as log:
            return len(log.projections.cards(statuses=["expired"], newest=count + 1)) > count

    def unknown(self) -> list[CardView]:
        with self._journal.read() as log:
            return view_unknown(log)

    def attention(self) -> list[CardView]:
        with self._journal.read() as log:
            return view_attention(log)

    def waiting_for_a_person(self) -> int:
        with self._journal.read() as log:
            return len(log.projections.cards(statuses=NEEDS_A_PERSON, newest=1_000))

    def last_run(self, most: int) -> list[CardView]:
        """The newest cards that are done or have failed, the last to end first. A large one is abridged."""
        with self._journal.read() as log:
            rows, abridged = log.projections.cards(statuses=["done", "failed"], newest=most), log.abridged()
            cards = [view_card(abridged, row.id) for row in rows]
        return sorted(cards, key=lambda card: -card.changed_at)

    def last_firings(self) -> list[FiringView]:
        with self._journal.read() as log:
            return [*filter(None, (last_firing(log, each) for each in schedules(log).values()))]

    def tally(self, after: int) -> Tally:
        with self._journal.read() as log:
            rows, cards = log.projections, Counter(log.projections.statuses())
            for card in (rows.get(CardRow, token.id) for token in rows.rows(TokenRow) if log.is_dead(token)):
                cards.update({card.status: -1, "expired": 1} if card else {})
            return Tally(log.reader.head().position, cards, rows.refusals(after), rows.waits(after))

    def plans(self, newest: int, before: int | None = None) -> Plans:
        with self._journal.read() as log:
            rows, paging = _paged(log.projections.plans(newest + 1, before), newest)
            return Plans(plans=[_view_of_plan(log, row) for row in rows], **paging)

    def activity(self, wanted: ActivityFilter) -> Activity:
        with self._journal.read() as log:
            return find_activity(log, wanted, self._tool_names())

    def check_reachable(self) -> None:
        self._journal.store.check_reachable()

    def _tool_names(self) -> Collection[str]:
        """An observer loads no tool, and so knows only the names that are in the log."""
        return ()

    def state_at(self, point: Point, newest: int, before: int | None = None) -> PastState:
        with self._journal.read() as log:
            return state_at(log, point, newest, before)

    def conversations(self, newest: int) -> Conversations:
        with self._journal.read() as log:
            rows = log.projections.conversations(newest + 1)
            views = [_view_of_conversation(log, row) for row in rows[-newest:]]
        return Conversations(conversations=views, more=len(rows) > newest)

    def conversation_id(self, prefix: str) -> str:
        with self._journal.read() as log:
            return log.conversation_id(prefix)

    def is_chat(self, conversation: str) -> bool:
        """Whether Sayso's own agent held this conversation. Of an outside agent's, it knows only the calls."""
        with self._journal.read() as log:
            row = log.projections.get(ConversationRow, conversation)
            return row is not None and _view_of_conversation(log, row).workspace is None

    def turns(self, conversation: str) -> list[TurnRecord]:
        """A conversation with its cards, redacted as its model saw it."""
        with replace(self._journal, originals=False).read() as log:
            return transcript(log, log.conversation_id(conversation), with_cards=True)

    def allowed_folders(self) -> tuple[str, ...]:
        with self._journal.read() as log:
            return log.allowed_folders()

    def hosts(self) -> list[HostView]:
        """Each host that has had a worker."""
        with self._journal.read() as log:
            return [
                HostView(host=host, state="silent" if log.is_silent(host) else "ok", seen_at=seen)
                for host, seen in log.reader.workers().items()
                if not host.startswith(runner_of(""))
            ]

    def check_head(self) -> None:
        """Refuse a log that has lost its end."""
        self._journal.check_head()

    def store_faults(self) -> list[str]:
        return self._journal.store.faults()

    def verify(self) -> Verification:
        with self._journal.read_whole() as log:
            return verify(StoredLog(log.reader), self._progress)

    def replay(self, to: Point | None = None) -> Replay:
        with self._journal.read_whole() as log:
            return replay(StoredLog(log.reader), self._scratch, self._progress, to, log.projections)

    @contextmanager
    def export(self, scope: Scope) -> Generator[Export]:
        with replace(self._journal, originals=False).read_whole() as log:
            yield Export(log, scope, self._progress)


def _queued(log: LogView, statuses: Sequence[Status], most_expired: int | None, wanted: QueueFilter) -> list[CardRow]:
    """Plans with a card to decide come first, and the oldest of them first, as it expires soonest.

    Those that have only expired cards come last, and the newest of them first.
    """
    if wanted.status not in (None, *statuses):
        raise unknown_name("status in the queue", wanted.status or "", statuses)
    others = log.projections.cards(statuses=[each for each in statuses if each != "expired"])
    expired = log.projections.cards(statuses=["expired"], newest=most_expired)
    rows = [row._replace(status=_status_now(log, row)) for row in (*others, *expired)]
    rows = [row for row in rows if _fits(row, wanted)]
    ranks: dict[str, tuple[int, int]] = {}
    for row in rows:
        rank = _QUEUE_ORDER.index(row.status), -row.position if row.status == "expired" else row.position
        ranks[row.plan] = min(rank, ranks.get(row.plan, rank))
    return sorted(rows, key=lambda row: (ranks[row.plan], row.place, row.position))


def _fits(row: CardRow, wanted: QueueFilter) -> bool:
    is_theirs = not wanted.proposed_by or any(
        wanted.proposed_by in names_of(each) for each in row.proposers.splitlines()
    )
    return is_theirs and wanted.action in (None, row.action) and wanted.status in (None, row.status)


def _paged(rows: list[R], newest: int) -> tuple[list[R], dict[str, Any]]:
    """Cut rows that were fetched with one to spare down to a page, and give the fields of a `Page`."""
    more, rows = len(rows) > newest, rows[-newest:]
    return rows, {"more": more, "next_before": rows[0].position if more else None}


def _view_of_plan(log: LogView, plan: PlanRow) -> PlanView:
    counts = Counter[Status](_status_now(log, card) for card in log.projections.cards(plan=plan.id))
    status = plan_status(counts)
    return PlanView(
        id=plan.id, title=plan.title, status=status, proposed_by=plan.proposed_by, created_at=plan.time, counts=counts
    )


def _view_of_conversation(log: LogView, row: ConversationRow) -> ConversationView:
    starts = [event for event in log.conversation(row.id) if isinstance(event, events.TurnStarted)]
    goal = ERASED if (said := log.attachment(starts[0], "request")) is None else redact_all(said)
    return ConversationView(id=row.id, started_at=row.time, turns=len(starts), goal=goal, workspace=starts[0].workspace)


def _status_now(log: LogView, card: CardRow) -> Status:
    live = log.projections.get(TokenRow, card.id)
    return "expired" if live and log.is_dead(live) else card.status
