"""Changing a file's text while keeping its encoding, its byte order mark and its line ends."""

from contextlib import suppress
from dataclasses import dataclass

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.redaction import MARKER
from ...changes.encodings import BOM

_CRLF = "\r\n"


@dataclass(frozen=True)
class TextFile:
    path: str
    text: str
    codec: str

    @classmethod
    def to_edit(cls, path: str, data: bytes, codec: str | None) -> "TextFile":
        """Refuse a file that would not be written back as the same bytes."""
        with suppress(UnicodeError):
            if codec and (text := data.decode(codec, "surrogateescape")).encode(codec, "surrogateescape") == data:
                return cls(path, text, codec)
        message = f"{path} would not be written back as it is, if read as {codec}." if codec else f"{path} is not text."
        raise Refusal("doubtful_encoding", message, "Give its encoding, such as utf-16-be, utf-8 or cp1252.")

    def rewritten(self, content: str) -> bytes:
        is_mixed = 0 < self.text.count(_CRLF) < self.text.count("\n")
        content = content if is_mixed else self._with_line_ends_at(0, content)
        # An encoding that writes a byte order mark would otherwise write two.
        return self._encode(content.removeprefix(BOM) if "".encode(self.codec) else content)

    def edited(self, old: str, new: str) -> bytes:
        self._encode(old)
        start, end = self._find_once(old)
        return self._encode(self.text[:start] + self._with_line_ends_at(start, new) + self.text[end:])

    def _with_line_ends_at(self, position: int, text: str) -> str:
        """Some text, with the line ends that the file has at a position."""
        if (end := self.text.find("\n", position)) < 0 and (end := self.text.rfind("\n")) < 0:
            return text
        return text.replace(_CRLF, "\n").replace("\n", _CRLF if self.text[end - 1 : end] == "\r" else "\n")

    def _find_once(self, old: str) -> tuple[int, int]:
        plain, spans = old.replace(_CRLF, "\n"), list[tuple[int, int]]()
        for wanted in dict.fromkeys([old, plain, plain.replace("\n", _CRLF)]):
            start = self.text.find(wanted)
            while start >= 0 and len(spans) < 2:
                splits_a_line_end = self.text[start - 1 : start + 1] == _CRLF
                spans += [] if splits_a_line_end else [(start, start + len(wanted))]
                start = self.text.find(wanted, start + 1)
        if len(spans) > 1:
            message = f"That text occurs more than once in {self.path}."
            raise Refusal("many_matches", message, "Include more of the text around it.")
        if spans:
            return spans[0]
        hint = "Read the file, and copy the text exactly."
        if MARKER in old:
            hint = f"{MARKER} stands for a secret, and is not in the file. Match the text beside it."
        raise Refusal("no_match", f"That text is not in {self.path}.", hint)

    def _encode(self, text: str) -> bytes:
        try:
            return text.encode(self.codec, "surrogateescape")
        except UnicodeEncodeError as error:
            message = f"{self.path} is read as {self.codec}, which cannot hold {text[error.start]!a}."
            hint = "If that is the wrong encoding, give the right one. Or write the whole file with the encoding utf-8."
            raise BadInput("bad_argument", message, hint) from error
