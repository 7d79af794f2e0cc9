"""All that the engine needs from outside."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, TypeVar

from ..core.arguments import Arguments, Target
from ..core.card import Card
from ..core.card_contents import FinalStatus, Finding, Item, Outcome, Preview
from ..core.errors import BadInput
from ..core.path_policy import Policy
from ..core.values import Figures, JsonObject
from .host import Progress

T = TypeVar("T")


class Context(NamedTuple):
    policy: Policy
    progress: Progress
    find_card: Callable[[str], Card]
    undo_of: Callable[[str], str | None]  # the card, if any, that has acted to take this one back
    card: str = ""  # the id of the card being prepared
    earlier: Sequence["Layer"] = ()  # the plan's unapplied changes, in order
    # For an effect to call after slow preparation. It refuses if the card has expired or lost its folder meanwhile.
    confirm: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class Layer:
    """A card whose changes the later cards of its plan see."""

    card: str
    builds_on: tuple[str, ...]
    work: JsonObject


@dataclass(frozen=True)
class Reading:
    result: JsonObject
    summary: str
    targets: Sequence[Target] = ()  # what this read grounds
    findings: Sequence[Finding] = ()
    bytes: int = 0  # of file contents read


@dataclass(frozen=True)
class ReadTool:
    name: str
    summary: str
    arguments: type[Arguments]
    run: Callable[[Any, Context], Reading]
    metered: bool = False  # it returns what files say, so it counts against the rate limit
    sees_plan: bool = False  # it is given `Context.earlier`
    is_custom: bool = False


@dataclass(frozen=True)
class Prepared:
    args: Arguments
    preview: Preview
    work: JsonObject
    owner: str = ""


class Probe(Protocol):
    """Looks at a card's target, and changes nothing."""

    def revalidate(self, work: JsonObject, context: Context) -> Figures:
        """The figures before acting, or a refusal if policy or the target has changed."""
        ...

    def measure(self, work: JsonObject, context: Context) -> Figures: ...
    def observe(self, work: JsonObject, context: Context) -> Sequence[Item]:
        """How far the work got, judging only by the target as it is now."""
        ...


@dataclass(frozen=True)
class Action:
    name: str
    summary: str
    arguments: type[Arguments]
    prepare: Callable[[Any, Context], Prepared | Reading]
    probe: Probe
    lock: str | None = None  # cards that share one exclude each other from claim to outcome
    sees_plan: bool = False  # it is given `Context.earlier`
    may_read: bool = False  # preparing it can show that it changes nothing, and then it was a read
    owner: str = ""  # tells a user's action from another program's of the same name


Effect = Callable[[JsonObject, Context], tuple[FinalStatus, Outcome]]


@dataclass(frozen=True)
class Catalogue:
    reads: dict[str, ReadTool]
    actions: dict[str, Action]

    def can_perform(self, action: str, owner: str) -> bool:
        candidates = list(self.actions.values()) if action == "undo" else [self.actions.get(action)]
        return not owner or any(each and each.owner == owner for each in candidates)

    def read(self, name: str) -> ReadTool:
        return _named(self.reads, name, "read")

    def action(self, name: str) -> Action:
        return _named(self.actions, name, "action")


def tool_name(written: str) -> str:
    return written.strip().replace("-", "_").lower()


def _named(tools: Mapping[str, T], name: str, kind: str) -> T:
    tool = tools.get(tool_name(name))
    if tool is None:
        raise BadInput(f"unknown_{kind}", f"There is no {kind} named {name!r}.", f"Use one of: {', '.join(tools)}.")
    return tool
