"""A range of a file as redacted text."""

import codecs
from dataclasses import dataclass
from typing import IO

from ....engine.core.limits import MAX_READ_BYTES
from ....engine.core.redaction import redact
from ...changes.encodings import detect, encoding_of

# Secrets are looked for this far beyond each end of a range, which is more than the longest private key.
_MARGIN_BYTES = 64 * 1024
_WIDEST_UNIT = 4


@dataclass(frozen=True)
class Excerpt:
    encoding: str
    bytes: int
    text: str  # The text has been redacted.


def read_excerpt(
    file: IO[bytes], offset: int = 0, length: int = MAX_READ_BYTES, given: str | None = None
) -> Excerpt | None:
    """A redacted range of a file, or None if it is not text.

    A character that the range's end would split is left for the next range.
    """
    file.seek(0)
    # The encoding always comes from the file's start, so that every range of it is read the same way.
    if not (encoding := encoding_of(head := file.read(MAX_READ_BYTES), given)):
        return None
    file.seek(start := max(0, offset - _MARGIN_BYTES) // _WIDEST_UNIT * _WIDEST_UNIT)
    before, body, after = file.read(offset - start), file.read(min(length, MAX_READ_BYTES)), file.read(_MARGIN_BYTES)
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    # The decoder sees the file's first bytes in any case, as a byte order mark tells it how to read the rest.
    lead = decoder.decode(head[: min(start, _WIDEST_UNIT)] + before)
    text = decoder.decode(body, final=not after)
    window = lead + text + decoder.decode(after)
    return None if "\0" in window else Excerpt(encoding, len(body), redact(window, len(lead), len(lead) + len(text)))


def decode_start(start: bytes) -> str:
    """A file's first bytes as unredacted text, to judge it by. Empty if they are not text."""
    return start.decode(codec, errors="replace") if (codec := detect(start)) else ""
