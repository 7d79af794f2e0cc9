"""Recording what time and crashes have already decided: expired cards, and claims whose runner died.

No promise depends on this having run. A card counts as expired from its deadline, whether or not that is recorded.
"""

from collections.abc import Callable, Generator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeVar

from ..core import events, lossless
from ..core.card import LIVE, Card
from ..core.card_contents import FinalStatus, Outcome
from ..core.errors import Refusal, SaysoError
from ..core.ids import plan_lock
from ..core.limits import SILENT_AFTER_SECONDS
from ..core.next_step import suggest
from ..log.journal import SYSTEM, LogWriter
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.rows import CardRow, TokenRow
from .heartbeats import has_vanished, runner_of

_MOST_LOOKED_AT = 100
_Log = TypeVar("_Log", bound=LogView)


@contextmanager
def caught_up(unit: UnitOfWork, begin: Callable[[], AbstractContextManager[_Log]]) -> Generator[_Log]:
    """A transaction, opened by `begin`, in which due expiries and dead claims are on record.

    Every command that writes starts with this.
    """
    with begin() as log:
        due, running = _due(log), log.projections.cards(statuses=["running"])
        unattended = [row for row in running if _may_be_unattended(unit, log, row)]
        vanished = [row.id for row in running if log.own_key and _has_vanished(log, row)]
        if not (due or unattended or vanished):
            yield log
            return
    if due:
        _record_expiries(unit)
    for row in unattended:
        _settle_if_unattended(unit, row)
    for card in vanished:
        _record_silence(unit, card)
    with begin() as log:
        yield log


def catch_up(unit: UnitOfWork) -> None:
    with caught_up(unit, unit.read) as log:
        # Another host may have taken this one for dead while it could not reach the store.
        unknown = log.projections.cards(statuses=["unknown"], newest=_MOST_LOOKED_AT) if log.own_key else []
    for row in (row for row in unknown if unit.runtime.host.kept_outcome(row.id)):
        _settle_if_unattended(unit, row)


def _may_be_unattended(unit: UnitOfWork, log: LogView, row: CardRow) -> bool:
    """Whether a card was claimed in this state folder, and its plan's lock is free.

    A runner holds that lock from before the claim until after the outcome.
    """
    runtime = unit.runtime
    if log.own_key and row.host not in (runtime.host.name, runtime.name):
        return False
    with runtime.host.try_lock(plan_lock(row.plan)) as is_free:
        return is_free and _was_claimed_here(unit, log.card_as_stored(row.id))


def _was_claimed_here(unit: UnitOfWork, card: Card) -> bool:
    return card.runner is not None and (not card.runner.replica or card.runner.replica == unit.runtime.host.replica)


def _settle_if_unattended(unit: UnitOfWork, row: CardRow) -> None:
    with unit.runtime.host.try_lock(plan_lock(row.plan)) as is_unattended:
        if is_unattended:
            settle(unit, row.id)


def _has_vanished(log: LogView, row: CardRow) -> bool:
    # Another host's damaged card must not stop every command here.
    with suppress(Refusal):
        return has_vanished(log, log.card_as_stored(row.id))
    return False


def _record_silence(unit: UnitOfWork, card_id: str) -> None:
    with unit.write() as log:
        if has_vanished(log, card := log.card_as_stored(card_id)):
            cause = f"Nothing has been heard for {SILENT_AFTER_SECONDS} seconds from the process that was running it."
            log.record(finished(card, "unknown", _unknown_outcome(card, cause)), actor=SYSTEM)
            log.writer.forget_worker(runner_of(card_id))


def finished(card: Card, status: FinalStatus, outcome: Outcome) -> events.CardFinished:
    return events.CardFinished(card=card.id, action=card.proposal.action, status=status, outcome=outcome)


def record_outcome(
    log: LogWriter, event: events.CardFinished, attachments: Mapping[str, object], actor: str | None = None
) -> None:
    """A person may have resolved the card while its runner was silent. Their word stands, with this beside it."""
    if (card := log.card(event.card)).awaits_outcome:
        log.append(card.id, event, attachments, actor=actor)
    elif card.resolution:
        log.record(events.CardReported(card=card.id, status=event.status), actor=actor)


def _record_expiries(unit: UnitOfWork) -> None:
    with unit.write() as log:
        for card_id in _due(log):
            card = log.card(card_id)
            if card.status in LIVE and card.at(log.now).status == "expired":
                log.record(events.CardExpired(card=card_id), actor=SYSTEM)


def _due(log: LogView) -> list[str]:
    return [row.id for row in log.projections.rows(TokenRow) if log.is_dead(row)]


def settle(unit: UnitOfWork, card_id: str) -> None:
    """Finish a card with the outcome that was kept for it, or as `unknown` if its runner is gone.

    The caller holds the plan's lock.
    """
    with unit.read() as log:
        card, host = log.card(card_id, originals=True), unit.runtime.host
    # Only the card's own host can tell whether its runner is alive.
    if not (card.awaits_outcome and card.runner and log.is_own(card) and _was_claimed_here(unit, card)):
        return
    if not (ending := _kept_outcome(unit, card_id)):
        is_this_process = card.runner.model_copy(update={"replica": None}) == host.runner()
        if card.status != "running" or (not is_this_process and host.is_alive(card.runner)):
            return
        cause = f"The process running it (PID {card.runner.pid}) stopped before recording an outcome."
        ending = finished(card, "unknown", observed_outcome(unit, card, cause)), dict[str, object]()
    with unit.write() as log:
        record_outcome(log, *ending, SYSTEM)
        if card.runner.replica:
            log.writer.forget_worker(runner_of(card_id))
    host.drop_outcome(card_id)


def _kept_outcome(unit: UnitOfWork, card_id: str) -> tuple[events.CardFinished, Mapping[str, object]] | None:
    # A damaged file counts as none, so that its card becomes unknown and does not stop every later command.
    with suppress(ValueError, TypeError):
        if text := unit.runtime.host.kept_outcome(card_id):
            data, attachments = lossless.loads(text)
            event = events.CardFinished.model_validate(data)
            return (event, {**attachments}) if event.card == card_id else None
    return None


def keep_for_later(unit: UnitOfWork, event: events.CardFinished, attachments: Mapping[str, object]) -> bool:
    """Keep an outcome that the store could not take, for `settle` to record. Return whether that was possible."""
    with suppress(OSError):
        unit.runtime.host.keep_outcome(event.card, lossless.dumps([event.data(), attachments]))
        return True
    return False


def _unknown_outcome(card: Card, cause: str) -> Outcome:
    message = f"{cause} It may or may not have acted, and will not be retried."
    return Outcome(code="unknown", message=message, before=card.before).suggesting(
        suggest("Check the target, and record what happened", "resolve", card.id, "--as", "done", "--note", "TEXT")
    )


def observed_outcome(unit: UnitOfWork, card: Card, cause: str) -> Outcome:
    """The outcome of a card whose end nobody saw, with whatever its target shows now."""
    outcome, runtime = _unknown_outcome(card, cause), unit.runtime
    if card.redacted or card.proposal.origin.host != runtime.origin_to_run(card).host or runtime.delegate_for(card):
        return outcome
    # A target that cannot be inspected must not keep the claim open for ever.
    with suppress(OSError, SaysoError):
        (handler, work), context = unit.catalogue.work_of(card), unit.current_context(card)._replace(card=card.id)
        observe = handler.load_recovery() if handler.load_recovery else handler.probe.observe
        outcome = outcome.model_copy(update={"items": tuple(observe(work, context))})
        outcome = outcome.model_copy(update={"after": handler.probe.measure(work, context)})
    return outcome
