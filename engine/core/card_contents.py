"""What a card shows before it runs, and what it reports afterwards."""

from typing import Literal

from pydantic import JsonValue

from .errors import Refusal
from .values import Figures, Frozen, JsonObject

FinalStatus = Literal["done", "failed", "refused", "unknown"]


class Change(Frozen):
    path: str
    kind: Literal["added", "modified", "deleted"]


class Subject(Frozen):
    """One thing that a card acts on, as a refresh compares it."""

    name: str
    identity: str  # differs once the name means another file or process
    state: str = ""  # differs once that same thing has been changed


class Passage(Frozen):
    """Lines that Sayso did not write, shown set apart from its own."""

    kind: Literal["command", "output", "diff", "arguments"]
    text: str
    title: str = ""


class Preview(Frozen):
    """All that Sayso measured. The proposer's own words are kept apart from it."""

    title: str
    target: str
    impact: str
    undoable: bool
    undo: str  # whether and how it can be undone, in words
    steps: tuple[str, ...] = ()  # one line for each thing that will happen
    figures: Figures = {}
    risks: tuple[str, ...] = ()  # labels, for programs
    warnings: tuple[str, ...] = ()  # sentences, for people
    changes: tuple[Change, ...] = ()
    subjects: tuple[Subject, ...] = ()
    confirm: str | None = None  # text that the approver must type
    passages: tuple[Passage, ...] = ()
    stacks: bool = False  # later cards of its plan see its changes before they are applied
    unforeseen: bool = False  # it changes files, and which is not known until it has run
    builds_on: tuple[str, ...] = ()  # every card that must have run first


class Difference(Frozen):
    """How a refreshed card differs from the one that it replaces."""

    message: str
    replaced: bool = False  # the path or PID now names something else


class Item(Frozen):
    """The outcome for one of a card's paths."""

    path: str
    status: Literal["done", "failed", "not_done", "unknown"]
    message: str
    detail: JsonObject = {}  # what an undo needs
    private: JsonObject = {}  # more of that, too bulky or telling for the event itself


class Outcome(Frozen):
    code: str
    message: str
    hint: str = ""
    before: Figures = {}
    after: Figures = {}
    items: tuple[Item, ...] = ()
    passages: tuple[Passage, ...] = ()
    changes: tuple[Change, ...] = ()  # where they were not known beforehand
    warnings: tuple[str, ...] = ()  # about those changes
    exit_code: int | None = None  # of a command that really ran
    result: JsonValue = None  # what a user's action or another server's tool returned


Severity = Literal["high", "medium", "low", "info"]


class Finding(Frozen):
    """Something that a read measured and that deserves a line in a report."""

    severity: Severity
    kind: str
    subject: str
    evidence: str


class Requirement(Frozen):
    reviewers: int = 1
    not_own: bool = False  # whoever proposed it is not one of them

    def __str__(self) -> str:
        return f"{self.reviewers} reviewer{'s' * (self.reviewers > 1)}{', other than its proposer' * self.not_own}"


class Author(Frozen):
    actor: str
    key: str | None = None


class Origin(Frozen):
    """The host and store that prepared a card. It runs nowhere else."""

    host: str
    store: str


class Runner(Frozen):
    """The process that holds a claim."""

    pid: int
    started: str  # tells it from a later process with the same PID


def refused(refusal: Refusal) -> tuple[FinalStatus, Outcome]:
    return "refused", Outcome(code=refusal.code, message=refusal.message, hint=refusal.hint)
