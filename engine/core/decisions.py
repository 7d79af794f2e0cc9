"""What may happen to a card next. Each function returns the event to record, or raises a refusal."""

from . import events
from .card import ACTED, Approval, Card
from .card_contents import Comment, Origin, Resolved, Runner
from .errors import Refusal
from .host_policy import HostPolicy, shortfall
from .next_step import ASK_ANOTHER, suggest
from .token import Moment
from .transitions import Status, can_become

SNAPSHOT_PRUNED = "can no longer be undone: its snapshot was pruned"


def approve(
    card: Card,
    now: Moment,
    here: Origin,
    policy: HostPolicy,
    approval: Approval,
    note: str,
    confirm: str | None,
    carries_from: tuple[str, ...] = (),
) -> events.Approving:
    """The event for one more approval of a card. `policy` is that of the card's host."""
    if card.at(now).status == "expired":
        step = suggest("To approve it if nothing has changed", "approve", card.id, "--refresh")
        raise Refusal("expired", f"Card {card.id} has expired. Nothing was done.", step)
    require(card, "approved")
    # On a shared store, a reviewer may approve any host's card. An imported card belongs to no host, and is refused.
    _require_runnable_here(card, here.model_copy(update={"host": card.proposal.origin.host}) if card.host_key else here)
    person, needs, before = reviewer(card, policy, approval), policy.requirement_of(card), policy.reviewers(card)
    after = policy.reviewers(card.but(approvals=(*card.approvals, approval)))
    if (lacking := shortfall(needs, after))[0] and lacking == shortfall(needs, before):
        if person in before:
            raise Refusal("already_approved", f"You have approved card {card.id}, which needs {needs}.", ASK_ANOTHER)
        raise Refusal("not_allowed", f"Card {card.id} needs {needs}, so your approval would not count.", ASK_ANOTHER)
    require_confirmed(card, confirm)
    return (events.CardEndorsed if lacking[0] else events.CardApproved)(
        card=card.id,
        note=note,
        digest=card.digest if card.host_key else "",
        until=approval.until,
        carries_from=carries_from,
    )


def reviewer(card: Card, policy: HostPolicy, approval: Approval) -> str:
    """The person behind an approval. Someone whose approval of this card would not count is refused."""
    if (person := policy.person(approval.by, approval.key)) is None:
        raise untrusted(card, approval.key)
    if (needs := policy.requirement_of(card)).not_own and policy.is_proposer(card, approval):
        raise Refusal("own_proposal", f"Card {card.id} is your own, and needs {needs}.", ASK_ANOTHER)
    return person


def require_confirmed(card: Card, confirm: str | None, *options: str) -> None:
    if (expected := card.preview.confirm) is not None and confirm != expected:
        step = suggest("Run", "approve", card.id, *options, "--confirm", "TARGET")
        raise Refusal("confirmation_needed", f"Approving card {card.id} needs its target typed: {expected}", step)


def resolve(card: Card, policy: HostPolicy, by: Approval, status: Resolved, note: str) -> events.CardResolved:
    if card.status != "unknown":
        state = f"was resolved as {card.status} by {card.resolution.by}" if card.resolution else f"is {card.status}"
        message = f"Card {card.id} {state}, and only an unknown outcome can be resolved."
        raise Refusal("nothing_to_resolve", message, suggest("See", "show", card.id))
    if policy.person(by.by, by.key) is None:
        raise untrusted(card, by.key)
    return events.CardResolved(card=card.id, status=status, note=note)


def untrusted(card: Card, key: str | None) -> Refusal:
    host = card.proposal.origin.host
    message = f"Card {card.id} runs on {host}, which has not pinned {f'the key {key}' if key else 'whoever asked'}."
    step = suggest(f"If that is a reviewer's, run this on {host}", "policy trust", "NAME", "KEY")
    return Refusal("untrusted", message, step)


def reject(
    card: Card, reason: str, comments: tuple[Comment, ...] = (), *, sends_back: bool = False
) -> events.CardRejected:
    require(card, "rejected")
    return events.CardRejected(card=card.id, reason=reason, comments=comments, sends_back=sends_back)


def supersede(card: Card, successor: str | None, cause: str, message: str = "") -> events.CardEvent:
    """A card that failed keeps that status, as it may have acted in part."""
    require_replaceable(card)
    if card.status == "failed" and successor:
        return events.CardRetried(card=card.id, by=successor)
    return events.CardSuperseded(card=card.id, by=successor, cause=cause, message=message)


def require_replaceable(card: Card) -> None:
    if card.status != "failed":
        require(card, "superseded")
    elif card.successor:
        raise why_not(card.but(status="superseded"))
    require_not_reported_done(card)


def require_not_reported_done(card: Card) -> None:
    if card.reported == "done":
        message = f"Card {card.id} was resolved as failed, but its runner has since reported that it is done."
        raise Refusal("token_used", message, "If you want it done again, propose it afresh.")


def require_ran(base: Card, dependant: str) -> None:
    if base.status != "done":
        message = f"Card {dependant} builds on card {base.id}, which is {base.status}. Nothing was done."
        step = suggest("Decide and run that card first, or refresh it", "review", base.plan)
        raise Refusal("base_not_run", message, step)


def claim(card: Card, now: Moment, here: Origin, policy: HostPolicy, runner: Runner) -> events.CardClaimed:
    if (found := card.at(now)).status != "approved":
        raise why_not(found)
    _require_runnable_here(card, here)
    if policy.key not in (None, card.host_key):
        raise Refusal("untrusted", f"Card {card.id} was not prepared by this host.", suggest("See", "audit verify"))
    if policy.key and policy.key not in policy.holders.get(card.proposal.owner, {policy.key}):
        message = f"Another key has taken over the name of {card.proposal.owner}. Nothing was done."
        raise Refusal("wrong_key", message, "Start this process again, with the new key.")
    require_enough_approvals(card, policy)
    needs, counted = policy.requirement_of(card), policy.reviewers(card).values()
    return events.CardClaimed(
        card=card.id,
        runner=runner,
        bound_by=None if needs == card.proposal.requires else needs,
        carried=tuple(each.position for each in card.carried if each in counted),
    )


def require_enough_approvals(card: Card, policy: HostPolicy) -> None:
    if not policy.has_enough(card):
        needs, count = policy.requirement_of(card), len(policy.reviewers(card))
        raise Refusal(
            "untrusted",
            f"Card {card.id} needs {needs}, and has {count} that this host accepts. Nothing was done.",
            suggest(
                "Check this host's rules and pinned keys. To have it decided again as a new card", "refresh", card.id
            ),
        )


def require(card: Card, following: Status) -> None:
    if not can_become(card.status, following):
        raise why_not(card)


def require_original(card: Card) -> None:
    if card.redacted:
        step = suggest("Sayso never acts on a partial or redacted copy. Propose the change afresh with", "plan")
        raise Refusal("erased", f"Card {card.id} is incomplete: its attachments were erased or not imported.", step)


def require_undoable(card: Card) -> None:
    if not card.is_undoable:
        why = SNAPSHOT_PRUNED if card.pruned else "cannot be undone"
        raise Refusal("not_undoable", f"Card {card.id} ({card.preview.title}) {why}.", suggest("See", "show", card.id))
    if card.status not in ACTED:
        message = f"Card {card.id} is {card.status}, and only a card that has run can be undone."
        raise Refusal("nothing_to_undo", message, suggest("See", "show", card.id))
    require_original(card)


def _require_runnable_here(card: Card, here: Origin) -> None:
    origin = card.proposal.origin
    if origin != here:
        message = f"Card {card.id} was prepared on {origin.host} in store {origin.store}, and is valid only there."
        raise Refusal("foreign_card", message, suggest("To prepare it again here", "refresh", card.id))
    require_original(card)


def why_not(card: Card) -> Refusal:
    """The refusal to give when a card's status does not allow what was asked."""
    name = f"Card {card.id}"
    match card.status:
        case "pending" if card.approvals:
            return Refusal("undecided", f"{name} needs more approvals, so it was not run.", ASK_ANOTHER)
        case "pending":
            message = f"{name} is undecided, so it was not run."
            return Refusal("undecided", message, suggest("To decide", "review", card.plan))
        case "approved":
            return Refusal("already_approved", f"{name} is already approved.", suggest("To run it", "run", card.id))
        case "expired":
            message = f"{name} has expired. Nothing was done."
            return Refusal("expired", message, suggest("To measure it again as a new card", "refresh", card.id))
        case "rejected":
            return Refusal("rejected", f"{name} was rejected.", "If you want it after all, propose it again.")
        case "superseded" if card.successor is None:
            message = f"{name} was dropped. {card.dropped}"
            return Refusal("superseded", message, "If you want it after all, propose it again.")
        case "superseded":
            message = f"{name} was replaced by {card.successor}."
            return Refusal("superseded", message, suggest("See", "show", str(card.successor)))
        case _:
            state = "is still running" if card.status == "running" else f"its outcome is {card.status}"
            message = f"{name} has already been run once, and {state}."
            return Refusal("token_used", message, suggest("For its outcome", "show", card.id))


def cannot_perform(card: Card) -> Refusal:
    message = f"This program cannot perform {card.proposal.action!r}."
    return Refusal("unknown_action", message, "Run the card from the program that proposed it.")
