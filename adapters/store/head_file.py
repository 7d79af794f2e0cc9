"""The copy of the log's head, in a file beside the database."""

import json
import os
from dataclasses import asdict

from ...engine.core.errors import Failure
from ...engine.core.record import Head, HeadCopy
from ..disk import sync_folder

# Always the same length, within one sector, and written in place: whole after a crash, and no new space needed.
_LENGTH = 256


class HeadFile:
    def __init__(self, path: str) -> None:
        self.path = path

    def read(self) -> HeadCopy | None:
        try:
            with open(self.path, "rb") as file:
                fields = json.loads(file.read(_LENGTH))
        except (FileNotFoundError, ValueError):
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
            is_new = not os.path.exists(self.path)
            with open(os.open(self.path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                file.write(text.encode())
                file.flush()
                if durable:
                    os.fsync(file.fileno())
            if is_new:
                sync_folder(os.path.dirname(self.path))
        except OSError as error:
            raise Failure(
                "disk_error",
                f"Cannot write {self.path} ({error.strerror}).",
                "Free some space there or fix its permissions, then check with: sayso doctor",
            ) from error
