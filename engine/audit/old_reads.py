"""Erasing the bulky attachments of old reads, so that an agent that reads for ever cannot fill the disk with results.

The events stay, with their arguments, summaries and digests, and so does all of a read that a card has as
its evidence. Nothing records how far the erasing has got: it is done
by the first read in each stretch of the log, for as many reads as the stretch before it added.
"""

import heapq
from collections.abc import Iterator
from itertools import islice, takewhile

from ..core import events
from ..core.limits import READS_KEPT_WHOLE, SMALL_ATTACHMENT_CHARACTERS
from ..log.journal import SYSTEM, LogWriter
from ..log.view import LogView
from ..ports.rows import CitedRow, FacetRow

_STRETCH = 100  # This many events make a stretch of the log.


def erase_old_reads(log: LogWriter) -> None:
    """Call this just before recording a read."""
    head = log.reader.head().position
    if head < READS_KEPT_WHOLE:
        return
    newest = next(_reads_from_the_end(log), None)
    if newest is None or newest // _STRETCH == (head + 1) // _STRETCH:
        return
    added = sum(1 for _ in takewhile(lambda each: each // _STRETCH == newest // _STRETCH, _reads_from_the_end(log)))
    old = islice(_reads_from_the_end(log), READS_KEPT_WHOLE, READS_KEPT_WHOLE + added)
    old = [position for position in old if not log.projections.get(CitedRow, str(position))]
    if digests := tuple(digest for position in old for digest in _bulky_attachments(log, position)):
        log.append(events.LOG_STREAM, events.AttachmentsErased(digests=digests), actor=SYSTEM)
        for digest in digests:
            log.writer.erase(digest)


def _reads_from_the_end(log: LogView) -> Iterator[int]:
    backwards = range(log.reader.head().position, 0, -1)
    facets = [facet.position for facet in log.projections.rows(FacetRow) if facet.outcome == "read"]
    return heapq.merge(*(log.projections.entries(facet, backwards) for facet in facets), reverse=True)


def _bulky_attachments(log: LogView, position: int) -> Iterator[str]:
    for record in log.reader.records(position - 1, 1):
        # The position came from a projection, so only the event can say that it is a read.
        for digest in record.attachments().values() if record.type == events.ReadDone.type else ():
            if len(log.reader.attachment(digest) or "") > SMALL_ATTACHMENT_CHARACTERS:
                yield digest
