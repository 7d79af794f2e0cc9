"""Running cards: check the target, claim the card, act, measure and record. Nothing else calls an effect."""

from collections.abc import Collection, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from traceback import format_exception
from typing import NamedTuple

from ..core import decisions, events, lossless
from ..core.card import LIVE, Card
from ..core.card_contents import FinalStatus, Outcome, refused
from ..core.errors import Failure, OutcomeUnknown, Refusal, SaysoError, describe, refusing_os_errors
from ..core.ids import is_plan, plan_lock
from ..core.needs import require_met
from ..core.next_step import suggest
from ..core.record import digest_of
from ..core.redaction import redact
from ..core.shrinking import shortened
from ..core.token import SECOND
from ..core.values import Figures
from ..log.card_views import view_card, view_cards
from ..log.carrying import with_carried
from ..log.chain import VerifiedTail
from ..log.following import in_order_of_needs, needs_of, predecessors
from ..log.unit_of_work import UnitOfWork
from ..log.view import TRACEBACK, LogView
from ..ports.tools import Context
from ..views.cards import CardView, RunReport
from .expiry import caught_up, finished, keep_for_later, observed_outcome, record_outcome, settle
from .heartbeats import beating_for
from .holding import held_back
from .requests import request_run

# A claim that takes longer than this has waited for something, so the target is checked again.
_CHECK_IS_GOOD_FOR = SECOND // 50
_LONGEST_TRACEBACK = 32_000


def run(unit: UnitOfWork, plan_or_card: str, *, keep_going: bool = False, in_plan: bool = False) -> RunReport:
    """Try each waiting card in order, and stop at the first approved one that does not end done.

    With `in_plan`, one card is run as a step of its plan's run, and so an earlier card can hold it back.
    """
    runtime = unit.runtime
    unit.expect(plan_or_card)
    with caught_up(unit, unit.read_whole) as log:
        cards = _cards(log, wanted := log.any_id(plan_or_card))
    with runtime.host.lock(plan_lock(cards[0].plan), runtime.progress) as has_waited:
        if has_waited or any(card.status == "running" for card in cards):
            cards = _with_dead_claims_settled(unit, wanted)
        while any(card.status == "running" and runtime.is_replicated(card.proposal.owner) for card in cards):
            _wait_for_a_replica(unit)
            cards = _with_dead_claims_settled(unit, wanted)
        waiting = [card for card in cards if card.status in (*LIVE, "expired")]
        # If no card is waiting, one is tried all the same, so that its refusal is logged and becomes the answer.
        tried = waiting or [max(cards, key=lambda card: (card.runner is not None, card.position))]
        if tried[0].status == "done" and (action := unit.catalogue.action_of(tried[0])) and action.is_awaited:
            tried = []
        stops, held = in_plan or (is_plan(wanted) and not keep_going), dict[str, Refusal]()
        if stops and (in_plan or cards[1:]):
            with unit.read() as log:
                held = held_back(log, _cards(log, cards[0].plan) if in_plan else cards, all_run_now=not in_plan)
        # A plan of one card is reported as that card, which need not be read again once it has finished.
        return _run_in_order(unit, wanted if cards[1:] else cards[0].id, tried, held, stops=stops)


def _cards(log: LogView, wanted: str) -> list[Card]:
    return [*in_order_of_needs(log, log.plan(wanted))] if is_plan(wanted) else [log.card(wanted).at(log.now)]


def _with_dead_claims_settled(unit: UnitOfWork, wanted: str) -> list[Card]:
    with unit.read() as log:
        running = [card for card in _cards(log, wanted) if card.status == "running"]
    for card in running:
        settle(unit, card.id)
    with unit.read() as log:
        return _cards(log, wanted)


def _run_in_order(
    unit: UnitOfWork, wanted: str, cards: Sequence[Card], held: Mapping[str, Refusal], *, stops: bool
) -> RunReport:
    ended, requested, problems = list[CardView](), dict[str, str](), dict[str, SaysoError]()
    verified = VerifiedTail()
    with _naming_in_errors(ended):
        for card in cards:
            delegate = unit.runtime.delegate_for(card, after=next(reversed(requested.values()), None))
            try:
                if card.id in held:
                    with _recording_refusals(unit, card.id):
                        raise held[card.id]
                if delegate and card.status == "approved":
                    with _recording_refusals(unit, card.id):
                        request_run(unit, card.id, in_plan=stops)
                    requested[card.id] = delegate
                    continue
                view, problem = _run_card(unit, card, verified)
                ended.append(view)
                problems |= {card.id: problem} if problem else {}
            except Refusal as refusal:
                problems[card.id] = refusal
            was_approved = card.decided_by is not None and card.status != "rejected"
            if card.id in problems and ((stops and was_approved) or problems[card.id].code == "log_tampered"):
                break
        ran = [view.id for view in ended]
        if ran == [wanted]:
            return RunReport.of(ended, ran=ran, requested=requested, problems=problems)
        with unit.read() as log:
            return RunReport.of(view_cards(log, wanted), ran=ran, requested=requested, problems=problems)


def _run_card(unit: UnitOfWork, card: Card, verified: VerifiedTail) -> tuple[CardView, SaysoError | None]:
    with _locks_of_card(unit, card):
        while True:
            try:
                with _recording_refusals(unit, card.id):
                    claim = _Claim(unit, card.id, verified)
            except _Occupied:
                _wait_for_a_replica(unit)
            else:
                return claim.carry_out()


class _Occupied(Exception):
    """Another replica is running a card that must not run beside this one. Replicas share no lock but the log."""


def _wait_for_a_replica(unit: UnitOfWork) -> None:
    unit.runtime.progress("Waiting for another replica to finish")
    with caught_up(unit, unit.read) as log:
        seen, is_busy = log.reader.head().position, bool(log.projections.cards(statuses=["running"]))
    if is_busy:
        unit.journal.store.wait(seen, 0.2)


@contextmanager
def _naming_in_errors(ended: Sequence[CardView]) -> Generator[None]:
    """An error that takes the place of a run's report must not read as if nothing had happened."""
    try:
        yield
    except SaysoError as error:
        if not ended:
            raise
        outcomes = ", ".join(f"{card.id} ({card.status})" for card in ended)
        message = f"{error.message} Before that, this run had finished {outcomes}."
        raise type(error)(error.code, message, error.next_step) from error


def _recording_refusals(unit: UnitOfWork, card: str) -> AbstractContextManager[None]:
    return unit.recording_refusals(
        lambda error: (card, events.RunRefused(card=card, code=error.code, message=error.message))
    )


@contextmanager
def _locks_of_card(unit: UnitOfWork, card: Card) -> Generator[None]:
    host, progress = unit.runtime.host, unit.runtime.progress
    names, paths = _claims_of(unit, card)
    with ExitStack() as held:
        for name in sorted(names):
            held.enter_context(host.lock(name, progress))
        if paths:
            held.enter_context(host.lock_paths(paths, progress))
        yield


def _claims_of(unit: UnitOfWork, card: Card) -> tuple[set[str], Collection[str]]:
    """The names and the paths that a card needs to itself while it runs."""
    if (action := unit.catalogue.action_of(card)) and action.lock:
        return {action.lock}, ()
    # A card whose work cannot be read needs no lock, because it will be refused.
    with suppress(SaysoError, ValueError):
        handler, work = unit.work_of(card)
        return {*handler.probe.locks(work)}, handler.probe.paths(work)
    return set(), ()


def _is_occupied(unit: UnitOfWork, log: LogView, card: Card) -> bool:
    names, _ = _claims_of(unit, card)
    for other in (log.card(row.id) for row in log.projections.cards(statuses=["running"])):
        is_its_services = log.is_own(other) and other.proposal.owner == card.proposal.owner
        if is_its_services and (other.plan == card.plan or names & _claims_of(unit, other)[0]):
            return True
    return False


def _idempotency_key(log: LogView, card: Card) -> str:
    """It goes by the proposer's key where there is one, so it is the same even if the log has lost the first card."""
    first, proposal = [card, *predecessors(log, card)][-1].proposal, card.proposal
    request = first.key or first.card, first.order, proposal.owner, proposal.action, proposal.args
    return digest_of(lossless.canonical(request))[:32]


class _Check(NamedTuple):
    """The result of checking a card's target and the policy."""

    context: Context
    before: Figures = {}
    refusal: Refusal | None = None
    good_until: int = 0  # After this uptime, the check must be repeated before the effect.


class _Claim:
    """One card, from its claim to its outcome. Making this object spends the card's token."""

    def __init__(self, unit: UnitOfWork, card_id: str, verified: VerifiedTail) -> None:
        self._unit, self._clock = unit, unit.journal.clock
        unit.expect(card_id)
        with unit.read() as log:
            # Deciding first keeps a card that could not be claimed away from its probe.
            self._card, _ = self._decide(log, card_id)
            context = unit.context(log, card=self._card)
            self._key = _idempotency_key(log, self._card) if self._card.proposal.owner else ""
        check = self._check(context)
        unit.expect(card_id, after=self._card.position - 1)
        with unit.write() as log:
            card, claimed = self._decide(log, card_id)
            # A card's own stream cannot show that its last event was removed, but the whole chain can.
            # The card is unexpired, so this covers only the last few minutes of the log.
            verified.verify_after(log.reader, card.position - 1)
            log.record(claimed)
            self._has_heartbeat = claimed.runner.replica is not None
            self._deadline = log.now.uptime + int(card.proposal.token.seconds_left(log.now) * SECOND)
            for undone in card.proposal.undone_cards:
                log.record(events.UndoClaimed(card=undone, by=card.id))
            if not check.refusal:
                log.record(events.CardRevalidated(card=card.id, before=check.before))
            same_policy = unit.context(log, card=card).policy == context.policy
        # The transactions after the claim verify no chain, so they need not fetch it.
        unit.expect(card_id)
        self._is_replicated = unit.runtime.is_replicated(card.proposal.owner)
        # Another replica may have changed the target between the check and the claim.
        self._first_check = check if same_policy and not self._is_replicated else check._replace(good_until=0)

    def _decide(self, log: LogView, card_id: str) -> tuple[Card, events.CardClaimed]:
        runtime = self._unit.runtime
        card, runner = with_carried(log, log.card(card_id), runtime.catalogue.does_the_same), runtime.host.runner()
        if log.own_key and card.proposal.owner:
            runner = runner.model_copy(update={"replica": runtime.host.replica})
        # Only a replica has to go by the database's clock for a card of its own, which another may have prepared.
        now = log.now._replace(is_shared=(is_replicated := runtime.is_replicated(card.proposal.owner)))
        claimed = decisions.claim(card, now, runtime.origin_to_run(card), log.policy(), runner)
        is_known = runtime.catalogue.action_of(card) and runtime.catalogue.handler_for(card)
        if not is_known or runtime.delegate_for(card):
            raise decisions.cannot_perform(card)
        for base in card.preview.builds_on:
            decisions.require_ran(log.card(base).at(log.now), card.id)
        for earlier in predecessors(log, card) if card.proposal.owner else ():
            decisions.require_not_reported_done(earlier)
        require_met(card, needs_of(log, card))
        if is_replicated and _is_occupied(self._unit, log, card):
            raise _Occupied
        return card, claimed

    def _check(self, context: Context) -> _Check:
        try:
            self._handler, self._work = self._unit.work_of(self._card)
            self._effect = self._handler.load_effect()
            with refusing_os_errors():
                before = self._handler.probe.revalidate(self._work, context)
        except SaysoError as error:
            return _Check(context, refusal=_as_refusal(error))
        except (Exception, SystemExit) as error:
            # If the card stayed approved, it would crash every worker that picked it up.
            message = f"Its target could not be checked ({describe(error)}). Nothing was done."
            return _Check(context, refusal=Refusal("check_failed", message, ""))
        return _Check(context, before, good_until=self._clock().uptime + _CHECK_IS_GOOD_FOR)

    def _final_check(self) -> _Check:
        """The final check before the effect. A slow effect repeats it through `context.confirm`."""
        card, check, trust = self._card, self._first_check, self._unit.journal.trust
        # Anyone who can write to a shared store can delete a claim from it, so the host remembers its own claims.
        if trust and not self._is_replicated and not trust.spend(card.id, card.proposal.token):
            message = "This host has run it before, though the log no longer says so."
            return check._replace(refusal=Refusal("token_used", message, suggest("See", "audit verify")))
        if check.refusal or self._clock().uptime < check.good_until:
            return check
        try:
            check = self._check(self._unit.current_context(self._card))
        except SaysoError as error:
            return check._replace(refusal=_as_refusal(error))
        except KeyboardInterrupt:
            step = suggest("To try again", "refresh", card.id)
            self._finish(*refused(Refusal("interrupted", "Stopped before acting.", step)))
            raise
        return check._replace(refusal=self._too_late() or check.refusal)

    def _confirm(self, checked: Context) -> None:
        try:
            context = self._unit.current_context(self._card)
        except SaysoError as error:
            raise _as_refusal(error) from error
        refusal = None if context.policy == checked.policy else self._check(context).refusal
        if refusal := self._too_late() or refusal:
            raise refusal

    def _too_late(self) -> Refusal | None:
        # This goes by uptime alone, because reading a shared store's clock could wait for the store again.
        has_expired = self._clock().uptime >= self._deadline
        return decisions.why_not(self._card.but(status="expired")) if has_expired else None

    def carry_out(self) -> tuple[CardView, SaysoError | None]:
        """Act, and return the finished card with the error that it ended in, if any."""
        with beating_for(self._unit.journal, self._card.id) if self._has_heartbeat else nullcontext():
            return self._act()

    def _act(self) -> tuple[CardView, SaysoError | None]:
        context, before, refusal, _ = self._final_check()
        if refusal:
            return self._finish(*refused(refusal))
        context = context._replace(
            card=self._card.id, idempotency_key=self._key, confirm=partial(self._confirm, context)
        )
        try:
            status, outcome = self._effect(self._work, context)
        except BaseException as error:
            how = "could not tell its outcome" if isinstance(error, OutcomeUnknown) else "ended unexpectedly"
            cause = f"The action {how} ({describe(error)})."
            observed = observed_outcome(self._unit, self._card.but(before=before), cause)
            result = self._finish("unknown", observed.model_copy(update={"cause": error}))
            if isinstance(error, Exception):
                return result
            raise
        figures = {"before": before, "after": self._measure(context)}
        return self._finish(status, outcome.model_copy(update=figures) if any(figures.values()) else outcome)

    def _measure(self, context: Context) -> Figures:
        # The effect has happened, so it must be recorded even if its figures cannot be measured.
        with suppress(OSError, SaysoError):
            return self._handler.probe.measure(self._work, context)
        return {}

    def _finish(self, status: FinalStatus, outcome: Outcome) -> tuple[CardView, SaysoError | None]:
        card = self._card.id
        if status == "refused" and not outcome.hint:
            outcome = outcome.suggesting(suggest("To see it as it is now", "refresh", card))
        event, attachments = finished(self._card, status, outcome), _traceback_of(outcome)
        try:
            with self._unit.write() as log:
                record_outcome(log, event, attachments)
                view = view_card(log, card)
        except SaysoError as error:
            message = f"Card {card} ended as {status} ({outcome.message}), but that was not recorded. {error.message}"
            later = (
                "recorded once the store is back"
                if keep_for_later(self._unit, event, attachments)
                else "marked unknown"
            )
            advice = f"The card will be {later}, and never run again. {error.next_step.advice}"
            raise Failure(error.code, message, replace(error.next_step, advice=advice)) from error
        kind = Refusal if status == "refused" else Failure
        problem = kind(outcome.code, outcome.message, outcome.next_step or outcome.hint)
        problem.__cause__ = outcome.cause
        return view, None if status == "done" else problem


def _traceback_of(outcome: Outcome) -> dict[str, str]:
    if outcome.cause is None:
        return {}
    return {TRACEBACK: shortened(redact("".join(format_exception(outcome.cause))), _LONGEST_TRACEBACK)}


def _as_refusal(error: SaysoError) -> Refusal:
    """Any error before the effect counts as a refusal, because the card is known not to have acted."""
    return Refusal(error.code, error.message, error.next_step)
