"""Reads and actions, as the engine calls them. The tools themselves are in `adapters/tools/`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import copy
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, Self, TypeVar

from ..core.arguments import Arguments, UndoArguments, tool_name
from ..core.card import Card
from ..core.card_contents import Author, Ending, Item, Preview
from ..core.decisions import cannot_perform
from ..core.errors import BadInput
from ..core.path_policy import Policy
from ..core.values import Figures
from ..core.work import Work, kind_of_work
from ..core.workspace import Account, History
from ..views.cards import CardView
from ..views.files import ChangedPath
from ..views.tools import Reading, ToolView
from .host import Progress

A = TypeVar("A", bound=Arguments)
W = TypeVar("W", bound=Work)
W_co = TypeVar("W_co", bound=Work, covariant=True)
T = TypeVar("T")


class Context(NamedTuple):
    """What the engine hands to every read, preparer, probe and effect."""

    policy: Policy
    progress: Progress
    find_card: Callable[[str], Card]
    undo_of: Callable[[str], str | None]  # Given a card's id, this gives the undo card that has acted on it, if any.
    own_cards: Callable[[int], Sequence[CardView]]  # This gives so many of the newest cards of the caller's own plans.
    # Given a plan's whole id, this gives its cards that have run and stand. For any other id, it gives None.
    done_in: Callable[[str], Sequence[str] | None]
    history_of: Callable[[str], History]  # This takes a workspace's id.
    account_of: Callable[[str], Account]  # This takes the id of a workspace's conversation.
    was_changed: Callable[[str], bool]  # This says whether a card has written a path, or moved a folder above it.
    lock: Callable[[str], AbstractContextManager[object]]  # Given a name, this holds that lock across processes.
    code_in: Callable[[str], str | None]  # Given its digest, this gives the code that an action once had.
    card: str = ""  # This is the id of the card that is being prepared or run.
    earlier: Sequence["Layer"] = ()  # These are the plan's change sets that have yet to run, in order.
    idempotency_key: str = ""  # This is the same for each attempt at one request, and an effect can pass it on.
    is_refresh: bool = False  # A card is being prepared again, for whatever is left of its targets.
    # An effect calls this after slow preparation. It refuses if the card has expired or lost its folder meanwhile.
    confirm: Callable[[], None] = lambda: None

    def clearing(self, paths: Collection[str]) -> Self:
        """The same context, in which the built-in name rules do not deny these files."""
        return self._replace(policy=self.policy.exposing((*self.policy.exposed, *paths))) if paths else self


@dataclass(frozen=True)
class Layer:
    """A card that has yet to run, whose changes the later cards of its plan see already."""

    card: str
    builds_on: tuple[str, ...]
    work: Work


@dataclass(frozen=True)
class ReadTool(Generic[A]):
    name: str
    summary: str
    arguments: type[A]
    run: Callable[[A, Context], Reading]
    metered: bool = False  # A metered read returns the contents of files, and counts against the rate limit.
    sees_plan: bool = False  # A read that sees the plan is given `Context.earlier`.
    is_custom: bool = False


@dataclass(frozen=True)
class Prepared(Generic[W_co]):
    args: Arguments
    preview: Preview
    work: W_co
    owner: str = ""
    undoes: tuple[str, ...] = ()  # The work takes these cards back whole.
    is_partial: bool = False  # An undo leaves some of its card for later.
    authors: tuple[Author, ...] = ()  # The work is these people's, whoever proposes it.
    code: str | None = None  # This is the code of a user's action, as `code_in` gives it.


class Probe(ABC, Generic[W]):
    """Looks at a card's target before it runs, afterwards and after a crash. A probe changes none of the target."""

    @abstractmethod
    def revalidate(self, work: W, context: Context) -> Figures:
        """Return the figures from before the effect, or refuse if the policy or the target has changed."""

    def paths(self, work: W) -> Collection[str]:
        """The files and folders that the work changes. Two cards whose paths overlap never run at the same time."""
        return ()

    def locks(self, work: W) -> Collection[str]:
        """Names for whatever else the work depends on. Two cards that share one never run at the same time."""
        return ()

    def measure(self, work: W, context: Context) -> Figures:
        """Return the target's figures as they are now."""
        return {}

    def observe(self, work: W, context: Context) -> Sequence[Item]:
        """Say how far the work got, judging only by the target as it is now."""
        return ()


Effect = Callable[[W, Context], Ending]
# After an effect was cut off, its recovery clears away Sayso's own temporary files, and says how far the work got.
Recovery = Callable[[W, Context], Sequence[Item]]


@dataclass(frozen=True)
class Handler(Generic[W]):
    """How one kind of work is checked, carried out and undone."""

    work: type[W]
    probe: Probe[W]
    # Only the executor calls this, so a process that runs no card never loads code that could change the system.
    load_effect: Callable[[], Effect[W]]
    prepare_undo: Callable[[UndoArguments, Card, W, Context], Prepared[Any]] | None = None
    changed_paths: Callable[[Card, W], Sequence[ChangedPath]] | None = None
    load_recovery: Callable[[], Recovery[W]] | None = None  # Without a recovery, the probe only observes.
    # Before a card's snapshot is pruned, this sends to the Trash whatever only that snapshot holds.
    load_salvage: Callable[[], Callable[[Card, W, Context], None]] | None = None


@dataclass(frozen=True)
class Action(Generic[A, W]):
    name: str
    summary: str
    arguments: type[A]
    prepare: Callable[[A, Context], Prepared[W] | Reading]
    handler: Handler[W] | tuple[Handler[Any], ...]  # An action has one handler for each kind of work that it prepares.
    lock: str | None = None  # Cards that name the same lock never run at the same time.
    sees_plan: bool = False  # An action that sees the plan is given `Context.earlier`.
    may_read: bool = False  # Preparing the action can show that it changes nothing, and it then counts as a read.
    may_trash: bool = False  # `sayso trash` looks only through the cards of actions that can put things there.
    owner: str = ""  # The owner tells a user's action from another program's action of the same name.
    code: str | None = None  # This is a digest of the code of a user's action.
    risks: tuple[str, ...] = ()  # A user's action can name risks of its own, for rules to go by.
    bound_by: tuple[str, ...] = ()  # The approval rules on these other actions bind this one too.
    is_awaited: bool = False  # Whoever waits for such a card runs it on approval, so finding it done is no refusal.


@dataclass(frozen=True)
class Combiner:
    """How several change sets become one. Only a person combines, so this is not among the actions on offer."""

    action: Action[Any, Any]  # Its preparer is given the cards to combine as `Context.earlier`.
    changed_paths: Callable[[Sequence[Card]], Sequence[ChangedPath]]
    between: Callable[[Card, Card], Sequence[ChangedPath]]  # This compares an earlier change set with a later one.
    commits: Callable[[Card], Sequence[tuple[str, str, Sequence[ChangedPath]]]]  # Each has an id and a message.


class Catalogue:
    def __init__(self, tools: Iterable[ReadTool[Any] | Action[Any, Any]], combiner: Combiner) -> None:
        self.combiner = combiner
        self.reads: dict[str, ReadTool[Any]] = {}
        self.actions: dict[str, Action[Any, Any]] = {}
        self.for_people: dict[str, Action[Any, Any]] = {}  # No agent is offered these actions.
        self._handlers: dict[str | None, Handler[Any]] = {}
        self.add(*tools)

    def add(self, *tools: ReadTool[Any] | Action[Any, Any], for_people: bool = False) -> None:
        for tool in tools:
            if isinstance(tool, ReadTool):
                self.reads[tool.name] = tool
                continue
            handlers = tool.handler if isinstance(tool.handler, tuple) else (tool.handler,)
            self._handlers |= {handler.work.kind: handler for handler in handlers}
            (self.for_people if for_people else self.actions)[tool.name] = tool

    def has(self, name: str) -> bool:
        return any(name in tools for tools in (self.reads, self.actions, self.for_people))

    def read(self, name: str) -> ReadTool[Any]:
        return _named(self.reads, name, "read")

    def _offered(self, *, to_a_person: bool) -> Mapping[str, Action[Any, Any]]:
        return self.actions | self.for_people if to_a_person else self.actions

    def action(self, name: str, *, for_a_person: bool = True) -> Action[Any, Any]:
        return _named(self._offered(to_a_person=for_a_person), name, "action")

    def action_of(self, card: Card) -> Action[Any, Any] | None:
        if card.proposal.combines:
            return self.combiner.action
        return self.actions.get(name := card.proposal.action) or self.for_people.get(name)

    def can_perform(self, action: str, owner: str) -> bool:
        candidates = list(self.actions.values()) if action == "undo" else [self.actions.get(action)]
        return not owner or any(each and each.owner == owner for each in candidates)

    def handler_for(self, card: Card) -> Handler[Any] | None:
        """The handler of a card's work, or None if this program lacks it or the work has been erased."""
        return self._handlers.get(kind_of_work(card.proposal.work))

    def work_of(self, card: Card) -> tuple[Handler[Any], Work]:
        if (handler := self.handler_for(card)) is None:
            raise cannot_perform(card)
        return handler, handler.work.from_json(card.proposal.work)

    def does_the_same(self, one: Card, other: Card) -> bool:
        """Another program's work cannot be read here, and is compared as it was stored."""
        first, second = (
            self.work_of(card)[1].essence() if self.handler_for(card) else card.proposal.work for card in (one, other)
        )
        return first == second

    def only(self, names: Collection[str]) -> "Catalogue":
        """The same catalogue with only these tools on offer. It can still carry out any kind of work."""
        limited = copy(self)
        limited.reads = {name: tool for name, tool in self.reads.items() if name in names}
        limited.actions = {name: tool for name, tool in self.actions.items() if name in names}
        limited.for_people = {}
        return limited

    def views(self, *, for_a_person: bool = False) -> list[ToolView]:
        tools = [*self.reads.values(), *self._offered(to_a_person=for_a_person).values()]
        return [
            ToolView(
                name=tool.name,
                kind="action" if isinstance(tool, Action) else "read",
                summary=tool.summary,
                arguments=tool.arguments,
                is_custom=bool(tool.owner) if isinstance(tool, Action) else tool.is_custom,
                sees_plan=tool.sees_plan,
            )
            for tool in tools
        ]


def _named(tools: Mapping[str, T], name: str, kind: str) -> T:
    tool = tools.get(tool_name(name))
    if tool is None:
        raise BadInput(
            f"unknown_{kind}",
            f"There is no {kind} named {name!r}.",
            f"Use one of: {', '.join(tools)}." if tools else "List your tools.",
        )
    return tool
