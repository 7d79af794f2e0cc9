"""Erasing attachments. Each event keeps its attachments' digests, so the log still verifies and replays."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..core import events
from ..core.card import ACTED, OPEN
from ..core.record import Record
from ..core.workspace import conversation_of, workspace_of
from ..log.chain import chain_after
from ..log.journal import LogWriter
from ..log.projections.paths import path_rows
from ..log.schedules import schedules
from ..log.unit_of_work import UnitOfWork
from ..log.view import ORIGINAL, LogView
from ..ports.rows import CardRow, CitedRow
from ..views.audit import Erasure

_DIGESTS_PER_EVENT = 1_000


@dataclass
class _Selection:
    digests: list[str] = field(default_factory=list[str])
    originals: list[Record] = field(default_factory=list[Record])  # These events lose their originals.
    spared: list[str] = field(default_factory=list[str])  # These cards are still open, so their attachments stay.
    ends_undo_of: list[str] = field(default_factory=list[str])


def erase(unit: UnitOfWork, card: str | None, before: int | None, *, dry_run: bool) -> Erasure:
    if dry_run:
        with unit.read() as log:
            found = _select(log, card, before)
    else:
        found = _erase(unit, card, before)
    return Erasure(
        erased=len(found.digests),
        dry_run=dry_run,
        spared=found.spared,
        ends_undo_of=found.ends_undo_of,
        scrubbed=dry_run or unit.journal.store.scrub(),
    )


def _erase(unit: UnitOfWork, card: str | None, before: int | None) -> _Selection:
    with unit.write() as log:
        found = _select(log, card, before)
        for start in range(0, len(found.digests), _DIGESTS_PER_EVENT):
            digests = tuple(found.digests[start : start + _DIGESTS_PER_EVENT])
            ended = () if start else tuple(found.ends_undo_of)
            log.append(events.LOG_STREAM, events.AttachmentsErased(digests=digests, ends_undo_of=ended))
        for record in found.originals:
            _forget_paths(log, record)
        for digest in found.digests:
            log.writer.erase(digest)
    return found


def _forget_paths(log: LogWriter, record: Record) -> None:
    """Leave the index of paths as a replay without this event's attachments would make it."""
    if card := log.projections.get(CardRow, record.stream):
        now = path_rows(card.position, record.event(), log.reader.attachment)
        after = path_rows(card.position, record.event(), lambda digest: None)
        log.projections.remove_paths(now - after)
        log.projections.add_paths(after - now)


def _select(log: LogView, card: str | None, before: int | None) -> _Selection:
    records = chain_after(log.reader) if card is None else _records_of(log, log.card_id(card))
    found, in_use = _Selection(), {schedule.position for schedule in schedules(log).values()}
    in_use.update(() if card else _evidence_in_use(log, before))
    for record in records:
        if (
            record.stream == events.POLICY_STREAM
            or record.position in in_use
            or (before is not None and record.time >= before)
        ):
            continue
        held = [digest for digest in record.attachments().values() if log.reader.attachment(digest) is not None]
        if held and not _spare(log, record, found):
            found.digests += held
            found.originals += [record] if ORIGINAL in record.attachments() else []
    return found


def _evidence_in_use(log: LogView, before: int | None) -> Iterator[int]:
    """The reads of the cards that keep their own attachments."""
    for row in log.projections.rows(CardRow) if any(log.projections.rows(CitedRow)) else ():
        if row.status in OPEN or (before is not None and log.reader.time_at(row.position) >= before):
            yield from log.card_as_stored(row.id).proposal.evidence


def _records_of(log: LogView, card: str) -> list[Record]:
    """A workspace's card comes with the conversation in which its work was done."""
    found = log.card_as_stored(card)
    conversation = conversation_of(found.preview) if workspace_of(found.proposal) and found.status not in OPEN else None
    return [record for name in (card, conversation) if name for record, _ in log.stream(name)]


def _spare(log: LogView, record: Record, found: _Selection) -> bool:
    if not isinstance(record.event(), events.CardEvent):
        return False
    card = log.card(record.stream)
    if card.status in OPEN:
        found.spared.append(card.id)
        return True
    could_be_undone = card.status in ACTED and card.is_undoable and not card.redacted
    if could_be_undone and card.id not in found.ends_undo_of:
        found.ends_undo_of.append(card.id)
    return False
