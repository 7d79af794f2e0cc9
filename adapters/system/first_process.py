"""The first process in a workspace's sandbox. It is run there as a script, so it imports only the standard library.

It does what must happen inside: it opens the listening sockets and hands them out, and gives
the program its terminal. Then it passes on signals, hands out sockets and starts the person's shells, until the program
ends. As process 1 it cannot be killed from inside, and when it exits the kernel ends every other process of the
sandbox.
"""

from __future__ import annotations

import ctypes
import fcntl
import json
import os
import resource
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading
from contextlib import suppress

# Every start waits for these imports, so typing is left out of them.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_SET_DUMPABLE, _SET_SECCOMP, _AS_A_FILTER = 4, 22, 2
# This loads the number of a system call, and answers ENOSYS if that is io_uring_setup's, which is 425 on every
# processor.
_NO_IO_URING = (
    (0x20, 0, 0, 0),
    (0x54, 0, 0, 0xFFF),
    (0x15, 0, 1, 425),
    (0x06, 0, 0, 0x50026),
    (0x06, 0, 0, 0x7FFF0000),
)
_joined: dict[int, socket.socket] = {}
_joining = threading.Lock()


def main(control: socket.socket, given: dict[str, Any]) -> int:
    # This keeps the program from tracing this process, and so from outliving the wrapper.
    ctypes.CDLL(None).prctl(_SET_DUMPABLE, 0, 0, 0, 0)
    _forbid_io_uring()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        listeners = [socket.create_server(("127.0.0.1", port), backlog=512) for port in given["ports"]]
        program = _start(given)
    except OSError as error:
        control.send(os.fsencode(f"{error.strerror}: {error.filename}"))
        return 127
    socket.send_fds(control, [b"started"], [each.fileno() for each in listeners])
    threading.Thread(target=_answer, args=(control, program.pid, given), daemon=True).start()
    while True:
        pid, status = os.waitpid(-1, os.WUNTRACED)
        with _joining:
            if os.WIFSTOPPED(status):
                # There is no shell here to resume a program that was suspended with Ctrl-Z.
                if pid == program.pid or pid in _joined:
                    _signal(pid, signal.SIGCONT)
                continue
            code = code if (code := os.waitstatus_to_exitcode(status)) >= 0 else 128 - code
            if pid == program.pid:
                return code
            if channel := _joined.pop(pid, None):
                with suppress(OSError):
                    channel.send(b"%d" % code)


def _forbid_io_uring() -> None:
    """Work that is queued there goes on while its process is paused, and could move a folder under a sync's hands."""
    rules = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in _NO_IO_URING))
    ctypes.CDLL(None).prctl(
        _SET_SECCOMP, _AS_A_FILTER, struct.pack("HP", len(_NO_IO_URING), ctypes.addressof(rules)), 0, 0
    )


def _join(given: dict[str, Any], channel: socket.socket, streams: list[int]) -> None:
    """Start a program of the person's. It is hung up on once `channel` is closed."""
    asked = json.loads(channel.recv(200_000))

    def take_terminal() -> None:
        if (terminal := next(filter(os.isatty, (0, 1, 2)), None)) is not None:
            fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)

    with channel:
        try:
            with _joining:
                program = subprocess.Popen(
                    [*map(os.fsencode, asked["arguments"])],
                    cwd=asked["cwd"] if os.path.isdir(asked["cwd"]) else "/",
                    env=given["variables"],
                    stdin=streams[0],
                    stdout=streams[1],
                    stderr=streams[2],
                    start_new_session=True,
                    preexec_fn=take_terminal,
                )
                # The main loop collects it, so `subprocess` must not try to.
                program.returncode, _joined[program.pid] = 0, channel
                channel.send(b"started")
        except OSError as error:
            channel.send(os.fsencode(error.strerror or ""))
            return
        finally:
            for each in streams:
                os.close(each)
        with suppress(OSError):
            channel.recv(1)
        with _joining:
            if _joined.pop(program.pid, None):
                _signal(program.pid, signal.SIGHUP)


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


def _answer(control: socket.socket, program: int, given: dict[str, Any]) -> None:
    with suppress(OSError):
        while (message := socket.recv_fds(control, 64, 4))[0]:
            request, received = message[0].split(), message[1]
            if request[0] == b"join":
                threading.Thread(
                    target=_join, args=(given, socket.socket(fileno=received[0]), received[1:]), daemon=True
                ).start()
                continue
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
