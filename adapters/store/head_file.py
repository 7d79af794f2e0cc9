"""The copy of the log's head, in a file beside the database."""

import json
import os

from ...engine.core.errors import Failure
from ...engine.core.next_step import suggest
from ...engine.core.record import Head, HeadCopy, digest_of
from ..system.files import BINARY
from ..system.syncing import sync_data, write_privately

# The file has a fixed length within one disk sector, and is overwritten in place. So it is whole after a crash, and can
# be written on a full disk.
_LENGTH = 256


class HeadFile:
    def __init__(self, path: str, *, joins: bool = False) -> None:
        """With `joins`, a missing file is not a fault: a new host trusts a shared log as it first finds it."""
        self.path = path
        self._first = HeadCopy(Head(), 0, digest_of("")) if joins else None
        self._last: tuple[bytes, HeadCopy | None] = b"", None

    def read(self) -> HeadCopy | None:
        try:
            with open(self.path, "rb", buffering=0) as file:
                data = file.read(_LENGTH)
        except FileNotFoundError:
            return self._first
        return last[1] if data == (last := self._last)[0] else _parse(data)

    def write(self, copy: HeadCopy, *, durable: bool) -> None:
        text = (
            f'{{"position": {copy.head.position}, "hash": "{copy.head.hash}", '
            f'"policy_events": {copy.policy_events}, "policy_digest": "{copy.policy_digest}"}}'
        )
        self._last = (data := f"{text:{_LENGTH - 1}}\n".encode()), copy
        try:
            self._overwrite(data, durable)
        except OSError as error:
            step = suggest("Free some space there or fix its permissions, then check with", "doctor")
            raise Failure("disk_error", f"Cannot write {self.path} ({error.strerror}).", step) from error

    def _overwrite(self, data: bytes, durable: bool) -> None:
        try:
            descriptor = os.open(self.path, os.O_WRONLY | BINARY)
        except FileNotFoundError:
            write_privately(self.path, data)
            return
        try:
            os.write(descriptor, data)
            if durable:
                sync_data(descriptor)
        finally:
            os.close(descriptor)


def _parse(data: bytes) -> HeadCopy | None:
    try:
        fields = json.loads(data)
    except ValueError:
        return None
    match fields:
        case {"position": int(at), "hash": str(last), "policy_events": int(count), "policy_digest": str(digest)}:
            return HeadCopy(Head(at, last), count, digest) if at >= 0 else None
        case _:
            return None
