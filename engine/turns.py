"""All that an agent is ever handed: turns in which it reads and proposes."""

from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .core import events
from .core.arguments import Arguments, Target
from .core.card import Card
from .core.errors import BadInput, SaysoError
from .core.grounding import Evidence, check_grounded
from .core.values import JsonObject
from .drafting import Request
from .log_view import LogView
from .projections.rows import CardRow
from .proposals import AgentReply, Proposals
from .upkeep import catch_up
from .workbench import Workbench, new_id

# Not an approval, a rejection, a claim or a policy change. Expiries and settled claims come with upkeep.
_AGENT_EVENTS = frozenset(
    {
        events.TurnStarted,
        events.TurnFinished,
        events.ReadDone,
        events.ReadRefused,
        events.ProposalRefused,
        events.CardProposed,
        events.CardExpired,
        events.CardFinished,
    }
)


class AgentHandle:
    def __init__(self, bench: Workbench, person: str) -> None:
        self._bench = replace(bench, journal=replace(bench.journal, originals=False, permitted=_AGENT_EVENTS))
        self._person = person

    @contextmanager
    def turn(self, request: str, conversation: str | None = None) -> Generator["Turn"]:
        """One request, in the person's own words. However the turn ends, that is recorded."""
        catch_up(self._bench)
        with self._bench.journal.write() as entry:
            earlier = [] if conversation is None else entry.stream(conversation)
            number = 1 + sum(isinstance(event, events.TurnStarted) for _, event in earlier)
            if conversation is not None and number == 1:
                raise BadInput("unknown_id", f"There is no conversation {conversation!r}.", "Start a new one.")
            conversation = conversation or new_id("t", entry.reader.last_sequence)
            started = events.TurnStarted(conversation=conversation, turn=number)
            entry.append(conversation, started, {"request": request}, actor=self._person)
        turn, outcome = Turn(self._bench, conversation, number), "failed"
        try:
            yield turn
            outcome = "completed"
        except KeyboardInterrupt:
            outcome = "cancelled"
            raise
        finally:
            turn.is_over = True
            with self._bench.journal.write() as entry:
                entry.append(conversation, events.TurnFinished(conversation=conversation, turn=number, outcome=outcome))

    def card(self, card_id: str) -> Card:
        """A card's decision and outcome, with secrets redacted."""
        with self._bench.journal.read() as log:
            if not _is_card(log, card_id):
                raise BadInput("unknown_id", f"There is no card {card_id!r}.", "Give its whole id.")
            return log.current(card_id)


class Turn:
    def __init__(self, bench: Workbench, conversation: str, number: int) -> None:
        self.conversation = conversation
        self.number = number
        self.plan: str | None = None  # of the cards first made in this turn
        self.is_over = False
        self._bench = bench
        self._reply = 1

    def next_reply(self) -> None:
        """Call when the results so far have gone to the model. Only from then on do they ground anything."""
        self._reply += 1

    def read(self, tool: str, args: Mapping[str, Any]) -> JsonObject:
        with _redacting_errors():
            return Proposals(self._bench).read(tool, args, self._now())

    def propose(self, action: str, args: Mapping[str, Any], key: str | None = None) -> Card:
        during = self._now()
        with _redacting_errors():
            reply = AgentReply(during, self._vet)
            [card] = Proposals(self._bench).propose([Request(action, args, key)], plan=self.plan, reply=reply)
        if card.proposal.during == during:
            self.plan = card.plan
        return card

    def _vet(self, args: Arguments) -> None:
        targets = args.targets()
        with self._bench.journal.read() as log:
            evidence = _evidence(log, self._now(), targets)
        check_grounded(targets, evidence)

    def _now(self) -> events.TurnRef:
        if self.is_over:
            raise BadInput("turn_over", f"Turn {self.number} has finished.", "Start a new turn.")
        return events.TurnRef(conversation=self.conversation, turn=self.number, reply=self._reply)


def _evidence(log: LogView, now: events.TurnRef, targets: Iterable[Target]) -> Evidence:
    read_this_turn, seen, words = False, set[str](), list[str]()
    for _, event in log.stream(now.conversation):
        if isinstance(event, events.TurnStarted) and event.turn <= now.turn:
            words.append(log.attachment(event, "request") or "")
        elif isinstance(event, events.ReadDone) and (then := event.during):  # noqa: SIM102
            if (then.turn, then.reply) < (now.turn, now.reply):
                read_this_turn |= then.turn == now.turn
                seen.update(log.attachment(event, "targets") or ())
    for target in targets:
        # No read lists cards. An agent knows those that it proposed in this conversation.
        if target.kind == "card" and _is_card(log, target.value):
            then = log.card(target.value).proposal.during
            seen.update([target.key] if then and then.conversation == now.conversation else ())
    return Evidence(read_this_turn, frozenset(seen), tuple(words))


def _is_card(log: LogView, whole_id: str) -> bool:
    # Never a prefix, which would let an agent find the ids of other people's cards.
    return whole_id.isascii() and log.projections.get(CardRow, whole_id) is not None


@contextmanager
def _redacting_errors() -> Generator[None]:
    try:
        yield
    except SaysoError as error:
        raise error.redacted() from None
