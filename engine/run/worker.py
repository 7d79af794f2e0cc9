"""Picking up the requests that this process is the one to answer, and the cards that it runs on approval."""

from collections.abc import Callable

from ..core import decisions, events
from ..core.card import OPEN, Card, OpenRequest
from ..core.card_contents import CODE
from ..core.error_codes import row_for
from ..core.errors import Failure, Refusal, SaysoError
from ..core.needs import require_met
from ..core.record import digest_of
from ..core.token import SECOND
from ..log.announcing import survived
from ..log.card_views import view_card
from ..log.carrying import with_carried
from ..log.following import in_order_of_needs, needs_of
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.rows import CardRow, RequestRow
from ..views.base import error_json
from ..views.cards import Errand, Handled
from .holding import held_back

# It carries out a request, and returns the id of the card that this made, if any.
Answerer = Callable[[Card, OpenRequest], str | None]

# During a deploy, a replica with other code leaves a card for this long to the replicas that have the card's code.
_LEFT_TO_OTHERS = 5 * SECOND


def errands(runtime: Runtime, *, runs_on_approval: bool = False) -> list[Errand]:
    """The oldest request comes first."""
    with runtime.journal.read() as log:
        requests = [(row, row.kind == "run") for row in log.projections.rows(RequestRow) if row.is_fresh(log.now)]
        approved = log.projections.cards(statuses=["approved"]) if runs_on_approval else []
    found: dict[tuple[str, bool], dict[str, None]] = {}
    for row, runs in (*requests, *((row, True) for row in approved)):
        # A service's card may name the host that prepared it before the service had a shared key.
        if row.host == runtime.host.name or runtime.is_replica:
            found.setdefault((row.plan, runs), {})[row.id] = None
    return [Errand(plan, runs, tuple(cards)) for (plan, runs), cards in found.items()]


def pick_up(runtime: Runtime, card: str, answer: Answerer, *, runs: bool, runs_on_approval: bool) -> Handled | None:
    """Answer a card's request if it is of the kind that is wanted, its turn has come, and it is for this process."""
    # Other processes may have the same actions, and only one of them may answer.
    with runtime.try_lock_among_replicas(f"request-{digest_of(card)[:16]}") as is_ours:
        return _pick_up(UnitOfWork(runtime), card, answer, runs, runs_on_approval) if is_ours else None


def _pick_up(unit: UnitOfWork, card_id: str, answer: Answerer, runs: bool, on_approval: bool) -> Handled | None:
    with unit.read() as log:
        card = log.card(card_id)
        if not log.is_own(card) or unit.runtime.delegate_for(card) or _is_for_other_code(unit, log, card):
            return None
        request = card.request
        if request is None and on_approval and _is_ready(log, card):
            request = OpenRequest("run", log.actor, log.own_key, 0, in_plan=True)
        if request is None or (request.kind == "run") != runs or (runs and _must_wait(log, card)):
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
    except Exception as caught:
        error = survived(caught)
    with unit.write() as log:
        if request.kind != "run" or log.card(card.id).request == request:
            why = error_json(error) if error else {}
            log.record(events.RequestAnswered(card=card.id, request=request.position, result=result, **why))
        return Handled(view_card(log, card.id), request.kind, error)


def _is_for_other_code(unit: UnitOfWork, log: LogView, card: Card) -> bool:
    action, asked = unit.catalogue.action_of(card), log.projections.get(RequestRow, card.id)
    if not (unit.runtime.is_replica and action and action.code and card.status == "approved"):
        return False
    has_other_code = any(each.name == CODE and each.state != action.code for each in card.preview.subjects)
    return has_other_code and log.now.wall - (asked.time if asked else card.changed_at) < _LEFT_TO_OTHERS


def _is_ready(log: LogView, card: Card) -> bool:
    """Whether a card of a user's own action can run now, in its turn, so that trying it will record no refusal."""
    if not card.proposal.owner or card.redacted or card.at(log.now).status != "approved":
        return False
    try:
        decisions.require_enough_approvals(with_carried(log, card), log.policy())
        require_met(card, needs_of(log, card))
    except Refusal:
        return False
    cards = in_order_of_needs(log, log.plan(card.plan))
    earlier = cards[: [each.id for each in cards].index(card.id)]
    return not any(each.status in OPEN for each in earlier) and card.id not in held_back(log, cards, all_run_now=False)


def _must_wait(log: LogView, card: Card) -> bool:
    """Whether an earlier card of the plan, or a card that this one needs, is running or about to be."""

    def is_under_way(row: CardRow | None) -> bool:
        asked = row and log.projections.get(RequestRow, row.id)
        is_asked = asked is not None and asked.kind == "run" and asked.is_fresh(log.now)
        return row is not None and (row.status == "running" or is_asked)

    rows = log.projections.cards(plan=card.plan, statuses=["approved", "running"])
    needed = (log.projections.get(CardRow, need.card.id) for need in needs_of(log, card) if need.card.plan != card.plan)
    return any(map(is_under_way, (*(row for row in rows if row.place < card.proposal.order), *needed)))
