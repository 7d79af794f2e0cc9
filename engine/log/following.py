"""Following cards through their refreshes, edits and undos."""

from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError

from ..core.card import Card
from ..core.errors import tampered
from ..core.needs import Need, is_edit, lowest_first
from ..core.transitions import Status
from .view import LogView


def needs_of(log: LogView, card: Card) -> list[Need]:
    needs = (_follow(log, card, named, digest) for named, digest in card.proposal.needs.items())
    # Two names can come to mean one card. The later edit is then the one that counts.
    distinct = {need.card.id: need for need in sorted(needs, key=lambda need: need.edited_at)}
    return sorted(distinct.values(), key=lambda need: need.card.position)


def in_order_of_needs(log: LogView, cards: Sequence[Card]) -> Sequence[Card]:
    """The cards in their plan's order, except that each follows what it needs. Combining can put those at odds."""
    if not any(card.proposal.needs for card in cards):
        return cards
    index_of = {card.id: index for index, card in enumerate(cards)}
    before = ([*card.preview.builds_on, *(need.card.id for need in needs_of(log, card))] for card in cards)
    graph = {index: [index_of[each] for each in ids if each in index_of] for index, ids in enumerate(before)}
    try:
        return [cards[index] for index in lowest_first(graph)]
    except CycleError:
        return cards  # Each of them is then refused for its unmet need.


def _follow(log: LogView, needing: Card, named: str, digest: str) -> Need:
    card, edited_at = log.card(named), 0
    if card.digest != digest:
        raise tampered(f"card {named} is not the one that card {needing.id} needs")
    while successor := successor_of(log, card):
        card, edited_at = successor, successor.position if is_edit(card, successor) else edited_at
    # An undo that failed partway may have taken back any part of the card, so it counts like one that is done.
    is_undone = undone_by(log, card, ("done", "failed")) is not None
    return Need(card.at(log.now), edited_at, is_undone, undone_by(log, card, ("running", "unknown")))


def successor_of(log: LogView, card: Card) -> Card | None:
    """Anyone can say on a shared store that a card was superseded, so its successor must say so too."""
    if not (card.successor and log.has_card(card.successor)):
        return None
    new = log.card(card.successor)
    is_genuine = card.id in (new.proposal.supersedes, *new.proposal.combines) and new.host_key == card.host_key
    return new if is_genuine and new.position > card.position else None


def predecessors(log: LogView, card: Card) -> Iterator[Card]:
    while (old := card.proposal.supersedes) and (earlier := log.card(old)).position < card.position:
        yield (card := earlier)


def lineage(log: LogView, card: Card) -> list[Card]:
    """The card, and all that it replaces or combines at any remove, as their events alone record them."""
    found, waiting = {card.id: card}, [card]
    while waiting:
        proposal = waiting.pop().proposal
        for earlier in (proposal.supersedes, *proposal.combines):
            if earlier and earlier not in found and log.has_card(earlier):
                found[earlier] = log.card_as_stored(earlier)
                waiting.append(found[earlier])
    return [*found.values()]


def undone_by(log: LogView, card: Card, statuses: Collection[Status] = ("done",)) -> str | None:
    """The undo that has taken a card back, unless that has been undone in its turn."""
    for undo in map(log.card, reversed(card.undos)):
        is_genuine = card.id in undo.proposal.undone_cards and undo.host_key == card.host_key
        is_genuine &= undo.position > card.position
        never_acted = undo.resolution is not None and undo.status == "failed"
        if is_genuine and undo.status in statuses and not never_acted and not undone_by(log, undo):
            return undo.id
    return None
