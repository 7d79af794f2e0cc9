"""Deliberate changes to a store as a whole: repair, accept a restored backup, import."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ..core import events
from ..core.card import LIVE
from ..core.errors import Refusal, tampered
from ..core.record import Head, HeadCopy
from ..core.wording import counted
from ..log.chain import check_anchor, head_copy, linked
from ..log.journal import Journal
from ..log.projections.fold import project
from ..ports.host import Progress
from ..ports.store import Writer
from .replay import replay
from .verify import Attached, Source, StoredLog, Verified, verify


@dataclass(frozen=True)
class Accepted:
    gap: events.LogAccepted
    expired: list[str]


def repair(journal: Journal, progress: Progress) -> Verified:
    with journal.write() as entry:
        return _rebuild(entry.writer, progress)


def _rebuild(writer: Writer, progress: Progress) -> Verified:
    writer.projections.clear()
    return replay(StoredLog(writer), writer.projections, progress)


def accept(journal: Journal, progress: Progress) -> Accepted:
    """Go on from a log that is whole but shorter than it was, with the gap on record and no token alive."""
    with journal.write(check=_require_gap) as entry:
        copy, found = journal.anchor.read(), Head()
        for record in linked(entry.reader.records(), Head()):
            found = record.head
        entry.writer.move_head(found)
        _rebuild(entry.writer, progress)
        gap = events.LogAccepted(
            found_position=found.position,
            expected_position=copy.head.position if copy else None,
            expected_hash=copy.head.hash if copy else None,
        )
        entry.append(events.LOG_STREAM, gap)
        expired = [row.id for row in entry.projections.cards(statuses=LIVE)]
        for card in expired:
            entry.record(events.CardExpired(card=card, cause="restored"))
    return Accepted(gap, expired)


def _require_gap(writer: Writer, anchor: HeadCopy | None) -> None:
    try:
        check_anchor(writer, anchor)
    except Refusal:
        return
    raise Refusal(
        "nothing_to_accept", "The log agrees with the copy of its head.", "To check all of it: sayso audit verify"
    )


def import_log(journal: Journal, source: Source, progress: Progress) -> Verified:
    """Copy a verified log, whole or not at all. No event is added, so its head stays the same."""
    with journal.store.writing() as writer:
        if writer.head().position:
            raise Refusal(
                "store_not_empty",
                f"This store already holds {counted(writer.head().position, 'event')}.",
                "Import into an empty one: set SAYSO_HOME to a new folder.",
            )

        def load(entries: Iterable[Attached]) -> None:
            for record, bodies in entries:
                if record.sequence != writer.last_sequence(record.stream) + 1:
                    raise tampered(f"event {record.position} is out of sequence in its stream")
                writer.append(record)
                project(writer.projections, record, record.event())
                for digest, body in bodies.items():
                    if body is not None:
                        writer.attach(digest, body)
                    elif source.may_omit_attachments(record.position):
                        writer.mark_omitted(record.position)

        result = verify(source, progress, load)
        # A head left by an earlier database here stays, unless this log holds it: `accept` records that gap.
        copy, continues = head_copy(writer), False
        with suppress(Refusal):
            check_anchor(writer, journal.anchor.read() or copy)
            continues = True
        writer.commit()
        if continues:
            journal.anchor.write(copy, durable=True)
    return result
