"""The handle that Sayso's own agent loop works through. It can take turns, and in them read and propose."""

from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date
from typing import Any

from ..core import events
from ..core.arguments import Request, check_text
from ..core.errors import BadInput, SaysoError
from ..core.ids import turn_lock
from ..core.limits import MAX_REQUEST_CHARACTERS
from ..core.redaction import redact_all
from ..core.values import Frozen
from ..core.wording import to_datetime
from ..log.card_views import view_card
from ..log.new_ids import new_id
from ..log.runtime import Runtime
from ..log.transcript import RunningTranscript, transcript, with_its_cards
from ..log.unit_of_work import UnitOfWork
from ..run.expiry import caught_up
from ..views.cards import CardView
from ..views.tools import Reading, Tools
from ..views.turns import TurnRecord
from .grounding import AgentReply, Grounds, redacting_errors
from .proposals import Proposal
from .reads import read
from .stacking import PlanReader

# An agent can record no approval, rejection, claim or policy change. It can record expiries and dead runners' outcomes,
# because every command that writes catches up on those first, and the erasure of old reads, which every read sees to.
AGENT_EVENTS = frozenset(
    {
        *events.OF_A_TURN,
        events.ReadDone,
        events.ReadRefused,
        events.ProposalRefused,
        events.ProposalMatched,
        events.CardProposed,
        events.CodeRecorded,
        events.CallRequested,
        events.CardExpired,
        events.CardFinished,
        events.CardReported,
        events.AttachmentsErased,
    }
)


def for_an_agent(runtime: Runtime) -> Runtime:
    """A runtime that shows no secret, and that cannot record a decision or a claim."""
    return replace(runtime, journal=replace(runtime.journal, originals=False, permitted=AGENT_EVENTS))


class _Conversation:
    """What the turns of one conversation share, so that none of them reads the earlier ones again."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.transcript = RunningTranscript(name)
        self.grounds = Grounds(name)


class AgentHandle:
    def __init__(self, runtime: Runtime, person: str) -> None:
        self._runtime = for_an_agent(runtime)
        self._person = person
        self._latest: _Conversation | None = None

    @contextmanager
    def turn(self, request: str, conversation: str | None = None) -> Generator["Turn"]:
        """Start a turn for one request in the person's own words. Its end is recorded, however it ends."""
        check_text("request", request, MAX_REQUEST_CHARACTERS)
        with ExitStack() as held:
            yield from self._take(self._start(request, conversation, held))

    def _start(self, request: str, conversation: str | None, held: ExitStack) -> "Turn":
        unit = UnitOfWork(self._runtime)
        with caught_up(unit, unit.write) as log:
            name = new_id("t", log.reader.last_sequence) if conversation is None else conversation
            shared = self._latest if self._latest and self._latest.name == name else _Conversation(name)
            number = 1 + len(shared.transcript.turns(log))
            if conversation is not None and (number == 1 or shared.transcript.is_outside):
                message = f"There is no conversation {conversation!r} to go on with here."
                raise BadInput("unknown_id", message, "Start a new one.")
            started = events.TurnStarted(conversation=name, turn=number)
            log.append(name, started, {"request": request}, actor=self._person)
            # The lock tells other processes that the turn is still being taken.
            held.enter_context(self._runtime.host.try_lock(turn_lock(name, number)))
        self._latest = shared
        return Turn(self._runtime, shared, number)

    def _take(self, turn: "Turn") -> Generator["Turn"]:
        conversation, number, outcome = turn.conversation, turn.number, "failed"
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
            with self._runtime.journal.write() as log:
                log.append(conversation, finished, {"body": [cause.message, cause.hint]} if cause else None)

    def tools(self) -> Tools:
        allowed = UnitOfWork(self._runtime).current_context().policy.allowed
        return Tools(tools=self._runtime.catalogue.views(), allowed=redact_all(allowed))

    def allowed_folders(self) -> tuple[str, ...]:
        return self.tools().allowed

    def today(self) -> date:
        return to_datetime(self._runtime.journal.clock().wall).astimezone().date()

    def turns(self, conversation: str, *, with_cards: bool = False) -> list[TurnRecord]:
        with self._runtime.journal.read() as log:
            return transcript(log, conversation, with_cards=with_cards)

    def card(self, card_id: str) -> CardView:
        """A card's decision and outcome, with secrets redacted."""
        with self._runtime.journal.read() as log:
            if not log.has_card(card_id):
                raise BadInput("unknown_id", f"There is no card {card_id!r}.", "Give its whole id.")
            return view_card(log, card_id)


class Turn:
    def __init__(self, runtime: Runtime, conversation: _Conversation, number: int) -> None:
        self.conversation = conversation.name
        self.number = number
        self.plan: str | None = None  # This is the plan that the turn's cards go into, once it has proposed one.
        self.stopped_by: SaysoError | None = None  # Setting this makes the turn end as given up.
        self.more_cards: list[str] = []  # The last proposal was too large for one card, and also made these.
        self.is_over = False
        self._runtime = runtime
        self._transcript, self._grounds = conversation.transcript, conversation.grounds
        self._plans = PlanReader(runtime.catalogue)
        self._reply = 1

    def so_far(self) -> list[TurnRecord]:
        """The conversation's turns, ending with this one. They are without their cards."""
        with self._runtime.journal.read() as log:
            return self._transcript.turns(log)[: self.number]

    def record(self) -> TurnRecord:
        """This turn, with its cards as they stand now."""
        with self._runtime.journal.read() as log:
            return with_its_cards(log, self._transcript.turns(log)[self.number - 1])

    def news(self, word: Callable[[list[CardView]], Iterable[str]]) -> tuple[str, ...]:
        """What the model has yet to be told of the conversation's cards, in the lines that `word` gives for them."""
        with self._runtime.journal.read() as log:
            return self._transcript.news(log, word)

    def next_reply(self) -> None:
        """Mark the results so far as having been sent to the model. Only from then on do they ground a proposal."""
        self._reply += 1

    def read(self, tool: str, args: Mapping[str, Any]) -> Reading:
        with redacting_errors():
            reading = read(UnitOfWork(self._runtime), tool, args, self.plan, self.now(), self._plans)
            self._grounds.take_in(self._runtime.journal)
        return reading

    def note(self, event: events.TurnPlanned | events.ModelReplied | events.ToolAnswered, body: Frozen) -> None:
        """Record a step of the conversation. What was said goes in an attachment, where it can be erased."""
        # A tool's answer is already redacted. It is JSON text, and redacting that again would swallow the values after
        # a secret.
        said = body.model_dump() if isinstance(event, events.ToolAnswered) else redact_all(body.model_dump())
        with self._runtime.journal.write() as log:
            log.append(self.conversation, event, {"body": said})

    def propose(self, action: str, args: Mapping[str, Any], key: str | None = None) -> CardView | Reading:
        during = self.now()
        with redacting_errors():
            proposal = Proposal(UnitOfWork(self._runtime), self._plans)
            card, *rest = proposal.propose(
                [Request(action, args, key)], plan=self.plan, reply=AgentReply(self._grounds, during)
            )
        if isinstance(card, CardView) and (card.during == during or (card.stacks and not self.plan)):
            self.plan = card.plan
        self.more_cards = [each.id for each in rest if isinstance(each, CardView)]
        return card

    def now(self) -> events.TurnRef:
        if self.is_over:
            raise BadInput("turn_over", f"Turn {self.number} has finished.", "Start a new turn.")
        return events.TurnRef(conversation=self.conversation, turn=self.number, reply=self._reply)
