"""Running a wrapped program from its copy to its card."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from ...engine.api.operator import Operator
from ...engine.api.workspaces import Run, Workspaces
from ...engine.core.card_lines import Note
from ...engine.core.errors import BadInput, SaysoError
from ...engine.core.hosts import NetworkHost, parse_host
from ...engine.core.path_policy import is_within
from ...engine.core.wording import visible
from ...engine.core.workspace import ALLOW_HOST
from ...engine.views.cards import CardView
from ...engine.views.workspaces import Wrapped
from ..config.settings import Settings
from ..sandbox.choice import workspace_sandbox
from ..sandbox.interface import Started, WorkspaceSandbox
from ..sandbox.showing.certificates import Certificates
from ..sandbox.showing.shown import Shown
from .briefing import Briefing
from .copy.workspace import Workspace
from .environment.arrangement import Arrangement
from .environment.furnishing import furnish
from .environment.logins import Logins
from .environment.network import PROXY_PORT
from .environment.options import Wanted, main_folder, options_of
from .environment.outside import Outside
from .proxy.dialling import LOOPBACK, Dialler
from .proxy.model import to_model
from .proxy.outward import proxy, relay_port
from .proxy.own_services import OwnServices
from .proxy.publishing import listen_for, publish
from .proxy.serving import serving
from .proxy.tokens import Tokens
from .proxy.upstream import Upstream
from .recorded_run import recorder_for
from .watching import Offence, watching

_GRACE_SECONDS = 5  # A program that has been told to end is killed after this long.
_MOST_OFFENCES = 50  # Later ones are ended too, but no program can flood the log.


@dataclass(frozen=True)
class RunResult:
    wrapped: Wrapped
    error: SaysoError | None  # This says why there is no card, unless that is because nothing changed.
    note: str = ""  # If nothing changed, this says so, and names anything that was left out.
    beside: Sequence[Note] = ()  # If there is no card, these say what it would have of what happened beside the folder.


def wrap(
    operator: Operator,
    settings: Settings,
    wanted: Wanted,
    output: int,
    brief: Callable[[Briefing], None],
    may_allow: Callable[[str], bool] = lambda folder: False,
) -> RunResult:
    """Run a program in a workspace, with its standard output on the descriptor `output`, and make its card.

    Everything that can be refused without copying is refused first.
    """
    sandbox, workspaces = workspace_sandbox(settings), operator.workspaces
    folders, arrangement = _arrange(operator, settings, wanted, may_allow)
    with ExitStack() as stack:
        published = {port: stack.enter_context(listen_for(settings, port)) for port in arrangement.launch.published}
        if wanted.save:
            workspaces.save_options(folders[0], arrangement.options)
        workspace, unapplied = stack.enter_context(workspaces.reserved(folders, wanted.workspace))
        visit = _Visit(workspaces, sandbox, Workspace(settings, workspace), arrangement, published)
        with workspaces.running(workspace, arrangement.launch, visit.announce) as run:
            exit_code = visit.run(run, output, unapplied, brief, stack)
        try:
            cards = [workspaces.propose(workspace, program=arrangement.name)]
        except SaysoError as error:
            wrapped, history = (
                Wrapped.of([], workspace=workspace, exit_code=exit_code),
                run.context.history_of(workspace),
            )
            beside = [*history.notes(Outside(Workspace(settings, workspace)).changed())]
            beside += (Note(text=each) for each in history.limited)
            if error.code == "no_change":
                return RunResult(wrapped, None, error.message, beside)
            return RunResult(wrapped, error, beside=beside)
        return RunResult(Wrapped.of(cards, workspace=workspace, exit_code=exit_code), None)


def _arrange(
    operator: Operator, settings: Settings, wanted: Wanted, may_allow: Callable[[str], bool]
) -> tuple[list[str], Arrangement]:
    workspaces, folder = operator.workspaces, main_folder(operator, wanted, may_allow)
    denylist = workspaces.context().policy.denylist
    options = options_of(wanted, workspaces.saved_options(folder), denylist)
    if wanted.workspace is None:
        folders = [folder, *(workspaces.folder(each, None) for each in options.folders)]
        folders = [each for each in dict.fromkeys(folders) if not any(each.startswith(f"{o}/") for o in folders)]
    else:
        folders = Workspace(settings, workspaces.whole_id(wanted.workspace)).roots
        if lacking := [
            each for each in wanted.folders if not any(is_within(os.path.realpath(each), f) for f in folders)
        ]:
            raise BadInput("bad_usage", f"That workspace has no copy of {lacking[0]}.", "Leave --folder out.")
    here = os.path.realpath(os.getcwd())
    cwd = here if any(is_within(here, each) for each in folders) else folder
    tokens = Tokens({parse_host(host): variable for host, variable in operator.policy().token_from.items()})
    arrangement = Arrangement(settings, wanted.command, options, cwd, tokens, denylist)
    Upstream.of_the_person(Certificates())
    if wanted.workspace is None:
        arrangement.find_file()
    for port in arrangement.launch.ports:
        OwnServices(settings).check(NetworkHost("127.0.0.1", port), LOOPBACK)
    return folders, arrangement


class _Visit:
    """One program's time in a workspace."""

    def __init__(
        self,
        workspaces: Workspaces,
        sandbox: WorkspaceSandbox,
        workspace: Workspace,
        arrangement: Arrangement,
        published: Mapping[int, socket.socket],
    ) -> None:
        self._workspaces, self._sandbox, self._workspace = workspaces, sandbox, workspace
        self._settings, self._arrangement, self._published = workspace.settings, arrangement, published
        self._tell: Callable[[str], None] = lambda line: None
        self._offences = 0
        self._is_stopping, self._timers = False, list[threading.Timer]()
        self._told: set[str] = set()

    def announce(self, card: CardView) -> None:
        question = (
            f"allow {card.args['host']}"
            if card.action == ALLOW_HOST
            else f"let {self._arrangement.name} spend ${card.args['dollars']:,.2f} more"
        )
        self._tell(visible(f"Sayso: {question}? In another terminal: sayso review {card.plan}"))

    def run(
        self, run: Run, output: int, unapplied: list[str], brief: Callable[[Briefing], None], afterwards: ExitStack
    ) -> int:
        # This module needs a POSIX terminal, and is reached only where there is a sandbox.
        from .terminal.relayed_streams import relayed_streams

        workspace, arrangement = self._workspace, self._arrangement
        with workspace.opened() as base:
            links, hidden = base.links_and_hidden()
        file = arrangement.find_file(workspace.tree, workspace.roots)
        programs, scripts = [file, *self._sandbox.own_programs()], arrangement.set_up.programs
        shown = Shown(
            workspace.roots,
            arrangement.cwd,
            links,
            run.context,
            self._settings,
            programs,
            arrangement.options.read,
            scripts,
        )
        upstream, routes = (
            Upstream.of_the_person(shown.certificates),
            [each.route.host for each in arrangement.models.values()],
        )
        dialler = Dialler(run.gate, OwnServices(self._settings), upstream, self._tell_once, model_hosts=routes)
        withheld = [path for path in hidden if run.context.policy.denylist.name_rule(path) and os.path.isfile(path)]
        own_proxy = next((str(each.host) for each in dialler.upstream.proxies.values()), None)
        hosts = [*dict.fromkeys(run.gate.allowed())]
        brief(Briefing(workspace, run.resumes, unapplied, arrangement, shown, hosts, withheld, own_proxy))
        with ExitStack() as stack:
            stack.callback(Logins(self._settings).take_back, Outside(workspace))
            program = furnish(workspace, arrangement, shown, file, resumes=run.resumes)
            streams = stack.enter_context(relayed_streams(output))
            self._tell = streams.announce
            starting = self._sandbox.start(program, shown, streams.given)
            started = stack.enter_context(_passing_signals(starting, afterwards))
            stack.callback(self._cancel_timers)
            stack.enter_context(watching(self._settings, workspace.path, started.processes, self._report))
            handlers = self._routes(started, dialler)
            if arrangement.models:
                recorder = stack.enter_context(recorder_for(workspace, arrangement, run, partial(self._stop, started)))
                for port, chosen in arrangement.models.items():
                    handlers[started.listeners[port]] = partial(to_model, dialler, recorder, chosen.route)
            for listener, handle in handlers.items():
                stack.enter_context(serving(listener, handle))
            run.exit_code = started.wait()
            return run.exit_code

    def _stop(self, started: Started) -> None:
        """The agent is given a moment to end by itself, once its request has been refused."""
        if not self._is_stopping:
            self._is_stopping = True
            self._tell(f"Sayso: {self._arrangement.name} may spend no more, and is being stopped. Its work is kept.")
            for seconds, number in ((1, signal.SIGTERM), (1 + _GRACE_SECONDS, signal.SIGKILL)):
                self._timers.append(timer := threading.Timer(seconds, started.signal, [number]))
                timer.start()

    def _cancel_timers(self) -> None:
        for timer in self._timers:
            timer.cancel()

    def _tell_once(self, error: SaysoError) -> None:
        """Most programs show only that a tunnel failed, and not why."""
        if error.message not in self._told:
            self._told.add(error.message)
            self._tell(visible(f"Sayso: {error.message} {error.hint}"))

    def _report(self, offence: Offence) -> None:
        self._offences += 1
        if self._offences <= _MOST_OFFENCES:
            self._workspaces.record_limit(self._workspace.id, *offence)
            self._tell(visible(f"Sayso: {offence.message}"))

    def _routes(self, started: Started, dialler: Dialler) -> dict[socket.socket, Callable[[socket.socket], None]]:
        inside, arrangement = started.listeners, self._arrangement
        return {
            inside[PROXY_PORT]: partial(proxy, dialler, arrangement.tokens),
            **{inside[port]: partial(relay_port, dialler, port) for port in arrangement.launch.ports},
            **{listener: partial(publish, started.new_socket, port) for port, listener in self._published.items()},
        }


@contextmanager
def _passing_signals(starting: AbstractContextManager[Started], afterwards: ExitStack) -> Generator[Started]:
    """Start the program, and pass Sayso's signals to it, so that Sayso is still there to make the card.

    People press Ctrl-C twice to quit an agent, so it is then ignored until `afterwards` is closed.
    """
    from .terminal.relayed_streams import handling

    afterwards.enter_context(handling({signal.SIGINT}, lambda number, frame: None))
    # The program can be at work before Sayso hears that it has started, so a signal from that time is held for it.
    passed, held = {signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGHUP}, list[int]()
    with handling(passed, lambda number, frame: held.append(number)), starting as started:
        last_resort = threading.Timer(_GRACE_SECONDS, started.signal, [signal.SIGKILL])

        def pass_on(number: int, frame: object) -> None:
            started.signal(number)
            if number in (signal.SIGTERM, signal.SIGHUP) and last_resort.ident is None:
                last_resort.start()

        try:
            with handling(passed, pass_on):
                for number in held:
                    pass_on(number, None)
                yield started
        finally:
            last_resort.cancel()
    # The git that makes the card hears Ctrl-C too, unless it is started with that signal ignored.
    afterwards.enter_context(handling({signal.SIGINT}, signal.SIG_IGN))
