"""`queue`, `plans` and `show`."""

from collections.abc import Sequence

from ....engine.core.card import Card
from ....engine.core.errors import SaysoError
from ....engine.log.journal import Journal
from ...reports.json_views import cards_json, plan_json
from ..card_view import show_cards, show_next_step, styled
from ..common import AnyId, JsonFlag, Newest, viewing
from ..output import finish, local_time, say, table


def report(journal: Journal, cards: Sequence[Card], as_json: bool, error: SaysoError | None = None) -> None:
    now = journal.now()
    finish(as_json, cards_json(cards), lambda: (show_cards(cards, now), show_next_step(cards, journal.actor)), error)


def queue(as_json: JsonFlag = False) -> None:
    """List the cards that wait for a decision, a refresh or a run."""
    with viewing() as (queries, journal):
        cards = queries.queue()
        if not cards and not as_json:
            say("The queue is empty. To propose a change: sayso plan --help")
        report(journal, cards, as_json)


def plans(newest: Newest = 20, as_json: JsonFlag = False) -> None:
    """List plans, newest last."""
    with viewing() as (queries, _):
        found = queries.plans(newest + 1)
    more, found = len(found) > newest, found[-newest:]

    def show() -> None:
        if not found:
            return say("No plans yet. To propose a change: sayso plan --help")
        if more:
            say(("Earlier plans are not shown. To see them, raise --limit.", "dim"))
        rows = [
            [
                plan.row.id,
                local_time(plan.row.time),
                styled(plan.status),
                ", ".join(f"{count} {status}" for status, count in plan.counts.items()),
                plan.row.title,
            ]
            for plan in found
        ]
        return table(["plan", "created", "status", "cards", "title"], rows)

    finish(as_json, {"plans": [plan_json(plan) for plan in found], "more": more}, show)


def show(wanted: AnyId, as_json: JsonFlag = False) -> None:
    """Show a card, or every card of a plan."""
    with viewing() as (queries, journal):
        report(journal, queries.cards(wanted), as_json)
