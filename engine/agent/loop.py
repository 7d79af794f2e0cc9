"""One turn of the agent: plan, then answer the model's calls until it sums up or a bound is reached."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ..core import events, lossless
from ..core.errors import BadInput, Failure, SaysoError
from ..core.shrinking import within_budget
from ..ports.model import Model, ModelError, Reply
from ..ports.watcher import Watcher
from ..propose.turns import AgentHandle, Turn
from ..views.cards import CardView
from ..views.turns import Answer, Call, Plan, Said, TurnRecord, Usage
from .answers import answer_for, answer_for_card
from .call_parsing import Found, recover, words_and_thinking
from .history import History
from .model_client import GaveUp, ModelClient
from .planning import parse_plan, plan_from_goal, planning_messages
from .prompts import CORRECTIONS, card_news, refusal_for_model, summing_up_messages, system_prompt
from .toolbox import Toolbox
from .topics import named_in

_CALLS_PER_REPLY = 25
_FRUITLESS_REPLIES = 4  # The turn gives up after this many replies in a row with no call that worked.
_REPEATS = 3  # The turn gives up once the model has made the same call this many times.


@dataclass(frozen=True)
class Bounds:
    steps: int = 15
    seconds: float = 900


@dataclass
class Agent:
    handle: AgentHandle
    model: Model
    tools: Sequence[str]  # The model is offered the tools with these names, or every tool if there are none.
    bounds: Bounds
    watcher: Watcher
    # A narrating agent asks the model for a plan first, and for a summary if it gets stuck in a loop.
    narrates: bool = True
    # If this returns True after a reply, the turn ends early and with no summary.
    is_satisfied: Callable[[TurnRecord], bool] = lambda record: False

    toolbox: Toolbox = field(init=False)
    history: History = field(init=False, default_factory=History)

    def __post_init__(self) -> None:
        self.toolbox = Toolbox(self.handle.tools().tools, self.tools)

    def take_turn(self, request: str, conversation: str | None = None) -> TurnRecord:
        """A turn that gives up, or whose model fails, is returned like any other, with its `error`."""
        if not request.strip():
            raise BadInput("bad_argument", "The request is empty.", "Say what you would like done.")
        turn = None
        try:
            with self.handle.turn(request, conversation) as turn:
                self.watcher.began(turn.conversation)
                try:
                    _Run(self, turn).run()
                except GaveUp as error:
                    turn.stopped_by = error
        except ModelError:
            pass  # The model's error has been recorded with the turn, which is returned below.
        assert turn
        return turn.record()


class _Run:
    def __init__(self, agent: Agent, turn: Turn) -> None:
        self._agent = agent
        self._turn = turn
        self._watcher = agent.watcher
        self._toolbox = agent.toolbox
        self._client = ModelClient(agent.model, agent.watcher, agent.bounds.seconds)
        self._made: Counter[str] = Counter()
        self._top = ""  # This is the id of the newest change set that the turn has proposed.
        self._natives: dict[int, object] = {}  # The provider wants these back with the turn's replies, by index.

    def run(self) -> None:
        try:
            self._work()
        except (KeyboardInterrupt, ModelError):
            words, thinking = words_and_thinking("".join(self._client.unfinished))
            if words or thinking:
                self._turn.note(
                    events.ModelReplied(during=self._turn.now(), calls=0), Said(text=words, thinking=thinking)
                )
            raise

    def _work(self) -> None:
        eager, fruitless = self._plan(), 0
        for _ in range(self._agent.bounds.steps):
            said = self._note(eager or self._ask())
            eager = None
            if not said.calls and not said.correction:
                return
            # This builds a list and not a generator, so that `any` cannot stop before every call has been answered.
            fruitless = 0 if any([self._answer(call) for call in said.calls]) else fruitless + 1  # noqa: C419
            if self._agent.is_satisfied(self._turn.so_far()[-1]):
                return
            if max(self._made.values(), default=0) >= _REPEATS:
                if not fruitless and self._force_summary():
                    return
                raise _gave_up("repeating", f"the model made the same call {_REPEATS} times")
            if fruitless and self._is_lost_for_words() and self._force_summary():
                return
            if fruitless == _FRUITLESS_REPLIES:
                raise _gave_up("no_progress", f"{fruitless} replies in a row held no call that worked")
            self._turn.next_reply()
        raise GaveUp(
            "out_of_steps",
            f"Gave up: the model had not finished after {self._agent.bounds.steps} replies.",
            "Raise --max-steps, or ask for less at once.",
        )

    def _plan(self) -> Reply | None:
        """Ask for a plan and record it. If the model calls tools instead, return those calls as its first reply."""
        turns, news, reply = self._turn.so_far(), self._turn.news(card_news), Reply()
        if self._agent.narrates:
            messages = planning_messages(turns, self._toolbox.tools)
            reply = self._client.ask("plan", lambda _: messages)
        found = recover(reply, self._toolbox.tools)
        steps = parse_plan(found.prose)
        plan = Plan(
            steps=steps or plan_from_goal(turns[-1].request),
            news=news,
            usage=Usage() if reply.calls else _usage(reply),
        )
        turn = self._turn
        turn.note(events.TurnPlanned(conversation=turn.conversation, turn=turn.number, by_model=bool(steps)), plan)
        self._watcher.planned(plan, bool(steps))
        return reply if reply.calls else None

    def _is_lost_for_words(self) -> bool:
        """Whether the model has results, and has just sent its second empty reply."""
        turn = self._turn.so_far()[-1]
        problems = [step.problem for step in turn.steps]
        return turn.has_looked and problems[-1] == "empty" and problems.count("empty") == 2

    def _force_summary(self) -> bool:
        """Ask for a summary with no tools on offer, and return whether one came.

        Small models often have all that they need, and go on calling tools only because tools are on offer.
        """
        if not self._agent.narrates:
            return False
        self._turn.next_reply()
        turn = self._turn.so_far()[-1]
        reply = self._client.ask("sum_up", lambda room: summing_up_messages(turn, room))
        found = recover(reply, self._toolbox.tools)
        if found.calls or found.problem:
            return False
        said = Said(text=found.prose, forced=True, usage=_usage(reply))
        self._turn.note(events.ModelReplied(during=self._turn.now(), calls=0), said)
        return True

    def _ask(self) -> Reply:
        turns = self._turn.so_far()
        tools = self._toolbox.offered(turns, self._agent.model.context_tokens)
        system = system_prompt(self._agent.handle.allowed_folders(), self._agent.handle.today())
        history = self._agent.history
        return self._client.ask("act", lambda room: history.fitted(system, turns, tools, room, self._natives), tools)

    def _note(self, reply: Reply) -> Said:
        now, turns, found = self._turn.now(), self._turn.so_far(), recover(reply, self._toolbox.tools)
        problem = "too_many" if len(found.calls) > _CALLS_PER_REPLY else found.problem
        if not problem and len(found.calls) == len(reply.calls) and not any(each.in_text for each in found.calls):
            self._natives[len(turns[-1].steps)] = reply.native
        if not problem and not found.calls:
            problem = self._nudge(turns, found.prose)
        calls = tuple(
            self._as_call(f"call_{now.turn}_{now.reply}_{number}", each, found.prose)
            for number, each in enumerate(found.calls[:_CALLS_PER_REPLY], start=1)
        )
        said = Said(
            text=found.prose, calls=calls, correction=CORRECTIONS[problem] if problem else "", usage=_usage(reply)
        )
        self._turn.note(events.ModelReplied(during=now, calls=len(calls), problem=problem), said)
        if problem:
            self._watcher.retrying(f"Told the model: {said.correction}")
        return said

    def _nudge(self, turns: Sequence[TurnRecord], prose: str) -> str | None:
        """Why a reply with no call should not end the turn. Each reason is given once, since it may be mistaken."""
        turn = turns[-1]
        if not any(each.has_looked or any(step.problem == "no_read" for step in each.steps) for each in turns):
            return "no_read"
        named = {*named_in(prose, self._toolbox.tools)} - {each.call.name for each in turn.exchanges if each.succeeded}
        was_nudged = any(step.problem == "named_call" for step in turn.steps)
        return "named_call" if named and not was_nudged and not turn.card_ids else None

    def _as_call(self, call_id: str, found: Found, prose: str) -> Call:
        arguments, tool = self._toolbox.coerce(found.name, found.arguments), self._toolbox.tools.get(found.name)
        thought = " ".join(prose.split())
        return Call(
            id=call_id,
            name=found.name,
            arguments=arguments,
            thought=thought or (tool.summary if tool else ""),
            thought_by_model=bool(thought),
            recovered=found.in_text or arguments != found.arguments,
        )

    def _answer(self, call: Call) -> bool:
        self._client.seconds_left()
        self._watcher.calling(call)
        code = card = None
        try:
            answer, card = self._perform(call)
        except Failure:
            raise
        except SaysoError as error:
            error = error.redacted()
            told = refusal_for_model(error, self._agent.handle.allowed_folders())
            code, answer = error.code, Answer(payload=told, excerpt=error.message)
        # A call with a different `reason` still counts as a repeat, but a call after a new change set does not.
        self._made[signature := lossless.canonical([call.name, call.arguments | {"reason": None}, self._top])] += 1
        if self._made[signature] > 1:
            answer = answer.model_copy(update={"payload": f"{answer.payload}\n{CORRECTIONS['repeated']}"})
        self._turn.note(events.ToolAnswered(during=self._turn.now(), call=call.id, code=code, proposed=card), answer)
        self._watcher.answered(answer, code)
        return code is None

    def _perform(self, call: Call) -> tuple[Answer, str | None]:
        if not (tool := self._toolbox.tools.get(call.name)):
            names = ", ".join(self._toolbox.tools)
            raise BadInput("unknown_tool", f"There is no tool named {call.name[:100]!r}.", f"Use one of: {names}.")
        budget = min(16_000, self._agent.model.context_tokens // 2)
        if tool.kind == "action":
            result = self._turn.propose(call.name, call.arguments)
        else:
            result = self._turn.read(call.name, within_budget(call.name, call.arguments, budget))
        if not isinstance(result, CardView):
            return answer_for(call.name, result, budget), None
        self._top = result.id if result.stacks else self._top
        return answer_for_card(result, budget, self._turn.more_cards), result.id


def _usage(reply: Reply) -> Usage:
    return Usage(input=reply.input_tokens, output=reply.output_tokens)


def _gave_up(code: str, cause: str) -> GaveUp:
    return GaveUp(code, f"Gave up: {cause}.", "Reword the request, offer fewer --tools, or try a larger model.")
