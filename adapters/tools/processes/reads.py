"""The reads `list_processes`, `process_details` and `system_overview`."""

import os
import platform
import time
from contextlib import suppress
from typing import Literal

import psutil
from pydantic import Field, JsonValue

from ....engine.core.arguments import Arguments, Target, Text
from ....engine.core.card_contents import Finding
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted, size, timestamp
from ....engine.ports.tools import Context
from ....engine.views.tools import Reading
from ...system.processes import load_averages, program_of, swap_used_bytes
from ..arguments import Limit, Pid
from .facts import disk_traffic, if_permitted, listening_ports, not_found, summary

_CPU_SAMPLE_SECONDS = 0.1
_RANKING_SAMPLE_SECONDS = 0.5  # A ranking is measured for longer, so that one brief burst does not decide it.
_FIGURES = {"memory": "memory_bytes", "cpu": "cpu_percent", "disk": "disk_bytes_per_second"}


class ListProcessesArgs(Arguments):
    name: Text | None = Field(None, description="Part of a name or command line, or a PID.")
    limit: Limit = Field(100, description="The most to return, largest first.")
    sort: Literal["memory", "cpu", "disk"] = Field("memory", description="By memory, cpu or disk traffic.")


class PidArgs(Arguments):
    pid: Pid = Field(description="A process id.")

    def targets(self) -> list[Target]:
        return [process_target(self.pid)]


def process_target(pid: object) -> Target:
    return Target("process", str(pid))


def _add_cpu(found: list[tuple[psutil.Process, JsonObject]], seconds: float = _CPU_SAMPLE_SECONDS) -> None:
    for pause in (seconds, 0):
        for process, facts in found:
            with suppress(psutil.NoSuchProcess):
                facts["cpu_percent"] = if_permitted(process.cpu_percent)
        time.sleep(pause)


def _add_cpu_and_disk(found: list[tuple[psutil.Process, JsonObject]]) -> None:
    before, started = [disk_traffic(process) for process, _ in found], time.monotonic()
    _add_cpu(found, _RANKING_SAMPLE_SECONDS)
    seconds = time.monotonic() - started
    for (process, facts), earlier in zip(found, before, strict=True):
        later = disk_traffic(process)
        facts[_FIGURES["disk"]] = None if earlier is None or later is None else round((later - earlier) / seconds)


def list_processes(args: ListProcessesArgs, context: Context) -> Reading:
    wanted = (args.name or "").casefold()
    found: list[tuple[psutil.Process, JsonObject]] = []
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess):
            facts = summary(process := psutil.Process(pid))
            # The filter matches the redacted command line, or it could be used to spell out a secret. Sayso's own
            # process is skipped, because its command line holds the filter.
            if pid != os.getpid() and (
                wanted == str(pid) or wanted in f"{facts['name']}\n{facts['command']}".casefold()
            ):
                found.append((process, facts))
    if args.sort != "memory":
        _add_cpu_and_disk(found)
    figure = _FIGURES[args.sort]
    found.sort(key=lambda pair: used if isinstance(used := pair[1].get(figure), int | float) else 0, reverse=True)
    shown = found[: args.limit]
    if args.sort == "memory":
        _add_cpu(shown)
    result: JsonObject = {
        "total": len(found),
        "omitted": len(found) - len(shown),
        "processes": [facts for _, facts in shown],
    }
    return Reading(result, counted(len(found), "process", "processes"), [process_target(each.pid) for each, _ in shown])


def process_details(args: PidArgs, context: Context) -> Reading:
    try:
        process = psutil.Process(args.pid)
        facts = summary(process)
        _add_cpu([(process, facts)])
        children = process.children()
        facts |= {
            "program": if_permitted(lambda: program_of(process)),
            "folder": if_permitted(process.cwd),
            "nice": if_permitted(process.nice),
            "threads": if_permitted(process.num_threads),
            "open_files": if_permitted(lambda: len(process.open_files())),
            "listening_ports": [*listening_ports(process)],
            "children": [child.pid for child in children],
        }
    except psutil.NoSuchProcess:
        raise not_found(args.pid) from None
    return Reading(facts, str(facts["name"]), [process_target(each.pid) for each in (process, *children)])


def system_overview(args: Arguments, context: Context) -> Reading:
    memory = psutil.virtual_memory()
    volumes: list[JsonValue] = []
    findings: list[Finding] = []
    for partition in {each.device: each for each in reversed(psutil.disk_partitions())}.values():
        with suppress(OSError):
            usage = psutil.disk_usage(partition.mountpoint)
            volumes.append(
                {
                    "total_bytes": usage.total,
                    "free_bytes": usage.free,
                    "used_percent": usage.percent,
                    "path": partition.mountpoint,
                }
            )
            # A read-only volume is not reported, because an image such as a snap is always full.
            if usage.percent >= 90 and "ro" not in partition.opts.split(","):
                evidence = f"{usage.percent:g}% used, {size(usage.free)} free"
                findings.append(
                    Finding(
                        severity="medium", kind="volume_nearly_full", subject=partition.mountpoint, evidence=evidence
                    )
                )
    result: JsonObject = {
        "system": f"{platform.system()} {platform.release()}",
        "booted_at": timestamp(int(psutil.boot_time() * 1e6)),
        "cpus": psutil.cpu_count(),
        "cpu_percent": psutil.cpu_percent(_CPU_SAMPLE_SECONDS),
        "load": None if (loads := load_averages()) is None else [*loads],
        "memory_total_bytes": memory.total,
        "memory_available_bytes": memory.available,
        "swap_used_bytes": swap_used_bytes(),
        "processes": len(psutil.pids()),
        "volumes": volumes,
    }
    return Reading(result, f"{size(memory.available)} of {size(memory.total)} memory available", findings=findings)
