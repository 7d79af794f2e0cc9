"""The facade for the rounds of a workspace's work: what waits, what was last said of it, and telling the agent."""

from typing import NamedTuple

from ..core import events
from ..core.card import LIVE, Card
from ..core.feedback import prompt_for
from ..core.workspace import APPLY, AWAITED
from ..log.card_views import view_card
from ..log.runtime import Runtime
from ..log.view import LogView
from ..ports.copies import Copies
from ..ports.rows import CardRow
from ..views.cards import CardView


class Feedback(NamedTuple):
    prompt: str
    review: str | None  # This is the rejected card that it tells of.


class Reviews:
    def __init__(self, runtime: Runtime, copies: Copies) -> None:
        self._runtime, self._copies = runtime, copies

    def position(self) -> int:
        """Nothing here changes unless this does, apart from a card's expiry."""
        with self._runtime.journal.read() as log:
            return log.reader.head().position

    def is_sent_back(self, workspace: str) -> bool:
        """Whether a review has been sent back, and has yet to reach the agent."""
        with self._runtime.journal.read() as log:
            rejected = _untold(log, workspace, log.history_of(workspace).told_of)
            return bool(rejected and rejected.is_sent_back)

    def awaited(self, workspace: str) -> list[CardView]:
        """The cards for which the workspace's program is waiting."""
        with self._runtime.journal.read() as log:
            rows = (row for row in log.projections.cards(actions=AWAITED, statuses=LIVE) if row.workspace == workspace)
            return [card for row in rows if (card := view_card(log, row.id)).status == "pending"]

    def last_before(self, card: CardView) -> CardView | None:
        """The last card of the same work that was rejected, unless one has been applied since."""
        with self._runtime.journal.read() as log:
            rows = _of_this_task(log, card.workspace) if card.workspace else []
            ended = [row for row in rows if row.position < card.position and row.status in ("rejected", "done")]
            return view_card(log, ended[-1].id) if ended and ended[-1].status == "rejected" else None

    def status_of(self, card: str) -> str | None:
        """This is quick, however large the card is. It does not tell of an expiry that has not been recorded."""
        with self._runtime.journal.read() as log:
            return row.status if (row := log.projections.get(CardRow, card)) else None

    def feedback(self, workspace: str) -> Feedback:
        """What the agent has yet to be told."""
        with self._runtime.journal.read() as log:
            history = log.history_of(workspace)
            rejected = _untold(log, workspace, history.told_of)
        conflicts = [each.path for each in self._copies.conflicts(workspace)]
        prompt = prompt_for(rejected, conflicts, history.folder)
        return Feedback(prompt, rejected and rejected.id)

    def record_told(self, workspace: str, feedback: Feedback) -> None:
        if feedback.review:
            with self._runtime.journal.write() as log:
                log.append(workspace, events.WorkspaceTold(workspace=workspace, review=feedback.review))


def _of_this_task(log: LogView, workspace: str) -> list[CardRow]:
    stream = log.own_events(workspace)
    starts = (
        record.position for record, event in stream if isinstance(event, events.WorkspaceStarted) and not event.resumes
    )
    start = max(starts, default=0)
    return [
        row for row in log.projections.cards(actions=[APPLY]) if row.workspace == workspace and row.position > start
    ]


def _untold(log: LogView, workspace: str, told_of: str | None) -> Card | None:
    ended = [row for row in _of_this_task(log, workspace) if row.status in ("rejected", "done")]
    card = log.card(ended[-1].id, originals=True) if ended and ended[-1].id != told_of else None
    return card if card and card.status == "rejected" and log.is_own(card) else None
