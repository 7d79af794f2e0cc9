"""The encoding of a file, as chardet detects it or as the caller gives it."""

import codecs

from ...engine.core.errors import BadInput

BOM = "\ufeff"
# Text can hold these, as in a log in colour or a licence with page breaks, and they say nothing of its encoding.
_CONTROLS = bytes([*range(1, 9), 11, 12, *range(14, 32), 127])
_AS_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_ASCII_SAMPLE = bytes(range(0x20, 0x7F)).translate(None, b"\\~")


def detect(data: bytes) -> str | None:
    """The encoding of some text, or None if the bytes are not text."""
    import chardet

    # Modern encodings are enough, as the obsolete ones mostly win by mistake. UTF-7 and HZ would reinterpret ASCII.
    name = chardet.detect(
        data.translate(_AS_SPACES),
        max_bytes=len(data) or 1,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=("utf-7", "hz"),
        compat_names=False,
    )["encoding"]
    # What is added to an ASCII file is written as UTF-8.
    return "utf-8" if name == "ascii" else name


def encoding_of(data: bytes, given: str | None) -> str | None:
    """The encoding in which to read a file. One that is given must leave ASCII as it is, or read as the detected one.

    Any other would turn a secret into text that redaction cannot recognise.
    """
    if given is None:
        return detect(data)
    if _ASCII_SAMPLE.decode(given, "replace") != _ASCII_SAMPLE.decode():
        found = detect(data)
        if not found or data.decode(given, "replace").removeprefix(BOM) != data.decode(found, "replace"):
            raise BadInput("bad_argument", f"The file does not look like {given}.", "Leave the encoding out.")
    return codecs.lookup(given).name


def check_encoding(name: str) -> str:
    try:
        "a".encode(name, "replace").decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError("should be an encoding, such as utf-8, cp1252 or shift_jis") from None
    return name
