"""Changing a file's text while keeping its encoding, its byte order mark and its line ends."""

from contextlib import suppress
from dataclasses import dataclass

from ....engine.core.errors import BadInput, Refusal
from ....engine.core.redaction import MARKER
from ...changes.encodings import BOM, Encoding, exact_codec

_CRLF = "\r\n"


@dataclass(frozen=True)
class TextFile:
    path: str
    text: str
    codec: str  # If the encoding is in doubt, the codec is ASCII, and every other byte is carried through untouched.

    @classmethod
    def of(cls, path: str, data: bytes, encoding: Encoding) -> "TextFile":
        with suppress(UnicodeError):
            text = data.decode(encoding.codec, "surrogateescape")
            if not encoding.is_doubtful and text.encode(encoding.codec, "surrogateescape") == data:
                return cls(path, text, encoding.codec)
        return cls(path, data.decode("ascii", "surrogateescape"), "ascii")

    def converted_to(self, name: str) -> "TextFile":
        """The same file in another encoding. It has a byte order mark if that encoding's name implies one."""
        if (codec := exact_codec(name, b"")) == self.codec and not "".encode(name):
            return self
        return TextFile(self.path, (BOM if "".encode(name) else "") + self.text.removeprefix(BOM), codec)

    def rewritten(self, content: str) -> bytes:
        is_mixed = 0 < self.text.count(_CRLF) < self.text.count("\n")
        content = content if is_mixed else self._with_line_ends_at(0, content)
        return self._encode(BOM + content.removeprefix(BOM) if self.text.startswith(BOM) else content)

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
            character = text[error.start]
            if self.codec == "ascii":
                message = f"The encoding of {self.path} is in doubt, so Sayso cannot tell how it stores {character!r}."
                raise Refusal("doubtful_encoding", message, "Give its encoding, such as utf-8 or cp1252.") from error
            hint = "Leave that character out, or write the whole file with the encoding utf-8."
            raise BadInput(
                "bad_argument", f"The file is {self.codec}, which cannot hold {character!a}.", hint
            ) from error
