"""Activity: each event as a line that a person can read."""

from typing import NamedTuple

from ...core import events, lossless
from ...core.host_policy import rule_name
from ...core.record import Record, digest_of
from ...core.wording import counted, some
from ...ports.rows import CardRow, FacetRow

_BOOKKEEPING = (
    events.CardClaimed,
    events.ProposalMatched,
    events.UndoClaimed,
    events.CardRevalidated,
    events.WorkspaceRecording,
    events.StepsMeasured,
    events.CodeRecorded,
    events.CallRequested,
    events.CallAnswered,
    *events.OF_A_TURN,
)
# An entry that is about no tool has one of these as its action.
OTHER_ACTIONS = (
    "allow",
    "audit",
    "expose",
    "key",
    "name",
    "plan",
    "rule",
    "schedule",
    "step",
    "token",
    "tools",
    "workspace",
)


def is_notable(event: events.Event) -> bool:
    match event:
        case events.TurnStarted():
            return event.workspace is not None
        case events.ModelReplied():
            return bool(event.step and (event.calls or event.problem == "unparsed"))
        case _:
            return not isinstance(event, _BOOKKEEPING)


class Line(NamedTuple):
    action: str
    outcome: str
    card: str | None = None
    plan: str | None = None
    target: str = ""
    code: str | None = None
    message: str = ""
    host: str | None = None  # This is the host of the entry's card, or the host whose policy changed.


def facet_of(record: Record, event: events.Event, card: CardRow | None) -> FacetRow:
    line = describe(record, event, card)
    shared = record.actor, line.action, line.outcome, line.code, card.proposers if card else ""
    return FacetRow(digest_of(lossless.dumps(shared)), record.position, *shared)


def describe(record: Record, event: events.Event, card: CardRow | None) -> Line:
    subject, _, outcome = record.type.partition(".")
    line = Line(subject, outcome)
    if card:
        line = line._replace(action=card.action, card=card.id, plan=card.plan, target=card.target, host=card.host)
    if isinstance(event, events.Refused):
        line = line._replace(code=event.code, message=event.message)
    match event:
        case events.CardProposed():
            return line._replace(message=event.preview.impact)
        case events.Approving(note=text) | events.CardRejected(reason=text):
            return line._replace(message=text)
        case events.CardReopened(revoked=str(reviewer)):
            return line._replace(message=f"The token of {reviewer} was revoked")
        case events.CardReopened(is_short=True):
            return line._replace(message="It has too few approvals for the rules as they now are")
        case events.CardReported():
            return line._replace(message=f"Its runner came back, and reported: {event.status}")
        case events.CardReopened():
            return line._replace(message=f"A card that it needs was edited, and is now {event.edited}")
        case events.CardRetried():
            return line._replace(message=f"Proposed again as card {event.by}")
        case events.NameClaimed(name=name) | events.ToolsOffered(service=name):
            return line._replace(target=name, host=event.host)
        case events.UndoClaimed():
            return line._replace(message=f"Card {event.by} began to undo it")
        case events.CardResolved():
            return line._replace(message=f"As {event.status}: {event.note}")
        case events.ScheduleAdded():
            return line._replace(target=event.schedule, message=f"{event.cron} in {event.timezone}", host=event.host)
        case events.ScheduleEnded():
            return line._replace(target=event.schedule, plan=event.plan, code=event.code, message=event.message)
        case events.ScheduleEvent():
            return line._replace(target=event.schedule)
        case events.DecisionRefused():
            return line._replace(message=f"Could not {event.decision}: {event.message}")
        case events.CardSuperseded():
            return line._replace(message=f"{event.cause}, now {event.by}" if event.by else event.message)
        case events.RunRequested() | events.ChangeRequested():
            return line._replace(message=f"Asked its own process to {getattr(event, 'kind', 'run')} it")
        case events.RequestAnswered():
            outcome = "refused" if event.code else "answered"
            return line._replace(outcome=outcome, code=event.code, message=event.message or f"Made card {event.result}")
        case events.CardFinished(outcome=result):
            return line._replace(outcome=event.status, code=result.code, message=result.message)
        case events.ReadDone():
            given = ", ".join(f"{name} {value}" for name, value in sorted(event.args.items()))
            return line._replace(action=event.tool, outcome="read", target=given, message=event.summary)
        case events.ReadRefused(tool=name) | events.ProposalRefused(action=name):
            return line._replace(action=name)
        case events.OptionsSaved():
            return line._replace(action="workspace", target=event.path, message=str(event.options), host=event.host)
        case events.HostAllowed(variable=str(variable)):
            message = f"with the token in {variable}"
            return line._replace(action="allow", target=event.destination, message=message, host=event.host)
        case events.PathEvent():
            return line._replace(
                action="allow" if subject == "folder" else "expose", target=event.path, host=event.host
            )
        case events.HostEvent():
            return line._replace(action="allow", target=event.destination, host=event.host)
        case events.TurnStarted():
            message = f"Prompt {event.turn} of conversation {event.conversation}"
            return Line("workspace", "prompted", target=event.workspace or "", message=message)
        case events.ModelReplied():
            message = f"Step {event.step}: {some(event.tools) or 'a reply that could not be read'}"
            return Line("step", "started", target=event.during.conversation, message=message)
        case events.StepRewound():
            message = f"Step {event.step}: {counted(event.paths, 'path')} back to just before step {event.to}"
            return line._replace(target=event.conversation, message=message)
        case events.WorkspaceEvent():
            return line._replace(target=event.workspace, message=_about_workspace(event))
        case events.RuleAdded() | events.RuleDropped():
            needs = f"needs {event.requires}" if isinstance(event, events.RuleAdded) else ""
            return line._replace(target=rule_name(event.subject, event.when), message=needs, host=event.host)
        case events.KeyEvent():
            return line._replace(target=event.name, message=event.key, host=event.host)
        case events.TokenCreated():
            return line._replace(target=event.name, message=f"with the role {event.role}")
        case events.TokenRevoked():
            return line._replace(target=event.name)
        case events.AttachmentsErased():
            return line._replace(action="audit", message=counted(len(event.digests), "attachment"))
        case events.CheckpointSigned():
            message = f"Signed the first {counted(event.size, 'event')} with {event.key}"
            return line._replace(action="audit", target=event.origin, message=message)
        case events.LogAccepted():
            return line._replace(action="audit", message=describe_gap(event))
        case _:
            return line


def _about_workspace(event: events.WorkspaceEvent) -> str:
    match event:
        case events.WorkspaceOpened(folder=text) | events.WorkspaceReached(destination=text):
            return text
        case events.WorkspaceUnrecorded():
            return event.destination
        case events.WorkspaceStarted() | events.WorkspaceJoined():
            return event.program
        case events.WorkspacePublished():
            return f"port {event.port}"
        case events.WorkspaceTold():
            return f"of the review of card {event.review}"
        case events.WorkspaceBlocked() | events.WorkspaceLimited():
            return event.message
        case events.WorkspaceEnded():
            return "Nobody saw it end" if event.exit_code is None else f"exit status {event.exit_code}"
        case events.WorkspaceSynced():
            return f"{counted(event.paths, 'path')}, {counted(event.conflicts, 'conflict')}"
        case _:
            return ""


def describe_gap(event: events.LogAccepted) -> str:
    found = f"The log was accepted as it stood at event {event.found_position}"
    if event.expected_position is None:
        return f"{found}. How far it once reached is not known."
    return f"{found}. The log that it replaced had reached event {event.expected_position}."
