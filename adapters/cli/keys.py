"""Reading one deliberate key press. What was typed ahead, held down or pasted decides nothing."""

import re
import sys
import time
from collections.abc import Callable

from ..system.terminal import is_terminal, read_typed, single_keys
from .output import say

_QUIET_SECONDS = 0.15  # This is longer than the gap between the repeats of a key that is held down.
_TICK_SECONDS = 0.25
# A terminal's reply to a program can come late and in pieces. This matches an escape sequence that has yet to end.
_UNFINISHED = re.compile(rb"\x1b(?:[]P_^X][^\a\x1b]*\x1b?|\[M.{0,2}|\[[ -?]*|[ -/O]*)\Z", re.DOTALL)
_UNFINISHED_SECONDS = 3


def at_terminal() -> bool:
    return is_terminal(sys.stdin) and is_terminal(sys.stdout)


def choose(legend: str, keys: str, status: Callable[[], str | None] = lambda: "") -> str | None:
    """Wait for one of `keys`, showing `status()` meanwhile. Give up and return None once `status()` is None."""
    with single_keys():
        unfinished, since = b"", time.monotonic()
        while typed := read_typed(_QUIET_SECONDS):
            unfinished = _unfinished_part(unfinished + typed)
        show_legend(legend)
        shown = ""
        try:
            while (text := status()) is not None:
                if (line := f"    {text}> ") != shown:
                    print("\r" + line.rjust(len(shown)), end="", flush=True)
                    shown = line
                # An arrow key or a paste arrives as several bytes at once, and must not be taken for a single key.
                typed = read_typed(_TICK_SECONDS)
                while typed and (more := read_typed(0.02)):
                    typed += more
                if not typed:
                    unfinished = unfinished if time.monotonic() - since < _UNFINISHED_SECONDS else b""
                    continue
                typed = unfinished + typed
                unfinished, since = _unfinished_part(typed), time.monotonic()
                key = typed.rstrip(b"\r\n").decode("latin-1")
                if len(key) == 1 and key in keys:
                    print(key * key.isprintable(), end="")
                    return key
            return None
        finally:
            print(flush=True)


def show_legend(legend: str) -> None:
    for row in legend.split("\n"):
        say((row, "bold"), margin="    ")


def _unfinished_part(typed: bytes) -> bytes:
    return found[0] if (found := _UNFINISHED.search(typed)) else b""


def own_screen_again() -> None:
    """An editor switches to the terminal's main screen as it ends, and a wrapped agent's picture is there."""
    print("\x1b[?1049h\x1b[H\x1b[2J", end="", flush=True)


def ask(question: str) -> str:
    return input(f"    {question}: ").strip()
