"""Keeping a wrapped program from the clipboard. It never reads it, and sets it only just after a key or a click."""

import re
import time

_AFTER_A_KEY_SECONDS = 1
_MOST_BYTES = 1_000_000
_END_OF_STRING = b"\x1b\\"
# A terminal skips these characters inside a sequence, so they must not hide one.
_SKIPPED = rb"\x00-\x06\x08-\x17\x19\x1c-\x1f\x7f"
_COMMAND = re.compile(rb"(?:\x1b[%b]*\]|\xc2\x9d)([0-9%b]*)" % (_SKIPPED, _SKIPPED))
_MAY_START_ONE = re.compile(rb"(?:\x1b[%b]*|\xc2)\Z" % _SKIPPED)
_END = re.compile(rb"\x07|\x1b\\|\xc2\x9c|(?=[\x18\x1a]|\x1b[^\\])")
# These are the standard command, kitty's and iTerm2's. Only the first is ever passed on.
_STANDARD, _OTHERS = b"52", (b"5522", b"1337")
_SETS_IT = re.compile(rb";[a-z0-9]*;[A-Za-z0-9+/=]*")
# A program can make a terminal send these, or they come when the pointer only moves.
_NOT_FROM_THE_PERSON = re.compile(
    rb"\x1b[\]P_^X][^\x07\x1b]*(?:\x07|\x1b\\)?"
    rb"|\x1b\[(?:[?>=][0-?]*[ -/]*[@-~]|[0-?]*[ -/]*[cnRtxyIO]|<(?:35|39|43|51);[0-9;]*M)"
)


class ClipboardGuard:
    def __init__(self) -> None:
        self._held = b""
        self._last_key = -float("inf")

    def note_input(self, data: bytes) -> None:
        if _NOT_FROM_THE_PERSON.sub(b"", data):
            self._last_key = time.monotonic()

    def passed(self, data: bytes) -> bytes:
        """What may go to the terminal now. The start of a sequence is held back until its end has come."""
        data, pieces, done = self._held + data, list[bytes](), 0
        while command := _COMMAND.search(data, done):
            number = re.sub(rb"\D", b"", command[1]).lstrip(b"0")
            if command.end() < len(data) and number not in (_STANDARD, *_OTHERS):
                pieces.append(data[done : (done := command.end())])
                continue
            pieces.append(data[done : command.start()])
            if not (end := _END.search(data, command.end())):
                return self._holding(data[command.start() :], pieces)
            is_asked_for = time.monotonic() - self._last_key < _AFTER_A_KEY_SECONDS
            may_pass = number == _STANDARD and is_asked_for and _SETS_IT.fullmatch(data, command.end(), end.start())
            # Something takes its place, so that what is on either side cannot join into another such sequence.
            pieces.append(data[command.start() : end.end()] if may_pass else _END_OF_STRING)
            done = end.end()
        start = _MAY_START_ONE.search(data, done)
        pieces.append(data[done : start.start() if start else None])
        return self._holding(start[0] if start else b"", pieces)

    def _holding(self, rest: bytes, pieces: list[bytes]) -> bytes:
        self._held = rest if len(rest) <= _MOST_BYTES else b""
        return b"".join(pieces) + _END_OF_STRING * (len(rest) > _MOST_BYTES)
