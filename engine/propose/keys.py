"""Idempotency keys: the same key gives the same cards again, whatever has become of them."""

from collections.abc import Sequence

from ..core import events, lossless
from ..core.arguments import Request
from ..core.errors import Refusal
from ..core.ids import on_host
from ..core.limits import MAX_CARDS_PER_PLAN
from ..core.record import digest_of
from ..core.redaction import redact_all
from ..core.values import JsonObject
from ..log.card_views import view_card
from ..log.journal import LogWriter
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.rows import MatchRow
from ..views.cards import CardView
from .drafting import parse

_Asked = tuple[str, JsonObject]


class Keys:
    def __init__(self, unit: UnitOfWork) -> None:
        self._unit, runtime = unit, unit.runtime
        actor = unit.journal.actor
        is_its_own = runtime.is_replica and actor.endswith(f"@{runtime.name}")
        self._proposer = on_host(_program(actor), runtime.name) if is_its_own else actor

    def digest(self, key: str | None) -> str | None:
        # The digest includes the actor, so that one proposer's key never fetches another's card.
        return None if key is None else digest_of(lossless.dumps([self._proposer, key]))

    def cards(self, log: LogView, key: str | None) -> list[CardView]:
        if key is None:
            return []
        earlier = log.policy().earlier_actors if self._unit.runtime.is_replica else ()
        for actor in (self._proposer, *(each for each in earlier if _program(each) == _program(self._proposer))):
            digest = digest_of(lossless.dumps([actor, key]))
            matched = (each.removeprefix(digest) for each in log.projections.ids(MatchRow, digest, MAX_CARDS_PER_PLAN))
            if found := [*matched, *(row.id for row in log.projections.cards(key=digest))]:
                return [view_card(log, card) for card in found]
        return []

    def card_for(self, log: LogView, request: Request) -> CardView | None:
        return next(iter(self.earlier(log, request.key, [request])), None)

    def earlier(self, log: LogView, key: str | None, requests: Sequence[Request]) -> list[CardView]:
        """The cards that a key gave before. It is refused if something else is now asked for with it."""
        if not (cards := self.cards(log, key)):
            return []
        stored = [log.card(card.id, originals=True) for card in cards]
        asked, made = [*map(self._as_asked, requests)], [(card.proposal.action, card.proposal.args) for card in stored]
        # A command that changed nothing has no card.
        is_same = all(each in asked for each in made) and all(each in made or self._may_read(each) for each in asked)
        names = {name for request in requests for name in request.needs}
        needs = {need for card in stored for need in card.proposal.needs}
        if (is_same or self.cards(log, _with_request(key, asked))) and self._names_exactly(log, names, needs):
            return cards
        message = f"That key was used for card {cards[0].id}, which has another action, other arguments or other needs."
        raise Refusal("key_reused", f"{message} Nothing was proposed.", "Give this proposal a key of its own.")

    def remember(self, log: LogWriter, card: CardView, key: str | None) -> None:
        """Record that this key gives this card. Otherwise a retry after the card had run would make a second card."""
        if (digest := self.digest(key)) and card.id not in {each.id for each in self.cards(log, key)}:
            log.record(events.ProposalMatched(card=card.id, key=digest))

    def remember_request(self, log: LogWriter, card: CardView, key: str, requests: Sequence[Request]) -> None:
        """Where the cards' own events cannot show what was asked for, record a digest of that as a second key.

        A card holds what a pattern matched and not the pattern, and what is kept beside its event can be erased.
        """
        parsed = [parse(self._unit.catalogue.action(request.action), request.args)[0] for request in requests]
        if any(not args.is_exact or args.withheld() or redact_all(args.as_json()) != args.as_json() for args in parsed):
            self.remember(log, card, _with_request(key, [*map(self._as_asked, requests)]))

    def _names_exactly(self, log: LogView, names: set[str], cards: set[str]) -> bool:
        keyed = {name: {each.id for each in self.cards(log, name)} for name in names}
        named = [keyed[name] or {card for card in cards if card.startswith(name)} for name in names]
        return all(named) and set[str]().union(*named) == cards

    def _as_asked(self, request: Request) -> _Asked:
        action = self._unit.catalogue.action(request.action)
        return action.name, parse(action, request.args)[0].as_json()

    def _may_read(self, asked: _Asked) -> bool:
        return self._unit.catalogue.action(asked[0]).may_read


def _program(actor: str) -> str:
    """An actor's name without its host. A service is one proposer, whichever OS users its replicas run as."""
    return "user" if actor.startswith("user:") else actor.rpartition("@")[0]


def _with_request(key: str | None, asked: Sequence[_Asked]) -> str:
    return lossless.canonical({"key": key, "asked": asked})
