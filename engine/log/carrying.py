"""Approvals that carry over from an expired card to an equal, fresh one.

They stay in the stream of the card that they were given for, signed for that card. Whoever counts them checks afresh
that they still hold.
"""

from collections.abc import Callable, Iterator

from ..core import events
from ..core.card import Approval, Card
from ..core.comparison import what_differs
from ..core.limits import CARRY_SECONDS
from ..core.token import SECOND
from .following import needs_of, predecessors
from .view import LogView

SameWork = Callable[[Card, Card], bool]


def equal_and_expired(log: LogView, card: Card, same_work: SameWork) -> Iterator[Card]:
    """The earlier versions of a card whose approvals could carry to it, newest first."""
    later = card
    for old in predecessors(log, card):
        is_refresh = old.successor == later.id and not (old.was_edited or old.runner or later.proposal.combines)
        if not is_refresh or what_differs(old, card, does_the_same=same_work(old, card)):
            return
        if old.approvals and not old.had_expired:
            return  # Refreshing a live card cancels its approvals, and those that had carried to it.
        if old.approvals:
            yield old
        later = old


def with_carried(log: LogView, card: Card, same_work: SameWork = lambda old, new: True) -> Card:
    """The card with the approvals that count for it from earlier ones.

    Only a process that has the card's action can compare its work, so one that decides or runs it passes `same_work`.
    """
    if not card.carries_from:
        return card
    if card.runner:
        counted = (each for old in predecessors(log, card) for each in old.approvals)
        return card.but(
            carried=tuple(sorted((each for each in counted if each.position in card.claimed_with), key=_at))
        )
    earlier = (old for old in equal_and_expired(log, card, same_work) if old.id in card.carries_from)
    policy, revoked = log.policy(card), _revocations(log)
    last_edit = max((need.edited_at for need in needs_of(log, card)), default=0)

    def holds(approval: Approval) -> bool:
        is_recent = approval.time <= log.now.wall < approval.time + CARRY_SECONDS * SECOND
        has_token = approval.position > revoked.get(approval.by, 0) and log.now.wall < (approval.until or 2**63)
        is_pinned = not policy.was_unpinned_after(approval.position, approval.key)
        return is_recent and has_token and is_pinned and approval.position > last_edit

    return card.but(carried=tuple(sorted((each for old in earlier for each in old.approvals if holds(each)), key=_at)))


def _at(approval: Approval) -> int:
    return approval.position


def _revocations(log: LogView) -> dict[str, int]:
    """For each reviewer, the position at which a token of theirs was last revoked."""
    return {
        event.withdraws or f"reviewer:{event.name}": record.position
        for record, event in log.stream(events.ACCESS_STREAM)
        if isinstance(event, events.TokenRevoked)
    }
