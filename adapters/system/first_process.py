"""The first process in a workspace's sandbox. It is run there as a script, so it imports only the standard library.

It does what must happen inside: it opens the listening sockets and hands them out, and gives
the program its terminal. Then it passes on signals and hands out sockets until the program ends. As process 1 it cannot
be killed from inside, and when it exits the kernel ends every other process of the sandbox.
"""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import resource
import signal
import socket
import subprocess
import sys
import termios
import threading
from contextlib import suppress

# Every start waits for these imports, so typing is left out of them.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SET_DUMPABLE = 4


def main(control: socket.socket, given: dict[str, Any]) -> int:
    # This keeps the program from tracing this process, and so from outliving the wrapper.
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0, 0, 0, 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        listeners = [socket.create_server(("127.0.0.1", port), backlog=512) for port in given["ports"]]
        program = _start(given)
    except OSError as error:
        control.send(os.fsencode(f"{error.strerror}: {error.filename}"))
        return 127
    socket.send_fds(control, [b"started"], [each.fileno() for each in listeners])
    threading.Thread(target=_answer, args=(control, program.pid), daemon=True).start()
    while True:
        pid, status = os.waitpid(-1, os.WUNTRACED)
        if pid == program.pid and not os.WIFSTOPPED(status):
            return code if (code := os.waitstatus_to_exitcode(status)) >= 0 else 128 - code
        if pid == program.pid:
            # There is no shell here to resume a program that was suspended with Ctrl-Z.
            _signal(pid, signal.SIGCONT)


def _start(given: dict[str, Any]) -> subprocess.Popen[bytes]:
    terminal = next(filter(os.isatty, (0, 1, 2)), None)
    if terminal is not None:
        fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

    def enter_foreground() -> None:
        os.setpgid(0, 0)
        with suppress(ValueError):
            resource.setrlimit(resource.RLIMIT_NPROC, (given["most_tasks"], given["most_tasks"]))
        if terminal is not None:
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            os.tcsetpgrp(terminal, os.getpid())
        for each in (signal.SIGTTOU, signal.SIGQUIT, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)

    arguments = [*map(os.fsencode, given["arguments"])]
    return subprocess.Popen(
        arguments, executable=given["file"], cwd=given["cwd"], env=given["variables"], preexec_fn=enter_foreground
    )


def _answer(control: socket.socket, program: int) -> None:
    with suppress(OSError):
        while request := control.recv(64).split():
            if request[0] == b"signal":
                _signal(program, int(request[1]))
                continue
            made: list[socket.socket] = []
            with suppress(OSError):
                made.append(socket.socket(int(request[1])))
            socket.send_fds(control, [b"socket"], [each.fileno() for each in made])
            for each in made:
                each.close()
    os._exit(128 + signal.SIGKILL)


def _signal(program: int, number: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(os.getpgid(program), number)


if __name__ == "__main__":
    with open(sys.argv[2], "rb") as instructions:
        os._exit(main(socket.socket(fileno=int(sys.argv[1])), json.load(instructions)))
