"""Picking up the requests that are this process's to answer."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..core import decisions, events
from ..core.card import Card, Requested
from ..core.errors import Failure, Refusal, SaysoError
from ..decide.review import Review
from ..log.runtime import Workbench
from ..log.signing import Elsewhere
from ..log.view import LogView
from ..ports.rows import RequestRow
from ..propose.drafting import Request
from ..propose.proposals import Proposals
from .executor import Executor


@dataclass(frozen=True)
class Handled:
    card: Card  # as it stands afterwards
    kind: str
    error: SaysoError | None


class Worker:
    def __init__(self, bench: Workbench, executor: Executor) -> None:
        self._bench = bench
        self._executor = executor

    def step(self, *, plan: str | None = None, runs: bool = True) -> list[Handled]:
        return list(self.steps(plan=plan, runs=runs))

    def steps(self, *, plan: str | None = None, runs: bool = True) -> Iterator[Handled]:
        """Answer what is waiting, oldest first."""
        with self._bench.journal.read() as log:
            waiting = [row for row in log.projections.rows(RequestRow) if row.is_fresh(log.now)]
        here = self._bench.host.name
        wanted = (
            row for row in waiting if row.host == here and plan in (None, row.plan) and (runs or row.kind != "run")
        )
        return (handled for row in wanted if (handled := self._pick_up(row)))

    def _pick_up(self, row: RequestRow) -> Handled | None:
        bench = self._bench
        # Another process here may have the same actions.
        with bench.host.try_lock(f"request-{row.id[-1:] if row.id.isalnum() else ''}") as is_ours:
            with bench.journal.read() as log:
                card = log.card(row.id)
                request = card.request
                if not (is_ours and request and log.is_own(card)) or bench.handler_of(card) or _must_wait(log, card):
                    return None
                is_known = log.policy().person(request.by, request.key) is not None
            result = error = None
            try:
                if not is_known:
                    raise decisions.untrusted(card, request.key)
                result = self._carry_out(card, request)
            except SaysoError as caught:
                if isinstance(caught, Failure) and caught.code.startswith(("store_", "disk_")):
                    raise
                error = caught
            with bench.journal.write() as entry:
                if request.kind != "run" or entry.card(card.id).request == request:
                    why: dict[str, Any] = (
                        {"code": error.code, "message": error.message, "hint": error.hint} if error else {}
                    )
                    entry.record(events.RequestAnswered(card=card.id, request=request.position, result=result, **why))
                return Handled(entry.current(card.id), request.kind, error)

    def _carry_out(self, card: Card, request: Requested) -> str | None:
        if request.kind == "run":
            if error := self._executor.run(card.id).error:
                raise error
            return None
        if request.changes is None:
            raise Refusal("erased", "The request's attachment is gone.", "Ask again.")
        theirs = self._bench.acting_as(request.by, Elsewhere(request.key) if request.key else None)
        if request.kind == "undo":
            undo = Request("undo", {**request.changes, "card": card.id}, f"request {request.position}")
            [made] = Proposals(theirs).propose([undo])
            return made.id if isinstance(made, Card) else None
        review = Review(theirs)
        return (review.edit(card.id, request.changes) if request.kind == "edit" else review.refresh(card.id)).id


def _must_wait(log: LogView, card: Card) -> bool:
    """A plan runs in order, even when its cards belong to different processes."""
    if not card.request or card.request.kind != "run":
        return False
    for row in log.projections.cards(plan=card.plan, statuses=["approved", "running"]):
        asked = log.projections.get(RequestRow, row.id)
        if row.place < card.proposal.order and (row.status == "running" or (asked and asked.kind == "run")):
            return True
    return False
