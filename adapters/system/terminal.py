"""The terminal: its streams, single key presses, and the programs that a person uses on it."""

import io
import os
import shlex
import shutil
import struct
import sys
from collections.abc import Generator
from contextlib import contextmanager
from typing import IO

DEFAULT_EDITOR = "notepad" if sys.platform == "win32" else "vi"

if sys.platform == "win32":
    import msvcrt
    import time

    from .shell import NOT_FROM_THE_CURRENT_FOLDER
    from .windows.machine import is_console

    def prepare_process() -> None:
        os.environ.update(NOT_FROM_THE_CURRENT_FOLDER)
        # A redirected stream would otherwise be in a code page such as cp1252, which cannot hold a card.
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", newline="\n")

    def is_terminal(stream: IO[str]) -> bool:
        # Windows counts the null device as a terminal.
        return stream.isatty() and is_console(stream.fileno())

    def default_pager() -> str | None:
        """Windows' `more` garbles UTF-8, so there is none."""
        return None

    def editor_command(editor: str, path: str) -> str | list[str]:
        # A program on Windows splits its own command line, in which a backslash is no escape.
        return f'{editor} "{path}"'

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

    def prepare_process() -> None:
        """Set up what Sayso needs of its own process on this system, which here is nothing."""

    def is_terminal(stream: IO[str]) -> bool:
        return stream.isatty()

    def default_pager() -> str | None:
        # Only less is sure to show colour, and it is told to quit by itself if the text fits the screen.
        return "less -FRX" if shutil.which("less") else "more"

    def editor_command(editor: str, path: str) -> str | list[str]:
        return [*shlex.split(editor), path]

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


def copy_window_size(source: int, destination: int, rows_less: int = 0) -> None:
    """Give one terminal the size of another, in pixels as well as in cells. Only a wrapped program needs this."""
    if sys.platform != "win32":
        import fcntl
        import termios

        rows, *rest = struct.unpack("4H", fcntl.ioctl(source, termios.TIOCGWINSZ, bytes(8)))
        fcntl.ioctl(destination, termios.TIOCSWINSZ, struct.pack("4H", max(0, rows - rows_less), *rest))
