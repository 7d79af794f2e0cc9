"""Reading one deliberate key press. What was typed ahead, held down or pasted decides nothing."""

import os
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager

from .output import say

_QUIET_SECONDS = 0.15  # longer than the gap between repeats of a held key
_TICK_SECONDS = 0.25

if sys.platform == "win32":
    import msvcrt
    import time

    @contextmanager
    def _single_keys() -> Generator[None]:
        yield

    def _typed(seconds: float) -> bytes:
        time.sleep(min(seconds, _QUIET_SECONDS))
        typed = b""
        while msvcrt.kbhit():
            typed += msvcrt.getch()
        return typed

else:
    import select
    import termios
    import tty

    @contextmanager
    def _single_keys() -> Generator[None]:
        before = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin, termios.TCSAFLUSH)
            yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)

    def _typed(seconds: float) -> bytes:
        if not select.select([sys.stdin], [], [], seconds)[0]:
            return b""
        typed = os.read(sys.stdin.fileno(), 4096)
        if typed in (b"", b"\x04"):
            raise EOFError
        return typed


def at_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def choose(legend: str, keys: str, status: Callable[[], str | None] = lambda: "") -> str | None:
    """Wait for one of `keys`, showing `status()` meanwhile. Gives up, with None, when that is None."""
    with _single_keys():
        while _typed(_QUIET_SECONDS):
            pass
        say((legend, "bold"), margin="    ")
        shown = ""
        try:
            while (text := status()) is not None:
                if (line := f"    {text}> ") != shown:
                    print("\r" + line.rjust(len(shown)), end="", flush=True)
                    shown = line
                # An arrow key or a paste comes as several bytes, together or nearly so.
                typed = _typed(_TICK_SECONDS)
                while typed and (more := _typed(0.02)):
                    typed += more
                key = typed.rstrip(b"\r\n").decode("latin-1")
                if len(key) == 1 and key in keys:
                    print(key, end="")
                    return key
            return None
        finally:
            print(flush=True)


def ask(question: str) -> str:
    return input(f"    {question}: ").strip()
