"""Stops a process, and all that it starts, at each system call that syncs.

This uses seccomp's user notifications, which need no privileges. Unlike a patch of `os.fsync` or a preloaded library,
they also see SQLite, and git in its cleared environment.
"""

import ctypes
import fcntl
import os
import platform
import select
import socket
import struct
import sys
import traceback

# For each machine, these are the numbers of `seccomp`, `fsync`, `fdatasync` and `syncfs`.
_NUMBERS = {"x86_64": (317, 74, 75, 306), "aarch64": (277, 82, 83, 267)}
IS_SUPPORTED = sys.platform == "linux" and platform.machine() in _NUMBERS

# These are from linux/filter.h, linux/prctl.h and linux/seccomp.h.
_LOAD_NUMBER, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_NO_NEW_PRIVILEGES, _SET_FILTER, _NEW_LISTENER = 38, 1, 8
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_NOTIFICATION, _RESPONSE = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")


def run_watching_syncs(work, on_sync):
    """Run `work` in a child process. `on_sync` takes the place of each sync, and the caller waits until it returns.

    It is given a path that leads to the synced file or folder, and whether the call was for that whole volume.
    """
    ours, theirs = socket.socketpair()
    with ours, theirs:
        if not (pid := os.fork()):
            _be_watched(work, theirs)
        theirs.close()
        [listener] = socket.recv_fds(ours, 1, 1)[1]
        try:
            # The child's end of the socket closes when it exits. `select` could not take a descriptor over 1,023.
            (waiting := select.poll()).register(listener, select.POLLIN), waiting.register(ours, select.POLLIN)
            while dict(waiting.poll()).get(listener, 0) & select.POLLIN and _answer(listener, on_sync):
                pass
        finally:
            os.close(listener)
            status = os.waitpid(pid, 0)[1]
    assert status == 0, "the watched process failed"


def _be_watched(work, parent):
    try:
        socket.send_fds(parent, [b"."], [listener := _install_filter()])
        os.close(listener)
        work()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _install_filter():
    seccomp, *calls = _NUMBERS[platform.machine()]
    jumps = [(_JUMP_IF_EQUAL, len(calls) - place, 0, call) for place, call in enumerate(calls)]
    steps = [(_LOAD_NUMBER, 0, 0, 0), *jumps, (_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    libc, program = ctypes.CDLL(None, use_errno=True), struct.pack("HP", len(steps), ctypes.addressof(code))
    libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    if (listener := libc.syscall(seccomp, _SET_FILTER, _NEW_LISTENER, program)) < 0:
        raise OSError(ctypes.get_errno(), "seccomp would not take the filter")
    return listener


def _answer(listener, on_sync):
    """Answer one call, and return False if no process is left to make any."""
    try:
        fcntl.ioctl(listener, _RECEIVE, notification := bytearray(_NOTIFICATION.size))
    except FileNotFoundError:
        return False
    serial, thread, _, call, _, _, descriptor, *_ = _NOTIFICATION.unpack(notification)
    on_sync(f"/proc/{thread}/fd/{descriptor}", call == _NUMBERS[platform.machine()][-1])
    fcntl.ioctl(listener, _SEND, _RESPONSE.pack(serial, 0, 0, 0))
    return True
