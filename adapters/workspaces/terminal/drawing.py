"""What a program has drawn and set on the terminal, as far as is needed to give the terminal back to it."""

import re

_SETTING = re.compile(rb"\x1b(?:\[(?:\?([0-9;]+)([hl])|([<>=])([0-9;]*)u|(>4[0-9;]*m)|([0-9;]*r)|(2J|[su]))|([=>78]))")
_OTHER_SCREEN = (b"47", b"1047", b"1049")
_PASSING = (*_OTHER_SCREEN, b"1048", b"2026")
# These ask the terminal something, ring, set the clipboard or the keyboard, or change screens. None may happen twice.
_NOT_DRAWING = re.compile(
    rb"\x1b[\]P_^X][^\x07\x1b]*(?:\x07|\x1b\\)?|[\x05\x07]|\x1bZ"
    rb"|\x1b\[(?:[0-?]*[cntx]|[0-?]*\$[pw]|[?<>=][0-9;]*[uqSm]|\?(?:[0-9]+;)*(?:47|1047|1049)(?:;[0-9]+)*[hl])"
)
_MOST_KEPT_BYTES = 2_000_000


class Drawing:
    def __init__(self) -> None:
        self.is_on_other_screen = False
        self.has_saved_cursor = False  # It has yet to go back there.
        self.region = b""  # This sets the rows that scroll. It is empty if they all do.
        self._modes: dict[bytes, bytes] = {}
        self._keyboards: dict[bool, list[bytes]] = {False: [], True: []}  # Each screen has a stack of kitty's flags.
        self._kept: bytearray | None = bytearray()

    @property
    def takes_pastes(self) -> bool:
        return self._modes.get(b"2004", b"").endswith(b"h")

    def watch(self, data: bytes) -> None:
        """The data must not end within a sequence."""
        start = 0
        for found in _SETTING.finditer(data):
            if self._note(found):
                self._kept, start = bytearray(), found.end()
        if self._kept is not None and self.is_on_other_screen:
            self._kept += data[start:]
            self._kept = self._kept if len(self._kept) <= _MOST_KEPT_BYTES else None

    def _note(self, found: re.Match[bytes]) -> bool:
        """Return whether the sequence leaves the screen empty."""
        numbers, switch, stack_sign, flags, other_keys, region, final, short = found.groups()
        for number in numbers.split(b";") if numbers else ():
            if number in _OTHER_SCREEN:
                self.is_on_other_screen = switch == b"h"
            elif number not in _PASSING:
                self._modes.pop(number, None)
                self._modes[number] = b"\x1b[?" + number + switch
        stack = self._keyboards[self.is_on_other_screen]
        if stack_sign == b"<":
            del stack[-int(flags.partition(b";")[0][:3] or 1) :]
        elif stack_sign == b"=" and stack:
            stack[-1] = stack[-1][-200:] + found[0]
        elif stack_sign:
            stack[:] = [*stack[-15:], found[0]]
        if other_keys or short in (b"=", b">"):
            self._modes[b"other keys" if other_keys else b"keypad"] = found[0]
        if region:
            self.region = found[0] if region.strip(b"0;r") else b""
        if (final or short) in (b"s", b"u", b"7", b"8"):
            self.has_saved_cursor = (final or short) in (b"s", b"7")
        return final == b"2J" or bool(numbers and {*numbers.split(b";")} & {*_OTHER_SCREEN})

    @property
    def is_known(self) -> bool:
        """Whether `again` gives the whole picture. A terminal keeps its main screen itself."""
        return self._kept is not None or not self.is_on_other_screen

    def again(self) -> bytes:
        """What puts a terminal that is on its main screen, with nothing set, back as the program had it."""
        parts = [*self._keyboards[False]]
        if self.is_on_other_screen:
            parts += [b"\x1b[?1049h\x1b[H\x1b[2J", _NOT_DRAWING.sub(b"", self._kept or b""), *self._keyboards[True]]
        return b"".join([*parts, b"\x1b7" + self.region + b"\x1b8" if self.region else b"", *self._modes.values()])
