"""Questions about the log. They write nothing, and answer for the time of asking."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..core.card import ACTED, LIVE, OPEN, Card, PlanStatus, Status, plan_status
from ..core.errors import BadInput
from ..core.record import Record
from ..log.chain import head_at, linked
from ..log.journal import Journal
from ..log.runtime import is_plan
from ..log.view import LogView
from ..ports.rows import ActivityFilter, ActivityRow, CardFilter, CardRow, ConversationRow, PlanRow, TokenRow
from ..propose.stacking import dependants


@dataclass(frozen=True)
class PlanSummary:
    row: PlanRow
    counts: Counter[Status]

    @property
    def status(self) -> PlanStatus:
        return plan_status(self.counts)


@dataclass(frozen=True)
class Page:
    cards: list[Card]
    before: int | None  # where the page of earlier cards starts, if there are any


class Queries:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    def card(self, card: str) -> Card:
        with self._journal.read() as log:
            return log.current(log.card_id(card))

    def resolve(self, plan_or_card: str) -> str:
        with self._journal.read() as log:
            return log.any_id(plan_or_card)

    def cards(self, plan_or_card: str) -> list[Card]:
        with self._journal.read() as log:
            found = log.any_id(plan_or_card)
            return log.plan(found) if is_plan(found) else [log.current(found)]

    def plan(self, plan: str) -> list[Card]:
        with self._journal.read() as log:
            return log.plan(log.plan_id(plan))

    def with_dependants(self, card: Card) -> list[Card]:
        with self._journal.read() as log:
            return [card, *dependants(log, card)]

    def queue(self) -> list[Card]:
        """Open cards: plan by plan, oldest plan first, each in its running order."""
        with self._journal.read() as log:
            rows = log.projections.cards(statuses=OPEN)
            plans = {plan: index for index, plan in enumerate(dict.fromkeys(row.plan for row in rows))}
            return [log.current(row.id) for row in sorted(rows, key=lambda row: (plans[row.plan], row.place))]

    def page(self, wanted: CardFilter) -> Page:
        # A row says `pending` or `approved` until its expiry is recorded.
        statuses = (*wanted.statuses, *(LIVE if "expired" in wanted.statuses else ()))
        with self._journal.read() as log:
            rows = log.projections.cards(
                plan=wanted.plan and log.plan_id(wanted.plan),
                statuses=statuses,
                newest=wanted.newest + 1,
                before=wanted.before,
                plans_by=wanted.plans_by,
            )
            cards = [log.current(row.id) for row in rows[-wanted.newest :]]
        matching = [card for card in cards if not statuses or card.status in wanted.statuses]
        return Page(matching, cards[0].position if len(rows) > len(cards) else None)

    def open_plans(self) -> list[str]:
        with self._journal.read() as log:
            return list(dict.fromkeys(row.plan for row in log.projections.cards(statuses=OPEN)))

    def acted(self, actions: Sequence[str], newest: int) -> list[Card]:
        with self._journal.read() as log:
            cards = (log.card(row.id) for row in log.projections.cards(statuses=ACTED, actions=actions, newest=newest))
            return [card for card in cards if card.host_key in (None, log.own_key)]

    def hosts(self) -> list[tuple[str, int, str]]:
        """Each host that has had a worker, when that was last heard from, and its state."""
        with self._journal.read() as log:
            return [
                (host, seen, "silent" if log.is_silent(host) else "ok") for host, seen in log.reader.workers().items()
            ]

    def plans(self, newest: int, before: int | None = None) -> list[PlanSummary]:
        with self._journal.read() as log:
            return [
                PlanSummary(plan, Counter(_status_now(log, card) for card in log.projections.cards(plan=plan.id)))
                for plan in log.projections.plans(newest, before)
            ]

    def conversations(self, newest: int) -> list[ConversationRow]:
        with self._journal.read() as log:
            return log.projections.conversations(newest)

    def first_request(self, conversation: str) -> str | None:
        with self._journal.read() as log:
            row = log.projections.get(ConversationRow, conversation)
            found = log.reader.records(row.position - 1, 1) if row else ()
            return next((log.attachment(record.event(), "request") for record in found), None)

    def conversation_id(self, prefix: str) -> str:
        with self._journal.read() as log:
            return log.conversation_id(prefix)

    def activity(self, wanted: ActivityFilter) -> list[ActivityRow]:
        with self._journal.read() as log:
            card = None if wanted.card is None else log.card_id(wanted.card)
            plan = None if wanted.plan is None else log.plan_id(wanted.plan)
            return log.projections.activity(replace(wanted, card=card, plan=plan))

    def events(self, after: int, limit: int) -> list[Record]:
        with self._journal.read() as log:
            head = log.reader.head()
            if after > head.position:
                raise BadInput(
                    "unknown_position",
                    f"The log ends at position {head.position}, before {after}.",
                    "If it was restored from a backup, resume from an earlier position.",
                )
            end = head if after + limit >= head.position else None
            return list(linked(log.reader.records(after, limit), head_at(log.reader, after), end))


def _status_now(log: LogView, card: CardRow) -> Status:
    live = log.projections.get(TokenRow, card.id)
    return "expired" if live and log.is_dead(live) else card.status
