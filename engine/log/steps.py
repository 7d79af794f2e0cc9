"""Folding a wrapped agent's conversation into its steps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..core import events
from ..core.workspace import Account
from ..views.steps import Measured, StepCall, StepLog, StepView
from ..views.turns import ERASED, Said
from .view import LogView


@dataclass
class _Step:
    time: int
    prompt: str
    text: str = ""
    calls: list[dict[str, Any]] = field(default_factory=list[dict[str, Any]])
    costs: list[events.Cost] = field(default_factory=list[events.Cost])
    by_subagent: bool = False
    is_unparsed: bool = False
    is_cut_off: bool = False
    rewinds_to: int | None = None


def _totals(costs: list[events.Cost]) -> dict[str, Any]:
    prices = [each.dollars for each in costs if each.dollars is not None]
    return {"tokens": sum(each.input + each.output for each in costs), "dollars": sum(prices) if prices else None}


def timed_events(log: LogView, conversation: str | None) -> Iterator[tuple[int, events.Event]]:
    return ((record.time, event) for record, event in (log.own_events(conversation) if conversation else ()))


def step_log(
    log: LogView, workspace: str, conversation: str | None, held: Mapping[int, Measured], *, is_running: bool
) -> StepLog:
    """`held` has the changes of the steps whose checkpoints are still there."""
    history, measured = log.history_of(workspace), dict[int, Measured]()
    steps, by_reply, costs, prompt = dict[int, _Step](), dict[int, _Step](), list[events.Cost](), ""
    for time, event in timed_events(log, conversation):
        if isinstance(event, events.TurnStarted):
            prompt = ERASED if (said := log.attachment(event, "request")) is None else said
        elif isinstance(event, events.StepsMeasured):
            stored: dict[str, Any] = log.attachment(event, "body") or {}
            measured |= {int(number): Measured.model_validate(each) for number, each in stored.items()}
        elif isinstance(event, events.StepRewound):
            steps[event.step] = _Step(time, prompt, rewinds_to=event.to)
        elif isinstance(event, events.ModelReplied):
            costs += filter(None, [event.cost])
            if event.step:
                by_reply[event.during.reply] = step = steps.setdefault(event.step, _Step(time, prompt))
                _add_reply(step, event, log.attachment(event, "body"))
        elif isinstance(event, events.ToolAnswered) and (step := by_reply.get(event.during.reply)):
            waiting = (call for call in step.calls if call["id"] in (event.call, ERASED) and call["result"] is None)
            next(waiting, dict[str, Any]())["result"] = (log.attachment(event, "body") or {"payload": ERASED})[
                "payload"
            ]
    measured |= held
    # A rewind is logged once it has ended. One that was killed has changed files too, and can be taken back.
    for number, each in measured.items():
        if each.rewinds_to and number not in steps and (earlier := [at for at in steps if at < number]):
            last = steps[max(earlier)]
            steps[number] = _Step(last.time, last.prompt, is_cut_off=True, rewinds_to=each.rewinds_to)
    return StepLog(
        workspace=workspace,
        folder=history.folder,
        program=history.program or "a program",
        is_running=is_running,
        conversation=conversation,
        steps=[_view(number, step, measured.get(number, Measured())) for number, step in sorted(steps.items())],
        last_prompt=prompt,
        closing_words=account_of(log, conversation).closing_words if conversation else "",
        can_rewind=bool(held),
        **_totals(costs),
    )


def _add_reply(step: _Step, event: events.ModelReplied, body: Any) -> None:
    said = Said.model_validate(body or {})
    erased = [(ERASED, name, dict[str, Any]()) for name in event.tools] if body is None else []
    calls = [*((call.id, call.name, call.arguments) for call in said.calls), *erased]
    step.calls += ({"id": named, "tool": tool, "arguments": given, "result": None} for named, tool, given in calls)
    step.text += said.text
    step.costs += filter(None, [event.cost])
    step.by_subagent |= said.is_aside
    step.is_unparsed |= event.problem == "unparsed"
    step.is_cut_off |= event.problem == "cut_off"


def _view(number: int, step: _Step, measured: Measured) -> StepView:
    fields = vars(step) | {"calls": [StepCall(**call) for call in step.calls]}
    del fields["costs"]
    return StepView(step=number, **(dict(measured) | fields), **_totals(step.costs))


def account_of(log: LogView, conversation: str) -> Account:
    """What a card says of a conversation. Only two attachments are read, however long that is."""
    found = [event for _, event in timed_events(log, conversation)]
    replies = [each for each in found if isinstance(each, events.ModelReplied)]
    prompts = (log.attachment(each, "request") for each in found if isinstance(each, events.TurnStarted))
    endings = (
        Said.model_validate(log.attachment(each, "body") or {}) for each in reversed(replies) if not each.problem
    )
    last = next((each for each in endings if not each.is_aside), Said())
    numbers = {each.step for each in found if isinstance(each, events.ModelReplied | events.StepRewound) and each.step}
    return Account(
        prompt=next((each for each in prompts if each), ""),
        closing_words="" if last.calls or _was_rewound_last(found) else last.text.strip(),
        steps=len(numbers),
        last_step=max(numbers, default=0),
        unparsed=len({each.step for each in replies if each.problem == "unparsed"}),
        **_totals([each.cost for each in replies if each.cost]),
    )


def _was_rewound_last(found: list[events.Event]) -> bool:
    """What the agent said of its work no longer holds once that has been rewound."""
    last = next((each for each in reversed(found) if isinstance(each, events.ModelReplied | events.StepRewound)), None)
    return isinstance(last, events.StepRewound)
