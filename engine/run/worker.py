"""Picking up the requests that this process is the one to answer."""

from collections.abc import Callable, Iterator

from ..core import decisions, events
from ..core.card import Card, OpenRequest
from ..core.error_codes import row_for
from ..core.errors import Failure, SaysoError
from ..log.card_views import view_card
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.rows import RequestRow
from ..views.base import error_json
from ..views.cards import Handled

# It carries out a request, and returns the id of the card that this made, if any.
Answerer = Callable[[Card, OpenRequest], str | None]


def answer_requests(runtime: Runtime, answer: Answerer, plan: str | None, *, runs: bool) -> Iterator[Handled]:
    """Answer the waiting requests, oldest first. Without `runs`, requests to run a card are left waiting."""
    with runtime.journal.read() as log:
        waiting = [row for row in log.projections.rows(RequestRow) if row.is_fresh(log.now)]
    for row in waiting:
        is_wanted = row.host == runtime.host.name and plan in (None, row.plan) and (runs or row.kind != "run")
        if is_wanted and (handled := _pick_up(UnitOfWork(runtime), row, answer)):
            yield handled


def record_heartbeat(runtime: Runtime) -> None:
    """Let other hosts see that this host's worker is alive."""
    with runtime.journal.store.writing() as writer:
        writer.note_worker(runtime.host.name, writer.time() or runtime.journal.clock().wall)
        writer.commit()


def _pick_up(unit: UnitOfWork, row: RequestRow, answer: Answerer) -> Handled | None:
    # Another process on this host may have the same actions, and only one of them may answer.
    with unit.runtime.host.try_lock(f"request-{row.id[-1:] if row.id.isalnum() else ''}") as is_ours:
        with unit.read() as log:
            card = log.card(row.id)
            request = card.request
            if (
                not (is_ours and request and log.is_own(card))
                or unit.runtime.delegate_for(card)
                or _must_wait(log, card)
            ):
                return None
            is_known = log.policy().person(request.by, request.key) is not None
        result = error = None
        try:
            if not is_known:
                raise decisions.untrusted(card, request.key)
            result = answer(card, request)
        except SaysoError as caught:
            if isinstance(caught, Failure) and row_for(caught.code, caught.kind).in_store:
                raise
            error = caught
        with unit.write() as log:
            if request.kind != "run" or log.card(card.id).request == request:
                why = error_json(error) if error else {}
                log.record(events.RequestAnswered(card=card.id, request=request.position, result=result, **why))
            return Handled(view_card(log, card.id), request.kind, error)


def _must_wait(log: LogView, card: Card) -> bool:
    """Whether an earlier card of the plan has yet to run. A plan runs in order, even across processes."""
    if not card.request or card.request.kind != "run":
        return False
    for row in log.projections.cards(plan=card.plan, statuses=["approved", "running"]):
        asked = log.projections.get(RequestRow, row.id)
        if row.place < card.proposal.order and (row.status == "running" or (asked and asked.kind == "run")):
            return True
    return False
