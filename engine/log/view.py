"""Reading state from the log. Whatever this returns comes from events whose hashes were just checked."""

from functools import lru_cache
from typing import Any

from ..core import events, lossless
from ..core.arguments import check_text
from ..core.card import OPEN, Approval, Card, evolve
from ..core.errors import BadInput, Failure, tampered
from ..core.host_policy import HostPolicy
from ..core.limits import SILENT_AFTER_SECONDS
from ..core.record import Head, HeadCopy, Record, digest_of
from ..core.redaction import redact_all
from ..core.token import SECOND, Moment
from ..core.wording import some
from ..ports.rows import CardRow, ConversationRow, PlanRow, TokenRow
from ..ports.store import Reader
from .chain import check_link, check_policy
from .signing import Trust

ORIGINAL = "original"  # the attachment that holds an event as it was before it was abridged and redacted


ID_LENGTH = 8
_INITIALS = {CardRow: "c", PlanRow: "p", ConversationRow: "t"}
_BY_ITS_HOST = (events.CardClaimed, events.CardRevalidated, events.CardFinished)


@lru_cache(maxsize=1_024)
def checked_event(record: Record, previous: str | None) -> events.Event:
    """Remembered by every byte of the record, so an altered one is checked afresh."""
    check_link(record, previous)
    return record.event()


class LogView:
    def __init__(
        self, reader: Reader, now: Moment, *, originals: bool, trust: Trust | None = None, pin: HeadCopy | None = None
    ) -> None:
        self.reader = reader
        self.projections = reader.projections
        self.now = now
        self.own_key = trust and trust.host.key
        self._originals = originals
        self._trust = trust
        self._pin = pin
        self._workers: dict[str, int] | None = None

    def signed_stream(self, name: str) -> list[tuple[Record, events.Event, str | None]]:
        """Each event with the key that signed it. Only a shared store has any."""
        found: list[tuple[Record, events.Event, str | None]] = []
        for sequence, (record, stored_previous) in enumerate(self.reader.stream(name), start=1):
            event = checked_event(record, previous := Head().hash if record.position == 1 else stored_previous)
            if record.sequence != sequence or record.stream != name:
                raise tampered(f"an event of {name} is missing before event {record.position}")
            found.append((record, event, self._trust and self._trust.signer_of(record, previous or "", event)))
        return found

    def stream(self, name: str) -> list[tuple[Record, events.Event]]:
        return [(record, event) for record, event, _ in self.signed_stream(name)]

    def conversation(self, name: str, *, own: bool = False) -> list[events.Event]:
        """Only what its own host wrote, so that nobody else can put words in the person's mouth."""
        found = self.signed_stream(name)
        return [event for _, event, key in found if key == (self.own_key if own else found[0][2])]

    def is_own(self, card: Card) -> bool:
        return card.host_key == self.own_key

    def attachment(self, event: events.Event, name: str) -> Any:
        """The body, or None if the event has none by that name or it is no longer held."""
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
        """The stored event made whole but redacted. Diffs stay out, as a hunk can hold half a secret."""
        original = self.attachment(event, ORIGINAL)
        if original is None or isinstance(event, events.ChangeRequested):
            return event
        data, part = record.fields(), "preview" if "preview" in original else "outcome"
        passages = [each for each in original[part].get("passages", ()) if each["kind"] != "diff"]
        data[part] |= redact_all({"passages": passages, "changes": original[part]["changes"]})
        data[part] |= {"result": redact_all(original[part].get("result"))} if part == "outcome" else {}
        data |= {"args": redact_all(original["args"])} if "args" in original else {}
        return events.decode(record.type, record.version, data)

    def card(self, card_id: str, *, originals: bool | None = None) -> Card:
        """The card as recorded. Use `.at(now)` for its status at the time of asking."""
        card: Card | None = None
        redacted = False
        use_originals = self._originals if originals is None else originals
        for record, stored, key in self.signed_stream(card_id):
            event = (self._unredacted if use_originals else self._for_agents)(record, stored) or stored
            redacted |= ORIGINAL in event.attachments and not isinstance(event, events.ChangeRequested)
            if card is None and isinstance(event, events.CardProposed) and event.card == card_id:
                card = Card(event, record.position, record.time, record.hash, key)
            elif card is not None and isinstance(event, _BY_ITS_HOST) and key != card.host_key:
                raise tampered(f"event {record.position} is not from the host of card {card_id}")
            elif card is not None and isinstance(event, events.CardEvent) and event.card == card_id:
                card = evolve(card, event, record, key)
            else:
                raise tampered(f"event {record.position} does not belong to card {card_id}")
        if card is None:
            raise tampered(f"card {card_id} has no events")
        return card.but(redacted=True) if redacted else card

    def current(self, card_id: str) -> Card:
        """As a person should see it now."""
        card = self.card(card_id).at(self.now)
        if card.status in OPEN and not self.is_own(card) and self.is_silent(card.proposal.origin.host):
            card = card.but(host_is_silent=True)
        if card.undos and self._stands(card.undos[-1]):
            card = card.but(undone_by=card.undos[-1])
        return self._with_reviewers_named(card) if card.approvals and self.own_key else card

    def _stands(self, undo_id: str) -> bool:
        undo = self.card(undo_id)
        return undo.status == "done" and not any(self.card(each).status == "done" for each in undo.undos)

    def _with_reviewers_named(self, card: Card) -> Card:
        """On a shared store anyone can claim any actor's name. The name that the host pinned is the true one."""
        policy, named = self.policy(card), list[Approval]()
        for each in card.approvals:
            name = policy.trusted.get(each.key or "") or ("the card's host" if each.key == policy.key else "unverified")
            named.append(Approval(f"{each.by} ({name})", each.key))
        is_short = card.status == "approved" and len(policy.reviewers(card)) < policy.requirement_of(card).reviewers
        decided_by = named[-1].by if card.decided_by and card.status != "rejected" else card.decided_by
        return card.but(approvals=tuple(named), decided_by=decided_by, is_unverified=is_short)

    def is_silent(self, host: str) -> bool:
        self._workers = self.reader.workers() if self._workers is None else self._workers
        return self.now.wall - self._workers.get(host, 0) > SILENT_AFTER_SECONDS * SECOND

    def plan(self, plan_id: str) -> list[Card]:
        cards = [self.current(row.id) for row in self.projections.cards(plan=plan_id)]
        if any(card.plan != plan_id for card in cards):
            raise stale_projections(f"plan {plan_id} lists another plan's card")
        return sorted(cards, key=lambda card: (card.proposal.order, card.position))

    def is_dead(self, row: TokenRow) -> bool:
        try:
            return row.token().is_dead(self.now)
        except ValueError as error:
            raise stale_projections(f"the token row of card {row.id} is damaged") from error

    def policy(self, of: Card | None = None) -> HostPolicy:
        """This host's, or that of a card's host. Each follows only the events that it signed."""
        found, policy = self.signed_stream(events.POLICY_STREAM), HostPolicy((of and of.host_key) or self.own_key)
        if self._pin:
            check_policy([record.hash for record, _, _ in found], self._pin)
        for record, stored, key in found:
            # What was signed and then imported was for one of many hosts.
            if key == policy.key and (key or not stored.signed):
                policy.apply(self._unredacted(record, stored), stored)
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
        usable = prefix.isascii() and prefix.isalnum()
        found = [match for kind in kinds for match in self.projections.ids(kind, prefix, 6)] if usable else []
        if not found and kinds == (CardRow,) and usable and self.projections.get(PlanRow, prefix):
            raise BadInput("unknown_id", f"{prefix} is a plan, not a card.", f"To see its cards: sayso show {prefix}")
        if not found:
            raise BadInput(
                "unknown_id",
                f"No {noun} has an id that starts with {given!r}.",
                "To see the ids: sayso queue, sayso plans or sayso conversations.",
            )
        if len(found) > 1:
            raise BadInput(
                "ambiguous_id", f"{given!r} starts several ids, among them {some(found)}.", "Give more of the id."
            )
        return found[0]


def stale_projections(finding: str) -> Failure:
    return Failure(
        "projections_differ",
        f"The projections disagree with the log: {finding}.",
        "To rebuild them from the events: sayso audit replay --repair",
    )
