"""Cards that need other cards: the order to propose them in, and when a need is met."""

from collections.abc import Iterable, Mapping, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from .arguments import Request
from .card import Card
from .errors import BadInput, Refusal
from .next_step import NextStep, suggest
from .wording import some
from .workspace import APPLY

NEVER_DONE = ("rejected", "dropped", "undone")


class Need(NamedTuple):
    """A needed card as it stands now, which may be many refreshes and edits after the one that was named."""

    card: Card
    edited_at: int  # This is the position of its last edit since it was named, or 0.
    is_undone: bool
    unsettled_undo: str | None  # This undo is running or unknown, and may yet turn out to have done nothing.

    @property
    def is_met(self) -> bool:
        return self.state == "done"

    @property
    def state(self) -> str:
        if self.is_undone:
            return "undone"
        if self.unsettled_undo and self.card.status == "done":
            return "undoing"
        return "dropped" if self.card.status == "superseded" else self.card.status


def is_edit(old: Card, new: Card) -> bool:
    """Whether a card's successor does something else, as it also does after a combine or with a path left out."""
    # A workspace's card keeps its arguments, whatever has been done in the workspace since.
    has_other_work = old.proposal.action == APPLY and old.preview.subjects != new.preview.subjects
    return old.was_edited or has_other_work or old.proposal.args != new.proposal.args


def edited_since_approval(card: Card, needs: Iterable[Need]) -> Need | None:
    return next((need for need in needs if card.approvals and need.edited_at > card.approvals[0].position), None)


def require_met(card: Card, needs: Sequence[Need]) -> None:
    if edited := edited_since_approval(card, needs):
        message = f"Card {card.id} was approved before card {edited.card.id}, which it needs, was edited."
        raise Refusal("base_not_run", f"{message} Nothing was done.", suggest("To decide again", "refresh", card.id))
    if unmet := next((need for need in needs if not need.is_met), None):
        message = f"Card {card.id} needs card {unmet.card.id}, which is {unmet.state}. Nothing was done."
        raise Refusal("base_not_run", message, _next_step(card, unmet))


def _next_step(card: Card, unmet: Need) -> NextStep:
    if unmet.state == "unknown":
        return suggest("Find out what happened, and then", "resolve", unmet.card.id, "--as", "done", "--note", "TEXT")
    if unmet.state == "undoing" and unmet.unsettled_undo:
        return suggest("Wait for its undo, or resolve that if it is unknown. To see it", "show", unmet.unsettled_undo)
    if unmet.state == "failed":
        return try_again(unmet.card.id)
    if unmet.state in NEVER_DONE:
        return never_runs(card.id)
    if unmet.state in ("approved", "running"):
        return suggest("Run that card first", "run", unmet.card.id)
    return suggest("Decide and run that card first", "review", unmet.card.plan)


def try_again(failed: str) -> NextStep:
    return suggest(
        "Check its target. To propose that step again, as a card that this one then needs", "refresh", failed
    )


def require_possible(card: Card, needs: Iterable[Need]) -> None:
    if lost := next((need for need in needs if need.state in NEVER_DONE), None):
        message = f"Card {card.id} needs card {lost.card.id}, which is {lost.state}."
        raise Refusal("base_not_run", message, never_runs(card.id))


def never_runs(card: str) -> NextStep:
    return suggest("It can never run. Propose both again, with new keys, and reject this one", "reject", card)


def in_running_order(requests: Sequence[Request]) -> list[int]:
    """The requests' indexes, in the order given except that each comes after those whose keys it needs."""
    if not any(request.needs for request in requests):
        return [*range(len(requests))]
    index_of = {request.key: index for index, request in enumerate(requests) if request.key is not None}
    graph = {index: [index_of[name] for name in each.needs if name in index_of] for index, each in enumerate(requests)}
    try:
        return lowest_first(graph)
    except CycleError as error:
        cycle: list[int] = error.args[1]
        circle = some([repr(requests[index].key) for index in cycle[1:]])
        raise BadInput("bad_argument", f"These needs form a cycle: {circle}.", "Take one of them out.") from error


def lowest_first(graph: Mapping[int, Sequence[int]]) -> list[int]:
    """The numbers in rising order, except that each comes after those that the graph lists for it."""
    sorter, ready, order = TopologicalSorter(graph), set[int](), list[int]()
    sorter.prepare()
    while sorter.is_active():
        ready.update(sorter.get_ready())
        ready.remove(first := min(ready))
        order.append(first)
        sorter.done(first)
    return order
