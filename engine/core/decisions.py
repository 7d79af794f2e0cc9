"""What may happen to a card next. Each function returns the event to record, or raises a refusal."""

from . import events
from .card import Card, Status, can_become
from .contents import Origin, Runner
from .errors import Refusal
from .token import Moment


def approve(card: Card, now: Moment, here: Origin, note: str, confirm: str | None) -> events.CardApproved:
    require(card.at(now), "approved")
    _require_runnable_here(card, here)
    expected = card.preview.confirm
    if expected is not None and confirm != expected:
        raise Refusal(
            "confirmation_needed",
            f"Approving card {card.id} needs its target typed: {expected}",
            f"Run: sayso approve {card.id} --confirm TARGET",
        )
    return events.CardApproved(card=card.id, note=note)


def reject(card: Card, reason: str) -> events.CardRejected:
    require(card, "rejected")
    return events.CardRejected(card=card.id, reason=reason)


def supersede(card: Card, successor: str | None, cause: str, message: str = "") -> events.CardSuperseded:
    require(card, "superseded")
    return events.CardSuperseded(card=card.id, by=successor, cause=cause, message=message)


def require_ran(base: Card, dependant: str) -> None:
    if base.status != "done":
        raise Refusal(
            "base_not_run",
            f"Card {dependant} builds on card {base.id}, which is {base.status}. Nothing was done.",
            f"Decide and run that card first, or refresh it: sayso review {base.plan}",
        )


def claim(card: Card, now: Moment, here: Origin, runner: Runner) -> events.CardClaimed:
    if card.at(now).status != "approved":
        raise why_not(card.at(now))
    _require_runnable_here(card, here)
    return events.CardClaimed(card=card.id, runner=runner)


def require(card: Card, following: Status) -> None:
    if not can_become(card.status, following):
        raise why_not(card)


def require_original(card: Card) -> None:
    if card.redacted:
        raise Refusal(
            "erased",
            f"Card {card.id} is not whole: its attachments were erased or not imported.",
            "Sayso never acts on a partial or redacted copy. Propose the change afresh with: sayso plan",
        )


def _require_runnable_here(card: Card, here: Origin) -> None:
    origin = card.proposal.origin
    if origin != here:
        raise Refusal(
            "foreign_card",
            f"Card {card.id} was prepared on {origin.host} in store {origin.store}, and is valid only there.",
            f"To prepare it again here: sayso refresh {card.id}",
        )
    require_original(card)


def why_not(card: Card) -> Refusal:
    """The refusal for asking of a card what its status does not allow."""
    name = f"Card {card.id}"
    match card.status:
        case "pending":
            return Refusal(
                "undecided", f"{name} is undecided, so it was not run.", f"To decide: sayso review {card.plan}"
            )
        case "approved":
            return Refusal("already_approved", f"{name} is already approved.", f"To run it: sayso run {card.id}")
        case "expired":
            return Refusal(
                "expired",
                f"{name} has expired. Nothing was done.",
                f"To measure it again as a new card: sayso refresh {card.id}",
            )
        case "rejected":
            return Refusal("rejected", f"{name} was rejected.", "To have it after all, propose it again.")
        case "superseded" if card.successor is None:
            return Refusal(
                "superseded", f"{name} was dropped. {card.dropped}", "To have it after all, propose it again."
            )
        case "superseded":
            return Refusal(
                "superseded", f"{name} was replaced by {card.successor}.", f"See: sayso show {card.successor}"
            )
        case _:
            return Refusal(
                "token_used",
                f"{name} has spent its token (it is {card.status}). A card runs at most once.",
                f"For its outcome: sayso show {card.id}",
            )
