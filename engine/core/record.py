"""An event as it is stored: its text, its place, and its link in the hash chain."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from . import lossless
from .errors import tampered
from .events import Event, decode, json_decoder

# An event whose text lacks this has no attachments, so it need not be decoded to look for them.
MAY_HAVE_ATTACHMENTS = '"attachments"'


@dataclass(frozen=True)
class Head:
    position: int = 0
    hash: str = "0" * 64


class HeadCopy(NamedTuple):
    """The log's head as it is kept outside the database.

    It includes a digest of the policy's events, because a claim verifies only the recent part of the chain.
    """

    head: Head
    policy_events: int
    policy_digest: str


class Record(NamedTuple):
    position: int
    type: str
    version: int  # This is the version of this event type's fields.
    time: int
    actor: str
    stream: str
    sequence: int  # Each stream numbers its events from 1.
    data: str
    hash: str

    @property
    def head(self) -> Head:
        return Head(self.position, self.hash)

    def hash_after(self, previous: str) -> str:
        # Joining with newlines is unambiguous, because only `data` can contain one and it comes last.
        position, kind, version, time, actor, stream, sequence, data, _ = self
        text = f"{previous}\n{position}\n{kind}\n{version}\n{time}\n{actor}\n{stream}\n{sequence}\n{data}"
        return sha256(text.encode()).hexdigest()

    def chained_to(self, previous: str) -> "Record":
        return Record(*self[:-1], self.hash_after(previous))

    def fields(self) -> dict[str, Any]:
        try:
            return lossless.loads(self.data)
        except ValueError as error:
            raise tampered(f"event {self.position} is not JSON") from error

    def event(self) -> Event:
        if (quickly := json_decoder(self.type, self.version)) and lossless.MARK not in self.data:
            try:
                return quickly(self.data)
            except ValueError:
                pass  # The slower decoder below accepts some unusual values, and explains what is wrong with the rest.
        return decode(self.type, self.version, self.fields())

    def attachments(self) -> dict[str, str]:
        return self.event().attachments if MAY_HAVE_ATTACHMENTS in self.data else {}


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()
