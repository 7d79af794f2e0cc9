"""Running a program under bubblewrap on a workspace's copy. `system/first_process.py` is the other half."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from importlib.resources import files
from itertools import count

import psutil

from ....engine.core.errors import Refusal
from ....engine.core.next_step import suggest
from ....engine.core.path_policy import is_within
from ....engine.core.record import digest_of
from ... import system
from ...config.settings import Settings
from ...system.locks import locked_then_removed
from ...system.private_trees import put_file
from ...system.processes import pid_in_its_namespace
from ..interface import PRIVATE, Program, Started
from ..running import exit_status
from ..scratch import scratch_folder, scratch_places
from ..showing.shown import Shown
from . import mounts
from .invocation import Invocation
from .launching import launch
from .layout import Layout
from .support import best_place, working_build

_ANSWER_SECONDS = 60


class _NoSandbox(Refusal):
    """Bubblewrap failed before it started the first process."""


@dataclass(frozen=True)
class WrappedInBubblewrap:
    settings: Settings

    def own_programs(self) -> list[str]:
        """The interpreter itself, and not a virtual environment's link to it."""
        return [os.path.realpath(getattr(sys, "_base_executable", sys.executable))]

    @contextmanager
    def start(self, program: Program, shown: Shown, streams: Sequence[int]) -> Generator[Started]:
        with ExitStack() as stack:
            started, store_layers = None, stack.enter_context(self._store_layers())
            if self._has_overlays(program, shown):
                # Not every volume can be a lower layer, which only mounting it shows.
                with suppress(_NoSandbox):
                    started = stack.enter_context(self._start(program, shown, streams, store_layers, has_overlays=True))
            yield started or stack.enter_context(self._start(program, shown, streams, store_layers, has_overlays=False))

    def _has_overlays(self, program: Program, shown: Shown) -> bool:
        if not any(map(os.path.isdir, (*shown.stores, *program.layers))):
            return False
        place = best_place(working_build(), self.settings, [])
        return place.holds_overlays and place.path == scratch_places(self.settings)[0]

    @contextmanager
    def _store_layers(self) -> Generator[str]:
        """Workspaces share what they have downloaded.

        An overlay's layer serves one at a time, so there can be several.
        """
        for number in count():
            with locked_then_removed(f"{self.settings.locks}/stores-{number}", 0) as is_free:
                if is_free:
                    yield f"{self.settings.workspaces}/stores/{number}"
                    return

    @contextmanager
    def _start(
        self, program: Program, shown: Shown, streams: Sequence[int], store_layers: str, *, has_overlays: bool
    ) -> Generator[Started]:
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder(self.settings, *shown.roots))
            invocation = stack.enter_context(Invocation(working_build(), ends_itself=True))
            layout = mounts.lay_out(invocation, shown, program.cwd, scratch, self.settings)
            self._add_own_places(layout, program, shown, store_layers, has_overlays=has_overlays)
            self._write_instructions(program, shown, f"{scratch}/private")
            control, inner = socket.socketpair(type=socket.SOCK_SEQPACKET)
            with control, inner:
                control.settimeout(_ANSWER_SECONDS)
                script = [f"{PRIVATE}/first_process.py", str(inner.fileno()), f"{PRIVATE}/start.json"]
                arguments = [
                    *layout.arguments(),
                    "--as-pid-1",
                    "--",
                    *self.own_programs(),
                    "-I",
                    "-S",
                    "-Xutf8",
                    *script,
                ]
                process, _, end = launch(stack, invocation, arguments, {}, [inner.fileno()], streams)
                stack.callback(end)
                inner.close()
                answer, received, _, _ = socket.recv_fds(control, 8_192, len(program.ports))
                listeners = [stack.enter_context(socket.socket(fileno=each)) for each in received]
                if answer != b"started":
                    raise _did_not_start(program, os.fsdecode(answer))
                yield _Started(process, control, dict(zip(program.ports, listeners, strict=True)))

    def _add_own_places(
        self, layout: Layout, program: Program, shown: Shown, store_layers: str, *, has_overlays: bool
    ) -> None:
        for path, folder in program.own_places.items():
            layout.private(path, folder)
        for path, layers in program.layers.items():
            # The first process must not run on anything that an earlier program could have changed.
            is_saysos = any(
                is_within(each, path) or is_within(path, os.path.realpath(sys.base_prefix))
                for each in self.own_programs()
            )
            if has_overlays and not is_saysos and mounts.can_be_overlaid(path, layers):
                layout.overlay(path, layers)
        for path in shown.stores:
            layers = f"{store_layers}/{digest_of(ascii(path))[:16]}"
            if has_overlays and mounts.can_be_overlaid(path, layers):
                layout.overlay(path, layers)
            else:
                layout.private(path, f"{layers}/alone")
        for root in shown.roots:
            layout.worked_in(root, ["--bind", program.tree + root, root])

    def _write_instructions(self, program: Program, shown: Shown, private: str) -> None:
        shown.git.write(private, PRIVATE)
        instructions = {
            "arguments": [*program.arguments],
            "file": program.file,
            "cwd": program.cwd,
            "variables": dict(program.variables),
            "ports": [*program.ports],
            # Limits are checked only now and then. This one counts threads, and stops what multiplies too fast for
            # that.
            "most_tasks": 8 * max(self.settings.workspace_processes, 1_024),
        }
        own = {
            "start.json": json.dumps(instructions).encode(),
            "first_process.py": (files(system) / "first_process.py").read_bytes(),
        }
        for name, data in (own | dict(program.files)).items():
            put_file(private, name, data)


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

    def join(self, arguments: Sequence[str], cwd: str, streams: Sequence[int]) -> "_Joined":
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, self.asking:
            ours.send(json.dumps({"arguments": [*arguments], "cwd": cwd}).encode())
            socket.send_fds(self.control, [b"join"], [theirs.fileno(), *streams])
        # Until this answer has come, a pause could miss the new process.
        if (answer := ours.recv(4_096)) != b"started":
            ours.close()
            raise Refusal(
                "unsupported",
                f"{arguments[0]} could not start in the sandbox ({os.fsdecode(answer)}).",
                "Name another program.",
            )
        return _Joined(ours)

    def pids(self) -> list[int]:
        with suppress(psutil.Error):
            inside = (
                each for first in psutil.Process(self.process.pid).children() for each in first.children(recursive=True)
            )
            return [each.pid for each in inside]
        return []

    def processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error, OSError):
            found = sorted(psutil.Process(self.process.pid).children(recursive=True), key=psutil.Process.create_time)
            # In the sandbox, Sayso's own process is 1 and the program is 2.
            numbers = {each: pid_in_its_namespace(each.pid) for each in found[:8]}
            program = [each for each, number in numbers.items() if number == 2]
            return [*program, *(each for each in found if numbers.get(each, 3) > 2)] if program else []
        return []

    def wait(self) -> int:
        return exit_status(self.process)


@dataclass
class _Joined:
    channel: socket.socket

    def wait(self, unless_closed: socket.socket) -> int:
        with self.channel:
            has_ended = self.channel in select.select([self.channel, unless_closed], [], [])[0]
            return int((has_ended and self.channel.recv(64)) or 128 + signal.SIGHUP)


def _did_not_start(program: Program, why: str) -> Refusal:
    if not why:
        step = suggest("See what this system can do with", "doctor")
        return _NoSandbox("no_sandbox", "The sandbox did not start.", step)
    hint = "If it needs an interpreter that is not on PATH, name that folder with --read."
    return Refusal("unsupported", f"{program.arguments[0]} could not start in the sandbox ({why}).", hint)
