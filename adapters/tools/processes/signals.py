"""Preparing and revalidating `terminate` and `kill`."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import psutil

from ....engine.core.card_contents import Item, Preview
from ....engine.core.values import Figures, JsonObject
from ....engine.core.wording import counted, duration, size, some
from ....engine.ports.tools import Context, Prepared
from .facts import command_line, listening_ports, memory_bytes
from .pinning import Pinned, is_running, pinning, revalidate
from .reads import PidArgs

GRACE_SECONDS = 5


class Signalling(Pinned):
    signal: Literal["SIGTERM", "SIGKILL"]


def prepare_signal(args: PidArgs, context: Context, signal: Literal["SIGTERM", "SIGKILL"]) -> Prepared:
    with pinning(args.pid) as (process, pinned):
        work = Signalling(signal=signal, **pinned.model_dump())
        return Prepared(args, _preview(process, work), work.model_dump())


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
        subjects=(work.subject,),
    )


class ProcessProbe:
    def revalidate(self, work: JsonObject, context: Context) -> Figures:
        revalidate(Signalling.model_validate(work))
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
