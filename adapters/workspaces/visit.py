"""One program's time in a workspace, from its start in the sandbox to its end."""

import signal
import socket
import threading
from collections.abc import Callable, Generator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import partial

from ...engine.api.workspaces import Run, Workspaces
from ...engine.core.errors import SaysoError
from ..sandbox.interface import Started, WorkspaceSandbox
from ..sandbox.showing.shown import Shown
from .answering import Answerer
from .attending import Attendant, OwnScreen
from .briefing import Briefing
from .copy.workspace import Workspace
from .environment.arrangement import Arrangement
from .environment.furnishing import furnish
from .environment.logins import Logins
from .environment.network import PROXY_PORT
from .environment.outside import Outside
from .proxy.dialling import Dialler
from .proxy.model import to_model
from .proxy.outward import proxy, relay_port
from .proxy.own_services import OwnServices
from .proxy.serving import serving
from .proxy.upstream import Upstream
from .recorded_run import recorder_for
from .watching import Offence, watching

_GRACE_SECONDS = 5  # A program that has been told to end is killed after this long.
_MOST_OFFENCES = 50  # Later ones are ended too, but no program can flood the log.


class Visit:
    def __init__(
        self,
        workspaces: Workspaces,
        sandbox: WorkspaceSandbox,
        workspace: Workspace,
        arrangement: Arrangement,
        published: Mapping[int, socket.socket],
        own_screen: OwnScreen | None,
    ) -> None:
        self._workspaces, self._sandbox, self._workspace = workspaces, sandbox, workspace
        self._settings, self._arrangement, self._published = workspace.settings, arrangement, published
        self.attendant = Attendant(workspaces, workspace, arrangement, own_screen)
        self._offences = 0
        self._timers: list[threading.Timer] = []
        self._told: set[str] = set()

    def run(
        self, run: Run, output: int, unapplied: list[str], brief: Callable[[Briefing], None], afterwards: ExitStack
    ) -> int:
        workspace, arrangement = self._workspace, self._arrangement
        with workspace.opened() as base:
            links, hidden = base.links_and_hidden()
        file = arrangement.find_file(workspace.tree, workspace.roots)
        programs, read = [file, *self._sandbox.own_programs()], arrangement.options.read
        scripts = arrangement.set_up.programs
        shown = Shown(workspace.roots, arrangement.cwd, links, run.context, self._settings, programs, read, scripts)
        upstream = Upstream.of_the_person(shown.certificates)
        model_hosts = [each.route.host for each in arrangement.models.values()]
        dialler = Dialler(run.gate, OwnServices(self._settings), upstream, self._tell_once, model_hosts=model_hosts)
        own_proxy = next((str(each.host) for each in upstream.proxies.values()), None)
        hosts, denylist = [*dict.fromkeys(run.gate.allowed())], run.context.policy.denylist
        brief(Briefing(workspace, run.resumes, unapplied, arrangement, shown, hosts, hidden, denylist, own_proxy))
        with ExitStack() as stack:
            stack.callback(Logins(self._settings).take_back, Outside(workspace))
            program = furnish(workspace, arrangement, shown, file, resumes=run.resumes)
            streams = stack.enter_context(self.attendant.streams(output))
            started = stack.enter_context(_passing_signals(self._sandbox.start(program, shown, streams), afterwards))
            stack.callback(lambda: [timer.cancel() for timer in self._timers])
            stack.enter_context(watching(self._settings, workspace.path, started.processes, self._report))
            self._serve(stack, run, started, dialler)
            run.exit_code = self.attendant.wait_for(started)
            return run.exit_code

    def _serve(self, stack: ExitStack, run: Run, started: Started, dialler: Dialler) -> None:
        arrangement, by_the_person = self._arrangement, nullcontext
        handlers: dict[int, Callable[[socket.socket], None]] = {PROXY_PORT: partial(proxy, dialler, arrangement.tokens)}
        handlers |= {port: partial(relay_port, dialler, port) for port in arrangement.launch.ports}
        if arrangement.models:
            recording = recorder_for(self._workspace, arrangement, run, partial(self._stop, started))
            by_the_person = (recorder := stack.enter_context(recording)).by_the_person
            handlers |= {
                port: stack.enter_context(to_model(dialler, recorder, each.route))
                for port, each in arrangement.models.items()
            }
        for port, handle in handlers.items():
            stack.enter_context(serving(started.listeners[port], handle))
        stack.enter_context(
            (answerer := Answerer(self._workspace, started, by_the_person, self.attendant.hand_over)).answering()
        )
        for port, listener in self._published.items():
            answerer.publish(listener, port)

    def _stop(self, started: Started) -> None:
        """The agent is given a moment to end by itself, once its request has been refused."""
        if not self._timers:
            self.attendant.tell(f"{self._arrangement.name} may spend no more, and is being stopped. Its work is kept.")
            for seconds, number in ((1, signal.SIGTERM), (1 + _GRACE_SECONDS, signal.SIGKILL)):
                self._timers.append(timer := threading.Timer(seconds, started.signal, [number]))
                timer.start()

    def _tell_once(self, error: SaysoError) -> None:
        """Most programs show only that a tunnel failed, and not why."""
        if error.message not in self._told:
            self._told.add(error.message)
            self.attendant.tell(f"{error.message} {error.hint}")

    def _report(self, offence: Offence) -> None:
        self._offences += 1
        if self._offences <= _MOST_OFFENCES:
            self._workspaces.record_limit(self._workspace.id, *offence)
            self.attendant.tell(offence.message)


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
