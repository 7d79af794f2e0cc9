"""Running a wrapped program from its copy to its card."""

import os
import signal
import socket
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

from ...engine.api.operator import Operator
from ...engine.api.workspaces import Run
from ...engine.core.errors import SaysoError
from ...engine.core.hosts import NetworkHost
from ...engine.core.wording import visible
from ...engine.views.cards import CardView
from ...engine.views.workspaces import Wrapped
from ..changes.git.layout import git_folders, work_tree_of
from ..config.settings import Settings
from ..sandbox.choice import workspace_sandbox
from ..sandbox.interface import Program, Started, WorkspaceSandbox
from .copy.workspace import Workspace
from .environment.arrangement import PROXY_PORT, Arrangement, Wanted
from .environment.logins import Logins
from .proxy.dialling import LOOPBACK, Dialler
from .proxy.model import to_model
from .proxy.outward import proxy, relay_port
from .proxy.own_services import OwnServices
from .proxy.publishing import listen_for, publish
from .proxy.serving import serving

_GRACE_SECONDS = 5  # A program that has been told to end is killed after this long.


@dataclass(frozen=True)
class Briefing:
    """What a program is about to be able to see and reach."""

    workspace: str
    folder: str
    resumes: bool
    unapplied: list[str]  # These other workspaces of the folder hold unapplied work.
    arrangement: Arrangement
    shown: list[str]  # The program can read these paths, beside the system's.
    hosts: list[NetworkHost]
    has_repository_outside: bool


@dataclass(frozen=True)
class RunResult:
    wrapped: Wrapped
    error: SaysoError | None  # This says why there is no card, unless that is because nothing changed.
    note: str = ""  # If nothing changed, this says so, and names anything that was left out.


def wrap(
    operator: Operator, settings: Settings, wanted: Wanted, output: int, brief: Callable[[Briefing], None]
) -> RunResult:
    """Run a program in a workspace, with its standard output on the descriptor `output`, and make its card.

    Everything that can be refused without copying is refused first.
    """
    sandbox, workspaces = workspace_sandbox(settings), operator.workspaces
    folder = workspaces.folder(wanted.folder, wanted.workspace)
    arrangement = Arrangement(settings, wanted, folder)
    if wanted.workspace is None:
        arrangement.find_file()
    for port in arrangement.launch.ports:
        OwnServices(settings).check(NetworkHost("127.0.0.1", port), LOOPBACK)
    with ExitStack() as stack:
        published = {port: stack.enter_context(listen_for(settings, port)) for port in arrangement.launch.published}
        workspace, unapplied = stack.enter_context(workspaces.reserved(folder, wanted.workspace))
        visit = _Visit(settings, sandbox, Workspace(settings, workspace), arrangement, published)
        with workspaces.running(workspace, arrangement.launch, visit.announce) as run:
            brief(visit.briefing(run, unapplied))
            run.exit_code = exit_code = visit.run(run, output)
        try:
            cards = [workspaces.propose(workspace, program=arrangement.name)]
        except SaysoError as error:
            wrapped = Wrapped.of([], workspace=workspace, exit_code=exit_code)
            return RunResult(wrapped, None, error.message) if error.code == "no_change" else RunResult(wrapped, error)
        return RunResult(Wrapped.of(cards, workspace=workspace, exit_code=exit_code), None)


class _Visit:
    """One program's time in a workspace."""

    def __init__(
        self,
        settings: Settings,
        sandbox: WorkspaceSandbox,
        workspace: Workspace,
        arrangement: Arrangement,
        published: Mapping[int, socket.socket],
    ) -> None:
        self._settings, self._sandbox, self._workspace = settings, sandbox, workspace
        self._arrangement, self._published = arrangement, published
        # All programs with no profile share one home, which thus has no agent's login.
        home = f"{workspace.homes}/{f'agent-{arrangement.name}' if arrangement.profile else 'other'}"
        os.makedirs(home, 0o700, exist_ok=True)
        os.chmod(home, 0o700)
        self._logins = Logins(
            settings, arrangement.name, home, arrangement.profile.login if arrangement.profile else ()
        )
        self._program = Program(
            arguments=arrangement.arguments,
            file=arrangement.find_file(workspace.tree, workspace.roots),
            cwd=arrangement.cwd,
            roots=workspace.roots,
            tree=workspace.tree,
            home=home,
            variables=arrangement.variables,
            logins=self._logins.to_write(),
            settings=arrangement.settings,
            ports=[PROXY_PORT, *arrangement.models, *arrangement.launch.ports],
        )
        self._tell: Callable[[str], None] = lambda line: None

    def briefing(self, run: Run, unapplied: list[str]) -> Briefing:
        workspace, tree = self._workspace, work_tree_of(self._workspace.folder)
        repository = tree and git_folders(tree)[1]
        return Briefing(
            workspace=workspace.id,
            folder=workspace.folder,
            resumes=run.resumes,
            unapplied=unapplied,
            arrangement=self._arrangement,
            shown=self._sandbox.shown(self._program, run.context),
            hosts=[*dict.fromkeys(run.gate.allowed())],
            has_repository_outside=bool(repository and not os.path.isdir(workspace.tree + repository)),
        )

    def announce(self, card: CardView) -> None:
        self._tell(visible(f"Sayso: allow {card.args['host']}? In another terminal: sayso review {card.plan}"))

    def run(self, run: Run, output: int) -> int:
        # This module needs a POSIX terminal, and is reached only where there is a sandbox.
        from .terminal.relayed_streams import relayed_streams

        with ExitStack() as stack:
            streams = stack.enter_context(relayed_streams(output))
            self._tell = streams.announce
            starting = self._sandbox.start(self._program, streams.given, run.context)
            started = stack.enter_context(_passing_signals(starting))
            for listener, handle in self._routes(started, Dialler(run.gate, OwnServices(self._settings))).items():
                stack.enter_context(serving(listener, handle))
            exit_code = started.wait()
        # In a home where the program never started, a missing login would be taken for signing out.
        self._logins.share()
        return exit_code

    def _routes(self, started: Started, dialler: Dialler) -> dict[socket.socket, Callable[[socket.socket], None]]:
        inside, arrangement = started.listeners, self._arrangement
        return {
            inside[PROXY_PORT]: partial(proxy, dialler),
            **{inside[port]: partial(to_model, dialler, route) for port, route in arrangement.models.items()},
            **{inside[port]: partial(relay_port, dialler, port) for port in arrangement.launch.ports},
            **{listener: partial(publish, started.new_socket, port) for port, listener in self._published.items()},
        }


@contextmanager
def _passing_signals(starting: AbstractContextManager[Started]) -> Generator[Started]:
    """Start the program, and pass Sayso's signals to it, so that Sayso is still there to make the card."""
    from .terminal.relayed_streams import handling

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
