"""The methods of `Sayso` for schedules."""

import os
from typing import Any

from ...engine.api.operator import Operator
from ...engine.ports.watcher import Watcher
from ..app.scheduling import add_schedule, usual_agent
from ..config.plan_file import read_plan
from ..config.settings import Settings
from .asynchrony import async_form
from .cards import Card, cards_or_error
from .errors import explaining_os_errors, validated
from .values import PathLike, plain


class ScheduleMethods:
    _operator: Operator
    _settings: Settings

    @explaining_os_errors()
    def schedules(self) -> dict[str, Any]:
        return plain(self._operator.schedules.listed())

    @validated
    def add_schedule(
        self,
        name: str,
        cron: str,
        *,
        goal: str | None = None,
        file: PathLike | None = None,
        timezone: str | None = None,
    ) -> dict[str, Any]:
        """Start a goal at set times, or propose a plan file, which is read now."""
        plan = None if file is None else read_plan(os.fspath(file))
        return plain(add_schedule(self._operator, name, cron, timezone, goal, plan))

    @validated
    def run_schedule(self, name: str) -> list[Card]:
        """Fire a schedule now, and return the cards that it proposed."""
        return cards_or_error(self._operator.schedules.run(name, usual_agent(self._settings), Watcher()))

    @validated
    def remove_schedule(self, name: str) -> None:
        self._operator.schedules.remove(name)

    schedules_async = async_form(schedules)
    add_schedule_async = async_form(add_schedule)
    run_schedule_async = async_form(run_schedule)
    remove_schedule_async = async_form(remove_schedule)
