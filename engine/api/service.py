"""The facade for a service: a program that proposes, and runs what a person has approved. It decides nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..core import events
from ..core.arguments import Request, check_text
from ..core.card import LIVE
from ..core.errors import Refusal
from ..core.ids import is_plan
from ..decide import review
from ..decide.replacing import with_dependants
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..propose.grounding import redacting_errors
from ..propose.relay import propose_anywhere, read_anywhere
from ..propose.turns import AGENT_EVENTS
from ..run import executor
from ..views.cards import CardView, RunReport
from ..views.tools import Reading
from .own_cards import OwnCards

_SERVICE_EVENTS = AGENT_EVENTS | {
    *(events.RunRequested, events.RunRefused, events.CardClaimed, events.CardRevalidated, events.UndoClaimed),
    *(events.ChangeRequested, events.DecisionRefused, events.CardSuperseded, events.CardRetried),
}


class Service(OwnCards):
    """A program names its targets itself, so unlike an agent it need not read before it proposes."""

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime := replace(runtime, on_behalf_of=()))
        # Running and refreshing need a card's secrets, so what they return is looked up again without them.
        self._acting = replace(runtime, journal=replace(runtime.journal, permitted=_SERVICE_EVENTS))

    def read(self, tool: str, args: Mapping[str, Any], plan: str | None = None) -> Reading:
        with redacting_errors():
            return read_anywhere(UnitOfWork(self._runtime), tool, args, self._own_plan(plan))

    def propose(
        self, requests: Sequence[Request], *, plan: str | None = None, title: str = "", key: str | None = None
    ) -> list[CardView | Reading]:
        with redacting_errors():
            return propose_anywhere(UnitOfWork(self._runtime), requests, self._own_plan(plan), title, key)

    def cards(self, plan_or_card: str) -> list[CardView]:
        return self.plan(plan_or_card).cards if is_plan(check_text("id", plan_or_card)) else [self.card(plan_or_card)]

    def refresh(self, card: str) -> list[CardView]:
        if (old := self.card(card)).proposed_by != self._actor:
            raise Refusal("forbidden", f"Card {old.id} is someone else's.", "Ask a reviewer to refresh it.")
        self._own_plan(old.plan)
        with self._runtime.journal.read() as log:
            replaced = with_dependants(log, old)
        if approved := next((each for each in replaced if each.status in LIVE and each.approved_by), None):
            message = f"Card {approved.id} has an approval, which a refresh would cancel."
            raise Refusal("forbidden", message, "Run it, or wait for it to expire.")
        with redacting_errors():
            made = review.prepare_again(UnitOfWork(self._acting), old.id, "refresh", {})
        return [self.card(each.id) for each in made]

    def run(self, plan_or_card: str, *, keep_going: bool = False) -> RunReport:
        self.cards(plan_or_card)
        with redacting_errors():
            report = executor.run(UnitOfWork(self._acting), plan_or_card, keep_going=keep_going)
        problems = {card: error.redacted() for card, error in report.problems.items()}
        for card, error in problems.items():
            error.__cause__ = report.problems[card].__cause__
        return RunReport.of(self.cards(plan_or_card), ran=report.ran, requested=report.requested, problems=problems)
