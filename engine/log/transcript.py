"""Folding a conversation's events into its turns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from ..core import events
from ..core.errors import Failure
from ..core.redaction import redact_all
from ..views.cards import CardView
from ..views.turns import ERASED, Answer, Exchange, Plan, Said, Step, TurnRecord
from .bookmark import Bookmark
from .card_views import view_card
from .view import LogView


def transcript(log: LogView, conversation: str, *, with_cards: bool = False) -> list[TurnRecord]:
    turns: dict[int, TurnRecord] = {}
    for event in log.conversation(conversation):
        _fold(turns, log, event)
    return [with_its_cards(log, turn) if with_cards else turn for turn in turns.values()]


def with_its_cards(log: LogView, turn: TurnRecord) -> TurnRecord:
    return replace(turn, cards=_with_successors(log, turn.card_ids))


class RunningTranscript:
    """The transcript of a conversation that this process is holding. Each event is folded into it once."""

    def __init__(self, conversation: str) -> None:
        self.is_outside = False  # An agent whose loop runs elsewhere began the conversation.
        self._conversation = conversation
        self._start_over(erasures=0)

    def _start_over(self, erasures: int) -> None:
        self._bookmark, self._erasures = Bookmark(self._conversation), erasures
        self._turns: dict[int, TurnRecord] = {}
        self._news = _News()

    def turns(self, log: LogView) -> list[TurnRecord]:
        # What has been erased must not reach a model from memory. Every erasure is an event in the log's own stream.
        erasures = log.reader.last_sequence(events.LOG_STREAM)
        if erasures != self._erasures or not self._bookmark.holds(log):
            self._start_over(erasures)
        try:
            for event in self._bookmark.advance(log).values():
                _fold(self._turns, log, event)
                if isinstance(event, events.TurnStarted):
                    self.is_outside |= event.outside
                elif isinstance(event, events.ToolAnswered) and event.proposed:
                    self._news.follow(event.proposed)
                elif isinstance(event, events.TurnPlanned):
                    self._news.note_told(self._turns[event.turn].plan.news)
        except BaseException:
            self._start_over(erasures)  # The bookmark has passed events that were not folded.
            raise
        return list(self._turns.values())

    def news(self, log: LogView, word: Callable[[list[CardView]], Iterable[str]]) -> tuple[str, ...]:
        """The lines that `word` gives for the conversation's cards, less those that the model has been told."""
        self.turns(log)
        return self._news.untold(log, word)


class _News:
    """Keeps track of which cards may have news, so that a turn need not look at every card of the turns before it."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}  # This numbers the cards in the order in which they are reported.
        self._due: set[str] = set()
        self._reported: set[str] = set()  # These cards stay due until a turn has recorded that it told of them.
        self._told: set[str] = set()
        self._position: int | None = None  # The log ended here when the news was last asked for.

    def follow(self, card: str) -> None:
        self._places.setdefault(card, len(self._places))
        self._due.add(card)

    def note_told(self, lines: Iterable[str]) -> None:
        self._told.update(lines)
        self._due -= self._reported
        self._reported = set()

    def untold(self, log: LogView, word: Callable[[list[CardView]], Iterable[str]]) -> tuple[str, ...]:
        if self._position is not None:
            self._due.update(each.stream for each in log.reader.records(self._position) if each.stream in self._places)
        self._position = log.reader.head().position
        cards = _with_successors(log, sorted(self._due, key=self._places.__getitem__))
        for card in cards:
            self.follow(card.id)
        # How an undo ends is recorded in the undo's own stream, so a card that has one always stays due.
        self._reported = {card.id for card in cards if not log.card(card.id).undos}
        return tuple(line for line in word(cards) if line not in self._told)


def _fold(turns: dict[int, TurnRecord], log: LogView, event: events.Event) -> None:
    # The body is what was said in the event, or None if that has been erased.
    body = redact_all(log.attachment(event, "request")) or log.attachment(event, "body")
    if isinstance(event, events.TurnStarted):
        turns[event.turn] = TurnRecord(event.conversation, event.turn, ERASED if body is None else body)
    elif isinstance(event, events.TurnPlanned | events.TurnFinished):
        _apply(turns[event.turn], event, body)
    elif isinstance(event, events.ModelReplied | events.ToolAnswered):
        _apply(turns[event.during.turn], event, body)


def _apply(turn: TurnRecord, event: events.Event, body: Any) -> None:
    match event:
        case events.TurnPlanned():
            turn.plan, turn.plan_by_model = Plan.model_validate(body or {}), event.by_model
        case events.ModelReplied():
            said = Said.model_validate(body or {"text": ERASED})
            turn.steps.append(Step(said, event.problem, [Exchange(call) for call in said.calls]))
        case events.ToolAnswered():
            if event.proposed and event.proposed not in turn.card_ids:
                turn.card_ids.append(event.proposed)
            # A wrapped agent's subagents can reply between a call and its result.
            exchanges = (each for step in reversed(turn.steps) for each in step.exchanges)
            if exchange := next((each for each in exchanges if each.call.id == event.call and not each.answer), None):
                exchange.answer = Answer.model_validate(body or {"payload": ERASED, "excerpt": ERASED})
                turn.card_ids += exchange.answer.more_cards
                exchange.code = event.code
        case events.TurnFinished():
            turn.outcome = event.outcome
            turn.error = Failure(event.code, *(body or (ERASED, ""))) if event.code else None
        case _:
            pass


def _with_successors(log: LogView, card_ids: Iterable[str]) -> list[CardView]:
    """Those cards as they stand now, each followed by what an edit or refresh made of it."""
    cards: dict[str, CardView] = {}
    for first in card_ids:
        following: str | None = first
        while following and following not in cards:
            cards[following] = card = view_card(log, following)
            following = card.superseded_by
    return list(cards.values())
