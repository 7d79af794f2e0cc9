"""Running the person's check on exactly what a card would leave, in a copy that is then thrown away."""

import os
import threading
from collections.abc import Generator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from signal import SIGKILL

from ...engine.core.card_contents import Check
from ...engine.core.errors import Refusal, SaysoError
from ...engine.core.hosts import NetworkHost, parse_host
from ...engine.ports.tools import Context, Layer
from ..changes.change_set import ChangeSet
from ..changes.file_view import FileView
from ..changes.git.layers import with_planned_repositories
from ..config.profiles import Profile
from ..sandbox.choice import workspace_sandbox
from ..sandbox.output import Output
from ..sandbox.showing.shown import Shown
from ..system.locks import locked_then_removed
from ..system.scratch_trees import remove_tree
from .copy.last_run import LastRun
from .copy.local_copies import fill
from .copy.workspace import Workspace
from .environment.arrangement import Arrangement
from .environment.furnishing import furnish
from .environment.network import PROXY_PORT
from .proxy.dialling import Dialler
from .proxy.outward import proxy, relay_port
from .proxy.own_services import OwnServices
from .proxy.serving import serving
from .proxy.tokens import Tokens
from .proxy.upstream import Upstream
from .steps.tree import LiveTree
from .watching import watching


@dataclass(frozen=True)
class _OnlyThese:
    """A gate that makes no card. The workspace's card names these hosts, so there is nothing more to record."""

    hosts: list[NetworkHost]

    def admit(self, host: NetworkHost, name: str | None = None) -> list[NetworkHost]:
        if not host.is_among(self.hosts):
            raise Refusal("not_allowed", f"A check reaches only the hosts that its card names, and not {host}.", "")
        return self.hosts

    def record_reached(self, host: NetworkHost) -> None: ...
    def record_blocked(self, host: NetworkHost, why: SaysoError) -> None: ...
    def record_unrecorded(self, host: NetworkHost) -> None: ...


def hosts_of_a_check(run: LastRun, reached: Sequence[str]) -> list[str]:
    ports = (f"127.0.0.1:{port}" for port in run.options.ports)
    return [*dict.fromkeys([*(each for each in reached if each not in run.model_hosts), *ports])]


def run_check(workspace: Workspace, run: LastRun, hosts: Sequence[str], work: ChangeSet, context: Context) -> Check:
    command, settings = run.options.check or "", workspace.settings
    with _as_the_card_leaves_it(workspace, work, context) as copy:
        context.progress(f"Checking: {command}…")
        cwd = run.cwd if os.path.isdir(copy.tree + run.cwd) and run.cwd else workspace.folder
        options = run.options.model_copy(update={"hosts": tuple(hosts), "ports": (), "published": ()})
        arrangement = Arrangement(
            settings, ["sh", "-c", command], options, cwd, Tokens({}), context.policy.denylist, Profile()
        )
        with copy.opened() as base:
            links = base.links_and_hidden()[0]
        sandbox, file = workspace_sandbox(settings), arrangement.find_file()
        shown = Shown(copy.roots, cwd, links, context, settings, [file, *sandbox.own_programs()], options.read)
        gate = _OnlyThese([*map(parse_host, hosts)])
        dialler = Dialler(gate, OwnServices(settings), Upstream.of_the_person(shown.certificates))
        output, (reading, writing) = Output(), os.pipe()
        with ExitStack() as stack:
            printed = stack.enter_context(open(reading, "rb", buffering=0))
            with open(writing, "wb"), open(os.devnull, "rb") as nothing:
                program = furnish(copy, arrangement, shown, file, resumes=False)
                started = stack.enter_context(sandbox.start(program, shown, [nothing.fileno(), writing, writing]))
            stack.enter_context(watching(settings, copy.path, started.processes, lambda offence: None))
            stack.enter_context(serving(started.listeners[PROXY_PORT], partial(proxy, dialler, arrangement.tokens)))
            for port in arrangement.launch.ports:
                stack.enter_context(serving(started.listeners[port], partial(relay_port, dialler, port)))
            (timer := threading.Timer(settings.command_seconds, started.signal, [SIGKILL])).start()
            stack.callback(timer.cancel)
            for chunk in iter(partial(printed.read, 65_536), b""):
                output.add(chunk)
            exit_code = started.wait()
            is_late = not timer.is_alive() and exit_code == 128 + SIGKILL
    return Check(command=command, exit_code=None if is_late else exit_code, output=output.text(()))


@contextmanager
def _as_the_card_leaves_it(workspace: Workspace, work: ChangeSet, context: Context) -> Generator[Workspace]:
    copy = Workspace(workspace.settings, f"{workspace.id}/check")
    with locked_then_removed(f"{workspace.settings.locks}/check-{workspace.id}"):
        remove_tree(copy.path)
        try:
            fill(copy, workspace.roots, context)
            applied = work.model_copy(update={"withheld": ()})
            with with_planned_repositories(FileView([Layer(work.card, (), applied)])) as view:
                _write(copy, view)
            yield copy
        finally:
            remove_tree(copy.path)


def _write(copy: Workspace, view: FileView) -> None:
    tree = LiveTree(copy.tree, copy.roots)
    for path, node in sorted(view.planned.items(), reverse=True):
        if (stamp := tree.stamp(path)) and (node is None or (node.kind == "folder") != (len(stamp) == 1)):
            tree.remove(path, is_folder=len(stamp) == 1, with_contents=len(stamp) == 1)
    for path, node in sorted(view.planned.items()):
        if node and node.kind == "folder":
            tree.make_folder(path, node.mode)
        elif node and node.kind == "link":
            tree.write(path, node.content, 0)
        elif node:
            with view.open(path) as file:
                data = file.read()
            tree.write(path, copy.logins.stripped(path, data) if copy.logins.may_hold_one(path) else data, node.mode)
