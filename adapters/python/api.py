"""`Sayso`: everything that a person can do, for a program."""

import asyncio
import logging
import os
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from types import ModuleType
from typing import Any, Literal, Self, get_args, overload

from ...engine.api import service
from ...engine.api.operator import Operator
from ...engine.core.arguments import Request
from ...engine.core.errors import BadInput
from ...engine.ports.host import Clock
from ...engine.views.cards import Until
from ..app.access_tokens import Credentials, Role, for_reviewer
from ..app.jobs import Jobs, without_repeating
from ..app.scheduling import fire_schedules, usual_agent
from ..app.user_tools import UserTools
from ..app.wiring import open_operator
from ..app.worker import keep_working, schedule_housekeeping, send_notifications
from ..config.filters import parse_seconds
from ..config.settings import Settings, as_service, load_settings
from ..feed.notifications import Notifier
from ..system.clock import system_clock
from ..tools.functions.defining import Definition
from ..tools.functions.modules import definitions_of
from .asynchrony import async_form, in_thread
from .cards import Card, proposed
from .deciding import CardMethods, Reviewer
from .decorators import Decorators
from .errors import explaining_os_errors, with_python_hints
from .feed import FeedMethods
from .open_turns import OpenTurns
from .proofs import Proofs
from .proposer import Proposer
from .reports import Reports
from .schedules import ScheduleMethods
from .service import Service
from .values import Needs, need_list
from .waiting import Wait, Waits
from .workspaces import WorkspaceMethods


class Sayso(Decorators, CardMethods, FeedMethods, Proofs, Reports, ScheduleMethods, WorkspaceMethods):
    """Sayso as the OS user, who can approve and run cards. It is safe to share between threads.

    Do not give it to an agent's code: give that the handle from `agent(name)`.
    """

    @explaining_os_errors()
    def __init__(self, settings: Settings, clock: Clock = system_clock) -> None:
        self._settings, self._tools, self._resources = settings, UserTools(settings), ExitStack()
        opened = open_operator(settings, clock=clock, catalogue=self._tools.catalogue)
        self._operator = self._resources.enter_context(opened)
        self._turns, self._waits = OpenTurns(), Waits(self._operator)
        self._resources.callback(self._turns.end_all)
        self._credentials = Credentials(settings.home, self._operator)
        self._closed = threading.Event()

    @classmethod
    def open(
        cls, home: str | os.PathLike[str] | None = None, *, service: str | None = None, version: str | None = None
    ) -> Self:
        """Open the store and the settings that the CLI uses, or those in the state folder `home`.

        With a `service` name, this program's cards outlast its path, and are bound to its code and its `version`.
        """
        settings = load_settings({**os.environ, **({"SAYSO_HOME": os.fspath(home)} if home else {})})
        return cls(as_service(settings, service, version))

    @classmethod
    async def open_async(
        cls, home: str | os.PathLike[str] | None = None, *, service: str | None = None, version: str | None = None
    ) -> Self:
        return await in_thread(partial(cls.open, home, service=service, version=version))

    @explaining_os_errors()
    def close(self) -> None:
        self._closed.set()
        self._resources.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        await in_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _defined(self, definition: Definition) -> None:
        self._tools.add(definition)

    def load(self, *sources: ModuleType | Callable[..., Any]) -> None:
        """Add functions that are marked with `@action` or `@read`, or all such functions of a module."""
        for source in sources:
            if not (definitions := definitions_of(source)):
                raise TypeError(f"{source!r} is no tool, and has none. Mark one with @sayso.action.")
            for definition in definitions:
                self._tools.add(definition)

    @explaining_os_errors()
    def allow(self, folder: str | os.PathLike[str]) -> None:
        self._operator.allow(os.fspath(folder))

    @explaining_os_errors()
    def disallow(self, folder: str | os.PathLike[str]) -> None:
        self._operator.disallow(os.fspath(folder))

    @explaining_os_errors()
    def expose(self, file: str | os.PathLike[str], *, remove: bool = False) -> None:
        """Let commands and agents use one file that is denied for its name, or stop that."""
        (self._operator.hide if remove else self._operator.expose)(os.fspath(file))

    def agent(self, name: str) -> Proposer:
        """A handle that can only read and propose, as `agent:NAME`."""
        if not (name.isprintable() and 0 < len(name) <= 100):
            raise BadInput("bad_argument", f"{name[:100]!r} cannot name an agent.", "Use a short, printable name.")
        return Proposer(self._operator.session(f"agent:{name}"), self._resources, self._turns, self._waits)

    @explaining_os_errors()
    def as_reviewer(self, token: str) -> Reviewer:
        """A handle that decides cards in the name of a reviewer's token."""

        def acting() -> Operator:
            return for_reviewer(self._operator, self._credentials.holder(token, "reviewer"), token.strip())

        acting()
        return Reviewer(acting)

    @explaining_os_errors()
    def as_service(self, token: str) -> Service:
        """A handle that proposes in the name of a service's token, and runs what was approved. It cannot approve."""

        def acting() -> service.Service:
            holder = self._credentials.holder(token, "service")
            return self._operator.service(holder.actor, holder.tools)

        acting()
        return Service(acting, self._waits)

    @explaining_os_errors()
    def create_token(self, name: str, role: Role, *, expires: str | None = None, tools: list[str] | None = None) -> str:
        """`expires` is a length of time, such as `90d`. With `tools`, the token can use only those."""
        if role not in get_args(Role):
            raise BadInput("bad_argument", f"There is no role {role!r}.", f"Use one of: {', '.join(get_args(Role))}.")
        return self._credentials.create(
            name, role, None, parse_seconds("expires", expires), None if tools is None else need_list(tools)
        )

    @with_python_hints
    def look(self, tool: str, /, *, plan: str | None = None, **args: Any) -> dict[str, Any]:
        """Run a read."""
        return self._operator.read(tool, args, plan=plan).result

    @overload
    def propose(  # pyright: ignore[reportOverlappingOverload]
        self,
        action: Literal["command"],
        /,
        *,
        key: str | None = None,
        plan: str | None = None,
        needs: Needs = (),
        **args: Any,
    ) -> Card | dict[str, Any]: ...
    @overload
    def propose(
        self, action: str, /, *, key: str | None = None, plan: str | None = None, needs: Needs = (), **args: Any
    ) -> Card: ...
    @with_python_hints
    def propose(
        self, action: str, /, *, key: str | None = None, plan: str | None = None, needs: Needs = (), **args: Any
    ) -> Any:
        """Propose a card.

        The same `key` gives the same card again, and a command that changes nothing gives its result.
        """
        return proposed(self._operator.propose([Request(action, args, key, need_list(needs))], plan=plan)[0])

    def wait(
        self, card: str, timeout: float | None = None, *, until: Until = "decided", through_expiry: bool = False
    ) -> Card:
        """Wait for a card, following any edit or refresh of it.

        With `until="finished"`, also run it once a person asks. With `through_expiry`, wait on for a late approver.
        """
        return self._wait(card, timeout, until, through_expiry).result()

    async def wait_async(
        self, card: str, timeout: float | None = None, *, until: Until = "decided", through_expiry: bool = False
    ) -> Card:
        return await self._wait(card, timeout, until, through_expiry).result_async()

    def _wait(self, card: str, timeout: float | None, until: Until, through_expiry: bool) -> Wait:
        return self._waits.start_answering(self._operator.card, card, until, timeout, through_expiry)

    @explaining_os_errors()
    def work(self, stop: threading.Event | None = None, *, run_on_approval: bool = False) -> None:
        """Answer requests for this program's cards and fire its schedules, until `stop` is set or it is closed."""

        def is_stopped() -> bool:
            return self._closed.is_set() or bool(stop and stop.is_set())

        settings = self._settings
        with Jobs(without_repeating(logging.getLogger("sayso").warning)).running() as jobs:
            schedule_housekeeping(jobs, self._operator)
            fire_schedules(jobs, self._operator, usual_agent(self._settings), is_stopped, with_goals=False)
            notifiers = [Notifier(url, settings, self._operator) for url in settings.notify]
            send_notifications(jobs, notifiers, settings.public_url)
            keep_working(self._operator, is_stopped, at_once=settings.workers, runs_on_approval=run_on_approval)

    async def work_async(self, *, run_on_approval: bool = False) -> None:
        """Work until cancelled. A card that is running then is finished first."""
        stop = threading.Event()
        working = asyncio.ensure_future(in_thread(partial(self.work, stop, run_on_approval=run_on_approval)))
        try:
            await asyncio.shield(working)
        finally:
            stop.set()
            await working

    close_async = async_form(close)
    allow_async = async_form(allow)
    disallow_async = async_form(disallow)
    expose_async = async_form(expose)
    create_token_async = async_form(create_token)
    as_reviewer_async = async_form(as_reviewer)
    as_service_async = async_form(as_service)
    look_async = async_form(look)
    propose_async = async_form(propose)
