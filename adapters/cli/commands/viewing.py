"""`queue`, `plans` and `show`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from ....engine.api.observer import Observer
from ....engine.core.errors import SaysoError
from ....engine.views.cards import Cards, CardView, PlanView, Queue
from ...config.filters import queue_filter
from ..card_view import BODY, show_attention, show_cards, show_evidence, show_next_step, styled
from ..common import MOST_EXPIRED, AnyId, JsonFlag, Newest, inspecting, observing
from ..output import finish, local_time, say, table


def report(observer: Observer, cards: Sequence[CardView], as_json: bool, error: SaysoError | None = None) -> None:
    """End a command by showing some cards, and what to do with them next."""
    finish(as_json, Cards.of(cards), lambda: (show_cards(cards, observer.now()), show_next_step(cards)), error)


def queue(
    everything: Annotated[
        bool, typer.Option("--all", help=f"List every expired card, not the last {MOST_EXPIRED}.")
    ] = False,
    action: Annotated[str | None, typer.Option(metavar="NAME", help="Only cards of this action.")] = None,
    status: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only pending, approved, running or expired.")
    ] = None,
    proposed_by: Annotated[str | None, typer.Option(metavar="NAME", help="Only cards from this proposer.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="Show this many cards on a page.")] = None,
    page: Annotated[int, typer.Option(min=1, max=1_000_000, help="Show this page of them.")] = 1,
    as_json: JsonFlag = False,
) -> None:
    wanted, size = queue_filter(action, status, proposed_by), limit or (MOST_EXPIRED if page > 1 else None)
    most = None if everything or as_json or size or any(wanted) else MOST_EXPIRED
    with inspecting() if wanted.action else observing() as observer:
        cards = observer.queue(most, wanted, slice((page - 1) * size, page * size + 1) if size else slice(None))
        waiting, now = Queue.of(cards[:size], attention=observer.attention()), observer.now()
        has_older = most is not None and observer.has_more_expired_than(most)

    def show() -> None:
        if not waiting.cards and (any(wanted) or page > 1):
            say("No card in the queue matches.")
        elif not waiting.cards:
            empty = "No card waits for a decision" if waiting.attention else "The queue is empty"
            say(f"{empty}. To propose a change: sayso plan --help")
        show_cards(waiting.cards, now)
        if len(cards) > len(waiting.cards):
            say((f"There are more. To see them, give: --page {page + 1}", "dim"))
        if has_older:
            say(("Older expired cards are not shown. To see them, add: --all", "dim"))
        show_next_step(waiting.cards)
        show_attention(waiting.attention)

    finish(as_json, waiting, show)


def plans(newest: Newest = 20, as_json: JsonFlag = False) -> None:
    with observing() as observer:
        found = observer.plans(newest)

    def show() -> None:
        if not found.plans:
            return say("No plans yet. To propose a change: sayso plan --help")
        if found.more:
            say(("Earlier plans are not shown. To see them, raise --limit.", "dim"))
        rows = [
            [plan.id, local_time(plan.created_at), styled(plan.status), _counts(plan), plan.title]
            for plan in found.plans
        ]
        return table(["plan", "created", "status", "cards", "title"], rows)

    finish(as_json, found, show)


def _counts(plan: PlanView) -> str:
    return ", ".join(f"{count} {status}" for status, count in plan.counts.items())


def show(wanted: AnyId, as_json: JsonFlag = False) -> None:
    with observing() as observer:
        cards, now = observer.cards(wanted), observer.now()
        if len(cards) == 1 and cards[0].cited:
            cards = [observer.card_with_evidence(cards[0].id)]

    def show_all() -> None:
        show_cards(cards, now)
        show_evidence(cards[0])
        if len(cards) == 1 and cards[0].conversation:
            step = f"For all of its reads: sayso activity --reads-for {cards[0].id}"
            say((f"From conversation {cards[0].conversation}. {step}", "dim"), margin=BODY)
        show_next_step(cards)

    finish(as_json, Cards.of(cards), show_all)
