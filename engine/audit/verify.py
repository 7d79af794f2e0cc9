"""Verifying a whole log: every link and every attachment."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Protocol

from ..core import events
from ..core.errors import tampered
from ..core.record import MAY_HAVE_ATTACHMENTS, Head, Record, digest_of
from ..log.chain import chain_after
from ..ports.host import Progress
from ..ports.store import Reader
from ..views.audit import Verification

# An event is paired with its attachments' bodies, by digest. A body that has been erased or left out is None.
Attached = tuple[Record, dict[str, str | None]]


class Source(Protocol):
    """A log to audit, in a store or in a file."""

    @property
    def caveat(self) -> str | None:
        """What verifying this source cannot show, if anything."""
        ...

    def entries(self) -> Iterator[Attached]:
        """Every event in order, each checked against the hash of the one before."""
        ...

    def may_omit_attachments(self, position: int) -> bool: ...


class StoredLog:
    caveat = None

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._omitted_through = reader.omitted_through()

    def entries(self) -> Iterator[Attached]:
        for record in chain_after(self._reader):
            if MAY_HAVE_ATTACHMENTS in record.data:
                yield record, {digest: self._reader.attachment(digest) for digest in record.attachments().values()}
            else:
                yield record, {}

    def may_omit_attachments(self, position: int) -> bool:
        return position <= self._omitted_through


@dataclass
class _Tally:
    head: Head = field(default_factory=Head)
    attachments: int = 0
    attachments_absent: int = 0


def _verified(source: Source, tally: _Tally, progress: Progress) -> Iterator[Attached]:
    """The source's events, verified as they are yielded.

    The log as a whole is verified only once the last is reached.
    """
    unexplained, record = dict[str, int](), None
    for entry in source.entries():
        record, bodies = entry
        for digest, body in bodies.items() if bodies else ():
            if body is None:
                tally.attachments_absent += 1
                if not source.may_omit_attachments(record.position):
                    unexplained[digest] = record.position
            elif digest_of(body) == digest:
                tally.attachments += 1
            else:
                raise tampered(f"an attachment of event {record.position} does not match its digest")
        if record.stream == events.LOG_STREAM and isinstance(event := record.event(), events.AttachmentsErased):
            for digest in event.digests:
                unexplained.pop(digest, None)
        if record.position % 2_000 == 0:
            progress(f"Verified {record.position:,} events")
        yield entry
    tally.head = record.head if record else tally.head
    if unexplained:
        raise tampered(f"an attachment of event {min(unexplained.values())} is gone, and no event erased it")


def verify(
    source: Source, progress: Progress, visit: Callable[[Iterable[Attached]], object] | None = None
) -> Verification:
    """Verify to the very end, even if `visit` stops reading early."""
    tally = _Tally()
    entries = _verified(source, tally, progress)
    if visit:
        visit(entries)
    for _ in entries:
        pass
    return Verification(events=tally.head.position, caveat=source.caveat, **vars(tally))
