"""Finding, making and withdrawing the cards that belong to a workspace."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..core import decisions
from ..core.card import REPLACEABLE, Card
from ..core.transitions import Status
from ..core.workspace import workspace_of
from ..log.journal import LogWriter, recorded_name
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..propose.drafting import Draft, PlanBuilder, draft, new_card_id, parse
from ..run.expiry import caught_up
from ..views.cards import CardView
from .outdated_needs import needs_of_all, reopen_outdated
from .replacing import drop_dependants


def cards_of(log: LogView, workspace: str, action: str, statuses: Sequence[Status] = ()) -> list[Card]:
    """This host's cards of one action for a workspace, oldest first."""
    rows = log.projections.cards(actions=[action], statuses=statuses)
    cards = (log.card(row.id, originals=True).at(log.now) for row in rows if row.workspace == workspace)
    # A row only helps to find a card, so the card's own event has the last word.
    return [card for card in cards if log.is_own(card) and workspace_of(card.proposal) == workspace]


def propose_for(
    unit: UnitOfWork, action: str, given: Mapping[str, Any], proposer: str | None, replacing: Sequence[Card] = ()
) -> CardView:
    """Make a card that supersedes some earlier ones. `proposer` names the wrapped program, if the card is its doing.

    The person stays the card's author, so that wrapping a command of one's own is no way round `--not-own`.
    """
    chosen = unit.catalogue.for_people[action]
    with caught_up(unit, unit.read) as log:
        context = unit.context(log)._replace(card=new_card_id(log))
    new = draft(unit.runtime, chosen, *parse(chosen, given), context)
    assert isinstance(new, Draft)
    with unit.write() as log:
        needs = needs_of_all(log, replacing)
        withdraw(log, replacing, "refreshed", successor=new.card)
        fields: dict[str, Any] = {"proposed_by": recorded_name(proposer)} if proposer else {}
        fields |= {"supersedes": replacing[-1].id, "needs": needs} if replacing else {}
        made = PlanBuilder(unit.runtime, log, replacing[-1].plan if replacing else None).add(new, **fields)
        if replacing:
            reopen_outdated(log)
        return made


def withdraw(
    log: LogWriter, cards: Sequence[Card], cause: str, message: str = "", successor: str | None = None
) -> None:
    """Supersede those of these cards that still wait, and all that build on them."""
    for card in (log.card(each.id) for each in cards):
        if card.status in REPLACEABLE:
            log.record(decisions.supersede(card, successor, cause, message))
            drop_dependants(log, card, cause)
