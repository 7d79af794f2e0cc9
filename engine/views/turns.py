"""The turns of a conversation. The model's history and the person's report are both made from these."""

import operator
from dataclasses import dataclass, field

from pydantic import Field

from ..core.card_contents import Finding
from ..core.errors import Failure
from ..core.values import Frozen, JsonObject
from .cards import CardView

ERASED = "(erased)"


class Usage(Frozen):
    """Tokens, by the provider's own count."""

    input: int = 0
    output: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(input=self.input + other.input, output=self.output + other.output)


class Plan(Frozen):
    """The body of `turn.planned`."""

    steps: tuple[str, ...] = ()
    news: tuple[str, ...] = ()  # The model was told these lines about what had become of its earlier cards.
    usage: Usage = Usage()


class Call(Frozen):
    id: str
    name: str
    arguments: JsonObject
    thought: str
    thought_by_model: bool
    recovered: bool  # A recovered call was found in the reply's text, or its arguments needed converting.


class Said(Frozen):
    """The body of `model.replied`."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    correction: str = ""  # If the reply could not be used, Sayso said this back to the model.
    forced: bool = False  # A forced summary was asked for with no tools on offer, to end a loop.
    is_aside: bool = Field(default=False, exclude_if=operator.not_)  # It went to a subagent, or was housekeeping.
    thinking: str = Field(default="", exclude_if=operator.not_)  # The reply was cut off while the model thought this.
    usage: Usage = Usage()


class Answer(Frozen):
    """The body of `tool.answered`."""

    payload: str  # The payload goes to the model.
    excerpt: str  # The excerpt is shown to the person.
    findings: tuple[Finding, ...] = ()
    more_cards: tuple[str, ...] = Field(default=(), exclude_if=operator.not_)  # A large job is several cards.


@dataclass
class Exchange:
    call: Call
    answer: Answer | None = None  # There is no answer if the turn ended first.
    code: str | None = None

    @property
    def succeeded(self) -> bool:
        return self.answer is not None and self.code is None


@dataclass
class Step:
    said: Said
    problem: str | None
    exchanges: list[Exchange]

    @property
    def was_nudged(self) -> bool:
        """Whether the reply was an answer in words, after which Sayso asked the model to use a tool."""
        return self.problem in ("no_read", "named_call")


@dataclass
class TurnRecord:
    conversation: str
    number: int
    request: str
    plan: Plan = field(default_factory=Plan)
    plan_by_model: bool = False
    steps: list[Step] = field(default_factory=list[Step])
    card_ids: list[str] = field(default_factory=list[str])
    cards: list[CardView] = field(default_factory=list[CardView])  # These are filled in only on request.
    outcome: str = "unfinished"
    error: Failure | None = None

    @property
    def exchanges(self) -> list[Exchange]:
        return [exchange for step in self.steps for exchange in step.exchanges]

    @property
    def usage(self) -> Usage:
        return sum((step.said.usage for step in self.steps), self.plan.usage)

    @property
    def has_looked(self) -> bool:
        return any(exchange.succeeded for exchange in self.exchanges)

    @property
    def findings(self) -> list[Finding]:
        return list(dict.fromkeys(each for one in self.exchanges if one.answer for each in one.answer.findings))

    @property
    def summary(self) -> str:
        """The model's closing words. They prove nothing, because only the cards say what happened."""
        spoken = (
            each for each in reversed(self.steps) if (each.said.text or each.exchanges) and not each.said.is_aside
        )
        last = next(spoken, None)
        has_ended = self.outcome != "unfinished"
        is_an_answer = last and not last.exchanges and (not last.problem or (last.was_nudged and has_ended))
        return last.said.text if last and is_an_answer else ""
