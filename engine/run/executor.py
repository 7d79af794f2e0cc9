"""Revalidate, claim, act, measure, record. The only caller of an effect."""

from collections import deque
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from ..core import decisions, events
from ..core.card import LIVE, Card
from ..core.card_contents import FinalStatus, Outcome, refused
from ..core.errors import Failure, Refusal, SaysoError, describe, refusing_os_errors
from ..core.token import SECOND
from ..core.values import Figures
from ..log.chain import chain_after
from ..log.runtime import Workbench, is_plan, plan_lock
from ..log.view import LogView
from ..ports.tools import Context, Effect
from .expiry import caught_up, observed_outcome, settle
from .requests import request_run

_FRESH = SECOND // 50  # a claim that takes longer has waited for something, so the target is checked again


@dataclass
class RunReport:
    plan: str
    cards: list[Card] = field(default_factory=list[Card])  # all that were asked for, as they stand afterwards
    ran: list[str] = field(default_factory=list[str])  # the ids that this run claimed
    requested: dict[str, str] = field(default_factory=dict[str, str])  # by card id, who must pick it up
    problems: dict[str, SaysoError] = field(default_factory=dict[str, SaysoError])  # by card id

    @property
    def error(self) -> SaysoError | None:
        """The problem that decides the exit status: a failure outranks a refusal."""
        return min(self.problems.values(), key=lambda error: not isinstance(error, Failure), default=None)


class _Check(NamedTuple):
    """What a look at a card's policy and target found."""

    context: Context
    before: Figures = {}
    refusal: Refusal | None = None
    good_until: int = 0  # as an uptime


class Executor:
    def __init__(
        self, bench: Workbench, effects: Mapping[str, Effect], tidy: Callable[[], None] = lambda: None
    ) -> None:
        """`tidy` is called after each run."""
        self._tidy = tidy
        self._bench = bench
        self._effects = effects

    def run(self, plan_or_card: str) -> RunReport:
        bench = self._bench
        bench.journal.check_head()
        with caught_up(bench) as log:
            wanted = log.any_id(plan_or_card)
            report = RunReport(wanted if is_plan(wanted) else log.card(wanted).plan)
        with bench.host.lock(plan_lock(report.plan), bench.progress):
            cards = self._cards(wanted)
            if running := [card for card in cards if card.status == "running"]:
                for card in running:
                    settle(bench, card.id)
                cards = self._cards(wanted)
            waiting = [card for card in cards if card.status in (*LIVE, "expired")]
            # With nothing left, one card is tried all the same: its refusal is the answer, and is logged.
            for card in waiting or [max(cards, key=lambda card: (card.runner is not None, card.position))]:
                try:
                    self._run_card(card, report)
                except Refusal as refusal:
                    report.problems[card.id] = refusal
            report.cards = self._cards(wanted)
        self._tidy()
        return report

    def _cards(self, wanted: str) -> list[Card]:
        with self._bench.journal.read() as log:
            return log.plan(wanted) if is_plan(wanted) else [log.current(wanted)]

    def _run_card(self, card: Card, report: RunReport) -> None:
        bench = self._bench
        handler = bench.handler_of(card, after=next(reversed(report.requested.values()), None))
        if handler and card.status == "approved":
            with bench.recording_refusals(card.id, partial(_run_refused, card.id)):
                request_run(bench, card.id)
            report.requested[card.id] = handler
            return
        action = bench.catalogue.actions.get(card.proposal.action)
        with bench.host.lock(action.lock, bench.progress) if action and action.lock else nullcontext():
            with bench.recording_refusals(card.id, partial(_run_refused, card.id)):
                card, check = self._claim(card.id)
            report.ran.append(card.id)
            status, outcome = self._carry_out(card, self._confirm(card, check))
        if status != "done":
            kind = Refusal if status == "refused" else Failure
            report.problems[card.id] = kind(outcome.code, outcome.message, outcome.hint)

    def _claim(self, card_id: str) -> tuple[Card, _Check]:
        """Look at the target, then record the claim and what was seen in one commit."""
        bench = self._bench
        with bench.journal.read() as log:
            # Only a card that could be claimed gets as far as its probe.
            card, _ = self._decide(log, card_id)
            context = bench.context_in(log)
        check = self._check(card, context)
        with bench.journal.write() as entry:
            card, claimed = self._decide(entry, card_id)
            # A card's own stream cannot show that its last event was removed; the whole chain can.
            # The card is unexpired, so this covers minutes of the log, however long that is.
            deque(chain_after(entry.reader, card.position - 1), maxlen=0)
            entry.record(claimed)
            if card.proposal.undoes:
                entry.record(events.UndoClaimed(card=card.proposal.undoes, by=card.id))
            if not check.refusal:
                entry.record(events.CardRevalidated(card=card.id, before=check.before))
            same_folders = entry.allowed_folders() == context.policy.allowed
        return card, check if same_folders else check._replace(good_until=0)

    def _decide(self, log: LogView, card_id: str) -> tuple[Card, events.CardClaimed]:
        bench, card = self._bench, log.card(card_id)
        claimed = decisions.claim(card, log.now, bench.origin, log.policy(), bench.host.runner())
        if card.proposal.action not in self._effects or bench.handler_of(card):
            raise Refusal(
                "unknown_action",
                f"This program cannot perform {card.proposal.action!r}.",
                "Run the card from the program that proposed it.",
            )
        for base in card.preview.builds_on:
            decisions.require_ran(log.current(base), card.id)
        return card, claimed

    def _check(self, card: Card, context: Context) -> _Check:
        try:
            with refusing_os_errors():
                probe = self._bench.catalogue.action(card.proposal.action).probe
                before = probe.revalidate(card.proposal.work, context)
        except SaysoError as error:
            return _Check(context, refusal=_as_refusal(error))
        except (Exception, SystemExit) as error:
            # Left approved, the card would bring down each worker that picked it up.
            message = f"Its target could not be checked ({describe(error)}). Nothing was done."
            return _Check(context, refusal=Refusal("check_failed", message, ""))
        return _Check(context, before, good_until=self._bench.journal.clock().uptime + _FRESH)

    def _confirm(self, card: Card, check: _Check) -> _Check:
        """The last word before the effect, unless that asks again."""
        journal = self._bench.journal
        # Whoever can write to a shared store can take a claim out of it.
        if journal.trust and not journal.trust.spend(card.id, card.proposal.token):
            message = "This host has run it before, though the log no longer says so."
            return check._replace(refusal=Refusal("token_used", message, "See: sayso audit verify"))
        if check.refusal or journal.clock().uptime < check.good_until:
            return check
        try:
            check = self._check(card, self._bench.context())
        except SaysoError as error:
            return check._replace(refusal=_as_refusal(error))
        except KeyboardInterrupt:
            hint = f"To try again: sayso refresh {card.id}"
            self._finish(card, *refused(Refusal("interrupted", "Stopped before acting.", hint)))
            raise
        return check._replace(refusal=self._too_late(card) or check.refusal)

    def _confirm_again(self, card: Card, checked: Context) -> None:
        try:
            context = self._bench.context()
        except SaysoError as error:
            raise _as_refusal(error) from error
        refusal = None if context.policy.allowed == checked.policy.allowed else self._check(card, context).refusal
        if refusal := self._too_late(card) or refusal:
            raise refusal

    def _too_late(self, card: Card) -> Refusal | None:
        # By uptime alone: a shared store's wall clock would need the store. The claim has shown the boot is the same.
        has_expired = self._bench.journal.clock().uptime >= card.proposal.token.expires_at_uptime
        return decisions.why_not(card.but(status="expired")) if has_expired else None

    def _carry_out(self, card: Card, check: _Check) -> tuple[FinalStatus, Outcome]:
        bench, work, (context, before, refusal, _) = self._bench, card.proposal.work, check
        if refusal:
            return self._finish(card, *refused(refusal))
        context = context._replace(confirm=partial(self._confirm_again, card, context))
        try:
            status, outcome = self._effects[card.proposal.action](work, context)
        except BaseException as error:
            cause = f"The action broke off ({describe(error)})."
            result = self._finish(card, "unknown", observed_outcome(bench, card.but(before=before), cause))
            if isinstance(error, Exception):
                return result
            raise
        figures = {"before": before, "after": self._measure(card, context)}
        return self._finish(card, status, outcome.model_copy(update=figures) if any(figures.values()) else outcome)

    def _measure(self, card: Card, context: Context) -> Figures:
        # The effect has happened. Missing figures must not cost us the record of it.
        with suppress(OSError, SaysoError):
            return self._bench.catalogue.action(card.proposal.action).probe.measure(card.proposal.work, context)
        return {}

    def _finish(self, card: Card, status: FinalStatus, outcome: Outcome) -> tuple[FinalStatus, Outcome]:
        if status == "refused" and not outcome.hint:
            outcome = outcome.model_copy(update={"hint": f"To see it as it is now: sayso refresh {card.id}"})
        try:
            with self._bench.journal.write() as entry:
                entry.record(events.CardFinished(card=card.id, status=status, outcome=outcome))
        except SaysoError as error:
            raise Failure(
                error.code,
                f"Card {card.id} ended as {status} ({outcome.message}), but that was not recorded. {error.message}",
                f"The card will be marked unknown, and never run again. {error.hint}",
            ) from error
        return status, outcome


def _as_refusal(error: SaysoError) -> Refusal:
    """Whatever went wrong before the effect, the card is known not to have acted."""
    return Refusal(error.code, error.message, error.hint)


def _run_refused(card_id: str, error: SaysoError) -> events.Refused:
    return events.RunRefused(card=card_id, code=error.code, message=error.message)
