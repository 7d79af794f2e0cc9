"""Reading and proposing with a tool that only a service has. The call and its answer travel as events.

The service says which tools it offers. A server asks for one on its caller's behalf, and the service then reads or
prepares the card in that caller's name, with the same checks as for a caller of its own.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from ..core import events, lossless
from ..core.arguments import Request, check_plan_size, tool_name
from ..core.error_codes import Kind, row_for
from ..core.errors import BadInput, Failure, Refusal, SaysoError
from ..core.ids import service_owner
from ..core.next_step import suggest
from ..core.record import Record
from ..core.token import SECOND
from ..log.announcing import survived
from ..log.card_views import view_card
from ..log.runtime import Runtime
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..run.requests import PATIENCE_SECONDS, as_plain_json
from ..views.base import error_json
from ..views.cards import CardView
from ..views.tools import OfferedTool, Reading
from .drafting import authors_with
from .grounding import AgentReply, Grounds
from .proposals import Proposal
from .reads import read
from .stacking import PlanReader
from .turns import for_an_agent

_MOST_AT_A_START = 200  # A worker that starts looks for unanswered calls among this many events.


def offer_tools(runtime: Runtime) -> None:
    """Record this service's own tools, unless they are as it last offered them."""
    if not (service := runtime.service):
        return
    tools = [each.as_json() for each in runtime.catalogue.views() if each.is_custom]
    with runtime.journal.write() as log:
        last = log.policy().offers.get(service)
        if lossless.canonical((log.attachment(last, "body") if last else None) or []) != lossless.canonical(tools):
            log.append(events.POLICY_STREAM, events.ToolsOffered(service=service, host=runtime.name), {"body": tools})


def offered_tools(runtime: Runtime) -> list[OfferedTool]:
    """The services' tools that this process lacks."""
    with runtime.journal.read() as log:
        offers = [(name, log.attachment(event, "body") or ()) for name, event in log.policy().offers.items()]
    found = (OfferedTool(**tool, service=name) for name, tools in offers for tool in tools)
    return [
        tool
        for tool in found
        if not runtime.catalogue.has(tool.name) and (runtime.tools is None or tool.name in runtime.tools)
    ]


def _service_for(runtime: Runtime, tools: Collection[str]) -> str | None:
    """The service that must be asked for these tools, or None if they are this process's or nobody's."""
    if not (names := {tool_name(each) for each in tools}) or any(map(runtime.catalogue.has, names)):
        return None
    services = sorted({tool.service for tool in offered_tools(runtime) if tool.name in names})
    if len(services) > 1:
        message = f"That needs tools of several services, or one that several have: {', '.join(services)}."
        raise BadInput("unknown_action", message, "Keep a plan to one service, and give each tool a name of its own.")
    return next(iter(services), None)


def read_anywhere(
    unit: UnitOfWork,
    tool: str,
    args: Mapping[str, Any],
    plan: str | None,
    reply: AgentReply | None = None,
    plans: PlanReader | None = None,
) -> Reading:
    if service := _service_for(unit.runtime, [tool]):
        return _read_there(unit, service, tool, args, reply)
    return read(unit, tool, args, plan, reply and reply.during, plans)


def propose_anywhere(
    unit: UnitOfWork,
    requests: Sequence[Request],
    plan: str | None,
    title: str,
    key: str | None,
    reply: AgentReply | None = None,
    plans: PlanReader | None = None,
) -> list[CardView | Reading]:
    if service := _service_for(unit.runtime, [request.action for request in requests]):
        return _propose_there(unit, service, requests, reply, plan=plan, title=title, key=key)
    return Proposal(unit, plans).propose(requests, plan=plan, title=title, reply=reply, key=key)


def _read_there(
    unit: UnitOfWork, service: str, tool: str, args: Mapping[str, Any], reply: AgentReply | None = None
) -> Reading:
    answer = _call(unit, service, {"read": tool, "args": args}, reply)
    with unit.read() as log:
        [record] = log.reader.records((answer.read or 1) - 1, 1)
        return Reading(log.attachment(record.event(), "result") or {}, "answered")


def _propose_there(
    unit: UnitOfWork, service: str, requests: Sequence[Request], reply: AgentReply | None, **options: str | None
) -> list[CardView | Reading]:
    check_plan_size(len(requests))
    answer = _call(unit, service, {"requests": [*map(asdict, requests)], "options": options}, reply)
    with unit.read() as log:
        return [view_card(log, card) for card in answer.cards]


def _call(unit: UnitOfWork, service: str, body: Mapping[str, Any], reply: AgentReply | None) -> events.CallAnswered:
    stream = _stream(service)
    asked = events.CallRequested(
        service=service,
        during=reply and reply.during,
        unanswered=tuple(reply.unanswered) if reply else (),
        authors=authors_with((), unit.runtime),
    )
    with unit.write() as log:
        log.append(stream, asked, {"body": as_plain_json(body)})
        position, sequence, began = log.reader.head().position, log.reader.last_sequence(stream), log.now.uptime
    while True:
        with unit.read() as log:
            holders = log.policy().holders.get(service_owner(service), {None})
            for record, event, key in log.signed_after(stream, sequence):
                sequence = record.sequence
                if isinstance(event, events.CallAnswered) and event.request == position and key in holders:
                    return _unless_refused(event)
            seen, waited = log.reader.head().position, log.now.uptime - began
        if waited > PATIENCE_SECONDS * SECOND:
            hint = "Check that it is running and calls work(). If you try again, give the same key."
            raise Refusal("not_picked_up", f"The service {service} has not answered.", hint)
        unit.journal.store.wait(seen, 0.5)


def _unless_refused(answer: events.CallAnswered) -> events.CallAnswered:
    if answer.code:
        kinds = {Kind.BAD_INPUT: BadInput, Kind.FAILURE: Failure, Kind.REFUSAL: Refusal}
        raise kinds[row_for(answer.code, Kind.REFUSAL).kind](answer.code, answer.message, answer.hint)
    return answer


def _stream(service: str) -> str:
    return f"calls-{service}"


class Calls:
    """The calls that wait for this service. A worker keeps one of these, so that it reads each event once."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._stream = runtime, _stream(runtime.service or "")
        self._sequence = 0
        self._waiting: dict[int, Record] = {}

    def waiting(self) -> list[Record]:
        if self._runtime.service is None:
            return []
        with self._runtime.journal.read() as log:
            last = log.reader.last_sequence(self._stream)
            start = self._sequence if 0 < self._sequence <= last else max(0, last - _MOST_AT_A_START)
            for record, event, _ in log.signed_after(self._stream, start):
                if isinstance(event, events.CallAnswered):
                    self._waiting.pop(event.request, None)
                else:
                    self._waiting[record.position] = record
            self._sequence = last
            self._waiting = {at: record for at, record in self._waiting.items() if _is_awaited(log, record)}
        return [*self._waiting.values()]

    def answer(self, call: Record) -> None:
        with self._runtime.try_lock_among_replicas(f"call-{call.position}") as is_ours:
            if is_ours:
                self._answer(call)

    def _answer(self, call: Record) -> None:
        journal = self._runtime.journal
        with journal.read() as log:
            [(_, asked, key), *later] = log.signed_after(self._stream, call.sequence - 1)
            answers = (event for _, event, _ in later if isinstance(event, events.CallAnswered))
            is_open = _is_awaited(log, call) and all(each.request != call.position for each in answers)
            if not (is_open and isinstance(asked, events.CallRequested)):
                return
            body, is_known = log.attachment(asked, "body"), log.policy().person(call.actor, key) is not None
        try:
            if not is_known:
                message = f"The service {asked.service} has not pinned the key of the server that asked."
                raise Refusal("untrusted", message, suggest("With its key, run", "policy trust", "hub", key or "KEY"))
            fields = self._carry_out(call.actor, asked, key, body)
        except SaysoError as error:
            fields = error_json(error.redacted())
        except Exception as error:
            fields = error_json(survived(error))
        with journal.write() as log:
            log.append(self._stream, events.CallAnswered(request=call.position, **fields))

    def _carry_out(self, actor: str, asked: events.CallRequested, key: str | None, body: Any) -> dict[str, Any]:
        own = [each.name for each in self._runtime.catalogue.views() if each.is_custom]
        runtime = replace(self._runtime.acting_as(actor), on_behalf_of=asked.authors).limited_to(own)
        unit = UnitOfWork(for_an_agent(runtime))
        if body is None:
            raise Refusal("erased", "The call's attachment is gone.", "Ask again.")
        if "read" in body:
            return {"read": read(unit, body["read"], body["args"], during=asked.during).position}
        during = asked.during
        reply = during and AgentReply(Grounds(during.conversation, also_by=key), during, asked.unanswered)
        made = Proposal(unit).propose([Request(**each) for each in body["requests"]], reply=reply, **body["options"])
        return {"cards": [card.id for card in made if isinstance(card, CardView)]}


def _is_awaited(log: LogView, call: Record) -> bool:
    return log.now.wall - call.time < PATIENCE_SECONDS * SECOND
