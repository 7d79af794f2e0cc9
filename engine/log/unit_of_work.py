"""One command's use of the log."""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

from ..core import events
from ..core.card import ACTED, Card
from ..core.errors import Failure, Refusal, SaysoError
from ..core.ids import ID_LENGTH, could_be_id
from ..core.next_step import suggest
from ..core.path_policy import Policy, is_within
from ..core.work import Work
from ..core.workspace import Account, History
from ..ports.rows import PlanRow
from ..ports.store import Expected
from ..ports.tools import Context, Handler, Layer
from ..views.cards import CardView
from ..views.history import CardFilter
from .card_views import standing, view_cards, view_page
from .code import code_in
from .journal import LogWriter, recorded_name
from .projections.paths import key_of
from .runtime import Runtime
from .steps import account_of
from .view import Folds, LogView


class UnitOfWork:
    """A facade makes one of these for each command, and hands it to every step of that command.

    No transaction may stay open while a tool measures or acts, so a command can need several. They share their
    folds: a card and the policy are folded once, and a later transaction applies only the events added since.
    """

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.journal = runtime.journal
        self.catalogue = runtime.catalogue
        self._folds: Folds = {}
        self._expected: Expected | None = None
        self._last_work: tuple[events.CardProposed, tuple[Handler[Any], Work]] | None = None

    def work_of(self, card: Card) -> tuple[Handler[Any], Work]:
        """A run asks for this several times, and a large card's work is slow to read."""
        if self._last_work is None or self._last_work[0] is not card.proposal:
            self._last_work = card.proposal, self.catalogue.work_of(card)
        return self._last_work[1]

    def expect(self, *ids: str | None, after: int | None = None) -> None:
        """Say which cards and plans the next transactions will read, and after which position they will verify."""
        # What a person typed may be a prefix, or the name of a stream that is far too long to fetch on a guess.
        whole = [each for each in ids if each and could_be_id(each) and len(each) == ID_LENGTH and each[0] in "cp"]
        self._expected = Expected(whole, () if after is None else (after,), after)

    def read(self) -> AbstractContextManager[LogView]:
        return self.journal.read(self._folds, self._expected)

    def read_whole(self) -> AbstractContextManager[LogView]:
        return self.journal.read_whole(self._folds, self._expected)

    def write(self) -> AbstractContextManager[LogWriter]:
        return self.journal.write(self._folds, self._expected)

    def context(self, log: LogView, earlier: Sequence[Layer] = (), card: Card | None = None) -> Context:
        """Given a card, the context is locked to the folder that the card's proposer was locked to, if any."""
        runtime, chosen = self.runtime, log.policy()
        policy = Policy(tuple(chosen.folders), runtime.denylist, tuple(chosen.exposed))
        if folder := card.proposal.folder if card else runtime.folder:
            policy = policy.locked_to(folder)
        lock = partial(runtime.host.lock, progress=runtime.progress)
        return Context(
            policy,
            runtime.progress,
            self._find_card,
            self._undo_of,
            self._own_cards,
            self._done_in,
            self._history_of,
            self._account_of,
            self._was_changed,
            lock,
            self._code_in,
            earlier=earlier,
        )

    def current_context(self, card: Card | None = None) -> Context:
        with self.read() as log:
            return self.context(log, card=card)

    @contextmanager
    def recording_refusals(
        self, describe: Callable[[SaysoError], tuple[str, events.Refused] | None]
    ) -> Generator[None]:
        """Record a refusal or bad input as an event, and raise it again. `describe` gives the stream and the event."""
        try:
            yield
        except SaysoError as error:
            if not isinstance(error, Failure) and (described := describe(error)):
                with self.write() as log:
                    log.append(*described)
            raise

    def _undo_of(self, card: str) -> str | None:
        with self.read() as log:
            return next((undo for undo in log.card(card).undos if log.card(undo).status in ACTED), None)

    def _own_cards(self, newest: int) -> list[CardView]:
        with self.read() as log:
            return view_page(log, CardFilter(newest, plans_by=recorded_name(log.actor))).cards

    def _done_in(self, plan: str) -> list[str] | None:
        with self.read() as log:
            is_plan = could_be_id(plan) and log.projections.get(PlanRow, plan)
            return [card.id for card in standing(view_cards(log, plan))] if is_plan else None

    def _history_of(self, workspace: str) -> History:
        with self.read() as log:
            return log.history_of(workspace)

    def _account_of(self, conversation: str) -> Account:
        with self.read() as log:
            return account_of(log, conversation)

    def _code_in(self, digest: str) -> str | None:
        with self.read() as log:
            return code_in(log, digest)

    def _was_changed(self, path: str) -> bool:
        with self.read() as log:
            moved = [move.position for move in log.projections.moves(path) if is_within(path, move.destination)]
            positions = [*log.projections.touches(key_of(path), range(1, 2**62)), *moved]
            records = (record for position in positions for record in [*log.reader.records(position - 1, 1)])
            return any(log.card_as_stored(record.stream).status in ACTED for record in records)

    def _find_card(self, prefix: str) -> Card:
        with self.read() as log:
            card = log.card(log.card_id(prefix), originals=True).at(log.now)
        if delegate := self.runtime.delegate_for(card) or (
            not log.is_own(card) and "another host, or an earlier store"
        ):
            message = f"Card {card.id} belongs to {delegate}."
            raise Refusal("foreign_card", message, suggest("To request an undo from there", "undo", card.id))
        return card
