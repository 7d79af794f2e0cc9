"""A person's decisions: approve, reject, edit, refresh. None of them runs anything."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager
from typing import Any

from .core import decisions, events
from .core.arguments import check_text
from .core.card import Card
from .core.comparison import differences
from .core.errors import Refusal, SaysoError
from .drafting import PlanUnderWay, Request, draft, unused_card_id
from .upkeep import catch_up
from .workbench import Workbench


class Review:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench

    def approve(self, card: str, *, note: str = "", confirm: str | None = None) -> Card:
        with self._deciding(card, "approve") as card_id, self._bench.journal.write() as entry:
            check_text("note", note)
            entry.record(decisions.approve(entry.card(card_id), entry.now, self._bench.origin, note, confirm))
            return entry.current(card_id)

    def reject(self, card: str, *, reason: str = "") -> Card:
        with self._deciding(card, "reject") as card_id, self._bench.journal.write() as entry:
            entry.record(decisions.reject(entry.card(card_id), check_text("reason", reason)))
            return entry.current(card_id)

    def edit(self, card: str, changes: Mapping[str, Any]) -> Card:
        with self._deciding(card, "edit") as card_id:
            return self._replace(card_id, changes, "edited")

    def refresh(self, card: str) -> Card:
        with self._deciding(card, "refresh") as card_id:
            return self._replace(card_id, {}, "refreshed")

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
        for card in stale:
            try:
                cards.append(self.refresh(card.id))
            except Refusal as refusal:
                refusals.append(refusal.within(f"Card {card.id}"))
        return cards, refusals

    def _replace(self, card_id: str, changes: Mapping[str, Any], cause: str) -> Card:
        bench = self._bench
        with bench.journal.read() as log:
            card = log.card(card_id)
        decisions.require(card, "superseded")
        decisions.require_original(card)
        old = card.proposal
        new = draft(bench, Request(old.action, {**old.args, "reason": old.reason, **changes}), bench.context(), None)
        inherited: dict[str, Any] = {"order": old.order, "supersedes": card_id, "during": old.during}
        if new.reason == old.reason:
            inherited["reason_by"] = old.reason_by
        same_request = changes.keys() <= {"reason"} or new.prepared.args.as_json() == old.args
        if same_request:
            inherited["proposed_by"] = old.proposed_by
        inherited["differences"] = tuple(differences(old.preview, new.prepared.preview, same_request=same_request))
        with bench.journal.write() as entry:
            successor = unused_card_id(entry)
            # Decided again here: someone may have run or replaced it while we measured.
            entry.record(decisions.supersede(entry.card(card_id), successor, cause))
            return PlanUnderWay(bench, entry, old.plan).add(new, card=successor, **inherited)

    @contextmanager
    def _deciding(self, card: str, decision: str) -> Generator[str]:
        catch_up(self._bench)
        with self._bench.journal.read() as log:
            card_id = log.card_id(card)

        def refused(error: SaysoError) -> events.Refused:
            return events.DecisionRefused(card=card_id, decision=decision, code=error.code, message=error.message)

        with self._bench.recording_refusals(card_id, refused):
            yield card_id
