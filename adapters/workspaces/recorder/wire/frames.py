"""Cutting a reply into frames, each of which can be passed on as it came, or written again once it has been changed."""

import json
import re
import struct
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from .....engine.core.errors import Failure
from .terms import MALFORMED

MOST_BYTES = 100_000_000  # This is the limit on a request, and on what is held of a reply.
_END_OF_EVENT = re.compile(rb"\r\n\r\n|\n\n|\r\r")
_DATA = re.compile(rb"(?m)^data: ?([^\r\n]*)(\r\n|\r|\n|\Z)")


class Frame(NamedTuple):
    raw: bytes
    data: Any = None  # This is its parsed JSON, if it has any.
    wrap: Callable[[bytes], bytes] = bytes
    is_filler: bool = False  # It holds no data, as a comment or `[DONE]` does.

    def rewritten(self) -> bytes:
        return self.raw if self.data is None else self.wrap(json.dumps(self.data).encode())


def frames_of(chunks: Iterator[bytes], content_type: bytes) -> Iterator[Frame]:
    """The first bytes tell one JSON document from a stream, because some servers label neither."""
    start = b""
    while not start.strip() and (chunk := next(chunks, None)) is not None:
        start = _within_limit(start + chunk)
    chunks = chain([start], chunks)
    if b"amazon.eventstream" in content_type:
        return _of_bedrock(chunks)
    return _whole(chunks) if start.lstrip().startswith((b"{", b"[")) else _events(chunks)


def too_long() -> Failure:
    return Failure("model_error", f"The model's reply is over {MOST_BYTES:,} bytes.", "Ask for less.")


def _within_limit(data: Any) -> Any:
    if len(data) > MOST_BYTES:
        raise too_long()
    return data


def _parsed(text: bytes) -> Any:
    with suppress(*MALFORMED):
        return json.loads(text.decode(errors="replace"))
    return None


def _whole(chunks: Iterator[bytes]) -> Iterator[Frame]:
    held = bytearray()
    for chunk in chunks:
        _within_limit(held).extend(chunk)
    yield Frame(raw := bytes(held), _parsed(raw))


def _events(chunks: Iterator[bytes]) -> Iterator[Frame]:
    held = bytearray()
    for chunk in chunks:
        searched, start = max(0, len(held) - 3), 0
        _within_limit(held).extend(chunk)
        for end in [each.end() for each in _END_OF_EVENT.finditer(held, searched)]:
            yield _event(bytes(held[start:end]))
            start = end
        del held[:start]
    if held:
        yield _event(bytes(held))


def _event(raw: bytes) -> Frame:
    if not (lines := [*_DATA.finditer(raw)]) or lines[0][1].strip() == b"[DONE]":
        is_filler = all(
            line.startswith((b":", b"event:", b"id:", b"retry:", b"data:")) for line in raw.split(b"\n") if line.strip()
        )
        return Frame(raw, is_filler=is_filler)

    def wrap(data: bytes) -> bytes:
        return raw[: lines[0].start()] + b"data: " + data + raw[lines[-1].end(1) :]

    return Frame(raw, _parsed(b"\n".join(each[1] for each in lines)), wrap)


def _of_bedrock(chunks: Iterator[bytes]) -> Iterator[Frame]:
    """Each message has its length, that of its headers, a checksum, the headers, JSON and another checksum."""
    held = bytearray()
    for chunk in chunks:
        _within_limit(held).extend(chunk)
        while 16 <= (length := int.from_bytes(held[:4])) <= len(held):
            yield _message(bytes(held[:length]))
            del held[:length]
    if held:
        yield Frame(bytes(held))


def _message(raw: bytes) -> Frame:
    headers = raw[12 : 12 + int.from_bytes(raw[4:8])]

    def wrap(data: bytes) -> bytes:
        body = headers + json.dumps({"bytes": b64encode(data).decode()}).encode()
        lengths = struct.pack(">II", len(body) + 16, len(headers))
        message = lengths + zlib.crc32(lengths).to_bytes(4) + body
        return message + zlib.crc32(message).to_bytes(4)

    with suppress(*MALFORMED):
        return Frame(raw, _parsed(b64decode(json.loads(raw[12 + len(headers) : -4])["bytes"])), wrap)
    return Frame(raw)
