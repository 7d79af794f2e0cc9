"""The reads `list_processes`, `process_details` and `port_owner`."""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import psutil
from pydantic import Field, JsonValue

from ....engine.core.arguments import Arguments, Target, Text
from ....engine.core.errors import Refusal
from ....engine.core.values import JsonObject
from ....engine.core.wording import counted
from ....engine.ports import Context, Reading
from ..arguments import Limit, Pid, Port
from .facts import if_permitted, listening_ports, not_found, summary

_CPU_SAMPLE_SECONDS = 0.1


class ListProcessesArgs(Arguments):
    name: Text | None = Field(None, description="Part of a name or command line.")
    limit: Limit = Field(100, description="The most to return, largest in memory first.")


class PidArgs(Arguments):
    pid: Pid = Field(description="A process id.")

    def targets(self) -> list[Target]:
        return [_target(self.pid)]


class PortArgs(Arguments):
    port: Port = Field(description="A TCP or UDP port.")


def _target(pid: object) -> Target:
    return Target("process", str(pid))


def _add_cpu(found: list[tuple[psutil.Process, JsonObject]]) -> None:
    for pause in (_CPU_SAMPLE_SECONDS, 0):
        for process, facts in found:
            with suppress(psutil.NoSuchProcess):
                facts["cpu_percent"] = if_permitted(process.cpu_percent)
        time.sleep(pause)


def list_processes(args: ListProcessesArgs, context: Context) -> Reading:
    wanted = (args.name or "").casefold()
    found: list[tuple[psutil.Process, JsonObject]] = []
    for pid in psutil.pids():
        with suppress(psutil.NoSuchProcess):
            facts = summary(process := psutil.Process(pid))
            # Matched after redaction, or the filter would spell out a secret. Our own line holds the filter.
            if pid != os.getpid() and wanted in f"{facts['name']}\n{facts['command']}".casefold():
                found.append((process, facts))
    found.sort(key=lambda pair: used if isinstance(used := pair[1]["memory_bytes"], int) else 0, reverse=True)
    shown = found[: args.limit]
    _add_cpu(shown)
    result: JsonObject = {
        "total": len(found),
        "omitted": len(found) - len(shown),
        "processes": [facts for _, facts in shown],
    }
    return Reading(result, counted(len(found), "process", "processes"), [_target(each.pid) for each, _ in shown])


def process_details(args: PidArgs, context: Context) -> Reading:
    try:
        process = psutil.Process(args.pid)
        facts = summary(process)
        _add_cpu([(process, facts)])
        children = process.children()
        facts |= {
            "parent_pid": if_permitted(process.ppid),
            "program": if_permitted(process.exe),
            "folder": if_permitted(process.cwd),
            "threads": if_permitted(process.num_threads),
            "open_files": if_permitted(lambda: len(process.open_files())),
            "listening_ports": [*listening_ports(process)],
            "children": [child.pid for child in children],
        }
    except psutil.NoSuchProcess:
        gone = not_found(args.pid)
        raise Refusal(gone.code, f"PID {args.pid}: process not found.", gone.hint) from None
    return Reading(facts, str(facts["name"]), [_target(each.pid) for each in (process, *children)])


def port_owner(args: PortArgs, context: Context) -> Reading:
    sockets: list[tuple[int | None, Any]]
    try:
        sockets, partial = [(each.pid, each) for each in psutil.net_connections("inet")], False
    except psutil.AccessDenied:
        sockets, partial = list(_own_sockets()), True
    on_port = [(pid, each) for pid, each in sockets if each.laddr and each.laddr.port == args.port]
    # A listener's own connections add nothing, and one in TIME_WAIT belongs to nobody.
    holding = [pair for pair in on_port if not pair[1].raddr] or [
        pair for pair in on_port if pair[1].status != psutil.CONN_TIME_WAIT
    ]
    owners: list[JsonValue] = []
    targets = [Target("port", str(args.port))]
    for pid, each in holding:
        owner: JsonObject = {
            "protocol": "tcp" if each.type == socket.SOCK_STREAM else "udp",
            "address": each.laddr.ip,
            "state": each.status,
            "pid": pid,
        }
        partial |= pid is None
        with suppress(psutil.NoSuchProcess):
            if pid is not None:
                owner |= summary(psutil.Process(pid))
                targets.append(_target(pid))
            owners.append(owner)
    result: JsonObject = {"port": args.port, "in_use": bool(owners), "partial": partial, "owners": owners}
    if partial:
        result["note"] = "A partial answer: only an administrator can see which of other users' processes hold a port."
    return Reading(result, counted(len(owners), "socket") + (" (partial)" if partial else ""), targets)


def _own_sockets() -> Iterator[tuple[int | None, Any]]:
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            yield from ((process.pid, each) for each in process.net_connections("inet"))
