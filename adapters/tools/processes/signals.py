"""Preparing and revalidating `terminate` and `kill`."""

import time
from contextlib import suppress
from typing import Literal

import psutil

from ....engine.core.card_contents import Preview
from ....engine.core.values import Figures
from ....engine.core.wording import counted, duration, size, some
from ....engine.core.work import Work
from ....engine.ports.tools import Context, Prepared, Probe
from .facts import command_line, listening_ports, memory_bytes
from .pinning import Pinned, is_running, pinning, revalidate
from .reads import PidArgs

GRACE_SECONDS = 5


class Signal(Pinned, Work):
    kind = "signal"

    signal: Literal["SIGTERM", "SIGKILL"]


def prepare_signal(signal: Literal["SIGTERM", "SIGKILL"], args: PidArgs, context: Context) -> Prepared[Signal]:
    with pinning(args.pid) as (process, pinned):
        work = Signal(signal=signal, **pinned.model_dump())
        return Prepared(args, _preview(process, work), work)


def _preview(process: psutil.Process, work: Signal) -> Preview:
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
        subjects=(work.subject,),
    )


class SignalProbe(Probe[Signal]):
    """It observes nothing after a crash, because a process that has ended does not show who ended it."""

    def revalidate(self, work: Signal, context: Context) -> Figures:
        revalidate(work)
        return self.measure(work, context)

    def measure(self, work: Signal, context: Context) -> Figures:
        figures: Figures = {"running": False, "memory_bytes": 0}
        with suppress(psutil.NoSuchProcess):
            if is_running(work):
                figures = {"running": True, "memory_bytes": memory_bytes(psutil.Process(work.pid))}
        return figures | {"system_memory_available_bytes": psutil.virtual_memory().available}
