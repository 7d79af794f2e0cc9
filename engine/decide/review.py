"""A person's decisions on a card: approve, reject, edit, refresh, resolve and undo. None of them runs anything."""

from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from ..core import decisions, events
from ..core.arguments import Request, check_text
from ..core.card import LIVE, Approval, Card, OpenRequest
from ..core.card_contents import Comment
from ..core.errors import BadInput, Refusal, SaysoError
from ..core.needs import require_possible
from ..core.next_step import suggest
from ..log.card_views import view_card
from ..log.carrying import equal_and_expired, with_carried
from ..log.following import lineage, needs_of
from ..log.journal import LogWriter, recorded_name
from ..log.runtime import Runtime
from ..log.signing import AbsentReviewer
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..propose.proposals import Proposal
from ..run.expiry import caught_up
from ..run.requests import request_change
from ..views.cards import Attempted, CardView
from .replacing import drop_dependants, replace_card, with_dependants

_MOST_IN_COMMENTS = 20_000


def approve(unit: UnitOfWork, prefix: str, note: str, confirm: str | None, *, carries: bool = False) -> CardView:
    """With `carries`, the approvals of the equal, expired cards that this one replaces count too."""
    with deciding(unit, prefix, "approve") as find, caught_up(unit, unit.write) as log:
        card, note, same_work = find(log), check_text("note", note), unit.catalogue.does_the_same
        if card.at(log.now).status == "approved" and not log.policy(card).has_enough(
            with_carried(log, card, same_work)
        ):
            log.record(events.CardReopened(card=card.id, is_short=True))
            card = log.card(card.id)
        earlier = tuple(old.id for old in equal_and_expired(log, card, same_work)) if carries else ()
        card = with_carried(log, card.but(carries_from=card.carries_from + earlier), same_work)
        origin, policy = unit.runtime.origin_to_run(card), log.policy(card)
        event = decisions.approve(card, log.now, origin, policy, approval_by(unit), note, confirm, earlier)
        require_possible(card, needs_of(log, card))
        log.record(event)
        return view_card(log, card.id)


def approval_by(unit: UnitOfWork) -> Approval:
    return Approval(recorded_name(unit.journal.actor), unit.journal.reviewer_key, until=unit.runtime.token_until)


def resolve(unit: UnitOfWork, prefix: str, status: str, note: str) -> CardView:
    with deciding(unit, prefix, "resolve") as find, caught_up(unit, unit.write) as log:
        card = find(log)
        if status not in ("done", "failed"):
            raise BadInput("bad_argument", f"A card cannot be resolved as {status!r:.100}.", "Give done or failed.")
        if not check_text("note", note).strip():
            raise BadInput("bad_argument", "The note is empty.", "Say how you found out, for whoever reads the log.")
        log.record(decisions.resolve(card, log.policy(card), approval_by(unit), status, note))
        return view_card(log, card.id)


def reject(
    unit: UnitOfWork, prefix: str, reason: str, comments: Sequence[Comment] = (), *, sends_back: bool = False
) -> list[CardView]:
    """Return the rejected card, followed by the cards that built on it and are now dropped."""
    with deciding(unit, prefix, "reject") as find, caught_up(unit, unit.write) as log:
        card = find(log)
        _check_comments(log, card, comments)
        log.record(decisions.reject(card, check_text("reason", reason), tuple(comments), sends_back=sends_back))
        dropped = drop_dependants(log, card, "rejected")
        return [view_card(log, each.id) for each in (card, *dropped)]


def _check_comments(log: LogView, card: Card, comments: Sequence[Comment]) -> None:
    # An agent is given its prompt as one argument, and Linux limits that to 128 kB.
    check_text("text of the comments", "".join(each.path + each.text for each in comments), _MOST_IN_COMMENTS)
    # A comment may be on a file that has since been left out.
    changes = (each for version in (lineage(log, card) if comments else ()) for each in version.preview.changes)
    changed = {path for each in changes for path in (each.path, each.moved_from)}
    for comment in comments:
        if comment.path not in changed and not card.redacted:
            message = f"Card {card.id} does not change {comment.path}."
            raise BadInput(
                "bad_argument", message, suggest("Say that in the reason. For its paths", "diff", card.id, "--names")
            )
        if not comment.text.strip() or "\0" in comment.text:
            raise BadInput(
                "bad_argument", f"The comment on {comment.path} is empty, or holds a NUL.", "Write it again."
            )


def withdraw_approvals(log: LogWriter, reviewer: str) -> None:
    for card in (log.card(row.id) for row in log.projections.cards(statuses=LIVE)):
        if any(each.by == reviewer for each in (*card.approvals, *with_carried(log, card).carried)):
            log.record(events.CardReopened(card=card.id, revoked=reviewer))


def prepare_again(
    unit: UnitOfWork, prefix: str, kind: Literal["edit", "refresh"], changes: Mapping[str, Any], *, waits: bool = True
) -> list[CardView]:
    """Prepare a card again. Return the new card, followed by the cards that build on it."""
    with deciding(unit, prefix, kind) as find:
        with caught_up(unit, unit.read) as log:
            card = find(log)
        if not unit.runtime.delegate_for(card):
            return replace_card(unit, card.id, changes, f"{kind}ed")
        made = request_change(unit, card.id, kind, changes, waits=waits)
        with unit.read() as log:
            return with_dependants(log, made)


def undo(unit: UnitOfWork, prefix: str, reason: str, paths: Sequence[str], exclude: Sequence[str]) -> CardView:
    lists = {"paths": paths, "exclude": exclude}
    args: dict[str, Any] = {"reason": reason, **{name: [*each] for name, each in lists.items() if each}}
    with deciding(unit, prefix, "undo") as find:
        with caught_up(unit, unit.read) as log:
            card = find(log)
        if unit.runtime.delegate_for(card):
            return request_change(unit, card.id, "undo", args)
    return _propose_undo(unit, {"card": card.id, **args})


def same_undo(unit: UnitOfWork, prefix: str, paths: Sequence[str], exclude: Sequence[str]) -> CardView | None:
    with unit.read() as log:
        wanted = log.card_id(prefix), [*paths], [*exclude]
        for row in log.projections.cards(statuses=LIVE, actions=["undo"]):
            card = view_card(log, row.id)
            asked = card.args.get("card"), card.args.get("paths", []), card.args.get("exclude", [])
            if card.status in LIVE and asked == wanted:
                return card
    return None


def _propose_undo(unit: UnitOfWork, args: Mapping[str, Any], key: str | None = None) -> CardView:
    [made] = Proposal(unit).propose([Request("undo", args, key)])
    assert isinstance(made, CardView)
    return made


def refresh_plan(unit: UnitOfWork, prefix: str) -> Attempted:
    """Refresh each expired or refused card. A card that cannot be prepared again does not stop the rest."""
    with unit.read() as log:
        plan = log.plan_id(prefix)
        stale = [card for card in log.plan(plan) if card.status in ("expired", "refused")]
    if not stale:
        message = f"Plan {plan} has no expired or refused card."
        raise Refusal("nothing_to_refresh", message, suggest("See", "show", plan))
    cards, problems = list[CardView](), dict[str, SaysoError]()
    # A delegate that has failed to answer once is still sent every request, but is not waited for again.
    absent: set[str | None] = set()
    for card in stale:
        with unit.read() as log:
            if (now := log.card(card.id)).status == "superseded":
                # This card was prepared again along with the card that it builds on.
                cards.append(view_card(log, now.successor or now.id))
                continue
        delegate = unit.runtime.delegate_for(card)
        try:
            cards.append(prepare_again(unit, card.id, "refresh", {}, waits=delegate not in absent)[0])
        except Refusal as refusal:
            if refusal.code == "not_picked_up":
                absent.add(delegate)
            problems[card.id] = refusal.within(f"Card {card.id}")
    return Attempted.of(cards, problems=problems)


def answer_change(runtime: Runtime, card: Card, request: OpenRequest) -> CardView:
    """Carry out another process's request to edit, refresh or undo a card, in the name of whoever asked."""
    if request.changes is None:
        raise Refusal("erased", "The request's attachment is gone.", "Ask again.")
    unit = UnitOfWork(runtime.acting_as(request.by, AbsentReviewer(request.key) if request.key else None))
    if request.kind == "undo":
        return _propose_undo(unit, {**request.changes, "card": card.id}, f"request {request.position}")
    is_edit = request.kind == "edit"
    if not is_edit and any(approval.position > request.position for approval in card.approvals):
        raise Refusal("forbidden", f"Card {card.id} has been approved since that refresh was asked for.", "Ask again.")
    return prepare_again(unit, card.id, "edit" if is_edit else "refresh", request.changes if is_edit else {})[0]


@contextmanager
def deciding(unit: UnitOfWork, prefix: str, decision: str) -> Generator[Callable[[LogView], Card]]:
    """Yield a function that finds the card. Once it has, any refusal is recorded in that card's stream."""
    card_id: str | None = None

    def find(log: LogView) -> Card:
        nonlocal card_id
        return log.card(card_id := log.card_id(prefix))

    def refused(error: SaysoError) -> tuple[str, events.Refused] | None:
        if card_id is None:
            return None
        return card_id, events.DecisionRefused(card=card_id, decision=decision, code=error.code, message=error.message)

    unit.expect(prefix)
    with unit.recording_refusals(refused):
        yield find
