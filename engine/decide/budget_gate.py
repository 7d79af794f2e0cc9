"""Asking the person whether a run may spend more. Its next request waits for that card."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from ..core.card import LIVE, REPLACEABLE
from ..core.errors import Refusal
from ..core.workspace import EXTEND_BUDGET
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..run import executor
from ..views.cards import CardView
from .workspace_cards import cards_of, propose_for, withdraw


@dataclass
class BudgetGate:
    runtime: Runtime
    workspace: str
    proposer: str
    announce: Callable[[CardView], None]

    is_rejected: bool = False
    _is_closed: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def ask(self, spent: float, more: float) -> float:
        """Wait until more is allowed, and return how much.

        Refuse if that is rejected, now or earlier in this run, or if nobody decides.
        """
        given = {"workspace": self.workspace, "spent": round(spent, 4), "dollars": more}
        with self._lock:
            if self.is_rejected or self._is_closed:
                raise _stopped()
            with self.runtime.journal.read() as log:
                stale = cards_of(log, self.workspace, EXTEND_BUDGET, REPLACEABLE)
            self.announce(made := propose_for(UnitOfWork(self.runtime), EXTEND_BUDGET, given, self.proposer, stale))
        card_id = made.id
        while not self._is_closed:
            with self.runtime.journal.read() as log:
                seen, card = log.reader.head().position, log.card(card_id).at(log.now)
            if card.status == "done":
                return float(str(card.proposal.args["dollars"]))
            if card.status == "rejected":
                self.is_rejected = True
                raise _stopped()
            if card.successor:
                card_id = card.successor
            elif card.status == "approved":
                executor.run(UnitOfWork(self.runtime), card.id)
            elif card.status in (*LIVE, "running"):
                self.runtime.journal.store.wait(seen, 0.5)
            else:
                break
        raise Refusal(
            "undecided", "This run has spent its budget, and nobody has allowed more yet.", "Trying again asks again."
        )

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        with self.runtime.journal.read() as log:
            waiting = cards_of(log, self.workspace, EXTEND_BUDGET, REPLACEABLE)
        if waiting:
            with self.runtime.journal.write() as log:
                withdraw(log, waiting, "withdrawn", "The program that asked to spend more has ended.")


def _stopped() -> Refusal:
    return Refusal("rejected", "This run has spent its budget, and may spend no more.", "Its work is kept.")
