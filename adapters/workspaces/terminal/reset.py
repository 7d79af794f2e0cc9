"""Putting a terminal back in order after a wrapped program, so that a card is shown truly and only keys decide it."""

import os
import re
import secrets
import select
import time

# These end any unfinished sequence, and then reset the colours, the character sets, the keypad, the scrolling region,
# the cursor, wrapping, the mouse, pasting, the keyboard's protocols, and the reports that a terminal sends unasked.
EVERYTHING_OFF = (
    b"\x18\x1b\\\x1b[0m\x1b(B\x0f\x1b>\x1b7\x1b[r\x1b[?6l\x1b8\x1b[4l\x1b[?25h\x1b[?7h"
    + b"".join(b"\x1b[?%dl" % mode for mode in (1, 9, 1000, 1002, 1003, 1004, 1005, 1006, 1015, 2004, 2026, 2031, 2048))
    + b"\x1b[<99u\x1b[>4m"
)
OTHER_SCREEN = re.compile(rb"\x1b\[\?(?:[0-9]+;)*(?:47|1047|1049)(?:;[0-9]+)*([hl])")
_NEW_PALETTE = re.compile(rb"\x1b\](?:4;[0-9]+|1[01]);[^?]")
_DEVICE_REPLY = re.compile(rb"\x1b\[\?[0-9;]*c")
_MOST_SECONDS, _SILENT_SECONDS, _AFTER_A_REPLY_SECONDS = 5, 1, 0.3


class TerminalModes:
    """What a program has done to the terminal. Some resets do harm where they are not needed."""

    def __init__(self) -> None:
        self.has_seen_escapes = self._is_on_other_screen = self._has_new_palette = False
        self._tail = b""

    def watch(self, data: bytes) -> None:
        # A sequence can be split between two pieces of output.
        data, self._tail = self._tail + data, (self._tail + data[-64:])[-64:]
        self.has_seen_escapes |= any(each in data for each in b"\x05\x0e\x1b\x9b")
        self._has_new_palette |= bool(_NEW_PALETTE.search(data))
        for switch in OTHER_SCREEN.findall(data):
            self._is_on_other_screen = switch == b"h"

    def palette_reset(self) -> bytes:
        return b"\x1b]104\a\x1b]110\a\x1b]111\a" * self._has_new_palette

    def reset(self) -> bytes:
        return EVERYTHING_OFF * self.has_seen_escapes + b"\x1b[?1049l" * self._is_on_other_screen + self.palette_reset()


def discard_replies(keyboard: int, screen: int) -> None:
    """Ask the terminal two questions, and throw away all that comes in until it has answered.

    A terminal answers in order. The first question has a random number, so its answer cannot be the one to a question
    of the program's. Some terminals answer only the second, and for them a pause must do.
    """
    number = 20_000 + secrets.randbelow(10_000)
    os.write(screen, b"\x1b[?%d$p\x1b[c" % number)
    seen, deadline = b"", time.monotonic() + _MOST_SECONDS
    while time.monotonic() < deadline and not _DEVICE_REPLY.search(seen.partition(b"[?%d;" % number)[2]):
        patience = _AFTER_A_REPLY_SECONDS if _DEVICE_REPLY.search(seen) else _SILENT_SECONDS
        if not select.select([keyboard], [], [], patience)[0] or not (data := os.read(keyboard, 4_096)):
            return
        seen = seen[-4_096:] + data
