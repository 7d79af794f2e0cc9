"""Running a program under bubblewrap on a workspace's copy. `system/first_process.py` is the other half."""

import json
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import is_within
from ....engine.ports.tools import Context
from ... import system
from ...config.settings import Settings
from ..environment import program_environment
from ..git_settings import write_git_settings
from ..interface import PRIVATE, PRIVATE_HOME, Job, Program, Started
from ..running import exit_status
from ..scratch import scratch_folder
from ..toolchains import installation_of, toolchains
from . import mounts
from .invocation import Invocation
from .launching import launch
from .support import working_build

_ANSWER_SECONDS = 60


@dataclass(frozen=True)
class WrappedInBubblewrap:
    settings: Settings

    def shown(self, program: Program, context: Context) -> list[str]:
        found = toolchains(program.roots[0], context, self.settings)
        for path in (installation_of(program.file), _python(), os.path.realpath(f"{sys.base_prefix}/lib")):
            if not any(is_within(path, seen) for seen in (*program.roots, "/usr", *found)):
                context.policy.denylist.check(path)
                found = [*(each for each in found if not is_within(each, path)), path]
        return found

    @contextmanager
    def start(self, program: Program, streams: Sequence[int], context: Context) -> Generator[Started]:
        root, *beside = program.roots
        job = Job("", program.cwd, root, git_folder=next(iter(beside), None))
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder(self.settings, *program.roots))
            for name in ("private", "tmp"):
                os.mkdir(f"{scratch}/{name}")
            _write_instructions(program, f"{scratch}/private", context)
            wrapped = mounts.ProgramFolders(program.home, f"{scratch}/tmp", self.shown(program, context))
            copies = [part for each in program.roots for part in ("--bind", program.tree + each, each)]
            invocation = stack.enter_context(Invocation(working_build()))
            around = mounts.around(invocation, job, copies, scratch, context, self.settings, wrapped=wrapped)
            control, inner = socket.socketpair(type=socket.SOCK_SEQPACKET)
            stack.enter_context(control).settimeout(_ANSWER_SECONDS)
            with inner:
                script = [f"{PRIVATE}/first_process.py", str(inner.fileno()), f"{PRIVATE}/start.json"]
                arguments = [*around, "--as-pid-1", "--", _python(), "-I", "-S", "-Xutf8", *script]
                process, _, end = launch(stack, invocation, arguments, {}, [inner.fileno()], streams)
            stack.callback(end)
            answer, received, _, _ = socket.recv_fds(control, 8_192, len(program.ports))
            listeners = [stack.enter_context(socket.socket(fileno=each)) for each in received]
            if answer != b"started":
                raise _did_not_start(program, os.fsdecode(answer))
            yield _Started(process, control, dict(zip(program.ports, listeners, strict=True)))


@dataclass
class _Started:
    process: subprocess.Popen[bytes]
    control: socket.socket
    listeners: Mapping[int, socket.socket]
    asking: threading.Lock = field(default_factory=threading.Lock)

    def new_socket(self, family: int) -> socket.socket:
        with self.asking:
            self.control.send(b"socket %d" % family)
            received = socket.recv_fds(self.control, 64, 1)[1]
        if not received:
            raise ConnectionRefusedError
        return socket.socket(fileno=received[0])

    def signal(self, number: int) -> None:
        with suppress(OSError):
            self.control.send(b"signal %d" % number)

    def wait(self) -> int:
        return exit_status(self.process)


def _python() -> str:
    """The interpreter itself, and not a virtual environment's link to it."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def _write_instructions(program: Program, private: str, context: Context) -> None:
    git = write_git_settings(private, PRIVATE, program.cwd, context.policy.denylist)
    instructions = {
        "arguments": [*program.arguments],
        # The path at which the program was found may be a link in a folder that the sandbox does not show.
        "files": [program.file, os.path.realpath(program.file)],
        "cwd": program.cwd,
        "variables": program_environment(PRIVATE, PRIVATE_HOME, git) | dict(program.variables),
        "logins": dict(program.logins),
        "settings": [*program.settings],
        "ports": [*program.ports],
    }
    script = (files(system) / "first_process.py").read_bytes()
    for name, data in (("start.json", json.dumps(instructions).encode()), ("first_process.py", script)):
        with open(f"{private}/{name}", "xb") as file:
            file.write(data)


def _did_not_start(program: Program, why: str) -> Refusal:
    if not why:
        return Refusal(
            "no_sandbox", "The sandbox did not start.", suggest("See what this system can do with", "doctor")
        )
    hint = "If it needs an interpreter from outside /usr, add that folder to the toolchains setting."
    return Refusal("unsupported", f"{program.arguments[0]} could not start in the sandbox ({why}).", hint)
