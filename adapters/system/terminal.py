"""Reading single key presses from the terminal."""

import os
import sys
from collections.abc import Generator
from contextlib import contextmanager

DEFAULT_EDITOR = "notepad" if sys.platform == "win32" else "vi"

if sys.platform == "win32":
    import msvcrt
    import time

    @contextmanager
    def single_keys() -> Generator[None]:
        yield

    def read_typed(seconds: float) -> bytes:
        time.sleep(seconds)
        typed = b""
        while msvcrt.kbhit():
            typed += msvcrt.getch()
        return typed

else:
    import select
    import termios
    import tty

    @contextmanager
    def single_keys() -> Generator[None]:
        before = termios.tcgetattr(sys.stdin)
        try:
            tty.setcbreak(sys.stdin, termios.TCSAFLUSH)
            yield
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSAFLUSH, before)

    def read_typed(seconds: float) -> bytes:
        if not select.select([sys.stdin], [], [], seconds)[0]:
            return b""
        typed = os.read(sys.stdin.fileno(), 4096)
        if typed in (b"", b"\x04"):
            raise EOFError
        return typed
