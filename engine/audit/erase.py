"""Erasing attachments. Events keep their digests, so the chain and replay still hold."""

from dataclasses import dataclass, field

from ..core import events
from ..core.card import ACTED, OPEN
from ..core.record import Record
from ..log.chain import chain_after
from ..log.runtime import Workbench
from ..log.view import LogView
from ..run.expiry import catch_up

_DIGESTS_PER_EVENT = 1_000


@dataclass
class Erasure:
    digests: list[str] = field(default_factory=list[str])
    spared: list[str] = field(default_factory=list[str])  # open cards
    ends_undo_of: list[str] = field(default_factory=list[str])
    scrubbed: bool = True  # false if a reader kept old pages alive


def erase(bench: Workbench, *, card: str | None = None, before: int | None = None, dry_run: bool = False) -> Erasure:
    if dry_run:
        with bench.journal.read() as log:
            return _select(log, card, before)
    catch_up(bench)
    with bench.journal.write() as entry:
        erasure = _select(entry, card, before)
        for start in range(0, len(erasure.digests), _DIGESTS_PER_EVENT):
            digests = tuple(erasure.digests[start : start + _DIGESTS_PER_EVENT])
            ended = () if start else tuple(erasure.ends_undo_of)
            entry.append(events.LOG_STREAM, events.AttachmentsErased(digests=digests, ends_undo_of=ended))
        for digest in erasure.digests:
            entry.writer.erase(digest)
    erasure.scrubbed = bench.journal.store.scrub()
    return erasure


def _select(log: LogView, card: str | None, before: int | None) -> Erasure:
    records = chain_after(log.reader) if card is None else (record for record, _ in log.stream(log.card_id(card)))
    erasure = Erasure()
    for record in records:
        if record.stream == events.POLICY_STREAM or (before is not None and record.time >= before):
            continue
        held = [digest for digest in record.attachments().values() if log.reader.attachment(digest) is not None]
        if held and not _spare(log, record, erasure):
            erasure.digests += held
    return erasure


def _spare(log: LogView, record: Record, erasure: Erasure) -> bool:
    if not isinstance(record.event(), events.CardEvent):
        return False
    card = log.card(record.stream)
    if card.status in OPEN:
        erasure.spared.append(card.id)
        return True
    could_be_undone = card.status in ACTED and card.preview.undoable and not card.redacted
    if could_be_undone and card.id not in erasure.ends_undo_of:
        erasure.ends_undo_of.append(card.id)
    return False
