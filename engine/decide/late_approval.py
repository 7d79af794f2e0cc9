"""`approve --refresh`: an approval that is meant for an old card, and goes to a new one only if that does the same."""

from ..core import decisions
from ..core.arguments import check_text
from ..core.card import LIVE, Card
from ..core.comparison import what_differs
from ..core.errors import Refusal
from ..core.needs import is_edit
from ..core.next_step import suggest
from ..core.wording import some
from ..log.card_views import view_card
from ..log.code import change_between_cards
from ..log.following import needs_of, successor_of
from ..log.unit_of_work import UnitOfWork
from ..run.expiry import caught_up
from ..views.cards import Attempted
from .review import approval_by, approve, deciding, prepare_again


def approve_refreshed(unit: UnitOfWork, prefix: str, note: str, confirm: str | None) -> Attempted:
    try:
        return _approve_refreshed(unit, prefix, note, confirm)
    except Refusal as refusal:
        if refusal.code != "superseded":
            raise
    # Another reviewer may have refreshed the card at the same moment, and a second try follows it to its successor.
    return _approve_refreshed(unit, prefix, note, confirm)


def _approve_refreshed(unit: UnitOfWork, prefix: str, note: str, confirm: str | None) -> Attempted:
    with deciding(unit, prefix, "approve") as find, caught_up(unit, unit.read) as log:
        latest = meant = find(log)
        # The card may have been refreshed already, by another reviewer or along with a card that it builds on.
        while (successor := successor_of(log, latest)) and not (
            is_edit(latest, successor) or latest.status == "failed"
        ):
            latest = successor
        # Whatever would refuse the approval is found out first, so that the card is not replaced in vain.
        check_text("note", note)
        latest = latest.at(log.now)
        decisions.require(latest, "approved" if latest.status in LIVE else "superseded")
        decisions.require_original(meant)
        decisions.reviewer(latest, log.policy(latest), approval_by(unit))
        decisions.require_confirmed(meant, confirm, "--refresh")
        # Refreshing a fresh card again would cancel its approvals, and those of the cards that build on it.
        is_fresh = latest.status in LIVE and (latest.approvals or latest.id != meant.id)
        fresh = [view_card(log, latest.id)] if is_fresh else []
    new, *following = fresh or prepare_again(unit, latest.id, "refresh", {})
    try:
        if new.id != meant.id:
            _require_same(unit, meant, new.id)
        return Attempted.of([approve(unit, new.id, note, confirm, carries=True), *following], problems={})
    except Refusal as refusal:
        return Attempted.of([new, *following], problems={new.id: refusal})


def _require_same(unit: UnitOfWork, old: Card, new_id: str) -> None:
    with deciding(unit, new_id, "approve") as find, unit.read() as log:
        decisions.require_original(new := find(log))
        found = what_differs(old, new, does_the_same=unit.catalogue.does_the_same(old, new))
        found += (
            f"Card {need.card.id}, which it needs" for need in needs_of(log, new) if need.edited_at > old.position
        )
        if found:
            message = f"Nothing was approved. Card {new.id} replaces card {old.id}, and this differs: {some(found)}."
            message += change_between_cards(log, old.preview, new.preview)
            raise Refusal("changed", message, suggest("Read the new card, and decide it", "review", new.plan))
