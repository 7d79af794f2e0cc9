"""The encoding of a file, as chardet detects it or as the caller gives it."""

import codecs
from typing import NamedTuple

from ...engine.core.errors import BadInput

BOM = "\ufeff"
_LEAST_CONFIDENCE = 0.2  # In trials, chardet's wrong guesses all scored below this.
_ASCII_SAMPLE = bytes(range(0x20, 0x7F)).translate(None, b"\\~")


class Encoding(NamedTuple):
    # This codec neither adds nor removes a byte order mark, so text that it decodes encodes to the same bytes.
    codec: str
    is_doubtful: bool = False


def detect(data: bytes) -> Encoding:
    import chardet

    # Modern encodings are enough, as the obsolete ones mostly win by mistake. UTF-7 and HZ would reinterpret ASCII.
    guess = chardet.detect(
        data,
        max_bytes=len(data) or 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=("utf-7", "hz"),
        compat_names=False,
    )
    # chardet names no encoding for text with many control characters, such as a log in colour.
    codec = exact_codec(guess["encoding"] or "utf-8", data)
    return Encoding(codec, bool(data) and guess["confidence"] < _LEAST_CONFIDENCE)


def encoding_of(data: bytes, given: str | None) -> Encoding:
    """The encoding in which to read a file. One that is given must leave ASCII as it is, or be the one detected.

    Any other would turn a secret into text that redaction cannot recognise.
    """
    detected = detect(data)
    if given is None:
        return detected
    codec = exact_codec(given, data)
    if codec != detected.codec and _ASCII_SAMPLE.decode(codec, "replace") != _ASCII_SAMPLE.decode():
        raise BadInput("bad_argument", f"The file does not look like {given}.", f"It seems to be {detected.codec}.")
    return Encoding(codec)


def check_encoding(name: str) -> str:
    try:
        "a".encode(name, "replace").decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError("should be an encoding, such as utf-8, cp1252 or shift_jis") from None
    return name


def exact_codec(name: str, data: bytes) -> str:
    codec = codecs.lookup(name).name
    if codec in ("utf-16", "utf-32"):
        return f"{codec}-be" if data.startswith(BOM.encode(f"{codec}-be")) else f"{codec}-le"
    return "utf-8" if codec in ("ascii", "utf-8-sig") else codec
