"""Finding the key that opens Sayso's own screen, in whichever form the program has told the terminal to send keys."""

import re
import time

_PASTE_STARTS, _PASTE_ENDS = b"\x1b[200~", b"\x1b[201~"
# A program can have the terminal answer with such a string, and can choose what some of those hold.
_STRING = rb"\x1b[\]P_^X][^\x07\x1b]*"
_MAY_GO_ON = re.compile(rb"(?:%b\x1b?|\x1b(?:\[[0-?]*)?)\Z" % _STRING)
_REPLY_SECONDS = 1  # After this long, what looked like the start of a reply was a key with Alt.


class ScreenKey:
    def __init__(self, name: str) -> None:
        """The name is like `ctrl-]`."""
        code = ord(name[-1])
        # These are the plain form, kitty's with or without Caps Lock and Num Lock, and xterm's.
        forms = rb"\x%02x|\x1b\[%d(?::\d*)*;(?:5|69|133|197)(?::1)?u|\x1b\[27;5;%d~" % (code & 0x1F, code, code)
        self._tokens = re.compile(rb"(?P<key>%b)|\x1b\[20[01]~|%b" % (forms, _STRING))
        self._is_pasting, self._unfinished, self._since = False, b"", 0.0

    def before(self, data: bytes) -> bytes | None:
        """What was typed before the key, or None if it is not in this input."""
        earlier = self._unfinished if time.monotonic() - self._since < _REPLY_SECONDS else b""
        unfinished = _MAY_GO_ON.search(whole := earlier + data)
        self._unfinished, self._since = unfinished[0][:4_096] if unfinished else b"", time.monotonic()
        for token in self._tokens.finditer(whole):
            if token[0] in (_PASTE_STARTS, _PASTE_ENDS):
                self._is_pasting = token[0] == _PASTE_STARTS
            elif token["key"] and not self._is_pasting:
                return data[: max(0, token.start() - len(earlier))]
        return None
