"""Reading state from the log. Whatever this returns comes from events whose hashes were just checked."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import lru_cache, reduce
from typing import Any, Literal, Protocol, TypeVar

from ..core import events, lossless
from ..core.arguments import check_text
from ..core.card import Card, evolve
from ..core.errors import BadInput, stale_projections, tampered
from ..core.host_policy import HostPolicy
from ..core.ids import ID_LENGTH, could_be_id
from ..core.limits import SILENT_AFTER_SECONDS
from ..core.next_step import suggest
from ..core.record import Head, HeadCopy, Record, digest_of
from ..core.redaction import redact_all
from ..core.token import SECOND, Moment, seconds_left
from ..core.wording import some
from ..core.workspace import History, history_of
from ..ports.rows import CardRow, ConversationRow, PlanRow, TokenRow
from ..ports.store import Reader
from .chain import check_link, check_policy
from .signing import Trust

TRACEBACK = "traceback"
_TYPED_LINES = ("typed_steps", "typed_warnings")
ORIGINAL = "original"  # The attachment with this name holds an event as it was before it was abridged and redacted.


_INITIALS = {CardRow: "c", PlanRow: "p", ConversationRow: "t"}
_LISTED_BY = {CardRow: "queue", PlanRow: "plans", ConversationRow: "conversations"}
_BY_ITS_HOST = (events.CardClaimed, events.CardRevalidated, events.CardFinished, events.CardReported)


_State = TypeVar("_State")
_Stream = list[tuple[Record, str | None]]
MOST_PATHS_UNABRIDGED = 1_000
_Signed = tuple[Record, events.Event, str | None]
# For each stream that a unit of work has folded, this holds the records that it saw and the state that they gave.
Folds = dict[tuple[str, object], tuple[_Stream, Any]]
# This leaves room for the largest plan twice over, and keeps memory flat in a report that reads every card.
MOST_FOLDS = 1_024


@lru_cache(maxsize=1_024)
def checked_event(record: Record, previous: str | None) -> events.Event:
    """Check an event's hash and decode it.

    The cache's key is the whole record, so an altered record is checked afresh.
    """
    check_link(record, previous)
    return record.event()


def _from_the_end(reader: Reader, name: str) -> Iterator[tuple[Record, str | None]]:
    yield from reader.stream_end(name, 1)
    yield from reversed(reader.stream(name)[:-1])


def _is_for_its_host_to_say(card: Card, event: events.Event) -> bool:
    """Any host may say that a replica has fallen silent, as none of its service may be left to say so."""
    is_silence = isinstance(event, events.CardFinished) and (card.status, event.status) == ("running", "unknown")
    return isinstance(event, _BY_ITS_HOST) and not (is_silence and card.runner and card.runner.replica)


def _paths_in(card: Card) -> float:
    counts = map(card.preview.figures.get, ("added", "modified", "renamed", "deleted"))
    return sum(each for each in counts if isinstance(each, int))


class Viewer(Protocol):
    """Who is reading the log, and what they may see."""

    @property
    def actor(self) -> str: ...
    @property
    def trust(self) -> Trust | None: ...
    @property
    def originals(self) -> bool: ...


class LogView:
    """The state of the log within one transaction."""

    def __init__(self, viewer: Viewer, reader: Reader, now: Moment, pin: HeadCopy | None, folds: Folds | None) -> None:
        """On a shared store, `pin` is this host's copy of the head, which the policy's events must match."""
        self.reader = reader
        self.projections = reader.projections
        self.now = now
        self.actor = viewer.actor
        self.own_key = viewer.trust and viewer.trust.host.key
        self._viewer = viewer
        self._pin = pin
        self._folds: Folds = {} if folds is None else folds
        self._workers: dict[str, int] | None = None
        self._is_abridged = False

    def abridged(self) -> "LogView":
        """The same view, with each large card as it is stored. A list then decodes no attachment of megabytes."""
        view = copy(self)
        view._is_abridged = True
        return view

    def _verified(self, name: str, stored: _Stream, start: int = 0) -> Iterator[_Signed]:
        """The events that follow a stream's first `start`, each with its signing key. Only a shared store has keys."""
        for sequence, (record, previous) in enumerate(stored, start=start + 1):
            checked = self._checked(record, previous)
            if record.sequence != sequence or record.stream != name:
                raise tampered(f"an event of {name} is missing before event {record.position}")
            yield checked

    def _checked(self, record: Record, stored_previous: str | None) -> _Signed:
        event = checked_event(record, previous := Head().hash if record.position == 1 else stored_previous)
        return record, event, (trust := self._viewer.trust) and trust.signer_of(record, previous or "", event)

    def _fold(
        self, name: str, variant: object, first: _State, apply: Callable[[_State, _Signed], _State], to: int | None
    ) -> _State:
        """Fold a stream, going on from this unit of work's last fold if the stream still begins with the same bytes."""
        stored = self.reader.stream(name)
        if to is not None:
            return reduce(apply, self._verified(name, [each for each in stored if each[0].position <= to]), first)
        seen, state = self._folds.pop((name, variant), ([], first))
        if stored[: len(seen)] != seen:
            seen, state = [], first
        state = reduce(apply, self._verified(name, stored[len(seen) :], len(seen)), state)
        self._folds[name, variant] = stored, state
        if len(self._folds) > MOST_FOLDS:
            del self._folds[next(iter(self._folds))]
        return state

    def stream(self, name: str) -> list[tuple[Record, events.Event]]:
        return [(record, event) for record, event, _ in self._verified(name, self.reader.stream(name))]

    def own_events(self, name: str) -> list[tuple[Record, events.Event]]:
        found = self._verified(name, self.reader.stream(name))
        return [(record, event) for record, event, key in found if self._is_own_event(event, key)]

    def last_own_event(self, name: str) -> tuple[Record, events.Event] | None:
        """The last event is nearly always this host's own, so the cost does not grow with the stream."""
        for stored in _from_the_end(self.reader, name):
            record, event, key = self._checked(*stored)
            if self._is_own_event(event, key):
                return record, event
        return None

    def _is_own_event(self, event: events.Event, key: str | None) -> bool:
        # A signed event in an unshared store came by import, from some other host.
        return key == self.own_key and bool(key or not event.signed)

    def conversation(self, name: str, *, own: bool = False) -> list[events.Event]:
        """A conversation's events, leaving out any that another host signed.

        Otherwise a stranger could forge the person's words.
        """
        found = list(self._verified(name, self.reader.stream(name)))
        return [event for _, event, key in found if key == (self.own_key if own else found[0][2])]

    def checked(self, record: Record) -> events.Event:
        return self._checked(record, self.reader.hash_at(record.position - 1))[1]

    def signed_after(self, name: str, sequence: int) -> list[_Signed]:
        """A stream's events with their signing keys, less the first so many, which are not even fetched."""
        added = self.reader.last_sequence(name) - sequence
        stored = self.reader.stream_end(name, added)[::-1] if added > 0 else []
        return [*self._verified(name, stored, sequence)]

    def history_of(self, workspace: str) -> History:
        return history_of(self.conversation(workspace, own=True))

    def is_own(self, card: Card) -> bool:
        return card.host_key == self.own_key

    def attachment(self, event: events.Event, name: str) -> Any:
        """The body of an event's attachment, or None if it has none by that name or the body has been erased."""
        digest = event.attachments.get(name)
        body = self.reader.attachment(digest) if digest else None
        if body is None:
            return None
        if digest_of(body) != digest:
            raise tampered(f"the {name} attachment of a {event.type} event does not match its digest")
        return lossless.loads(body)["value"]

    def _unredacted(self, record: Record, event: events.Event) -> events.Event | None:
        if ORIGINAL not in event.attachments:
            return event
        original = self.attachment(event, ORIGINAL)
        return None if original is None else events.decode(record.type, record.version, original)

    def _for_agents(self, record: Record, event: events.Event) -> events.Event:
        """An event as an agent may see it: whole, but redacted.

        Diffs are left out, because a hunk can cut a secret in two.
        """
        original = self.attachment(event, ORIGINAL)
        if original is None or isinstance(event, events.ChangeRequested):
            return event
        data, part = record.fields(), "preview" if "preview" in original else "outcome"
        passages = [each for each in original[part].get("passages", ()) if each["kind"] != "diff"]
        data[part] |= redact_all({"passages": passages, "changes": original[part]["changes"]})
        data[part] |= {"result": redact_all(original[part].get("result"))} if part == "outcome" else {}
        data[part] |= redact_all({name: original[part][name] for name in _TYPED_LINES if name in original[part]})
        data |= {"args": redact_all(original["args"])} if "args" in original else {}
        return events.decode(record.type, record.version, data)

    def card(self, card_id: str, *, originals: bool | None = None) -> Card:
        """The card as its events record it. For its status at the time of asking, use `.at(now)`."""
        if self._is_abridged and _paths_in(stored := self.card_as_stored(card_id)) > MOST_PATHS_UNABRIDGED:
            return stored
        use_originals = self._viewer.originals if originals is None else originals
        return self._card(card_id, "originals" if use_originals else "for agents")

    def card_as_stored(self, card_id: str, to: int | None = None) -> Card:
        """The card from its events alone, which are redacted and abridged. `to` is the last position to count."""
        return self._card(card_id, "stored", to)

    def _card(self, card_id: str, form: Literal["originals", "for agents", "stored"], to: int | None = None) -> Card:
        use_originals = form == "originals"

        def apply(card: Card | None, signed: _Signed) -> Card | None:
            record, stored, key = signed
            restore = self._unredacted if use_originals else self._for_agents
            event = stored if form == "stored" else restore(record, stored) or stored
            if card is None and isinstance(event, events.CardProposed) and event.card == card_id:
                card = Card(event, record.position, record.time, record.hash, key)
            elif card is not None and key != card.host_key and _is_for_its_host_to_say(card, event):
                raise tampered(f"event {record.position} is not from the host of card {card_id}")
            elif card is not None and isinstance(event, events.CardResolved) and event.card == card_id:
                # An unshared store checks no signature, so of an imported card's resolutions the last one stands.
                is_imported = card.resolution and stored.signed and not self.own_key
                card = card.but(status="unknown") if is_imported else card
                card = evolve(card, event, record, key) if self.policy(card).trusted_at(record.position, key) else card
            elif card is not None and isinstance(event, events.CardEvent) and event.card == card_id:
                card = evolve(card, event, record, key)
                # A traceback can hold a bare secret, which no pattern would recognise.
                if TRACEBACK in stored.attachments and use_originals:
                    card = card.but(traceback=self.attachment(stored, TRACEBACK) or "")
            else:
                raise tampered(f"event {record.position} does not belong to card {card_id}")
            is_redacted = ORIGINAL in event.attachments and not isinstance(event, events.ChangeRequested)
            if not is_redacted:
                return card
            is_gone = form != "stored" and not self.reader.attachment(event.attachments[ORIGINAL])
            return card.but(redacted=True, erased=card.erased or is_gone)

        if (card := self._fold(card_id, form, None, apply, to)) is None:
            raise tampered(f"card {card_id} has no events")
        return card

    def has_card(self, whole_id: str) -> bool:
        """Whether there is a card with exactly this id. Taking prefixes would let an agent find other people's ids."""
        return could_be_id(whole_id) and self.projections.get(CardRow, whole_id) is not None

    def is_silent(self, host: str) -> bool:
        self._workers = self.reader.workers() if self._workers is None else self._workers
        return self.now.wall - self._workers.get(host, 0) > SILENT_AFTER_SECONDS * SECOND

    def plan(self, plan_id: str) -> list[Card]:
        cards = [self.card(row.id).at(self.now) for row in self.projections.cards(plan=plan_id)]
        if any(card.plan != plan_id for card in cards):
            raise stale_projections(f"plan {plan_id} lists another plan's card")
        return sorted(cards, key=lambda card: (card.proposal.order, card.position))

    def is_dead(self, row: TokenRow) -> bool:
        try:
            return not seconds_left(row, self.now)
        except TypeError as error:
            raise stale_projections(f"the token row of card {row.id} is damaged") from error

    def policy(self, of: Card | None = None, *, to: int | None = None) -> HostPolicy:
        """The policy of this host, or of a card's host. A host's policy is made only of events that it signed."""

        def apply(policy: HostPolicy, signed: _Signed) -> HostPolicy:
            record, stored, key = signed
            if key or not stored.signed:
                policy.notice(stored, key)
            # A signed event in an unshared store came by import, and set the policy of some other host.
            if key == policy.key and (key or not stored.signed):
                policy.apply(self._unredacted(record, stored), stored, record.position)
            return policy

        host_key = (of and of.host_key) or self.own_key
        policy = self._fold(events.POLICY_STREAM, host_key, HostPolicy(host_key), apply, to)
        if self._pin:
            check_policy(self.reader.stream_hashes(events.POLICY_STREAM), self._pin)
        return policy

    def allowed_folders(self) -> tuple[str, ...]:
        return tuple(self.policy().folders)

    def card_id(self, prefix: str) -> str:
        return self._resolve(prefix, "card", (CardRow,))

    def plan_id(self, prefix: str) -> str:
        return self._resolve(prefix, "plan", (PlanRow,))

    def conversation_id(self, prefix: str) -> str:
        return self._resolve(prefix, "conversation", (ConversationRow,))

    def any_id(self, prefix: str) -> str:
        return self._resolve(prefix, "card or plan", (CardRow, PlanRow))

    def _resolve(self, given: str, noun: str, kinds: tuple[type[CardRow | PlanRow | ConversationRow], ...]) -> str:
        prefix = check_text(f"id of a {noun}", given).strip().lower()
        if len(prefix) == ID_LENGTH and any(
            _INITIALS[kind] == prefix[0] and self.projections.get(kind, prefix) for kind in kinds
        ):
            return prefix
        usable = could_be_id(prefix)
        found = [match for kind in kinds for match in self.projections.ids(kind, prefix, 6)] if usable else []
        if not found and kinds == (CardRow,) and usable and self.projections.get(PlanRow, prefix):
            message = f"{prefix} is a plan, not a card."
            raise BadInput("unknown_id", message, suggest("To see its cards", "show", prefix))
        if not found:
            message = f"No {noun} has an id that starts with {given!r}."
            raise BadInput("unknown_id", message, suggest("To see the ids", _LISTED_BY[kinds[0]]))
        if len(found) > 1:
            message = f"{given!r} is the start of several ids, among them {some(found)}."
            raise BadInput("ambiguous_id", message, "Give more of the id.")
        return found[0]
