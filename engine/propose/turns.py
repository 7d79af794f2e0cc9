"""All that an agent is ever handed: turns in which it reads and proposes."""

from collections.abc import Generator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..core import events
from ..core.arguments import Arguments, check_text
from ..core.card import Card
from ..core.errors import BadInput, SaysoError
from ..core.limits import MAX_REQUEST_CHARACTERS
from ..core.redaction import redact, redact_all
from ..core.values import Frozen
from ..log.runtime import Workbench, new_id
from ..ports.tools import Reading
from ..run.expiry import catch_up
from .drafting import Request
from .grounding import is_card, redacting_errors, vet
from .proposals import AgentReply, Proposals
from .reads import Reads

# Not an approval, a rejection, a claim or a policy change. Expiries and settled claims come with upkeep.
_AGENT_EVENTS = frozenset(
    {
        events.TurnStarted,
        events.TurnPlanned,
        events.ModelReplied,
        events.ToolAnswered,
        events.TurnFinished,
        events.ReadDone,
        events.ReadRefused,
        events.ProposalRefused,
        events.ProposalMatched,
        events.CardProposed,
        events.CardExpired,
        events.CardFinished,
    }
)


@dataclass(frozen=True)
class Tool:
    name: str
    summary: str
    arguments: type[Arguments]
    is_action: bool
    is_custom: bool = False


def confined(bench: Workbench) -> Workbench:
    """It shows no secret, and can record no decision."""
    return replace(bench, journal=replace(bench.journal, originals=False, permitted=_AGENT_EVENTS))


class AgentHandle:
    def __init__(self, bench: Workbench, person: str) -> None:
        self._bench = confined(bench)
        self._person = person

    @contextmanager
    def turn(self, request: str, conversation: str | None = None) -> Generator["Turn"]:
        """One request, in the person's own words. However the turn ends, that is recorded."""
        check_text("request", request, MAX_REQUEST_CHARACTERS)
        catch_up(self._bench)
        with self._bench.journal.write() as entry:
            earlier = [] if conversation is None else entry.conversation(conversation, own=True)
            number = 1 + sum(isinstance(event, events.TurnStarted) for event in earlier)
            if conversation is not None and (number == 1 or getattr(earlier[0], "outside", False)):
                raise BadInput(
                    "unknown_id", f"There is no conversation {conversation!r} to go on with here.", "Start a new one."
                )
            conversation = conversation or new_id("t", entry.reader.last_sequence)
            started = events.TurnStarted(conversation=conversation, turn=number)
            entry.append(conversation, started, {"request": request}, actor=self._person)
        turn, outcome = Turn(self._bench, conversation, number), "failed"
        try:
            yield turn
            outcome = "gave_up" if turn.stopped_by else "completed"
        except KeyboardInterrupt:
            outcome = "cancelled"
            raise
        except SaysoError as error:
            turn.stopped_by = error
            raise
        finally:
            turn.is_over = True
            cause = turn.stopped_by and turn.stopped_by.redacted()
            finished = events.TurnFinished(
                conversation=conversation, turn=number, outcome=outcome, code=cause.code if cause else None
            )
            with self._bench.journal.write() as entry:
                entry.append(conversation, finished, {"body": [cause.message, cause.hint]} if cause else None)

    def tools(self) -> list[Tool]:
        catalogue = self._bench.catalogue
        reads = [
            Tool(each.name, each.summary, each.arguments, False, each.is_custom) for each in catalogue.reads.values()
        ]
        actions = catalogue.actions.values()
        return reads + [Tool(each.name, each.summary, each.arguments, True, bool(each.owner)) for each in actions]

    def allowed_folders(self) -> list[str]:
        with self._bench.journal.read() as log:
            return [redact(folder) for folder in log.allowed_folders()]

    def history(self, conversation: str) -> list[tuple[events.Event, Any]]:
        """A conversation's events, each with what was said in it, or None where that has been erased."""
        with self._bench.journal.read() as log:
            return [
                (event, redact_all(log.attachment(event, "request")) or log.attachment(event, "body"))
                for event in log.conversation(conversation)
            ]

    def card(self, card_id: str) -> Card:
        """A card's decision and outcome, with secrets redacted."""
        with self._bench.journal.read() as log:
            if not is_card(log, card_id):
                raise BadInput("unknown_id", f"There is no card {card_id!r}.", "Give its whole id.")
            return log.current(card_id)


class Turn:
    def __init__(self, bench: Workbench, conversation: str, number: int) -> None:
        self.conversation = conversation
        self.number = number
        self.plan: str | None = None  # of the cards first made in this turn
        self.stopped_by: SaysoError | None = None  # set it to end the turn as given up
        self.is_over = False
        self._bench = bench
        self._reply = 1

    def next_reply(self) -> None:
        """Call when the results so far have gone to the model. Only from then on do they ground anything."""
        self._reply += 1

    def read(self, tool: str, args: Mapping[str, Any]) -> Reading:
        with redacting_errors():
            return Reads(self._bench).read(tool, args, self.now(), self.plan)

    def note(self, event: events.TurnPlanned | events.ModelReplied | events.ToolAnswered, body: Frozen) -> None:
        """Record a step of the conversation. What was said goes in an attachment, where it can be erased."""
        # An answer is made of redacted parts. Redacting it again, as JSON, would run one value into the next lines.
        said = body.model_dump() if isinstance(event, events.ToolAnswered) else redact_all(body.model_dump())
        with self._bench.journal.write() as entry:
            entry.append(self.conversation, event, {"body": said})

    def propose(self, action: str, args: Mapping[str, Any], key: str | None = None) -> Card | Reading:
        during = self.now()
        with redacting_errors():
            reply = AgentReply(during, partial(vet, self._bench, during, ()))
            [card] = Proposals(self._bench).propose([Request(action, args, key)], plan=self.plan, reply=reply)
        if isinstance(card, Card) and (card.proposal.during == during or (card.preview.stacks and not self.plan)):
            self.plan = card.plan
        return card

    def now(self) -> events.TurnRef:
        if self.is_over:
            raise BadInput("turn_over", f"Turn {self.number} has finished.", "Start a new turn.")
        return events.TurnRef(conversation=self.conversation, turn=self.number, reply=self._reply)
