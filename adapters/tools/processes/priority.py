"""Preparing and revalidating `set_priority`."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

import psutil
from pydantic import BeforeValidator, Field

from ....engine.core.card_contents import Item, Preview
from ....engine.core.errors import Refusal
from ....engine.core.values import Figures, JsonObject
from ....engine.core.wording import counted
from ....engine.ports.tools import Context, Prepared
from ...system.processes import HAS_NICE_VALUES, may_lower_nice, threads_of
from ..arguments import not_a_flag
from .facts import command_line
from .pinning import Pinned, is_running, pinning, revalidate
from .reads import PidArgs


class PriorityArgs(PidArgs):
    nice: Annotated[int, Field(ge=-20, le=19), BeforeValidator(not_a_flag)] = Field(
        description="-20 (first) to 19 (last)."
    )


class Renicing(Pinned):
    nice: int


def prepare_priority(args: PriorityArgs, context: Context) -> Prepared:
    if not HAS_NICE_VALUES:
        raise Refusal("unsupported", "Windows has no nice values.", "Use Task Manager.")
    with pinning(args.pid) as (process, pinned):
        now, target = process.nice(), f"{process.name()} (PID {args.pid})"
        if args.nice < now and not may_lower_nice(process, args.nice):
            raise Refusal(
                "permission_denied",
                f"Only root can lower a nice value, and PID {args.pid} is at {now}.",
                "Give a higher one.",
            )
        can_return = now >= args.nice or may_lower_nice(process, now)
        preview = Preview(
            title="Change CPU priority",
            target=target,
            impact=f"nice {now} → {args.nice}, for {counted(len(threads_of(args.pid)), 'thread')}",
            undoable=False,
            undo=f"to go back, set it to {now} again" if can_return else "only root can change it back",
            steps=(f"Set the nice value of {target}: {command_line(process)}",),
            figures={"nice": now},
            subjects=(pinned.subject,),
        )
        return Prepared(args, preview, Renicing(nice=args.nice, **pinned.model_dump()).model_dump())


class PriorityProbe:
    def revalidate(self, work: JsonObject, context: Context) -> Figures:
        revalidate(Renicing.model_validate(work))
        return self.measure(work, context)

    def measure(self, work: JsonObject, context: Context) -> Figures:
        renicing = Renicing.model_validate(work)
        with suppress(psutil.Error):
            if is_running(renicing):
                return {"nice": psutil.Process(renicing.pid).nice()}
        return {"nice": None}

    def observe(self, work: JsonObject, context: Context) -> Sequence[Item]:
        return ()
