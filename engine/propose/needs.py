"""From the names in a request's `needs` to the cards that they stand for."""

from collections.abc import Mapping

from ..core.arguments import Request, check_text
from ..core.errors import BadInput, Refusal
from ..core.limits import MAX_NEEDS_PER_CARD
from ..log.journal import recorded_name
from ..log.view import LogView
from ..ports.rows import PlanRow
from ..views.cards import CardView
from ..views.tools import Reading

_SHORTEST_PREFIX = 4  # A mistyped key that is shorter could match a card's id by chance.


def check_needs(request: Request) -> None:
    if len(request.needs) > MAX_NEEDS_PER_CARD:
        raise Refusal("too_large", f"A card can need at most {MAX_NEEDS_PER_CARD} others.", "Add a step between them.")
    for name in request.needs:
        check_text("name in needs", name)


def card_named(log: LogView, name: str, *, by_a_person: bool) -> str:
    """A program can name only the cards of its own plans, because a card shows those that it needs."""
    if by_a_person and len(name) >= _SHORTEST_PREFIX:
        try:
            return log.card_id(name)
        except BadInput as error:
            if error.code != "unknown_id":
                raise
    elif log.has_card(name):
        plan = log.projections.get(PlanRow, log.card(name).plan)
        if plan and plan.proposed_by == recorded_name(log.actor):
            return name
    message = f"It needs {name[:100]!r}, which is neither a card's id nor one of your keys."
    raise BadInput("unknown_id", message, "Give the card that it needs a key, and name that key.")


def pinned(log: LogView, request: Request, named: Mapping[str, CardView | Reading]) -> dict[str, str]:
    """A card's `needs` as its event holds them. `named` gives what each name has turned out to be."""
    found: dict[str, str] = {}
    for name in request.needs:
        if isinstance(card := named[name], Reading):
            message = f"It needs {name[:100]!r}, which made no card ({card.summary})."
            raise Refusal("base_not_run", message, "Check that command, or take it out of needs.")
        found[card.id] = log.card(card.id).digest
    return found
