"""A file's bytes as text: its encoding, a size cap, and redaction."""

import codecs
from dataclasses import dataclass
from typing import IO

from ....engine.core.limits import MAX_READ_BYTES
from ....engine.core.redaction import redact
from ...config.documents import encoding_of

# Secrets are looked for this far beyond each end of a range, which is more than the longest private key.
_MARGIN_BYTES = 64 * 1024
_UNIT_BYTES = {"utf-16-le": 2, "utf-16-be": 2, "utf-32-le": 4, "utf-32-be": 4}


@dataclass(frozen=True)
class Excerpt:
    encoding: str
    bytes: int
    text: str  # The text has been redacted.


def read_excerpt(file: IO[bytes], offset: int = 0, length: int = MAX_READ_BYTES) -> Excerpt | None:
    """A redacted range of a file, or None if it is not text.

    A character that the range's end would split is left for the next range.
    """
    file.seek(0)
    encoding = _wide_encoding(file.read(4096))
    start = max(0, offset - _MARGIN_BYTES)
    start -= start % _UNIT_BYTES.get(encoding or "", 1)
    file.seek(start)
    before, body, after = file.read(offset - start), file.read(min(length, MAX_READ_BYTES)), file.read(_MARGIN_BYTES)
    if encoding is None:
        if b"\0" in before + body + after:
            return None
        encoding = "utf-8" if _is_utf8(before + body + after, start > 0, len(after) == _MARGIN_BYTES) else "cp1252"
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    lead, text = decoder.decode(before), decoder.decode(body, final=not after)
    if start == 0:
        # A byte order mark is not part of the text.
        lead, text = lead.removeprefix("\ufeff"), text if lead else text.removeprefix("\ufeff")
    window = lead + text + decoder.decode(after)
    # Binary data can start like UTF-16, but it soon decodes to a NUL character.
    if "\0" in window:
        return None
    redacted = redact(window, len(lead), len(lead) + len(text))
    return Excerpt("latin-1" if encoding == "cp1252" else encoding, len(body), redacted)


def decode_start(start: bytes) -> str:
    """A file's first bytes as unredacted text, to judge it by. Empty if they are not text."""
    text = start.decode(_wide_encoding(start[:4096]) or "utf-8", errors="replace")
    return "" if "\0" in text else text


def encoding_for_writing(data: bytes) -> str:
    """The encoding in which to write a file's new text, which is the one that reading it would use."""
    return _wide_encoding(data[:4096]) or ("utf-8" if _is_utf8(data, False, False) else "cp1252")


def _wide_encoding(start: bytes) -> str | None:
    name = encoding_of(start)
    if name in ("utf-16", "utf-32"):
        return f"{name}-le" if start.startswith(codecs.BOM_UTF16_LE) else f"{name}-be"
    # Without a byte order mark, UTF-16 can be told from binary data only if it is mostly ASCII.
    return name if name in _UNIT_BYTES and start.count(0) > len(start) * 0.4 else None


def _is_utf8(data: bytes, starts_midway: bool, ends_midway: bool) -> bool:
    try:
        data = data.lstrip(bytes(range(0x80, 0xC0))) if starts_midway else data
        codecs.getincrementaldecoder("utf-8")().decode(data, final=not ends_midway)
    except UnicodeDecodeError:
        return False
    return True
