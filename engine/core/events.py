"""Every kind of event. Names and fields are a stored format: to change one, add a version and an upcast."""

from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, ValidationError

from .card_contents import (
    Author,
    Comment,
    Difference,
    FinalStatus,
    Origin,
    Outcome,
    Preview,
    Requirement,
    Resolved,
    Runner,
)
from .conditions import Condition
from .errors import from_newer_release, tampered
from .limits import MAX_PATHS_PER_CARD
from .token import Token
from .values import Figures, Frozen, JsonObject
from .wrap_options import WrapOptions

POLICY_STREAM = "policy"
LOG_STREAM = "log"
ACCESS_STREAM = "access"
SCHEDULES_STREAM = "schedules"
CHECKPOINTS_STREAM = "checkpoints"
DIRECT_STREAM = "direct"  # This stream holds the reads and refused proposals that belong to no conversation.
CHANGES_IN_EVENT = 100
# Most cards do not use these fields. To save space, an event omits each one while it has the value given here.
_RARE: dict[str, object] = {
    **dict.fromkeys(("builds_on", "differences", "passages", "subjects", "warnings", "withheld"), ()),
    **dict.fromkeys(
        ("also_undoes", "combines", "comments", "git", "step_actions", "tools", "typed_steps", "typed_warnings"), ()
    ),
    **dict.fromkeys(
        ("check", "confirm", "cost", "exit_code", "folder", "result", "step", "undoes", "variable", "workspace")
    ),
    **dict.fromkeys(("carried", "carries_from", "earlier_actors", "evidence"), ()),
    **dict.fromkeys(("bound_by", "until", "when", "withdraws")),
    **dict.fromkeys(("for_people", "in_plan", "is_a_shell", "is_short", "sends_back", "stacks", "unforeseen"), False),
    **dict.fromkeys(("digest", "prompt"), ""),
    "needs": {},
    "requires": {"reviewers": 1, "not_own": False},
}

_ONLY_IN_THE_ORIGINAL = ("passages", "prompt", "result", "typed_steps", "typed_warnings")

Hash = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
PublicKey = Annotated[str, Field(pattern="^ed25519:[0-9a-f]{64}$")]
Signature = Annotated[str, Field(pattern="^[0-9a-f]{128}$")]


class Signed(Frozen):
    key: str
    signature: str


class Event(Frozen):
    type: ClassVar[str]
    version: ClassVar[int] = 1
    # Sayso acts on the contents of some events. If redacting or abridging changes such an event, its original is kept
    # as an attachment.
    keeps_original: ClassVar[bool] = False

    attachments: dict[str, str] = Field(default_factory=dict)  # This maps each attachment's name to its digest.
    signed: Signed | None = None  # Only the events of a shared store are signed.

    def data(self) -> dict[str, Any]:
        data = self.model_dump(exclude={"attachments", "signed"})
        for part in (data, data.get("preview"), data.get("outcome")):
            for name in _RARE.keys() & (part or ()):
                if part and part[name] == _RARE[name]:
                    del part[name]
        return data

    def abridge(self, data: dict[str, Any]) -> dict[str, Any]:
        """This event's data without its bulky or private parts, which are kept only in the original."""
        return data


class TurnRef(Frozen):
    conversation: str
    turn: int
    reply: int  # The model's replies are numbered from 1 within each turn.


class TurnStarted(Event):
    type = "turn.started"
    conversation: str
    turn: int
    outside: bool = False  # An outside agent runs its own loop, so Sayso knows only the calls that it made.
    workspace: str | None = None  # The agent is wrapped in this workspace, and Sayso records all that it says.


class TurnFinished(Event):
    type = "turn.finished"
    conversation: str
    turn: int
    outcome: str
    code: str | None = None  # If the turn did not complete, this error code says why.


class TurnPlanned(Event):
    type = "turn.planned"
    conversation: str
    turn: int
    by_model: bool


class Cost(Frozen):
    """The usage that a reply reported. The input includes what was read from the provider's cache."""

    model: str
    input: int
    output: int
    cached: int
    dollars: float | None  # There is no price for an unknown model, or for what a subscription covers.


class ModelReplied(Event):
    type = "model.replied"
    during: TurnRef
    calls: int
    problem: str | None = None  # If all or part of the reply could not be used, this says why.
    # The rest is only for a wrapped agent. Its reply is several events if words follow a tool call.
    step: int | None = None
    tools: tuple[str, ...] = ()
    cost: Cost | None = None


class ToolAnswered(Event):
    type = "tool.answered"
    during: TurnRef
    call: str
    code: str | None = None  # The error code is null if the call succeeded.
    proposed: str | None = None  # This is the id of the card that the call made, if any.


OF_A_TURN = (TurnStarted, TurnPlanned, ModelReplied, ToolAnswered, TurnFinished)


class ReadDone(Event):
    type = "read.done"
    tool: str
    asked: JsonObject  # These are the arguments as the caller gave them.
    args: JsonObject  # These are the arguments after validation, with paths made absolute.
    summary: str
    bytes: int = 0  # This counts the bytes of file contents that were read.
    during: TurnRef | None = None


class Refused(Event):
    code: str
    message: str


class ReadRefused(Refused):
    type = "read.refused"
    tool: str
    asked: JsonObject
    args: JsonObject | None  # The arguments are null if they did not pass validation.
    bytes: int = 0
    during: TurnRef | None = None


class ProposalRefused(Refused):
    type = "proposal.refused"
    action: str
    during: TurnRef | None = None


class CardEvent(Event):
    card: str


class DecisionRefused(CardEvent, Refused):
    type = "decision.refused"
    decision: str


class RunRefused(CardEvent, Refused):
    type = "run.refused"


class CardProposed(CardEvent):
    type = "card.proposed"
    keeps_original = True
    plan: str
    plan_title: str
    order: int  # This is the card's place in its plan. An edit or a refresh keeps the place.
    action: str
    args: JsonObject
    preview: Preview
    work: dict[str, Any]  # This is exactly what the effect is given. The card's `Work` validates it when it is used.
    token: Token
    origin: Origin
    proposed_by: str
    # The authors are the people who proposed or edited this card, or any card that it replaces.
    authors: tuple[Author, ...] = ()
    undoes: str | None = None
    also_undoes: tuple[str, ...] = ()  # A card that combines several undos takes these cards back too.
    combines: tuple[str, ...] = ()  # This card is the net change of these cards, which it supersedes.
    step_actions: tuple[str, ...] = ()  # The approval rules on these other actions bind this card too.
    # These cards must be done before this one runs. Each id maps to the hash of the event that proposed that card.
    needs: dict[str, str] = Field(default_factory=dict)
    folder: str | None = None  # The proposer was locked to this folder, and so is the card.
    requires: Requirement = Requirement()
    reason: str = ""
    reason_by: str = ""
    key: str | None = None  # This is a digest of the proposer's idempotency key.
    during: TurnRef | None = None
    evidence: tuple[int, ...] = ()  # These are the positions of the reads that an agent proposed the card on.
    supersedes: str | None = None
    differences: tuple[Difference, ...] = ()
    owner: str = ""  # If the action is not built in, this names the program that has it.
    withheld: tuple[str, ...] = ()  # These arguments hold file contents, so their values are kept only in the original.

    @property
    def undone_cards(self) -> tuple[str, ...]:
        return (self.undoes, *self.also_undoes) if self.undoes else ()

    def abridge(self, data: dict[str, Any]) -> dict[str, Any]:
        if not self.preview.stacks and not self.preview.passages:
            return data
        args = data["args"] | dict.fromkeys(self.withheld, "")
        # The subjects are left out because they hold digests, which would confirm a guess at a short file's contents.
        preview: dict[str, Any] = _abridged(data["preview"]) | {"subjects": ()}
        preview |= {"check": preview["check"] | {"output": ""}} if "check" in preview else {}
        preview |= {"git": tuple(map(_abridged_ref, preview["git"][:CHANGES_IN_EVENT]))} if "git" in preview else {}
        return data | {"args": args, "work": {}, "preview": preview}


def _abridged_ref(ref: dict[str, Any]) -> dict[str, Any]:
    return ref | {name: ref[name][:CHANGES_IN_EVENT] for name in ("commits", "dropped")}


class Approving(CardEvent):
    digest: str = ""  # On a shared store, this is the hash of the event that proposed the card.
    note: str = ""
    until: int | None = None  # The reviewer's token expires at this time, and the approval then carries no further.
    carries_from: tuple[str, ...] = ()  # These cards are expired and equal, so their approvals count on this one.


class CardEndorsed(Approving):
    """An approval of a card that still needs more approvals."""

    type = "card.endorsed"


class CardApproved(Approving):
    type = "card.approved"


class CardRejected(CardEvent):
    type = "card.rejected"
    reason: str = ""
    comments: tuple[Comment, ...] = ()
    sends_back: bool = False  # A `wrap` that is there passes the review to its agent at once.


class CardReopened(CardEvent):
    """Some of a card's approvals no longer count. Exactly one of the fields is set."""

    type = "card.reopened"
    edited: str | None = None  # An edit made this card, which it needs. No approval counts.
    revoked: str | None = None  # This reviewer's token was revoked. The other approvals still count.
    is_short: bool = False  # Every approval still counts, and the rules now ask for more.


class CardSuperseded(CardEvent):
    type = "card.superseded"
    # The successor is null if the card lost the card that it built on, and could not be prepared without it.
    by: str | None
    cause: str
    message: str = ""


class CardRetried(CardEvent):
    """A card that failed was proposed again, as the card `by`."""

    type = "card.retried"
    by: str


class CardExpired(CardEvent):
    type = "card.expired"
    cause: str = "deadline"


class ProposalMatched(CardEvent):
    """A proposal with a new idempotency key was identical to this card, and was answered with it."""

    type = "proposal.matched"
    key: str


class UndoClaimed(CardEvent):
    type = "undo.claimed"
    by: str  # This is the undo card that was claimed in order to take this card back.


class RunRequested(CardEvent):
    type = "run.requested"
    in_plan: bool = False  # It was asked for by a run of its plan, so an earlier card can hold it back.


RequestKind = Literal["edit", "refresh", "undo"]


class ChangeRequested(CardEvent):
    type = "change.requested"
    keeps_original = True
    kind: RequestKind
    changes: JsonObject

    def abridge(self, data: dict[str, Any]) -> dict[str, Any]:
        return data | {"changes": {}}


class RequestAnswered(CardEvent):
    type = "request.answered"
    request: int  # This is the position of the request's event.
    result: str | None = None  # This is the id of the card that the request made, if any.
    code: str | None = None
    message: str = ""
    hint: str = ""


class CardClaimed(CardEvent):
    type = "card.claimed"
    runner: Runner
    bound_by: Requirement | None = None  # This is what the rules asked for by then, if more than the card says.
    carried: tuple[int, ...] = ()  # These are the positions of earlier cards' approvals that counted.


class CardRevalidated(CardEvent):
    type = "card.revalidated"
    before: Figures


class CardFinished(CardEvent):
    type = "card.finished"
    keeps_original = True
    action: str = ""  # This is empty in the events of releases before format 5.
    status: FinalStatus
    outcome: Outcome

    def abridge(self, data: dict[str, Any]) -> dict[str, Any]:
        items = [item | {"private": {}} for item in data["outcome"]["items"][:MAX_PATHS_PER_CARD]]
        return data | {"outcome": _abridged(data["outcome"]) | {"items": tuple(items)}}


def _abridged(part: dict[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in part.items() if name not in _ONLY_IN_THE_ORIGINAL}
    return kept | {"changes": part["changes"][:CHANGES_IN_EVENT]}


class CardResolved(CardEvent):
    """A person found out what happened to a card whose outcome was unknown."""

    type = "card.resolved"
    status: Resolved
    note: str


class CardReported(CardEvent):
    """A runner that was taken for dead came back with the outcome, after a person had resolved its card."""

    type = "card.reported"
    status: FinalStatus


class SnapshotPruned(CardEvent):
    type = "snapshot.pruned"


class PathEvent(Event):
    keeps_original = True
    path: str
    host: str


class FolderAllowed(PathEvent):
    type = "folder.allowed"


class FolderRemoved(PathEvent):
    type = "folder.removed"


class FileExposed(PathEvent):
    """A person lifted the built-in name rules from one file."""

    type = "file.exposed"


class FileHidden(PathEvent):
    type = "file.hidden"


class OptionsSaved(PathEvent):
    """Every later `wrap` in that folder takes these options."""

    type = "options.saved"
    options: WrapOptions


class HostEvent(Event):
    destination: str
    host: str


class HostAllowed(HostEvent):
    """A person let every workspace reach a host."""

    type = "host.allowed"
    variable: str | None = None  # The token for reading from that host is in this variable of the person's.


class HostRemoved(HostEvent):
    type = "host.removed"


class WorkspaceEvent(Event):
    workspace: str


class WorkspaceOpened(WorkspaceEvent):
    type = "workspace.opened"
    folder: str
    host: str


class WorkspaceStarted(WorkspaceEvent):
    type = "workspace.started"
    program: str
    arguments: tuple[str, ...]  # A recorded agent's are in an attachment, where a prompt can be erased.
    hosts: tuple[str, ...]  # These hosts were allowed for this run alone, by a flag or by the program's profile.
    ports: tuple[int, ...]
    published: tuple[int, ...]
    read: tuple[str, ...] = ()  # The person named these paths for the program to read.
    resumes: bool  # The workspace already held unapplied work.
    authors: tuple[Author, ...] = ()  # Whoever starts a program is an author of its card.
    is_a_shell: bool = False  # The person is at work in it, and their agent is still its program.


class WorkspaceReached(WorkspaceEvent):
    type = "workspace.reached"
    destination: str


class WorkspaceBlocked(WorkspaceEvent, Refused):
    type = "workspace.blocked"
    destination: str


class WorkspaceJoined(WorkspaceEvent):
    """The person started a program beside the one that is running."""

    type = "workspace.joined"
    program: str
    authors: tuple[Author, ...] = ()


class WorkspacePublished(WorkspaceEvent):
    type = "workspace.published"
    port: int


class WorkspaceTold(WorkspaceEvent):
    """The review of a rejected card was passed to the agent."""

    type = "workspace.told"
    review: str  # This is that card's id.


class WorkspaceRecording(WorkspaceEvent):
    """The workspace's steps are in this conversation, until it next starts with no unapplied work."""

    type = "workspace.recording"
    conversation: str


class WorkspaceUnrecorded(WorkspaceEvent):
    """A model's service was reached, and not by the route on which Sayso records."""

    type = "workspace.unrecorded"
    destination: str


class StepsMeasured(WorkspaceEvent):
    """What a run's steps changed is in the attachment `body`, which outlasts their checkpoints."""

    type = "steps.measured"
    conversation: str


class StepRewound(WorkspaceEvent):
    """The workspace was put back to just before the step `to`. That is itself a step."""

    type = "step.rewound"
    conversation: str
    step: int
    to: int
    paths: int
    not_restored: int


class WorkspaceLimited(WorkspaceEvent):
    """A process was ended, because the workspace was over one of its limits."""

    type = "workspace.limited"
    setting: str
    program: str
    message: str


class WorkspaceEnded(WorkspaceEvent):
    type = "workspace.ended"
    exit_code: int | None = None  # There is no exit code if nobody saw the program end.


class WorkspaceSynced(WorkspaceEvent):
    type = "workspace.synced"
    paths: int
    conflicts: int


class WorkspaceDiscarded(WorkspaceEvent):
    type = "workspace.discarded"


class ScheduleEvent(Event):
    schedule: str


class ScheduleAdded(ScheduleEvent):
    """The goal or the plan is in the attachment `body`."""

    type = "schedule.added"
    host: str
    cron: str
    timezone: str
    actions: dict[str, str]  # This maps each action of a plan to its owner, if it has one. A goal has no actions.
    authors: tuple[Author, ...]


class ScheduleRemoved(ScheduleEvent):
    type = "schedule.removed"


class ScheduleFired(ScheduleEvent):
    type = "schedule.fired"
    due: int | None  # This is the first of the times that the firing stands for, or null if a person asked for it.


class ScheduleEnded(ScheduleEvent):
    type = "schedule.ended"
    plan: str | None = None
    conversation: str | None = None
    code: str | None = None
    message: str = ""


class RuleAdded(Event):
    type = "rule.added"
    host: str
    subject: str
    when: Condition | None = None
    requires: Requirement


class RuleDropped(Event):
    type = "rule.dropped"
    host: str
    subject: str
    when: Condition | None = None


class NameClaimed(Event):
    """From here on, a service's or a host's name belongs to the key that signed this."""

    type = "name.claimed"
    name: str
    host: str
    earlier_actors: tuple[str, ...] = ()  # The service proposed under these names before, and their keys still hold.


class ToolsOffered(Event):
    """A service's own reads and actions are described in the attachment `body`."""

    type = "tools.offered"
    service: str
    host: str


class CallRequested(Event):
    """A service was asked to read or to propose in this event's actor's name. The rest is in the attachment `body`."""

    type = "call.requested"
    service: str
    during: TurnRef | None
    unanswered: tuple[int, ...]  # The agent had yet to receive the results of these replies.
    authors: tuple[Author, ...]


class CallAnswered(Event):
    type = "call.answered"
    request: int  # This is the position of the request's event.
    read: int | None = None  # This is the position of the read that it led to.
    cards: tuple[str, ...] = ()
    code: str | None = None
    message: str = ""
    hint: str = ""


class CodeRecorded(Event):
    """The code of a user's action is in the attachment `body`. The stream's name ends in its digest."""

    type = "code.recorded"


class KeyEvent(Event):
    host: str
    name: str
    key: str


class KeyPinned(KeyEvent):
    type = "key.pinned"
    for_people: bool = False  # The key is a server's, and vouches for each person who has signed in there.


class KeyUnpinned(KeyEvent):
    type = "key.unpinned"


class TokenCreated(Event):
    type = "token.created"
    name: str
    role: str


class TokenRevoked(Event):
    type = "token.revoked"
    name: str
    withdraws: str | None = None  # This actor's earlier approvals no longer count.


class AttachmentsErased(Event):
    type = "attachments.erased"
    digests: tuple[str, ...]
    ends_undo_of: tuple[str, ...] = ()


class LogAccepted(Event):
    type = "log.accepted"
    found_position: int
    expected_position: int | None  # The expected position is null if the head's copy was missing too.
    expected_hash: str | None


class CheckpointSigned(Event):
    """A key signed the Merkle root of the log's first `size` events."""

    type = "checkpoint.signed"
    origin: str = Field(pattern="^sayso/[0-9a-f]{32}$")
    size: int = Field(ge=1)
    root: Hash
    key: PublicKey
    signature: Signature
    note: str | None  # This is the same checkpoint as a signed note. It is null if redaction would have changed it.


EVENT_TYPES: dict[str, type[Event]] = {
    kind.type: kind
    for kind in (
        TurnStarted,
        TurnFinished,
        TurnPlanned,
        ModelReplied,
        ToolAnswered,
        ReadDone,
        ReadRefused,
        ProposalRefused,
        DecisionRefused,
        RunRefused,
        CardProposed,
        CardEndorsed,
        CardApproved,
        CardRejected,
        CardReopened,
        CardSuperseded,
        CardRetried,
        CardExpired,
        ProposalMatched,
        UndoClaimed,
        RunRequested,
        ChangeRequested,
        RequestAnswered,
        CardClaimed,
        CardRevalidated,
        CardFinished,
        CardResolved,
        CardReported,
        SnapshotPruned,
        FolderAllowed,
        FolderRemoved,
        FileExposed,
        FileHidden,
        OptionsSaved,
        HostAllowed,
        HostRemoved,
        WorkspaceOpened,
        WorkspaceStarted,
        WorkspaceReached,
        WorkspaceBlocked,
        WorkspaceJoined,
        WorkspacePublished,
        WorkspaceTold,
        WorkspaceRecording,
        WorkspaceUnrecorded,
        StepsMeasured,
        StepRewound,
        WorkspaceLimited,
        WorkspaceEnded,
        WorkspaceSynced,
        WorkspaceDiscarded,
        ScheduleAdded,
        ScheduleRemoved,
        ScheduleFired,
        ScheduleEnded,
        RuleAdded,
        RuleDropped,
        NameClaimed,
        ToolsOffered,
        CallRequested,
        CallAnswered,
        CodeRecorded,
        KeyPinned,
        KeyUnpinned,
        TokenCreated,
        TokenRevoked,
        AttachmentsErased,
        LogAccepted,
        CheckpointSigned,
    )
}

# For an old (type, version), this gives the function that converts its data to the next version. Events are converted
# as they are read, and never rewritten.
UPCASTS: dict[tuple[str, int], Callable[[dict[str, Any]], dict[str, Any]]] = {}


@lru_cache(maxsize=256)
def json_decoder(name: str, version: int) -> Callable[[str], Event] | None:
    """A fast decoder from JSON text, or None if this type and version would need an upcast."""
    kind = EVENT_TYPES.get(name)
    if kind is None or kind.version != version:
        return None
    kind.model_rebuild()
    return kind.__pydantic_validator__.validate_json


def decode(name: str, version: int, data: dict[str, Any]) -> Event:
    while upcast := UPCASTS.get((name, version)):
        data, version = upcast(data), version + 1
    kind = EVENT_TYPES.get(name)
    if kind is None or version != kind.version:
        raise from_newer_release(f"it holds the event {name}, version {version}")
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise tampered(f"a {name} event does not have that type's fields") from error
