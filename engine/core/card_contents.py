"""What a card shows before it runs, and what it reports afterwards."""

import operator
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import Field, JsonValue

from .card_lines import ChangeKind, Note, Step
from .errors import Refusal
from .next_step import NextStep
from .values import Figures, Frozen, JsonObject

FinalStatus = Literal["done", "failed", "refused", "unknown"]
Resolved = Literal["done", "failed"]
# These are the built-in risks. A user's own action can name others.
RISKS = ("delete", "network", "spend", "unconfined", "unsaved_work")
CODE = "Its code"  # The state of the subject with this name is a digest of the action's code.
ItemStatus = Literal["done", "failed", "not_done", "unknown"]


class Change(Frozen):
    path: str
    kind: ChangeKind
    moved_from: str | None = None  # If what ends up at the path is renamed, this is its old path.
    ignored: bool = Field(default=False, exclude_if=operator.not_)  # Git ignores it, or a tool can make it again.


class Commit(Frozen):
    id: str
    subject: str


class RefChange(Frozen):
    """A git ref that a card creates, moves or deletes. Each value is an object's id, `ref: NAME`, or null."""

    repository: str
    ref: str
    old: str | None
    new: str | None
    commits: tuple[Commit, ...] = ()  # The ref gains these commits, newest first.
    dropped: tuple[Commit, ...] = ()  # The ref loses these. For a deleted ref, they are those that no other ref has.


class Subject(Frozen):
    """One thing that a card acts on. A refresh compares the old card's subjects with the new card's."""

    name: str
    identity: str  # The identity changes when the name comes to mean another file or process.
    state: str = ""  # The state changes when the same file or process is modified.


class Passage(Frozen):
    """Text that Sayso did not write, such as a command or a diff. It is shown apart from Sayso's own words."""

    kind: Literal["command", "output", "diff", "arguments", "claim"]
    text: str
    title: str = ""


class Check(Frozen):
    """The person's own command, as Sayso ran it on exactly what a card would leave."""

    command: str
    exit_code: int | None  # There is no exit code if it ran out of time.
    output: str = ""

    @property
    def has_passed(self) -> bool:
        return self.exit_code == 0

    @property
    def ending(self) -> str:
        failure = "ran out of time" if self.exit_code is None else f"failed with status {self.exit_code}"
        return "passed" if self.has_passed else failure


class Comment(Frozen):
    path: str
    line: int = Field(ge=1, lt=2**31)  # This is a line of the file as the card would leave it.
    text: str


class Preview(Frozen):
    """What Sayso measured when it prepared a card. The proposer's reason is kept apart from this."""

    title: str
    target: str
    impact: str
    undoable: bool
    undo: str  # This says in words whether and how the card can be undone.
    # `steps` and `warnings` record the plain wording, for the feed, JSON and receipts. See `showing`.
    steps: tuple[str, ...] = ()
    figures: Figures = {}
    risks: tuple[str, ...] = ()  # Risks are labels that programs and approval rules can match.
    warnings: tuple[str, ...] = ()
    changes: tuple[Change, ...] = ()
    git: tuple[RefChange, ...] = ()
    subjects: tuple[Subject, ...] = ()
    confirm: str | None = None  # If this is set, the reviewer must type it to approve the card.
    passages: tuple[Passage, ...] = ()
    stacks: bool = False  # Later cards in the plan see the changes of a card that stacks, even before it runs.
    unforeseen: bool = False  # The card changes files, but which ones is not known until it has run.
    builds_on: tuple[str, ...] = ()  # These cards, and so all that they build on, must have run before this one can.
    check: Check | None = None
    # The work was asked for in these words, which stand for the title. They are kept where they can be erased.
    prompt: str = ""
    typed_steps: tuple[Step, ...] = ()
    typed_warnings: tuple[Note, ...] = ()

    @property
    def lines(self) -> tuple[Step, ...]:
        """What will happen. A card that has only sentences, as every card before format 5 does, gives them as notes."""
        return self.typed_steps or tuple(Note(text=each) for each in self.steps)

    @property
    def cautions(self) -> tuple[Note, ...]:
        return self.typed_warnings or tuple(Note(text=each) for each in self.warnings)

    def showing(
        self, lines: Iterable[Step] = (), cautions: Iterable[Note] = (), first_cautions: Iterable[Note] = ()
    ) -> Self:
        """The same preview with these lines and cautions added, both as data and in their plain wording."""
        lines, cautions = (*self.lines, *lines), tuple(dict.fromkeys((*first_cautions, *self.cautions, *cautions)))
        wording = {"steps": tuple(map(str, lines)), "warnings": tuple(map(str, cautions))}
        return self.model_copy(update={"typed_steps": lines, "typed_warnings": cautions, **wording})


class Difference(Frozen):
    """How a refreshed card differs from the one that it replaces."""

    message: str
    replaced: bool = False  # The path or PID now names a different file or process.


class Item(Frozen):
    """The outcome for one of a card's paths."""

    path: str
    status: ItemStatus
    message: str
    detail: JsonObject = Field(default_factory=dict)  # The detail holds what an undo of this item needs.
    # This holds undo data that is too large or too revealing for the event, and so goes in an attachment.
    private: JsonObject = Field(default_factory=dict)


class Outcome(Frozen):
    code: str
    message: str
    hint: str = ""
    before: Figures = {}
    after: Figures = {}
    items: tuple[Item, ...] = ()
    passages: tuple[Passage, ...] = ()
    changes: tuple[Change, ...] = ()  # Changes are listed here only if the preview could not foresee them.
    warnings: tuple[str, ...] = ()  # These warnings are about what happened during the run.
    exit_code: int | None = None  # Only a command that ran for real has an exit code here.
    result: JsonValue = None  # This is what a user's action, or another server's tool, returned.
    # This is the hint as data, for the process that ran the card. Only the hint's text is stored.
    next_step: NextStep | None = Field(default=None, exclude=True)
    # This is the exception that ended the action. Only its traceback is stored, as an attachment.
    cause: Any = Field(default=None, exclude=True)

    def suggesting(self, step: NextStep) -> Self:
        return self.model_copy(update={"hint": str(step), "next_step": step})


Severity = Literal["high", "medium", "low", "info"]


class Finding(Frozen):
    """Something that a read measured and that deserves a line in a report."""

    severity: Severity
    kind: str
    subject: str
    evidence: str


class Named(Frozen):
    """So many of a card's reviewers must be among these people."""

    names: tuple[str, ...]
    at_least: int

    def __str__(self) -> str:
        if self.at_least == len(self.names):
            return " and ".join(self.names)
        return f"{self.at_least} of {', '.join(self.names)}"


class Requirement(Frozen):
    reviewers: int = 1
    not_own: bool = False  # If this is set, whoever proposed the card does not count as a reviewer.
    named: tuple[Named, ...] = Field(default=(), exclude_if=operator.not_)

    def __str__(self) -> str:
        parts = [f"{self.reviewers} reviewer{'s' * (self.reviewers > 1)}"]
        if self.not_own:
            parts.append("other than its proposer")
        return ", ".join([*parts, *(f"including {each}" for each in self.named)])


class Author(Frozen):
    actor: str
    key: str | None = None


class Origin(Frozen):
    """The host and the store where a card was prepared. The card can run nowhere else."""

    host: str
    store: str


class Runner(Frozen):
    """The process that holds a claim."""

    pid: int
    started: str  # The start time tells this process from a later one with the same PID.
    # On a shared store, this names the state folder of whoever runs a user's action. Such a runner sends heartbeats.
    replica: str | None = Field(default=None, exclude_if=operator.not_)


Ending = tuple[FinalStatus, Outcome]


def refused(refusal: Refusal) -> Ending:
    return "refused", Outcome(code=refusal.code, message=refusal.message).suggesting(refusal.next_step)
