"""An event as it is stored: its text, its place, and its link in the hash chain."""

from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from . import lossless
from .errors import tampered
from .events import EVENT_TYPES, Event, decode


@dataclass(frozen=True)
class Head:
    position: int = 0
    hash: str = "0" * 64


@dataclass(frozen=True)
class HeadCopy:
    """What is kept outside the database. A claim checks only the recent chain, so the policy is pinned too."""

    head: Head
    policy_events: int
    policy_digest: str


class Record(NamedTuple):
    position: int
    type: str
    version: int  # of this type's fields
    time: int
    actor: str
    stream: str
    sequence: int  # within the stream, from 1
    data: str
    hash: str

    @property
    def head(self) -> Head:
        return Head(self.position, self.hash)

    def hash_after(self, previous: str) -> str:
        # Only `data` comes after `sequence`, and no other field can hold a newline, so this is unambiguous.
        position, kind, version, time, actor, stream, sequence, data, _ = self
        text = f"{previous}\n{position}\n{kind}\n{version}\n{time}\n{actor}\n{stream}\n{sequence}\n{data}"
        return sha256(text.encode()).hexdigest()

    def fields(self) -> dict[str, Any]:
        try:
            return lossless.loads(self.data)
        except ValueError as error:
            raise tampered(f"event {self.position} is not JSON") from error

    def event(self) -> Event:
        kind = EVENT_TYPES.get(self.type)
        if kind and kind.version == self.version and lossless.is_plain(self.data):
            try:
                return kind.__pydantic_validator__.validate_json(self.data)
            except ValueError:
                pass  # the slow way says what is wrong, and takes what is merely unusual
        return decode(self.type, self.version, self.fields())

    @property
    def has_attachments(self) -> bool:
        return '"attachments"' in self.data

    def attachments(self) -> dict[str, str]:
        return self.event().attachments if self.has_attachments else {}


def digest_of(text: str) -> str:
    return sha256(text.encode()).hexdigest()
