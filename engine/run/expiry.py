"""Recording what time and crashes have already decided. No promise waits for this to run."""

from collections.abc import Generator
from contextlib import contextmanager, suppress

from ..core import events
from ..core.card import LIVE, Card
from ..core.card_contents import Outcome
from ..core.errors import SaysoError
from ..log.journal import SYSTEM
from ..log.runtime import Workbench, plan_lock
from ..log.view import LogView
from ..ports.rows import TokenRow


@contextmanager
def caught_up(bench: Workbench) -> Generator[LogView]:
    """A view of the log in which due expiries and dead claims are on record. Every writing command starts here."""
    with bench.journal.read() as log:
        due, running = _due(log), log.projections.cards(statuses=["running"])
        if not (due or running):
            yield log
            return
    if due:
        _record_expiries(bench)
    for row in running:
        if not bench.journal.trust or row.host == bench.host.name:
            # A runner holds its plan's lock from before the claim until after the outcome.
            with bench.host.try_lock(plan_lock(row.plan)) as unattended:
                if unattended:
                    settle(bench, row.id)
    with bench.journal.read() as log:
        yield log


def catch_up(bench: Workbench) -> None:
    with caught_up(bench):
        pass


def _record_expiries(bench: Workbench) -> None:
    with bench.journal.write() as entry:
        for card_id in _due(entry):
            card = entry.card(card_id)
            if card.status in LIVE and card.at(entry.now).status == "expired":
                entry.record(events.CardExpired(card=card_id), actor=SYSTEM)


def _due(log: LogView) -> list[str]:
    return [row.id for row in log.projections.rows(TokenRow) if log.is_dead(row)]


def settle(bench: Workbench, card_id: str) -> None:
    """Close a claim whose runner is gone. The caller holds the plan's lock."""
    with bench.journal.read() as log:
        card = log.card(card_id, originals=True)
    # Only its own host can tell whether a runner is alive.
    if card.status != "running" or card.runner is None or not log.is_own(card):
        return
    if card.runner != bench.host.runner() and bench.host.is_alive(card.runner):
        return
    outcome = observed_outcome(bench, card, f"Its runner (PID {card.runner.pid}) stopped before recording an outcome.")
    with bench.journal.write() as entry:
        if entry.card(card_id).status == "running":
            entry.record(events.CardFinished(card=card_id, status="unknown", outcome=outcome), actor=SYSTEM)


def observed_outcome(bench: Workbench, card: Card, cause: str) -> Outcome:
    """An outcome that nobody saw happen, with whatever the target shows now."""
    outcome = Outcome(
        code="unknown",
        message=f"{cause} It may or may not have acted, and will not be retried.",
        hint=f"Check the target. For what Sayso could see of it: sayso show {card.id}",
        before=card.before,
    )
    if card.redacted or card.proposal.origin.host != bench.host.name or bench.handler_of(card):
        return outcome
    # A target that cannot be inspected must not keep the claim open for ever.
    with suppress(OSError, SaysoError):
        probe, context = bench.catalogue.action(card.proposal.action).probe, bench.context()
        outcome = outcome.model_copy(update={"items": tuple(probe.observe(card.proposal.work, context))})
        outcome = outcome.model_copy(update={"after": probe.measure(card.proposal.work, context)})
    return outcome
