"""A shared store is not trusted, so there every event is signed: a decision by its reviewer, the rest by its host."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ..core import events, lossless
from ..core.record import Record
from ..core.token import Token

_BY_REVIEWER = (
    events.CardEndorsed,
    events.CardApproved,
    events.CardRejected,
    events.RunRequested,
    events.ChangeRequested,
)
_SIGNED = "signed"


class Signer(Protocol):
    @property
    def key(self) -> str: ...
    def sign(self, message: bytes) -> str: ...


@dataclass(frozen=True)
class Elsewhere:
    """A reviewer whose request is being answered. Only they hold their key."""

    key: str

    def sign(self, message: bytes) -> str:
        raise PermissionError("nobody signs for another reviewer")


@dataclass(frozen=True)
class Trust:
    host: Signer
    reviewer: Signer
    verify: Callable[[str, str, bytes], bool]  # key, signature and message
    spend: Callable[[str, Token], bool]  # remembers a card's token on this host; false if it was spent before

    def signed(self, record: Record, previous: str, event: events.Event, data: dict[str, Any]) -> str:
        signer = self.reviewer if isinstance(event, _BY_REVIEWER) else self.host
        signature = signer.sign(_message(record, previous))
        return lossless.dumps(data | {_SIGNED: {"key": signer.key, "signature": signature}})

    def signer_of(self, record: Record, previous: str, event: events.Event) -> str | None:
        if not (claim := event.signed):
            return None
        data = {name: value for name, value in record.fields().items() if name != _SIGNED}
        message = _message(record._replace(data=lossless.dumps(data)), previous)
        return claim.key if self.verify(claim.key, claim.signature, message) else None


def _message(unsigned: Record, previous: str) -> bytes:
    # With the previous hash in it, a signature is good for one place in one log.
    return f"sayso event {unsigned.hash_after(previous)}".encode()
