"""The facade for schedules. A schedule only ever proposes: it fires through an agent's runtime."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ..core import events
from ..core.arguments import Request, check_keys_differ, check_plan_size, check_text
from ..core.errors import BadInput, Refusal, SaysoError
from ..core.limits import MAX_REQUEST_CHARACTERS, MAX_SCHEDULES
from ..core.needs import in_running_order
from ..core.next_step import suggest
from ..core.wording import counted, some
from ..log.journal import SYSTEM
from ..log.runtime import Runtime
from ..log.schedules import Schedule, last_firing, next_time, schedules, view_schedule
from ..log.unit_of_work import UnitOfWork
from ..log.view import LogView
from ..ports.watcher import Watcher
from ..propose.drafting import authors_with, parse
from ..propose.needs import check_needs
from ..propose.proposals import Proposal, naming_card
from ..propose.turns import for_an_agent
from ..views.schedules import Fired, ScheduleList, ScheduleView
from .agent import Agent, AgentHandle, AgentOptions

_SEE_THEM = suggest("See", "schedule list")


class Schedules:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self._journal = runtime, runtime.journal

    def listed(self) -> ScheduleList:
        with self._journal.read() as log:
            return ScheduleList(schedules=[view_schedule(log, each) for each in schedules(log).values()])

    def add(
        self, name: str, cron: str, timezone: str | None, usual_timezone: str, task: str | tuple[str, Sequence[Request]]
    ) -> ScheduleView:
        """`task` is a goal, or a plan's title and requests. The schedule keeps it as it is now."""
        from ..core.cron import Cron

        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", check_text("name", name), re.ASCII):
            message = f"{name[:100]!r} cannot name a schedule."
            raise BadInput("bad_argument", message, "Use up to 64 letters, digits and . _ -")
        when = Cron.parse(check_text("cron line", cron), timezone, usual_timezone, self._journal.now().wall)
        body = _goal(task) if isinstance(task, str) else self._plan(*task)
        added = events.ScheduleAdded(
            schedule=name,
            host=self._runtime.name,
            cron=when.line,
            timezone=when.timezone,
            actions={
                card["action"]: self._runtime.catalogue.action(card["action"]).owner for card in body.get("cards", ())
            },
            authors=authors_with((), self._runtime),
        )
        with self._journal.write() as log:
            if name in (existing := schedules(log)):
                step = suggest("Choose another name, or first", "schedule remove", name)
                raise BadInput("bad_argument", f"There is a schedule named {name} already.", step)
            if len(existing) >= MAX_SCHEDULES:
                raise Refusal("too_large", f"There are {MAX_SCHEDULES} schedules already.", "Remove one first.")
            log.append(events.SCHEDULES_STREAM, added, {"body": body})
            return view_schedule(log, _named(log, name))

    def _plan(self, title: str, requests: Sequence[Request]) -> dict[str, Any]:
        """Validating the arguments also makes their paths absolute, as they must be for another process."""
        check_plan_size(len(requests))
        for request in requests:
            check_needs(request)
        check_keys_differ(requests)
        in_running_order(requests)
        keys, cards = {request.key for request in requests}, list[dict[str, Any]]()
        for number, request in enumerate(requests, start=1):
            with naming_card(number, len(requests)):
                if unknown := [name for name in request.needs if name not in keys]:
                    message = f"It needs {unknown[0][:100]!r}, which is no key in this plan."
                    raise BadInput("unknown_id", message, "A scheduled card can need only cards of its own plan.")
                action = self._runtime.catalogue.action(request.action, for_a_person=False)
                args, reason = parse(action, request.args)
            given = args.as_json() | {"reason": reason}
            cards.append({"action": action.name, "args": given, "key": request.key, "needs": request.needs})
        return {"title": check_text("title", title), "cards": cards}

    def remove(self, name: str) -> None:
        with self._journal.write() as log:
            log.append(events.SCHEDULES_STREAM, events.ScheduleRemoved(schedule=_named(log, name).added.schedule))

    def unsettled(self, *, with_goals: bool = True) -> list[str]:
        """The schedules that this process could fire, and that are due or whose last firing has no recorded end."""
        with self._journal.read() as log:
            return [
                name
                for name, each in schedules(log).items()
                if self._can_fire(each)
                and (with_goals or each.added.actions)
                and (_due(log, each) or _is_unfinished(log, each))
            ]

    def _can_fire(self, schedule: Schedule) -> bool:
        own = {name: action.owner for name, action in self._runtime.catalogue.actions.items()}
        is_here = schedule.added.host in (self._runtime.name, self._runtime.host.name)
        return is_here and schedule.added.actions.items() <= own.items()

    def run(self, name: str, options: Callable[[], AgentOptions], watcher: Watcher) -> Fired:
        """Fire a schedule now, whether or not it is due."""
        if fired := self._fire(name, options, watcher, if_due=False):
            return fired
        raise Refusal("schedule_busy", f"The schedule {name} is firing now.", _SEE_THEM)

    def fire_if_due(self, name: str, options: Callable[[], AgentOptions], watcher: Watcher) -> Fired | None:
        return self._fire(name, options, watcher, if_due=True)

    def _fire(self, name: str, options: Callable[[], AgentOptions], watcher: Watcher, *, if_due: bool) -> Fired | None:
        with self._journal.read() as log:
            schedule = _named(log, name)
        if not self._can_fire(schedule):
            owners = some([*dict.fromkeys(filter(None, schedule.added.actions.values()))]) or "Sayso"
            message = f"Only {owners} on {schedule.added.host} can fire the schedule {name}."
            raise Refusal("unknown_action", message, "Fire it from there.")
        with self._runtime.try_lock_among_replicas(schedule.stream) as is_ours:
            if not (is_ours and (firing := self._begin(schedule, if_due=if_due))):
                return None
            try:
                fired = self._propose(schedule, firing, options, watcher)
            except SaysoError as error:
                fired = Fired.of([], schedule=name, conversation=None, problems={name: error})
            error = fired.error
            ended = events.ScheduleEnded(
                schedule=name,
                plan=fired.cards[0].plan if fired.cards else None,
                conversation=fired.conversation,
                code=error and error.code,
                message=error.message if error else f"Proposed {counted(len(fired.cards), 'card')}",
            )
            with self._journal.write() as log:
                log.append(schedule.stream, ended, actor=SYSTEM)
        return fired

    def _begin(self, schedule: Schedule, *, if_due: bool) -> int | None:
        """Record a firing, and return its position. Deciding and recording are one write, so only one process fires."""
        name = schedule.added.schedule
        with self._journal.write() as log:
            due = _due(log, schedule)
            # The caller holds the schedule's lock, so whoever began an unfinished firing is gone.
            if _is_unfinished(log, schedule):
                ended = events.ScheduleEnded(schedule=name, code="interrupted", message="Its process stopped.")
                log.append(schedule.stream, ended, actor=SYSTEM)
            if schedules(log).get(name) != schedule or (if_due and not due):
                return None
            fired = events.ScheduleFired(schedule=name, due=due if if_due else None)
            log.append(schedule.stream, fired, actor=SYSTEM if if_due else None)
            return log.reader.head().position

    def _propose(self, schedule: Schedule, firing: int, options: Callable[[], AgentOptions], watcher: Watcher) -> Fired:
        name = schedule.added.schedule
        with self._journal.read() as log:
            body = log.attachment(schedule.added, "body")
        if body is None:
            step = suggest("Add it again, after", "schedule remove", name)
            raise Refusal("erased", f"The schedule {name} was imported without its goal or plan.", step)
        runtime = self._runtime.acting_as_program(f"schedule:{name}")
        if "goal" in body:
            chosen = options()
            handle = AgentHandle(runtime.acting_as_program(f"agent:{chosen.model.name}"), runtime.journal.actor)
            turn = Agent(handle, chosen.model, chosen.tools, chosen.bounds, watcher).take_turn(body["goal"])
            problems = {name: turn.error} if turn.error else {}
            return Fired.of(turn.cards, schedule=name, conversation=turn.conversation, problems=problems)
        # A key gives the same card for ever, so each firing has keys of its own.
        prefix = f"{firing}:"
        requests = [
            Request(
                card["action"], card["args"], card["key"] and prefix + card["key"], [prefix + n for n in card["needs"]]
            )
            for card in body["cards"]
        ]
        unit = UnitOfWork(for_an_agent(replace(runtime, on_behalf_of=schedule.added.authors)))
        made = Proposal(unit).propose(requests, title=body["title"] or name)
        return Fired.of(made, schedule=name, conversation=None, problems={})


def _goal(goal: str) -> dict[str, Any]:
    if not check_text("goal", goal, MAX_REQUEST_CHARACTERS).strip():
        raise BadInput("bad_argument", "The goal is empty.", "Say what you would like done.")
    return {"goal": goal}


def _named(log: LogView, name: str) -> Schedule:
    if (schedule := schedules(log).get(name)) is None:
        raise BadInput("unknown_id", f"There is no schedule named {name!r:.100}.", _SEE_THEM)
    return schedule


def _due(log: LogView, schedule: Schedule) -> int | None:
    return time if (time := next_time(log, schedule)) is not None and time <= log.now.wall else None


def _is_unfinished(log: LogView, schedule: Schedule) -> bool:
    return (last := last_firing(log, schedule)) is not None and last.state == "running"
