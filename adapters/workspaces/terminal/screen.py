"""The person's screen, which the program shares with Sayso: the bottom row for a notice, or all of it for a while."""

import os
import re
import threading
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

from ...system.terminal import copy_window_size
from .drawing import Drawing
from .reset import EVERYTHING_OFF, TerminalModes

_UNFINISHED = re.compile(
    rb"(?:\x1b(?:[\]P_^X][^\x07\x1b]*\x1b?|\[[0-?]*[ -/]*|[ -/]*)"
    rb"|[\xc2-\xf4]|[\xe0-\xf4][\x80-\xbf]|[\xf0-\xf4][\x80-\xbf]{2})\Z"
)
_OWN_SCREEN = b"\x1b[?1049h" + EVERYTHING_OFF + b"\x1b[H\x1b[2J"
_ALL_ROWS_SCROLL = re.compile(rb"\x1b\[[0;]*r")
_LONGEST_SEQUENCE = 65_536
_MOST_HELD_BYTES = 32_000_000  # Past this, the program waits until it has the screen again.
_SECONDS_TO_NOTICE_A_SIZE = 0.15


class Screen:
    def __init__(self, real: int, programs: int, modes: TerminalModes, write: Callable[[bytes], None]) -> None:
        """`programs` is Sayso's end of the program's own terminal."""
        self.drawing = Drawing()
        self._real, self._programs, self._modes, self._write = real, programs, modes, write
        self._lock = threading.Condition()
        self._held, self._is_lent = bytearray(), False
        self._notice, self.drawn_at = "", time.monotonic()

    def draw(self, data: bytes) -> None:
        """The start of a sequence is held until its end has come, so that nothing of Sayso's can fall inside one."""
        with self._lock:
            self._lock.wait_for(lambda: len(self._held) < _MOST_HELD_BYTES)
            self._held += data
            self.drawn_at = time.monotonic()
            if not self._is_lent:
                self._draw_held()

    def _draw_held(self) -> None:
        unfinished = _UNFINISHED.search(self._held, max(0, len(self._held) - _LONGEST_SEQUENCE))
        data = bytes(self._held[: unfinished.start() if unfinished else None])
        del self._held[: len(data)]
        self._modes.watch(data)
        self.drawing.watch(data)
        if self._notice:
            data = _ALL_ROWS_SCROLL.sub(self._all_but_the_last_row(), data)
            data += b"" if self.drawing.has_saved_cursor else self._painted()
        self._write(data)

    def resize(self, rows_less: int = 0) -> None:
        if not self._is_lent:
            with suppress(OSError):
                copy_window_size(self._real, self._programs, bool(self._notice) + rows_less)

    def show(self, notice: str) -> None:
        """Keep a notice on the bottom row, which the program is told that it no longer has.

        An empty one gives it back.
        """
        with self._lock:
            if self._is_lent or not (notice or self._notice):
                return
            was, self._notice = self._notice, notice
            self._modes.has_seen_escapes = True
            if not notice:
                self._write(b"\x1b7\x1b[r\x1b[9999;1H\x1b[0m\x1b[2K%b\x1b8" % self.drawing.region)
            else:
                # If the cursor is on the bottom row, going down and up again scrolls that row free.
                self._write(b"\a" * (notice != was) + b"\x1bD\x1b[A" * (not was) + self._painted())
            if bool(was) != bool(notice):
                self.resize()

    def _all_but_the_last_row(self) -> bytes:
        return b"\x1b[1;%dr" % max(2, os.get_terminal_size(self._real).lines - 1)

    def _painted(self) -> bytes:
        text = self._notice[: max(os.get_terminal_size(self._real).columns - 3, 20)].encode()
        region = self.drawing.region or self._all_but_the_last_row()
        return b"\x1b7%b\x1b[?6l\x1b[9999;1H\x1b(B\x0f\x1b[0m\x1b[2K\x1b[7m %b \x1b8" % (region, text)

    @contextmanager
    def lent(self) -> Generator[None]:
        """Give Sayso an empty screen, with nothing set. What the program draws meanwhile comes afterwards."""
        with self._lock:
            self._is_lent = self._modes.has_seen_escapes = True
            leaving = b"\x1b[?1049l" if self.drawing.is_on_other_screen else b""
            self._write(b"\x1b[<99u" + leaving + b"\x1b[<99u" + _OWN_SCREEN + self._modes.palette_reset())
        try:
            yield
        finally:
            with self._lock:
                self._write(EVERYTHING_OFF + b"\x1b[?1049l" + self.drawing.again())
                self._is_lent = False
                self._draw_held()
                self._lock.notify_all()
            if not self.drawing.is_known:
                # A program that fills the screen draws all of it again when its size changes.
                self.resize(rows_less=1)
                time.sleep(_SECONDS_TO_NOTICE_A_SIZE)
            self.resize()

    def close(self) -> None:
        self.show("")
        self._write(bytes(self._held))
