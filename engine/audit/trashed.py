"""Finding what cards have put in the Trash."""

from ..core.actors import names_of
from ..core.card import ACTED, Card
from ..log.runtime import Runtime
from ..ports.files import Files
from ..views.files import Trash

_MOST_SEARCHED = 500  # Most commands trash nothing. A page looks through this many cards beyond those it could list.


def trashed(runtime: Runtime, files: Files, newest: int, before: int | None, proposed_by: str | None) -> Trash:
    catalogue, most = runtime.catalogue, newest + _MOST_SEARCHED
    every = (*catalogue.actions.values(), *catalogue.for_people.values(), catalogue.combiner.action)
    actions, listed, last = [action.name for action in every if action.may_trash], list[Card](), None
    with runtime.journal.read() as log:
        rows = log.projections.cards(statuses=ACTED, actions=actions, newest=most + 1, before=before)
        for row in reversed(rows[-most:]):
            card = log.card(row.id)
            is_theirs = not proposed_by or any(proposed_by in names_of(each) for each in row.proposers.splitlines())
            if is_theirs and card.host_key in (None, log.own_key) and files.trashed_by([card]):
                if len(listed) == newest:
                    break
                listed.append(card)
            last = row
        undos = log.projections.cards(statuses=ACTED, actions=["undo", catalogue.combiner.action.name], newest=most)
        # Later cards tell an item that was restored from one that has gone.
        later = [log.card(row.id) for row in undos if listed and row.position > listed[-1].position]
    ids, more = {card.id for card in listed}, last is not None and last != rows[0]
    cards = sorted((*listed, *(card for card in later if card.id not in ids)), key=lambda card: card.position)
    more_facts = {row.id: {"plan": row.plan, "first_proposed_by": row.proposers.splitlines()[-1]} for row in rows}
    items = [item.model_copy(update=more_facts[item.card]) for item in files.trashed_by(cards) if item.card in ids]
    return Trash(items=items, more=more, next_before=last.position if last and more else None)
