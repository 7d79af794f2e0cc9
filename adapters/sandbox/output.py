"""Keeping the start and the end of what a command prints, with no secret in either."""

from collections.abc import Iterable

from ...engine.core.redaction import MARKER, redact

_START, _END = 16 * 1024, 48 * 1024
_MARGIN = 64 * 1024  # beyond a cut, to recognise a secret that lies across it


class Output:
    def __init__(self) -> None:
        self.total = 0
        self._start = self._end = b""

    def add(self, chunk: bytes) -> None:
        self.total += len(chunk)
        self._start += chunk[: _START + _MARGIN - len(self._start)]
        self._end = (self._end + chunk)[-(_END + _MARGIN) :]

    def text(self, credentials: Iterable[str]) -> str:
        secrets = sorted((each.encode(errors="surrogateescape") for each in credentials if each), key=len, reverse=True)
        if self.total <= _START + _END:
            return _part(self._start, 0, self.total, secrets)
        start, end = _part(self._start, 0, _START, secrets), _part(self._end, -_END, len(self._end), secrets)
        return f"{start}\n[{self.total - _START - _END:,} bytes of output left out]\n{end}"


def _part(window: bytes, start: int, end: int, secrets: list[bytes]) -> str:
    for secret in secrets:
        # The same length, so that the cuts stay where they are.
        window = window.replace(secret, MARKER.encode().ljust(len(secret))[: len(secret)])
    before, wanted, after = (
        each.decode(errors="replace") for each in (window[:start], window[start:end], window[end:])
    )
    return redact(before + wanted + after, len(before), len(before) + len(wanted))
