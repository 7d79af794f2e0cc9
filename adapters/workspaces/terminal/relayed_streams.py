"""A wrapped program's standard streams. Each is a pipe or a pseudo-terminal of Sayso's own, and is relayed.

The program never holds a real one. Through it, the program could reopen a redirected file for writing, or read the
keys that are meant for the review.
"""

import os
import select
import signal
import termios
import threading
import time
import tty
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress

from ...system.terminal import copy_window_size
from .clipboard import ClipboardGuard
from .reset import TerminalModes, discard_replies

_CHUNK = 65_536
_INPUT, _ERROR = 0, 2
_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3


class Streams:
    def __init__(self, stack: ExitStack, output: int) -> None:
        real = (_INPUT, output, _ERROR)
        self._stack, self._modes, self._writing = stack, TerminalModes(), threading.Lock()
        self._screen = next(filter(os.isatty, real[1:]), None)
        self._is_interactive = os.isatty(output) and _is_in_foreground(_INPUT)
        self._clipboard = ClipboardGuard()
        self._threads: list[threading.Thread] = []
        self._stopped, self._stop = os.pipe()
        stack.callback(self._finish)
        terminal = self._open_terminal() if any(map(os.isatty, real)) else -1
        given = [terminal if os.isatty(each) else -1 for each in real]
        if given[0] < 0:
            given[0], writing = os.pipe()
            self._start(self._pass_input, writing)
        for number in (1, 2):
            # If both outputs go to one place, they share a pipe, which keeps them in order.
            if given[number] < 0 and number == 2 and os.path.sameopenfile(output, _ERROR):
                given[2] = given[1]
            elif given[number] < 0:
                reading, given[number] = os.pipe()
                self._start(self._pass_output, reading, real[number])
        self.given = given  # These are the program's standard input, output and error.
        for descriptor in {*given}:
            stack.callback(os.close, descriptor)

    def announce(self, line: str) -> None:
        """Ring the bell and show a line. On the program's own screen, it is laid over the top row."""
        if self._is_interactive and self._screen is not None:
            room = max(os.get_terminal_size(self._screen).columns - 3, 20)
            text, place = f"\a\x1b7\x1b[H\x1b[0;7m {line[:room]} \x1b[0m\x1b[K\x1b8", self._screen
        else:
            text, place = "\a" * os.isatty(_ERROR) + f"{line}\n", _ERROR
        with self._writing, suppress(OSError):
            _write_all(place, text.encode())

    def _open_terminal(self) -> int:
        ours, theirs = os.openpty()
        self._stack.callback(os.close, ours)
        model = self._screen if self._screen is not None else _INPUT
        settings = termios.tcgetattr(model)
        if self._is_interactive:
            self._before = termios.tcgetattr(_INPUT)
            tty.setraw(_INPUT, termios.TCSADRAIN)
        else:
            # The real terminal still echoes and turns line ends into its own, so this one must not do so too.
            settings[_OUTPUT_FLAGS] &= ~termios.OPOST
            settings[_LOCAL_FLAGS] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, settings)

        def resize(*_: object) -> None:
            with suppress(OSError):
                copy_window_size(model, ours)

        resize()
        self._stack.enter_context(handling({signal.SIGWINCH}, resize))
        self._start(self._pass_output, os.dup(ours), self._screen)
        if os.isatty(_INPUT):
            self._start(self._pass_input, os.dup(ours))
        return theirs

    def _start(self, work: Callable[..., None], descriptor: int, *others: int | None) -> None:
        def run() -> None:
            try:
                with suppress(OSError):
                    work(descriptor, *others)
            finally:
                os.close(descriptor)

        self._threads.append(thread := threading.Thread(target=run, daemon=True))
        thread.start()

    def _pass_input(self, destination: int) -> None:
        os.set_blocking(destination, False)
        while self._wait([_INPUT], []):
            # Reading the terminal from the background would stop Sayso, and what is typed then is for the shell.
            if os.isatty(_INPUT) and not _is_in_foreground(_INPUT):
                time.sleep(0.1)
                continue
            if not (data := os.read(_INPUT, _CHUNK)):
                os.write(destination, b"\x04" * os.isatty(destination))
                return
            if os.isatty(_INPUT):
                self._clipboard.note_input(data)
            while data and self._wait([], [destination]):
                with suppress(BlockingIOError):
                    data = data[os.write(destination, data) :]

    def _wait(self, to_read: list[int], to_write: list[int]) -> bool:
        """Return False if it is time to stop."""
        return self._stopped not in select.select([*to_read, self._stopped], to_write, [])[0]

    def _pass_output(self, source: int, destination: int | None) -> None:
        while select.select([source], [], []) and (data := os.read(source, _CHUNK)):
            if destination == self._screen:
                self._modes.watch(data := self._clipboard.passed(data))
            if destination is not None:
                with self._writing:
                    _write_all(destination, data)

    def _finish(self) -> None:
        os.close(self._stop)
        for thread in self._threads:
            thread.join()
        os.close(self._stopped)
        # The terminal may have gone, as when its window was closed.
        with suppress(OSError, termios.error):
            if self._screen is not None:
                _write_all(self._screen, self._modes.reset())
            if self._is_interactive and self._screen is not None:
                try:
                    if self._modes.has_seen_escapes:
                        discard_replies(_INPUT, self._screen)
                finally:
                    termios.tcsetattr(_INPUT, termios.TCSAFLUSH, self._before)


@contextmanager
def relayed_streams(output: int) -> Generator[Streams]:
    """The program's standard output goes to the descriptor `output`. It must have ended before the block does."""
    with ExitStack() as stack:
        yield Streams(stack, output)


@contextmanager
def handling(numbers: set[signal.Signals], handler: Callable[[int, object], None] | signal.Handlers) -> Generator[None]:
    """Handle these signals, unless they are being ignored, as under nohup. Only the main thread can."""
    is_main = threading.current_thread() is threading.main_thread()
    wanted = [each for each in numbers if is_main and signal.getsignal(each) != signal.SIG_IGN]
    before = {each: signal.signal(each, handler) for each in wanted}
    try:
        yield
    finally:
        for each, old in before.items():
            signal.signal(each, old)


def _is_in_foreground(descriptor: int) -> bool:
    if not os.isatty(descriptor):
        return False
    with suppress(OSError):
        return os.tcgetpgrp(descriptor) == os.getpgrp()
    # Only a process's controlling terminal has a foreground.
    return True


def _write_all(descriptor: int, data: bytes) -> None:
    while data:
        select.select([], [descriptor], [])
        with suppress(BlockingIOError):
            data = data[os.write(descriptor, data) :]
