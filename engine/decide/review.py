"""A person's decisions: approve, reject, edit, refresh. None of them runs anything."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager
from typing import Any

from ..core import decisions, events
from ..core.arguments import check_text
from ..core.card import Approval, Card
from ..core.errors import Refusal, SaysoError
from ..log.journal import recorded_name
from ..log.runtime import Workbench
from ..propose.drafting import Request
from ..propose.proposals import Proposals
from ..propose.stacking import dependants
from ..run.expiry import caught_up
from ..run.requests import request_change
from .replacing import replace_card


class Review:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    def approve(self, card: str, *, note: str = "", confirm: str | None = None) -> Card:
        with self._deciding(card, "approve") as card_id, self._bench.journal.write() as entry:
            check_text("note", note)
            found, journal = entry.card(card_id), self._bench.journal
            mine = Approval(recorded_name(journal.actor), journal.reviewer_key)
            entry.record(
                decisions.approve(found, entry.now, self._bench.origin, entry.policy(found), mine, note, confirm)
            )
            return entry.current(card_id)

    def reject(self, card: str, *, reason: str = "") -> Card:
        return self.reject_with_dependants(card, reason)[0]

    def reject_with_dependants(self, card: str, reason: str) -> list[Card]:
        with self._deciding(card, "reject") as card_id, self._bench.journal.write() as entry:
            rejected = entry.card(card_id)
            entry.record(decisions.reject(rejected, check_text("reason", reason)))
            for dependant in (dropped := dependants(entry, rejected)):
                why = f"It built on card {card_id}, which was rejected."
                entry.record(decisions.supersede(dependant, None, "base_rejected", why))
            return [entry.current(each.id) for each in (rejected, *dropped)]

    def edit(self, card: str, changes: Mapping[str, Any]) -> Card:
        with self._deciding(card, "edit") as card_id:
            return self._elsewhere(card_id, "edit", changes) or replace_card(self._bench, card_id, changes, "edited")

    def refresh(self, card: str, *, waits: bool = True) -> Card:
        with self._deciding(card, "refresh") as card_id:
            made = self._elsewhere(card_id, "refresh", {}, waits=waits)
            return made or replace_card(self._bench, card_id, {}, "refreshed")

    def undo(self, card: str, reason: str = "") -> Card:
        """Propose taking a card back."""
        with self._deciding(card, "undo") as card_id:
            made = self._elsewhere(card_id, "undo", {"reason": reason})
        made = made or Proposals(self._bench).propose([Request("undo", {"card": card_id, "reason": reason})])[0]
        assert isinstance(made, Card)
        return made

    def _elsewhere(
        self, card_id: str, kind: events.ChangeKind, changes: Mapping[str, Any], *, waits: bool = True
    ) -> Card | None:
        with self._bench.journal.read() as log:
            handler = self._bench.handler_of(log.card(card_id))
        return request_change(self._bench, card_id, kind, changes, waits=waits) if handler else None

    def refresh_plan(self, plan: str) -> tuple[list[Card], list[SaysoError]]:
        """Refresh each expired or refused card. One that cannot be prepared again does not stop the rest."""
        with self._bench.journal.read() as log:
            plan = log.plan_id(plan)
            stale = [card for card in log.plan(plan) if card.status in ("expired", "refused")]
        if not stale:
            raise Refusal(
                "nothing_to_refresh", f"Plan {plan} has no expired or refused card.", f"See: sayso show {plan}"
            )
        cards: list[Card] = []
        refusals: list[SaysoError] = []
        away: set[str | None] = set()  # each is waited for once, and still asked for every card
        for card in stale:
            with self._bench.journal.read() as log:
                if (now := log.card(card.id)).status == "superseded":
                    # It was prepared again along with the card that it builds on.
                    cards.append(log.current(now.successor or now.id))
                    continue
            try:
                cards.append(self.refresh(card.id, waits=self._bench.handler_of(card) not in away))
            except Refusal as refusal:
                if refusal.code == "not_picked_up":
                    away.add(self._bench.handler_of(card))
                refusals.append(refusal.within(f"Card {card.id}"))
        return cards, refusals

    @contextmanager
    def _deciding(self, card: str, decision: str) -> Generator[str]:
        with caught_up(self._bench) as log:
            card_id = log.card_id(card)

        def refused(error: SaysoError) -> events.Refused:
            return events.DecisionRefused(card=card_id, decision=decision, code=error.code, message=error.message)

        with self._bench.recording_refusals(card_id, refused):
            yield card_id
