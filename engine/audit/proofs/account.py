"""What a card's events say, as a receipt's fields and its summary.

Issuing and checking both come through here, so a receipt cannot say one thing and prove another. That makes the wording
part of the receipt's format.
"""

from collections.abc import Iterable, Iterator, Sequence

from ...core import events, lossless
from ...core.record import Record
from ...core.transitions import Status, status_after
from ...core.wording import counted, timestamp
from ...log.view import ORIGINAL
from ...views.receipts import Account, Course, Decision, Shown, UndoAccount


def shown_by(record: Record, proposal: events.CardProposed) -> Shown:
    preview = proposal.preview
    return Shown(
        action=proposal.action,
        arguments=lossless.canonical(proposal.args),
        title=preview.title,
        target=preview.target,
        impact=preview.impact,
        undo=preview.undo,
        steps=[*preview.steps],
        refs=[f"{each.repository} {each.ref} {each.old or 'none'} {each.new or 'none'}" for each in preview.git],
        risks=[*preview.risks],
        warnings=[*preview.warnings],
        reason=proposal.reason,
        proposed_by=proposal.proposed_by,
        host=proposal.origin.host,
        time=timestamp(record.time),
        original=proposal.attachments.get(ORIGINAL),
    )


def course_of(records: Iterable[Record]) -> Course:
    """Fold the events that follow one card's proposal."""
    status: Status = "pending"
    approvals: list[Decision] = []
    rejection = finished = outcome = resolution = None
    for record in records:
        match event := record.event():
            case events.Approving():
                approvals.append(_decision(record, event, event.note))
            case events.CardReopened(is_short=False):
                approvals = [each for each in approvals if event.revoked not in (None, each.by)]
            case events.CardRejected():
                rejection = _decision(record, event, event.reason)
            case events.CardFinished():
                finished, outcome = timestamp(record.time), event.outcome.message
            case events.CardResolved():
                resolution = _decision(record, event, event.note)
            case _:
                pass
        if isinstance(event, events.CardEvent):
            status = status_after(status, event)
    return Course(
        status=status,
        approvals=approvals,
        rejection=rejection,
        finished=finished,
        outcome=outcome,
        resolution=resolution,
    )


def carried_to(card: str, records: Sequence[Record]) -> tuple[Decision, ...]:
    """The earlier cards' approvals, among these events, that the card's claim counted."""
    found = [(record, record.event()) for record in records]
    claims = (event for record, event in found if record.stream == card and isinstance(event, events.CardClaimed))
    counted = {position for claim in claims for position in claim.carried}
    approvals = ((record, event) for record, event in found if isinstance(event, events.Approving))
    return tuple(_decision(record, event, event.note) for record, event in approvals if record.position in counted)


def _decision(record: Record, event: events.Event, note: str) -> Decision:
    return Decision(by=record.actor, time=timestamp(record.time), note=note, key=event.signed and event.signed.key)


def hosts_in(records: Iterable[Record]) -> list[str]:
    found = (record.event() for record in records)
    return [*dict.fromkeys(event.destination for event in found if isinstance(event, events.WorkspaceReached))]


def summary_of(card: Account, issued: str) -> list[str]:
    return [*_lines(card), *(map(_undo_line, card.undos) if card.undos else [f"No undo had run by {issued}"])]


def _lines(card: Account) -> Iterator[str]:
    shown, course = card.shown, card.course
    yield f"Card {card.id}: {shown.title}"
    yield f"Target: {shown.target}"
    yield f"Impact: {shown.impact}"
    first = card.first_proposed
    yield f"Proposed by {shown.proposed_by} on {shown.host} at {first.time if first else shown.time}"
    if first:
        yield f"Refreshed from card {first.card} at {shown.time}"
    for each in card.carried:
        yield f"Approved by {each.by} at {each.time}, on an equal card that expired"
    for each in course.approvals:
        doubt = ", with a key that the card's host had not pinned" if each.key in card.unpinned else ""
        yield f"Approved by {each.by} at {each.time}{doubt}"
    if course.rejection:
        yield f"Rejected by {course.rejection.by} at {course.rejection.time}"
    if course.finished:
        yield f"Finished at {course.finished}: {course.outcome}"
    if course.resolution:
        yield f"Resolved by {course.resolution.by} at {course.resolution.time}"
    yield f"Status: {course.status}"
    if applied := card.applied:
        digests = sum(each.digest is not None for each in applied.files)
        yield f"Changed {counted(len(applied.files) + applied.unlisted, 'path')}, {digests:,} with a digest here"
    if card.hosts is not None:
        yield f"Reached {', '.join(card.hosts) or 'no host'}"


def _undo_line(undo: UndoAccount) -> str:
    line = f"Undo{'' if undo.whole else ' of some paths'} by card {undo.card}: {undo.status}"
    return f"{line}, approved by {', '.join(undo.approved_by)}{', and since undone itself' * undo.reversed}"
