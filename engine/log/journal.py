"""The one way into the log: redact, hash, append, project, commit, then copy the head."""

import secrets
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..core import events, lossless
from ..core.errors import Refusal
from ..core.record import Head, HeadCopy, Record, digest_of
from ..core.redaction import redact, redact_all
from ..core.token import Moment
from ..core.wording import visible
from ..ports.host import Clock
from ..ports.store import Anchor, Reader, Store, Writer
from .chain import check_anchor, head_copy
from .projections.fold import project
from .signing import Trust
from .view import ORIGINAL, LogView, checked_event, stale_projections

SYSTEM = "system"  # the actor for what nobody asked for: expiries and settled claims


@lru_cache(maxsize=256)
def recorded_name(actor: str) -> str:
    return visible(redact(actor))


class Entry(LogView):
    """One write transaction. All of its events are recorded, or none."""

    def __init__(self, journal: "Journal", writer: Writer, now: Moment, pin: HeadCopy | None) -> None:
        super().__init__(writer, now, originals=journal.originals, trust=journal.trust, pin=pin)
        self.writer = writer
        self.durable = False
        self._journal = journal

    def append(
        self,
        stream: str,
        event: events.Event,
        attachments: Mapping[str, object] | None = None,
        *,
        actor: str | None = None,
    ) -> None:
        journal = self._journal
        if journal.permitted is not None and type(event) not in journal.permitted:
            raise PermissionError(f"{journal.actor} may not record {event.type}")
        head, data = self.writer.head(), self._store_data(event, dict(attachments or {}))
        when_and_who = self.now.wall, recorded_name(actor or journal.actor)
        place = stream, self.writer.last_sequence(stream) + 1
        record = Record(head.position + 1, event.type, event.version, *when_and_who, *place, lossless.dumps(data), "")
        if journal.trust:
            record = record._replace(data=journal.trust.signed(record, head.hash, event, data))
        record = record.chained_to(head.hash)
        self.writer.append(record)
        # Projecting what was stored, not what was given, keeps live rows equal to replayed ones.
        stored = checked_event(record, head.hash)
        try:
            project(self.projections, record, stored)
        except Refusal as error:
            raise stale_projections(f"they cannot take {event.type} for {stream}") from error
        # A head copy lost in a power cut would let an older database spend this token again.
        self.durable |= isinstance(event, events.CardClaimed | events.LogAccepted) or stream == events.POLICY_STREAM

    def record(self, event: events.CardEvent, *, actor: str | None = None) -> None:
        self.append(event.card, event, actor=actor)

    def _store_data(self, event: events.Event, bodies: dict[str, object]) -> dict[str, Any]:
        original = event.data()
        data: dict[str, Any] = redact_all(event.abridge(original))
        if event.keeps_original and data != original:
            bodies[ORIGINAL] = original
        if bodies:
            data["attachments"] = {name: self._attach(body) for name, body in bodies.items()}
        return data

    def _attach(self, value: object) -> str:
        # Salted, or the digest in the feed would confirm a guess at a short secret.
        body = lossless.dumps({"salt": secrets.token_hex(16), "value": value})
        digest = digest_of(body)
        self.writer.attach(digest, body)
        return digest


@dataclass(frozen=True)
class Journal:
    store: Store
    anchor: Anchor
    clock: Clock
    actor: str
    trust: Trust | None = None  # on a shared store
    originals: bool = True  # whether cards are shown with their secrets
    permitted: Collection[type[events.Event]] | None = None  # all that this actor may record

    @contextmanager
    def read(self) -> Generator[LogView]:
        # A shared store can change under us between any two transactions, so each checks the policy that it reads.
        pin = self.trust and (self.anchor.read() or self.anchor.read() or HeadCopy(Head(), 0, "unreadable"))
        with self.store.reading() as reader:
            yield LogView(reader, self._now(reader), originals=self.originals, trust=self.trust, pin=pin)

    def read_whole(self) -> AbstractContextManager[LogView]:
        """Refuses a log that has lost its end."""
        self.check_head()
        return self.read()

    def _now(self, reader: Reader) -> Moment:
        shared = reader.time()
        return self.clock() if shared is None else self.clock()._replace(wall=shared, is_shared=True)

    @contextmanager
    def write(self, check: Callable[[Writer, HeadCopy | None], None] = check_anchor) -> Generator[Entry]:
        with self.store.writing() as writer:
            anchor = self.anchor.read()
            # Before every write, or the first write after a rollback would overwrite the evidence.
            check(writer, anchor)
            start = writer.head()
            if anchor is None and start.position == 0:
                self.anchor.write(head_copy(writer), durable=True)
            # Taken under the lock, so time spent waiting for it counts against a token.
            entry = Entry(self, writer, self._now(writer), self.trust and anchor)
            yield entry
            copy = head_copy(writer)
            writer.commit()
            if copy.head != start:
                self.anchor.write(copy, durable=entry.durable)

    def now(self) -> Moment:
        """By the clock that deadlines go by."""
        if self.trust is None:
            return self.clock()
        with self.read() as log:
            return log.now

    @property
    def reviewer_key(self) -> str | None:
        return self.trust and self.trust.reviewer.key

    def check_head(self) -> None:
        # The copy is read first, so that it is never ahead of the view that it is compared with.
        copy = self.anchor.read()
        try:
            with self.store.reading() as reader:
                check_anchor(reader, copy)
        except Refusal:
            # It may have been read halfway through being written. As the writer, it cannot be.
            with self.store.writing() as writer:
                check_anchor(writer, self.anchor.read())
