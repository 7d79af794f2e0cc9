"""Choosing what goes into a card's receipt.

Events go in as they are stored, so they are redacted and hold no file's contents. An event's hash covers all of it, so
one that tells of another card cannot be trimmed. It is withheld, and only its hash is proven.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import Any, cast

from ...core import events, lossless
from ...core.card import Card
from ...core.limits import MAX_FILES_PER_RECEIPT
from ...core.merkle import Proofs
from ...core.record import Record
from ...core.redaction import redact_all
from ...core.wording import timestamp
from ...core.workspace import APPLY, conversation_of
from ...log.chain import head_at
from ...log.following import lineage, predecessors, successor_of, undone_by
from ...log.signing import Signer, Verifier
from ...log.view import LogView
from ...ports.host import Progress
from ...views.receipts import Account, Applied, AppliedFile, Course, FirstProposal, Receipt, UndoAccount
from ..entries import indexed_record
from .account import carried_to, course_of, hosts_in, shown_by, summary_of
from .history import sign_history
from .receipt import sign_receipt

# Given a card with its original work, this gives the paths that it changed, or None if that is not known.
FilesOf = Callable[[Card], Sequence[AppliedFile] | None]

# A digest confirms a guess at a file's contents, and a file shorter than this could be guessed whole.
_SHORTEST_WITH_A_DIGEST = 64
_PAGE = 500
# These events change nothing about a card, and a refusal's message can tell of other cards.
_BESIDE_THE_POINT = (
    events.Refused,
    events.ProposalMatched,
    events.RunRequested,
    events.ChangeRequested,
    events.RequestAnswered,
    events.SnapshotPruned,
)


def issue_receipt(
    log: LogView,
    card_id: str,
    signer: Signer,
    verifier: Verifier,
    files_of: FilesOf,
    progress: Progress,
    *,
    digests: bool,
) -> Receipt:
    card = log.card(card_id, originals=True)
    own, undos, reached = _events_of(log, card), _undos_of(log, card), _reached_for(log, card)
    course, first = course_of(own[1:]), _first_refreshed(log, card)
    origin = _events_of(log, first)[:1] if first else []
    carried = [indexed_record(log, position) for position in card.claimed_with]
    account = Account(
        id=card.id,
        shown=shown_by(own[0], cast("events.CardProposed", own[0].event())),
        first_proposed=next((FirstProposal(card=each.stream, time=timestamp(each.time)) for each in origin), None),
        carried=carried_to(card.id, [*carried, *own]),
        course=course,
        unpinned=_unpinned(log, card, course),
        applied=_applied(files_of(card), digests=digests),
        hosts=None if reached is None else hosts_in(reached),
        undos=[_account_of_undo(log, card, undo) for undo in undos],
    )
    records = sorted(
        {*origin, *carried, *own, *(reached or ()), *(record for undo in undos for record in _events_of(log, undo))}
    )
    records = sorted({*records, *_steps_of(log, card)})
    withheld = {each.position for each in (card, *undos, first or card) if _is_titled_for_others(log, each)}
    withheld |= {record.position for undo in undos if _does_more(undo, card) for record in _events_of(log, undo)}
    earlier = _earlier_checkpoints(log, records[-1].position)
    checkpoint, proofs = sign_history(log, signer, verifier, progress, {*earlier, *(each.position for each in records)})
    issued = timestamp(log.now.wall)
    fields = {
        "summary": summary_of(account, issued),
        "issued": issued,
        "card": account.as_json(),
        "events": [_proven(log, each, proofs, is_withheld=each.position in withheld) for each in records],
        "checkpoint": checkpoint.note,
        "earlier": [_leaf(log, position, proofs) for position in earlier],
    }
    return sign_receipt(fields, signer)


def _events_of(log: LogView, card: Card) -> list[Record]:
    def counts(record: Record, event: events.Event) -> bool:
        if isinstance(event, events.CardResolved):
            # On a shared store a stranger can add a resolution, which the card's host does not accept.
            return card.resolution is not None and card.resolution.time == record.time
        return not isinstance(event, _BESIDE_THE_POINT)

    return [record for record, event in log.stream(card.id) if counts(record, event)]


def _first_refreshed(log: LogView, card: Card) -> Card | None:
    """The earliest card that this one comes from by refreshes alone."""
    refreshed = [*takewhile(lambda earlier: not earlier.was_edited, predecessors(log, card))]
    return refreshed[-1] if refreshed else None


def _unpinned(log: LogView, card: Card, course: Course) -> list[str | None]:
    if card.host_key is None:
        return []
    policy, pairs = log.policy(card), zip(course.approvals, card.approvals, strict=True)
    return [stated.key for stated, approval in pairs if not policy.trusted_at(approval.position, approval.key)]


def _applied(files: Sequence[AppliedFile] | None, *, digests: bool) -> Applied | None:
    def safe(file: AppliedFile) -> AppliedFile:
        hidden = {} if digests and (file.size or 0) >= _SHORTEST_WITH_A_DIGEST else {"digest": None}
        return AppliedFile(**redact_all(file.as_json() | hidden))

    if files is None:
        return None
    listed = [*map(safe, files[:MAX_FILES_PER_RECEIPT])]
    return Applied(files=listed, unlisted=len(files) - len(listed))


def _reached_for(log: LogView, card: Card) -> list[Record] | None:
    """The events of the hosts that were reached while a workspace's card was being made, or None for any other card."""
    if steps := [step for step in map(log.card, card.proposal.combines) if step.position < card.position]:
        found = [each for step in steps if (each := _reached_for(log, step)) is not None]
        return sorted({record for each in found for record in each}) if found else None
    if card.proposal.action != APPLY or card.proposal.owner:
        return None
    first: dict[str, Record] = {}
    for record, event in log.stream(str(card.proposal.args["workspace"])):
        is_from_its_host = card.host_key in (None, event.signed and event.signed.key)
        if record.position < card.position and is_from_its_host:
            if isinstance(event, events.WorkspaceStarted) and not event.resumes:
                first.clear()
            elif isinstance(event, events.WorkspaceReached):
                first.setdefault(event.destination, record)
    return [*first.values()]


def _steps_of(log: LogView, card: Card) -> list[Record]:
    """The recorded steps behind a workspace's card.

    Their words are attachments, of which a receipt has only digests.
    """
    conversation = conversation_of(card.preview) if card.proposal.action == APPLY and not card.proposal.owner else None
    found = log.stream(conversation) if conversation else []
    return [
        record
        for record, event in found
        if record.position < card.position and card.host_key in (None, event.signed and event.signed.key)
    ]


def _undos_of(log: LogView, card: Card) -> list[Card]:
    """The undos that were claimed, of all of the card or of some of its paths."""
    whole = (undo for undo in map(log.card, card.undos) if card.id in undo.proposal.undone_cards)
    partial = (_as_combined(log, undo) for undo in _later_undos(log, card) if undo.proposal.args.get("card") == card.id)
    found = {undo.position: undo for undo in (*whole, *partial) if undo.runner and undo.host_key == card.host_key}
    return [found[position] for position in sorted(found)]


def _later_undos(log: LogView, card: Card) -> Iterator[Card]:
    """An undo of some paths leaves no event on the card that it takes back, so it has to be searched for."""
    before = None
    while rows := log.projections.cards(actions=["undo"], newest=_PAGE, before=before):
        yield from (log.card(row.id) for row in rows if row.position > card.position)
        if (before := rows[0].position) < card.position:
            return


def _as_combined(log: LogView, card: Card) -> Card:
    while (successor := successor_of(log, card)) and successor.proposal.combines:
        card = successor
    return card


def _account_of_undo(log: LogView, card: Card, undo: Card) -> UndoAccount:
    course = course_of(_events_of(log, undo)[1:])
    return UndoAccount(
        card=undo.id,
        whole=card.id in undo.proposal.undone_cards,
        reversed=undone_by(log, undo) is not None,
        status=course.status,
        approved_by=[each.by for each in course.approvals],
    )


def _does_more(undo: Card, card: Card) -> bool:
    return bool(undo.proposal.combines or {*undo.proposal.undone_cards} - {card.id})


def _is_titled_for_others(log: LogView, card: Card) -> bool:
    """A proposal holds its plan's title, which is the first card's title unless someone gave one for the whole plan."""
    own_titles = {each.preview.title for each in lineage(log, card)}
    return card.proposal.plan_title not in own_titles and len(log.projections.cards(plan=card.plan, newest=2)) > 1


def _earlier_checkpoints(log: LogView, last_position: int) -> list[int]:
    """The sizes of two recorded checkpoints that someone may hold: the first to cover these events, and the latest."""
    recorded = log.stream(events.CHECKPOINTS_STREAM)
    sizes = [
        event.size
        for record, event in recorded
        if isinstance(event, events.CheckpointSigned) and event.size < record.position
    ]
    return sorted({*[size for size in sizes if size >= last_position][:1], *sizes[-1:]})


def _leaf(log: LogView, position: int, proofs: Proofs) -> dict[str, Any]:
    proof = [sibling.hex() for sibling in proofs[position]]
    return {"position": position, "hash": head_at(log.reader, position).hash, "proof": proof}


def _proven(log: LogView, record: Record, proofs: Proofs, *, is_withheld: bool) -> dict[str, Any]:
    # The stored text is escaped already, and the whole receipt is about to be.
    revealed = {"previous": head_at(log.reader, record.position - 1).hash, "data": lossless.unescape(record.data)}
    fields = record._asdict() | (dict.fromkeys(revealed) if is_withheld else revealed)
    return fields | _leaf(log, record.position, proofs)
