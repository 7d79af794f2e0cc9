"""A wrapped program's standard streams. Each is a pipe or a pseudo-terminal of Sayso's own, and is relayed.

The program never holds a real one. Through it, the program could reopen a redirected file for writing, or read the
keys that are meant for the review.
"""

import os
import select
import signal
import sys
import termios
import threading
import time
import tty
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from ...system.terminal import copy_window_size
from .clipboard import ClipboardGuard
from .reset import OTHER_SCREEN, TerminalModes, discard_replies
from .screen import Screen
from .screen_key import ScreenKey

_CHUNK = 65_536
_SECONDS_AFTER_A_PASTE = 0.5
_INPUT, _ERROR = 0, 2
_OUTPUT_FLAGS, _LOCAL_FLAGS = 1, 3


class Streams:
    def __init__(
        self, stack: ExitStack, output: int, key: str, on_key: Callable[[], None], *, keeps_screen: bool
    ) -> None:
        real = (_INPUT, output, _ERROR)
        self._stack, self._modes, self._writing = stack, TerminalModes(), threading.Lock()
        self._screen = next(filter(os.isatty, real[1:]), None)
        self._is_interactive = os.isatty(output) and _is_in_foreground(_INPUT)
        self._clipboard = ClipboardGuard()
        self.screen: Screen | None = None  # There is one if the person is at the program's terminal.
        self._key, self._on_key = ScreenKey(key) if key != "off" else None, on_key
        self._has_keyboard, self._keeps_screen, self._outputs_end = threading.Event(), keeps_screen, True
        self._threads: list[threading.Thread] = []
        self._stopped, self._stop = os.pipe()
        self._ours, self._stopped_at = -1, 0.0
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

    def print_line(self, line: str) -> None:
        with self._writing, suppress(OSError):
            _write_all(_ERROR, ("\a" * os.isatty(_ERROR) + f"{line}\n").encode())

    @contextmanager
    def lent(self) -> Generator[None]:
        """Let Sayso use the terminal as any command would.

        No reply that the program has asked for can pass for a key.
        """
        assert self.screen
        assert self._screen is not None
        try:
            with self.screen.lent():
                discard_replies(_INPUT, self._screen)
                termios.tcsetattr(_INPUT, termios.TCSAFLUSH, self._before)
                try:
                    yield
                finally:
                    sys.stdout.flush()
                    tty.setraw(_INPUT, termios.TCSAFLUSH)
        finally:
            self._has_keyboard.set()

    def paste(self, text: str) -> None:
        """Give the program a prompt, as if the person had pasted it and pressed Enter."""
        plain = "".join(each for each in text if each.isprintable() or each in "\n\t").encode()
        _write_all(self._ours, b"\x1b[200~%b\x1b[201~" % plain)
        # An agent takes an Enter that comes at once for part of the paste.
        time.sleep(_SECONDS_AFTER_A_PASTE)
        _write_all(self._ours, b"\r")

    def abandon_later_output(self) -> None:
        """A process that the program has left behind may still hold its streams, so their ends are not waited for."""
        self._outputs_end = False

    def _open_terminal(self) -> int:
        ours, theirs = os.openpty()
        self._ours = ours
        model = self._screen if self._screen is not None else _INPUT
        settings = termios.tcgetattr(model)
        if self._is_interactive:
            self._before = termios.tcgetattr(_INPUT)
            tty.setraw(_INPUT, termios.TCSADRAIN)
            self.screen = Screen(model, ours, self._modes, partial(_write_all, model))
        else:
            # The real terminal still echoes and turns line ends into its own, so this one must not do so too.
            settings[_OUTPUT_FLAGS] &= ~termios.OPOST
            settings[_LOCAL_FLAGS] &= ~termios.ECHO
        termios.tcsetattr(theirs, termios.TCSANOW, settings)

        def resize(*_: object) -> None:
            with suppress(OSError):
                self.screen.resize() if self.screen else copy_window_size(model, ours)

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
            before = self._key.before(data) if self._key and self.screen else None
            data = data if before is None else before
            while data and self._wait([], [destination]):
                with suppress(BlockingIOError):
                    data = data[os.write(destination, data) :]
            if before is not None:
                self._has_keyboard.clear()
                self._on_key()
                while not self._has_keyboard.wait(0.1) and not select.select([self._stopped], [], [], 0)[0]:
                    pass

    def _wait(self, to_read: list[int], to_write: list[int]) -> bool:
        """Return False if it is time to stop."""
        return self._stopped not in select.select([*to_read, self._stopped], to_write, [])[0]

    def _pass_output(self, source: int, destination: int | None) -> None:
        while self._has_more(source) and (data := os.read(source, _CHUNK)):
            if destination == self._screen:
                data = self._clipboard.passed(data)
                data = OTHER_SCREEN.sub(b"\x1b[H\x1b[2J", data) if self._keeps_screen else data
                if self.screen:
                    self.screen.draw(data)
                    continue
                self._modes.watch(data)
            if destination is not None:
                with self._writing:
                    _write_all(destination, data)

    def _has_more(self, source: int) -> bool:
        ready = select.select([source, self._stopped], [], [])[0]
        if self._stopped in ready and not self._outputs_end:
            return source in ready and time.monotonic() < self._stopped_at + 1
        return bool(select.select([source], [], [])[0])

    def _finish(self) -> None:
        self._stopped_at = time.monotonic()
        os.close(self._stop)
        for thread in self._threads:
            thread.join()
        os.close(self._stopped)
        if self._ours >= 0:
            os.close(self._ours)
        # The terminal may have gone, as when its window was closed.
        with suppress(OSError, termios.error):
            if self.screen:
                self.screen.close()
            if self._screen is not None:
                _write_all(self._screen, self._modes.reset())
            if self._is_interactive and self._screen is not None:
                try:
                    if self._modes.has_seen_escapes:
                        discard_replies(_INPUT, self._screen)
                finally:
                    termios.tcsetattr(_INPUT, termios.TCSAFLUSH, self._before)


@contextmanager
def relayed_streams(
    output: int, key: str = "off", on_key: Callable[[], None] = lambda: None, *, keeps_screen: bool = False
) -> Generator[Streams]:
    """The program's standard output goes to the descriptor `output`. It must have ended before the block does.

    Once the person has pressed `key`, nothing more is read of the keyboard until the streams have been `lent`.
    """
    with ExitStack() as stack:
        yield Streams(stack, output, key, on_key, keeps_screen=keeps_screen)


@contextmanager
def handling(numbers: set[signal.Signals], handler: Callable[[int, Any], object] | signal.Handlers) -> Generator[None]:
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
