"""The one way into the log: redact, hash, append, project, commit, then copy the head."""

import secrets
from collections.abc import Callable, Collection, Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from ..core import events, lossless
from ..core.errors import Refusal, stale_projections
from ..core.record import Head, HeadCopy, Record, digest_of
from ..core.redaction import redact, redact_all
from ..core.token import Moment
from ..core.wording import visible
from ..ports.host import Clock
from ..ports.store import Expected, HeadCopyStore, Reader, Store, Writer
from .announcing import announce
from .chain import check_head_copy, head_copy, holds_head_copy
from .projections.fold import Projector
from .signing import Trust
from .view import ORIGINAL, Folds, LogView, checked_event

SYSTEM = "system"  # This actor records what nobody asked for, such as an expiry or a dead runner's outcome.


@lru_cache(maxsize=256)
def recorded_name(actor: str) -> str:
    return visible(redact(actor))


class LogWriter(LogView):
    """One write transaction. All of its events are recorded, or none."""

    def __init__(
        self, journal: "Journal", writer: Writer, now: Moment, pin: HeadCopy | None, folds: Folds | None
    ) -> None:
        super().__init__(journal, writer, now, pin, folds)
        self.writer = writer
        self.durable = False
        self.appended: list[tuple[Record, events.Event]] = []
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
        projector = Projector(self.projections, self.writer.time_at(head.position))
        self.writer.append(record)
        # The event is projected as it was stored and not as it was given, so that a replay gives the same rows.
        stored = checked_event(record, head.hash)
        try:
            projector.apply(record, stored, self.writer.attachment)
        except Refusal as error:
            raise stale_projections(f"{event.type} cannot be applied to their row for {stream}") from error
        self.appended.append((record, stored))
        # After these events the head's copy must be synced. If a power cut lost it, an older database could run a card
        # again or undo a policy change.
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
        # The salt stops anyone from using the digest in the feed to confirm a guess at a short secret.
        body = lossless.dumps({"salt": secrets.token_hex(16), "value": value})
        digest = digest_of(body)
        self.writer.attach(digest, body)
        return digest


@dataclass(frozen=True)
class Journal:
    store: Store
    head_copies: HeadCopyStore
    clock: Clock
    actor: str
    trust: Trust | None = None  # Only a shared store has keys to sign and verify with.
    originals: bool = True  # With originals, cards are read with their secrets. An agent's journal has none.
    # If this is set, the actor may record only these types of event.
    permitted: Collection[type[events.Event]] | None = None

    @contextmanager
    def read(self, folds: Folds | None = None, expected: Expected | None = None) -> Generator[LogView]:
        # Anyone with the password can change a shared store between two transactions, so each transaction checks the
        # policy against the head's copy. The copy is read a second time in case it was half written.
        pin = self.trust and (self.head_copies.read() or self.head_copies.read() or HeadCopy(Head(), 0, "unreadable"))
        with self.store.reading(expected) as reader:
            yield LogView(self, reader, self._now(reader), pin, folds)

    @contextmanager
    def read_whole(self, folds: Folds | None = None, expected: Expected | None = None) -> Generator[LogView]:
        """Like `read`, but refuses a log that has lost its end."""
        # The head's copy is read first, so that it is never ahead of the view that it is compared with.
        copy = self.head_copies.read()
        with self.read(folds, expected and _with_hash_of(copy, expected)) as log:
            if holds_head_copy(log.reader, copy):
                yield log
                return
        # The copy may have been read while it was half written. Under the write lock, it cannot be.
        with self.store.writing() as writer:
            check_head_copy(writer, self.head_copies.read())
        with self.read(folds) as log:
            yield log

    def check_head(self) -> None:
        with self.read_whole():
            pass

    def _now(self, reader: Reader) -> Moment:
        shared = reader.time()
        return self.clock() if shared is None else self.clock()._replace(wall=shared, is_shared=True)

    @contextmanager
    def write(
        self,
        folds: Folds | None = None,
        expected: Expected | None = None,
        check: Callable[[Writer, HeadCopy | None], None] = check_head_copy,
    ) -> Generator[LogWriter]:
        expected = self.trust and _with_hash_of(self.head_copies.read(), expected or Expected())
        with self.store.writing(expected) as writer:
            saved = self.head_copies.read()
            # The head is checked before every write. Otherwise the first write after a rollback would overwrite the
            # evidence.
            check(writer, saved)
            start = writer.head()
            if saved is None and start.position == 0:
                self.head_copies.write(head_copy(writer), durable=True)
            # The time is read under the lock, so that waiting for the lock counts against a token's life.
            log = LogWriter(self, writer, self._now(writer), self.trust and saved, folds)
            yield log
            copy = head_copy(writer)
            writer.commit()
            if copy.head != start:
                self.head_copies.write(copy, durable=log.durable)
        for record, event in log.appended:
            announce(record, event)

    def now(self) -> Moment:
        """The time by the clock that deadlines use, which on a shared store is the database's."""
        if self.trust is None:
            return self.clock()
        with self.read() as log:
            return log.now

    @property
    def is_a_persons(self) -> bool:
        return self.permitted is None

    @property
    def reviewer_key(self) -> str | None:
        return self.trust and self.trust.reviewer.key


def _with_hash_of(copy: HeadCopy | None, expected: Expected) -> Expected:
    """Checking the head's copy reads the hash of the event that it names."""
    return expected._replace(hashes=(*expected.hashes, copy.head.position)) if copy else expected
