"""Keeping the start and the end of what a command prints, with no secret in either."""

from collections.abc import Collection

from ...engine.core.redaction import MARKER, redact

_START, _END = 16 * 1024, 48 * 1024
_MARGIN = 64 * 1024  # This much is kept beyond each cut, to recognise a secret that lies across the cut.


class Output:
    def __init__(self) -> None:
        self.total = 0
        self._start = self._end = b""

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        self._start += chunk[: _START + _MARGIN - len(self._start)]
        self._end = (self._end + chunk)[-(_END + _MARGIN) :]

    def text(self, credentials: Collection[str]) -> str:
        if self.total <= _START + _END:
            return _part(self._start, 0, self.total, credentials)
        start, end = _part(self._start, 0, _START, credentials), _part(self._end, -_END, len(self._end), credentials)
        return f"{start}\n[{self.total - _START - _END:,} bytes of output left out]\n{end}"


def masked(data: bytes, credentials: Collection[str]) -> bytes:
    """Mask these credentials without changing the data's length, so that offsets into it stay valid."""
    for secret in sorted((each.encode(errors="surrogateescape") for each in credentials if each), key=len)[::-1]:
        mask = MARKER.encode().ljust(len(secret)) if len(secret) >= len(MARKER) else b"*" * len(secret)
        data = data.replace(secret, mask)
    return data


def _part(window: bytes, start: int, end: int, credentials: Collection[str]) -> str:
    window = masked(window, credentials)
    before, wanted, after = (
        each.decode(errors="replace") for each in (window[:start], window[start:end], window[end:])
    )
    return redact(before + wanted + after, len(before), len(before) + len(wanted))
