"""The copy of the log's head, in a file beside the database."""

import json
import os
from dataclasses import asdict

from ...engine.core.errors import Failure
from ...engine.core.record import Head, HeadCopy, digest_of
from ..disk import write_privately

# Always the same length, within one sector, and written in place: whole after a crash, and no new space needed.
_LENGTH = 256


class HeadFile:
    def __init__(self, path: str, *, joins: bool = False) -> None:
        """A host that `joins` a shared log takes it as it first finds it."""
        self.path = path
        self._first = HeadCopy(Head(), 0, digest_of("")) if joins else None

    def read(self) -> HeadCopy | None:
        try:
            with open(self.path, "rb") as file:
                fields = json.loads(file.read(_LENGTH))
        except FileNotFoundError:
            return self._first
        except ValueError:
            return None
        match fields:
            case {"position": int(at), "hash": str(last), "policy_events": int(count), "policy_digest": str(digest)}:
                return HeadCopy(Head(at, last), count, digest) if at >= 0 else None
            case _:
                return None

    def write(self, copy: HeadCopy, *, durable: bool) -> None:
        fields = asdict(copy.head) | {"policy_events": copy.policy_events, "policy_digest": copy.policy_digest}
        text = json.dumps(fields).ljust(_LENGTH - 1) + "\n"
        try:
            if not os.path.exists(self.path):
                return write_privately(self.path, text.encode())
            with open(os.open(self.path, os.O_WRONLY), "wb", buffering=0) as file:
                file.write(text.encode())
                if durable:
                    os.fsync(file.fileno())
            return None
        except OSError as error:
            raise Failure(
                "disk_error",
                f"Cannot write {self.path} ({error.strerror}).",
                "Free some space there or fix its permissions, then check with: sayso doctor",
            ) from error
