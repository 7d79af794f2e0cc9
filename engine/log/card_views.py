"""From a card's folded state to the view that people and programs are shown."""

from collections import deque
from collections.abc import Iterable
from typing import Any, cast

from ..core.card import ACTED, LIVE, OPEN, REPLACEABLE, Approval, Card, plan_status
from ..core.card_contents import Outcome, Requirement
from ..core.decisions import SNAPSHOT_PRUNED
from ..core.ids import is_plan
from ..ports.rows import ResolutionRow
from ..views.cards import CardPage, CardView, ItemView, NeedView, OutcomeView, PlanCards, ResolutionView
from ..views.history import CardFilter
from .carrying import with_carried
from .following import needs_of, predecessors, undone_by
from .view import LogView

_MOST_REFUSED = 100
_MOST_DOUBTED = 30
_ERASED = "cannot be undone: its attachments were erased or not imported"


def view_card(log: LogView, card_id: str) -> CardView:
    card = log.card(card_id).at(log.now)
    proposal, approvers = card.proposal, approvers_of(log, card)
    is_approved = card.decided_by and card.status != "rejected"
    preview: dict[str, Any] = vars(card.preview)
    if card.preview.undoable and (card.pruned or card.erased):
        preview = preview | {"undoable": False, "undo": SNAPSHOT_PRUNED if card.pruned else _ERASED}
    if card.preview.prompt:
        preview = preview | {"title": card.preview.prompt}
    # A rule that was added after the card was made binds it too.
    requires = log.policy(card).requirement_of(card) if card.status in LIVE else card.bound_by or proposal.requires
    needed = tuple(
        NeedView(
            id=need.card.id,
            title=need.card.preview.title,
            target=need.card.preview.target,
            state=need.state,
            changed_at=need.card.changed_at,
        )
        for need in needs_of(log, card)
    )
    return CardView(
        **preview,
        id=card.id,
        plan=card.plan,
        action=proposal.action,
        args=proposal.args,
        status=card.status,
        proposed_by=proposal.proposed_by,
        reason=proposal.reason,
        reason_by=proposal.reason_by or None,
        prepared_at=proposal.token.issued_at,
        expires_at=proposal.token.expires_at,
        decided_by=approvers[-1] if is_approved else card.decided_by,
        note=card.note,
        comments=card.comments,
        is_sent_back=card.is_sent_back,
        supersedes=proposal.supersedes,
        superseded_by=card.successor,
        dropped=card.dropped or None,
        combines=proposal.combines,
        conflict=card.conflict if card.conflict and card.status in REPLACEABLE else None,
        differences=proposal.differences,
        host=proposal.origin.host,
        undoes=proposal.undone_cards,
        undone_by=undone_by(log, card),
        unverified=_is_unverified(log, card),
        host_is_silent=card.status in OPEN and not log.is_own(card) and log.is_silent(proposal.origin.host),
        requires=requires,
        approved_by=approvers,
        run_by=card.run_by,
        conversation=proposal.during and proposal.during.conversation,
        approve_again=_lapsed_approvers(log, card),
        needs=tuple(need.id for need in needed),
        needed=needed,
        cited=proposal.evidence,
        resolution=card.resolution and ResolutionView(**vars(card.resolution), reported=card.reported),
        owner=proposal.owner or None,
        requested=card.request and card.request.kind,
        outcome=card.outcome and _view_outcome(card.outcome, card.traceback),
        plan_title=proposal.plan_title,
        position=card.position,
        changed_at=card.changed_at,
        token=proposal.token,
        during=proposal.during,
        redacted=card.redacted,
        is_local=log.is_own(card),
        on_shared_store=card.host_key is not None,
        awaits_other_reviewers=_awaits_others_than(log.actor, card, requires),
    )


def view_cards(log: LogView, plan_or_card: str) -> list[CardView]:
    """One card, or a plan's cards in running order. The id must be whole."""
    ids = [card.id for card in log.plan(plan_or_card)] if is_plan(plan_or_card) else [plan_or_card]
    return [view_card(log, each) for each in ids]


def view_plan(log: LogView, prefix: str) -> PlanCards:
    cards = view_cards(log, log.plan_id(prefix))
    return PlanCards.of(cards, status=plan_status(card.status for card in cards))


def view_unknown(log: LogView) -> list[CardView]:
    # A stranger's resolution changes a card's row, so the latest ones are checked against their signatures.
    doubted = deque(log.projections.rows(ResolutionRow), _MOST_DOUBTED) if log.own_key else ()
    ids = dict.fromkeys(row.id for row in (*log.projections.cards(statuses=["unknown"]), *doubted))
    return [view_card(log, each) for each in ids if log.card(each).status == "unknown"]


def view_attention(log: LogView) -> list[CardView]:
    """The cards whose outcome is unknown, and then those that were refused."""
    rows = log.projections.cards(statuses=["refused"], newest=_MOST_REFUSED)
    return [*view_unknown(log), *(view_card(log, row.id) for row in rows if log.card(row.id).status == "refused")]


def standing(cards: Iterable[CardView]) -> list[CardView]:
    """Those of the cards that have acted and have not been undone, the last to act first."""
    acted = [card for card in cards if card.status in ACTED and not card.undone_by]
    return sorted(acted, key=lambda card: (card.changed_at, card.position), reverse=True)


def view_page(log: LogView, wanted: CardFilter) -> CardPage:
    # An expired card's row still says `pending` or `approved` until its expiry has been recorded.
    statuses = (*wanted.statuses, *(LIVE if "expired" in wanted.statuses else ()))
    plan, most = wanted.plan and log.plan_id(wanted.plan), wanted.newest + 1
    rows = log.projections.cards(
        plan=plan,
        statuses=statuses,
        newest=most,
        actions=[wanted.action] if wanted.action else (),
        before=wanted.before,
        plans_by=wanted.plans_by,
    )
    cards, more = [view_card(log, row.id) for row in rows[-wanted.newest :]], len(rows) == most
    matching = [card for card in cards if not statuses or card.status in wanted.statuses]
    return CardPage.of(matching, more=more, next_before=cards[0].position if more else None)


def _view_outcome(outcome: Outcome, traceback: str) -> OutcomeView:
    items = (
        ItemView(
            path=item.path,
            status=item.status,
            message=item.message,
            location=cast("str | None", item.detail.get("location")),
        )
        for item in outcome.items
    )
    shared = {name: getattr(outcome, name) for name in OutcomeView.model_fields.keys() - {"items", "traceback"}}
    return OutcomeView(items=tuple(items), traceback=traceback or None, **shared)


def approvals_of(log: LogView, card: Card) -> list[tuple[str, Approval]]:
    """A card's approvals, the carried ones first, each with the name to show for it.

    On a shared store anyone can claim any actor's name, so each is followed by the name that the host pinned.
    """
    if not card.approvals:
        return []
    own = {each.by for each in card.approvals}
    carried = {each.by: each for each in with_carried(log, card).carried if each.by not in own}
    approvals = [*carried.values(), *card.approvals]
    if not log.own_key:
        return [(each.by, each) for each in approvals]
    policy = log.policy(card)
    names = {policy.key: "the card's host", **policy.trusted}
    return [(f"{each.by} ({names.get(each.key, 'unverified')})", each) for each in approvals]


def approvers_of(log: LogView, card: Card) -> tuple[str, ...]:
    return tuple(name for name, _ in approvals_of(log, card))


def _is_unverified(log: LogView, card: Card) -> bool:
    return card.status == "approved" and bool(log.own_key) and not log.policy(card).has_enough(with_carried(log, card))


def _lapsed_approvers(log: LogView, card: Card) -> tuple[str, ...]:
    if card.status != "pending":
        return ()
    # Where one approval is enough, whoever refreshes a card gives it, and nobody else needs telling.
    earlier = predecessors(log, card) if card.proposal.requires.reviewers > 1 else ()
    lapsed = (*card.withdrawn, *(each for old in earlier for each in (*old.withdrawn, *old.approvals)))
    current = {each.by for each in (*card.approvals, *with_carried(log, card).carried)}
    return tuple(dict.fromkeys(each.by for each in lapsed if each.by not in current))


def _awaits_others_than(actor: str, card: Card, needs: Requirement) -> bool:
    """This goes by actors' names and not by keys, so it may word a card but must never decide one."""
    is_own = needs.not_own and any(each.actor == actor for each in card.proposal.authors)
    has_approved = (needs.reviewers > 1 or bool(needs.named)) and any(each.by == actor for each in card.approvals)
    return card.status == "pending" and (is_own or has_approved)
