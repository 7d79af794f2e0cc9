"""A conversation, folded from its events. The model's history and the person's report both come from this."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from ..core import events
from ..core.card import Card
from ..core.card_contents import Finding
from ..core.errors import Failure
from ..core.values import Frozen, JsonObject
from ..propose.turns import AgentHandle

ERASED = "(erased)"


class Plan(Frozen):
    """The body of `turn.planned`."""

    steps: tuple[str, ...] = ()
    news: tuple[str, ...] = ()  # what the model was told of its earlier cards


class Call(Frozen):
    id: str
    name: str
    arguments: JsonObject
    thought: str
    thought_by_model: bool
    recovered: bool  # it was found in text, or its arguments needed coercing


class Said(Frozen):
    """The body of `model.replied`."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    correction: str = ""  # what Sayso said back, if the reply would not do
    forced: bool = False  # a summary that was asked for with no tools on offer, to end a loop


class Answer(Frozen):
    """The body of `tool.answered`."""

    payload: str  # for the model
    excerpt: str  # for the person
    findings: tuple[Finding, ...] = ()


@dataclass
class Exchange:
    call: Call
    answer: Answer | None = None  # none if the turn ended first
    code: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.answer is not None and self.code is None


@dataclass
class Step:
    said: Said
    problem: str | None
    exchanges: list[Exchange]


@dataclass
class TurnRecord:
    conversation: str
    number: int
    request: str
    plan: Plan = field(default_factory=Plan)
    plan_by_model: bool = False
    steps: list[Step] = field(default_factory=list[Step])
    card_ids: list[str] = field(default_factory=list[str])
    outcome: str = "unfinished"
    error: Failure | None = None

    @property
    def exchanges(self) -> list[Exchange]:
        return [exchange for step in self.steps for exchange in step.exchanges]

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(each for one in self.exchanges if one.answer for each in one.answer.findings))

    @property
    def summary(self) -> str:
        """The model's own words. They prove nothing: the cards say what happened."""
        last = self.steps[-1] if self.steps else None
        return last.said.text if last and not last.exchanges and not last.problem else ""


def transcript(agent: AgentHandle, conversation: str) -> list[TurnRecord]:
    turns: dict[int, TurnRecord] = {}
    for event, body in agent.history(conversation):
        if isinstance(event, events.TurnStarted):
            turns[event.turn] = TurnRecord(conversation, event.turn, ERASED if body is None else body)
        elif isinstance(event, events.TurnPlanned | events.TurnFinished):
            _apply(turns[event.turn], event, body)
        elif isinstance(event, events.ModelReplied | events.ToolAnswered):
            _apply(turns[event.during.turn], event, body)
    return list(turns.values())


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
            for exchange in turn.steps[-1].exchanges:
                if exchange.call.id == event.call:
                    exchange.answer = Answer.model_validate(body or {"payload": ERASED, "excerpt": ERASED})
                    exchange.code = event.code
        case events.TurnFinished():
            turn.outcome = event.outcome
            turn.error = Failure(event.code, *(body or (ERASED, ""))) if event.code else None
        case _:
            pass


def with_successors(agent: AgentHandle, card_ids: Iterable[str]) -> list[Card]:
    """Those cards as they stand now, each followed by what an edit or refresh made of it."""
    cards: dict[str, Card] = {}
    for first in card_ids:
        following: str | None = first
        while following and following not in cards:
            cards[following] = card = agent.card(following)
            following = card.successor
    return list(cards.values())
