"""Preparing and revalidating `terminate` and `kill`."""

import os
import sys
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

import psutil

from ....engine.core.contents import Item, Preview, Subject
from ....engine.core.errors import Refusal
from ....engine.core.values import Figures, Frozen, JsonObject
from ....engine.core.wording import counted, duration, size, some
from ....engine.ports import Context, Prepared
from .facts import command_line, if_permitted, listening_ports, memory_bytes, not_found
from .identity import started
from .reads import PidArgs

GRACE_SECONDS = 5


class Signalling(Frozen):
    signal: Literal["SIGTERM", "SIGKILL"]
    pid: int
    started: str
    program: str | None  # a process keeps its PID and start time when it becomes another program
    described: str


@contextmanager
def _inspecting(pid: int) -> Generator[psutil.Process]:
    try:
        yield psutil.Process(pid)
    except psutil.NoSuchProcess:
        raise not_found(pid) from None
    except psutil.AccessDenied:
        raise _not_ours(pid) from None


def _not_ours(pid: int) -> Refusal:
    return Refusal("permission_denied", f"PID {pid} belongs to another user.", "Only its owner can signal it.")


def _describe(process: psutil.Process) -> str:
    return f'"{process.name()}" (started {time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(process.create_time()))})'


def _check_may_signal(process: psutil.Process) -> None:
    if why := _why_protected(process):
        raise Refusal(
            "denied", f"PID {process.pid} is {why}.", "Sayso never signals it. If you mean to, do that yourself."
        )
    if sys.platform != "win32":
        try:
            os.kill(process.pid, 0)
        except PermissionError:
            raise _not_ours(process.pid) from None
        except ProcessLookupError:
            raise not_found(process.pid) from None


def _why_protected(process: psutil.Process) -> str | None:
    if process.pid == 1:
        return "the system's first process"
    if process.pid == os.getpid() or _runs_sayso(if_permitted(process.cmdline) or []):
        return "Sayso itself"
    if process.pid in _ancestors():
        return "a process that Sayso is running under"
    if sys.platform == "linux":
        with suppress(FileNotFoundError, ProcessLookupError), open(f"/proc/{process.pid}/status", "rb") as file:
            fields = {name: value.strip() for name, _, value in (line.partition(b":") for line in file)}
            if int(fields[b"Tgid"]) != process.pid:
                return f"a thread of PID {int(fields[b'Tgid'])}, not a process"
            if fields.get(b"Kthread") == b"1":
                return "a kernel thread"
    return None


def _ancestors() -> Iterator[int]:
    # Not psutil's parents(), which compares start times that a clock step can reorder.
    pid = os.getppid()
    while pid > 1:
        yield pid
        try:
            pid = psutil.Process(pid).ppid()
        except psutil.Error:
            return


def _runs_sayso(command: Sequence[str]) -> bool:
    names = [os.path.basename(part) for part in command[:3]]
    if names and names[0].startswith("python"):
        names = names[2:] if names[1:2] == ["-m"] else names[1:]
    return names[:1] == ["sayso"]


def prepare_signal(args: PidArgs, context: Context, signal: Literal["SIGTERM", "SIGKILL"]) -> Prepared:
    with _inspecting(args.pid) as process:
        if (identity := started(args.pid)) is None:
            raise not_found(args.pid)
        _check_may_signal(process)
        work = Signalling(
            signal=signal,
            pid=args.pid,
            started=identity,
            program=if_permitted(process.exe),
            described=_describe(process),
        )
        preview = _preview(process, work)
    # So that all of the above is known to describe one process.
    check_same_process(work)
    return Prepared(args, preview, work.model_dump())


def _preview(process: psutil.Process, work: Signalling) -> Preview:
    is_kill, memory = work.signal == "SIGKILL", memory_bytes(process)
    ports, children = listening_ports(process), process.children(recursive=True)
    impact = [
        f"{'an unknown amount' if memory is None else size(memory)} of memory",
        f"running for {duration(time.time() - process.create_time())} as {process.username()}",
        *([f"listening on port {some([str(port) for port in ports])}"] if ports else []),
    ]
    warnings = ["It gets no chance to save or clean up: unsaved work is lost."] if is_kill else []
    if children:
        warnings.append(
            f"Only this process is signalled, not the {counted(len(children), 'process', 'processes')} under it."
        )
    target = f"{process.name()} (PID {work.pid})"
    return Preview(
        title="Force kill" if is_kill else "Ask to quit",
        target=target,
        impact=", ".join(impact),
        undoable=False,
        undo="cannot be undone",
        steps=(f"Send {work.signal} to {target}: {command_line(process)}",),
        figures={"memory_bytes": memory, "children": len(children)},
        risks=("unsaved_work",) if is_kill else (),
        warnings=tuple(warnings),
        subjects=(Subject(name=f"PID {work.pid}", identity=f"{work.started}:{work.program}"),),
    )


def check_same_process(work: Signalling) -> None:
    with _inspecting(work.pid) as process:
        identity, program = started(work.pid), if_permitted(process.exe)
        # A process that is on its way out has already let go of its program.
        if identity is None or (identity == work.started and work.program and not program):
            raise not_found(work.pid)
        if (identity, program) != (work.started, work.program):
            raise Refusal(
                "process_changed",
                f"PID {work.pid}: process changed. It was {work.described} and is now {_describe(process)}. "
                "Nothing was signalled.",
                "To look again: sayso read list-processes",
            )


def is_running(work: Signalling) -> bool:
    return started(work.pid) == work.started


class ProcessProbe:
    def revalidate(self, work: JsonObject, context: Context) -> Figures:
        signalling = Signalling.model_validate(work)
        check_same_process(signalling)
        with _inspecting(signalling.pid) as process:
            _check_may_signal(process)
        return self.measure(work, context)

    def measure(self, work: JsonObject, context: Context) -> Figures:
        signalling = Signalling.model_validate(work)
        figures: Figures = {"running": False, "memory_bytes": 0}
        with suppress(psutil.NoSuchProcess):
            if is_running(signalling):
                figures = {"running": True, "memory_bytes": memory_bytes(psutil.Process(signalling.pid))}
        return figures | {"system_memory_available_bytes": psutil.virtual_memory().available}

    def observe(self, work: JsonObject, context: Context) -> Sequence[Item]:
        # Whether it ended, which `measure` gives, does not say whether we ended it.
        return ()
